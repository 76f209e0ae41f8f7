"""Sort messages by their cause, so that each cause can be reported once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")

UNKNOWN_WORD = "not in the dictionary"
UNKNOWN_PHONE = "not in the phone set"
NO_AUDIO = "found no audio"
PRUNED = "the final state was not reached"
TOO_SHORT = "its audio is too short"
# Most of these stand among the user's own words or ids, which differ from one message to the next.
_PHRASES = (
    *(UNKNOWN_WORD, UNKNOWN_PHONE, NO_AUDIO, PRUNED, TOO_SHORT),
    *("base entry", "has no phones", "another pronunciation", "has no frames", " runs to "),
    *("the words listed", "which is gone"),
)
_PLACE = re.compile(r"^.*(\.\w+|:\d+): ")


def kind(message: str) -> str:
    """Return what messages with this cause share: no place, numbers or details."""
    for phrase in _PHRASES:
        if phrase in message:
            return phrase
    return re.sub(r"\d+", "", re.split("[:;]", _PLACE.sub("", message))[0])


def grouped(items: Iterable[Item], message: Callable[[Item], str] = str) -> list[list[Item]]:
    """Return the items of each kind, the commonest kind first."""
    groups = defaultdict(list)
    for item in items:
        groups[kind(message(item))].append(item)
    return sorted(groups.values(), key=len, reverse=True)
