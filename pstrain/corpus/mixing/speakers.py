"""Share speakers out among the train, validation and test sets."""

import random
from collections import defaultdict
from collections.abc import Collection, Sequence

from pstrain.corpus.mixing.recipe import HeldOutShares
from pstrain.corpus.mixing.report import Kept
from pstrain.errors import InputError

SETS = ("train", "validation", "test")


def _held_out(split: HeldOutShares) -> dict[str, float]:
    shares = {"test": split.test, "validation": split.validation}
    return {name: share for name, share in shares.items() if share}


def check_enough(speakers: Collection[str], split: HeldOutShares) -> None:
    if len(speakers) <= len(_held_out(split)):
        raise InputError(
            f"{len(_held_out(split)) + 1} sets that share no speaker need as many speakers, and "
            f"the mix has {len(speakers)} (a source that names none counts as one); "
            "add a speaker column, or set split.validation and split.test to 0"
        )


def assign(kept: Sequence[Kept], split: HeldOutShares, seed: int) -> dict[str, str]:
    """Return each speaker's set. Sources take turns, so that every set is mixed like the whole."""
    seconds: dict[str, float] = defaultdict(float)
    by_source = defaultdict(list)
    for each in kept:
        if each.speaker not in seconds:
            by_source[each.source].append(each.speaker)
        seconds[each.speaker] += each.seconds
    check_enough(seconds, split)
    shares = _held_out(split)
    owed = dict.fromkeys(shares, 0.0)
    sets = dict.fromkeys(seconds, "train")
    # A source of few speakers cannot pay its share, and leaves it to those that have more.
    for source, speakers in sorted(by_source.items(), key=lambda item: (len(item[1]), item[0])):
        total = sum(seconds[speaker] for speaker in speakers)
        owed = {name: owed[name] + share * total for name, share in shares.items()}
        speakers.sort()
        random.Random(f"{seed} speakers {source}").shuffle(speakers)
        for speaker in speakers[1:]:  # every source keeps one for training
            if shares and owed[name := max(owed, key=owed.__getitem__)] >= seconds[speaker] / 2:
                sets[speaker] = name
                owed[name] -= seconds[speaker]
    for name in shares:
        if name not in sets.values():
            sets[_spare(sets, seconds)] = name
    return sets


def _spare(sets: dict[str, str], seconds: dict[str, float]) -> str:
    """Return the speaker with the least speech in the set that has the most speakers."""
    fullest = max(SETS, key=list(sets.values()).count)
    return min((seconds[speaker], speaker) for speaker in sets if sets[speaker] == fullest)[1]
