"""Question files: on each line, the name of a set of phones and its members."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain import files, limits
from pstrain.errors import InputError, some_of
from pstrain.formats.mdef_table import BEGIN, END, INSIDE, POSITIONS, SINGLE
from pstrain.memo import remembered

log = logging.getLogger(__name__)

WORD_POSITIONS = {"WDBNDRY_B": BEGIN, "WDBNDRY_E": END, "WDBNDRY_S": SINGLE, "WDBNDRY_I": INSIDE}


class Question(NamedTuple):
    is_positional: bool
    answers: list[bool]  # for each phone, or for each position in a word; all are of one length


@remembered(2)
def read(path: Path, phones: tuple[str, ...]) -> dict[str, Question]:
    """Return the questions by name, in the file's order."""
    index = {phone: number for number, phone in enumerate(phones)}
    sets = _read_sets(path, hash_is_phone="#" in index)
    if unknown := sorted({phone for members in sets.values() for phone in members} - index.keys()):
        log.warning("%s: not phones of the model, so left out: %s", path, some_of(unknown))
    questions = {}
    for name, members in sets.items():
        holding = {index.get(phone) for phone in members} or {WORD_POSITIONS[name]}
        answers = [value in holding for value in range(max(len(phones), len(POSITIONS)))]
        questions[name] = Question(not members, answers)
    return questions


def _read_sets(path: Path, *, hash_is_phone: bool) -> dict[str, frozenset[str]]:
    lines = [line for line in files.read_lines(path) if line[1][0] != "#"]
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
    """Write the questions of word position, followed by one for each set of phones."""
    lines = [*WORD_POSITIONS, *(f"{name:8}  {' '.join(phones)}" for name, phones in sets.items())]
    files.write_text(path, "\n".join(lines) + "\n")
