"""Read and write question files, which list the questions that decision trees may ask.

Each line has the name of a set of phones, followed by its members. Four special names have no
members, and ask about a phone's position in its word.
"""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain import limits
from pstrain.errors import InputError, some_of
from pstrain.formats.model.mdef_table import BEGIN, END, INSIDE, POSITIONS, SINGLE
from pstrain.storage import files
from pstrain.storage.memo import remembered

log = logging.getLogger(__name__)

WORD_POSITIONS = {"WDBNDRY_B": BEGIN, "WDBNDRY_E": END, "WDBNDRY_S": SINGLE, "WDBNDRY_I": INSIDE}


class Question(NamedTuple):
    """A yes-or-no question about a phone, or about a phone's position in its word."""

    is_positional: bool
    # The answer for each phone index or position index. All questions' lists have the same length.
    answers: list[bool]


@remembered(2)
def read(path: Path, phones: tuple[str, ...]) -> dict[str, Question]:
    """Read a file of questions for decision trees, and return them by name, in file order.

    `phones` are the model's base phones. Any other phone in the file is ignored, with a warning.
    """
    index = {phone: number for number, phone in enumerate(phones)}
    sets = _read_sets(path, hash_is_phone="#" in index)
    unknown = sorted({phone for members in sets.values() for phone in members} - index.keys())
    if unknown:
        log.warning("%s: ignoring phones that are not in the model: %s", path, some_of(unknown))
    questions = {}
    for name, members in sets.items():
        true_for = {index.get(phone) for phone in members} or {WORD_POSITIONS[name]}
        answers = [value in true_for for value in range(max(len(phones), len(POSITIONS)))]
        questions[name] = Question(not members, answers)
    return questions


def _read_sets(path: Path, *, hash_is_phone: bool) -> dict[str, frozenset[str]]:
    """Read a question file, and return the phones of each question by the question's name.

    A # after the name starts a comment, unless `hash_is_phone` says that the model has a phone #.
    """
    lines = [(number, line) for number, line in files.read_lines(path) if line[0] != "#"]
    if not 1 <= len(lines) <= limits.QUESTIONS:
        raise InputError(f"must hold from 1 to {limits.QUESTIONS:,} questions", path)
    sets: dict[str, frozenset[str]] = {}
    for number, line in lines:
        name, *members = line.split()
        if "#" in members and not hash_is_phone:
            del members[members.index("#") :]
        if not members and name not in WORD_POSITIONS:
            cause = f"{name} has no phones, and is not one of {', '.join(WORD_POSITIONS)}"
            raise InputError(cause, path, number)
        if name[0] == "!":
            raise InputError(f"{name} begins with !, which means 'not' in a tree", path, number)
        if sets.setdefault(name, frozenset(members)) != frozenset(members):
            raise InputError(f"{name} already names other phones; rename one", path, number)
    return sets


def write(path: Path, sets: Mapping[str, Sequence[str]]) -> None:
    """Write a file of questions for decision trees, one for each named set of phones.

    The four questions about a phone's position in its word are always written first.
    """
    lines = [*WORD_POSITIONS, *(f"{name:8}  {' '.join(phones)}" for name, phones in sets.items())]
    files.write_text(path, "\n".join(lines) + "\n")
