"""Finite-state grammars, and the FSG text format in which PocketSphinx reads them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pstrain.errors import InputError
from pstrain.formats.text.numerals import number_or_nan
from pstrain.storage import files

START = 0  # the state in which every sentence begins
FINAL = 1  # the state in which every sentence ends
_MIN_PROBABILITY = 1e-30  # PocketSphinx reads single precision, and refuses 0
_BEGIN = re.compile(r"^[ \t]*FSG_BEGIN\b", re.MULTILINE)
_DECLARATIONS = ("NUM_STATES", "START_STATE", "FINAL_STATE")  # each may be cut to its first letter


class Word(NamedTuple):
    """A word of a grammar, with the file and the line where it is written."""

    text: str
    path: Path
    line: int


class Arc(NamedTuple):
    source: int
    target: int
    probability: float
    word: Word | None  # None if the arc is taken without speech


@dataclass(frozen=True)
class Network:
    """A finite-state grammar. Each path from the state START to FINAL is a valid sentence."""

    arcs: Sequence[Arc]

    @property
    def n_state(self) -> int:
        return 1 + max((max(arc.source, arc.target) for arc in self.arcs), default=FINAL)

    def trimmed(self) -> "Network":
        """Return the grammar with only the arcs that lie on a path from START to FINAL."""
        forward = defaultdict(list)
        backward = defaultdict(list)
        for arc in self.arcs:
            forward[arc.source].append(arc.target)
            backward[arc.target].append(arc.source)
        useful = _reachable([START], forward) & _reachable([FINAL], backward)
        numbers = {state: number for number, state in enumerate(sorted(useful))}
        arcs = [
            Arc(numbers[source], numbers[target], probability, word)
            for source, target, probability, word in self.arcs
            if source in useful and target in useful
        ]
        return Network(arcs)

    def simplified(self) -> "Network":
        """Return a grammar with the same sentences and probabilities, which decodes faster.

        PocketSphinx builds a tree of words for each state, and links every pair of states that arcs
        without words connect. In a loop over many alternatives, those pairs run into millions.
        """
        return Network(_with_shortcuts(_with_shared_starts(self.arcs))).trimmed()

    def accepts(self, words: Iterable[str]) -> bool:
        """Return whether the words are a complete sentence of the grammar."""
        silent = self._targets.get(None, {})
        states = _reachable([START], silent)
        for word in words:
            targets = self._targets.get(word, {})
            following = (target for state in states for target in targets.get(state, ()))
            states = _reachable(following, silent)
        return FINAL in states

    @cached_property
    def _targets(self) -> dict[str | None, dict[int, list[int]]]:
        """The target states of the grammar's arcs, by word and then by source state.

        The key None is for the arcs that have no word.
        """
        targets: dict[str | None, dict[int, list[int]]] = {}
        for arc in self.arcs:
            text = arc.word.text if arc.word else None
            targets.setdefault(text, {}).setdefault(arc.source, []).append(arc.target)
        return targets


def _with_shared_starts(arcs: Sequence[Arc]) -> list[Arc]:
    """Merge the states that are reached by the same arcs, so that a common start is there once."""
    incoming = defaultdict(list)
    outgoing = defaultdict(list)
    for arc in arcs:
        incoming[arc.target].append(arc)
        outgoing[arc.source].append(arc)
    merged = {START: START, FINAL: FINAL}  # the state that stands for each one
    by_arcs: dict[frozenset[tuple[int, float, str | None]], int] = {}
    order = [START, FINAL]
    for state in order:  # the list grows, so that most states come after their sources
        for target in (arc.target for arc in outgoing[state] if arc.target not in merged):
            key = frozenset(
                (merged.get(arc.source, arc.source), arc.probability, arc.word and arc.word.text)
                for arc in incoming[target]
            )
            merged[target] = by_arcs.setdefault(key, target)
            order.append(target)
    kept = (arc for arc in arcs if arc.source in merged and merged[arc.target] == arc.target)
    return [arc._replace(source=merged[arc.source]) for arc in kept]


def _with_shortcuts(arcs: Sequence[Arc]) -> list[Arc]:
    """Where an arc without a word can only be followed by one word, put that word on the arc."""
    outgoing = defaultdict(list)
    for arc in arcs:
        outgoing[arc.source].append(arc)

    def shortened(arc: Arc) -> Arc:
        following = outgoing[arc.target]
        if arc.word or arc.target == FINAL or len(following) != 1 or not following[0].word:
            return arc
        probability = arc.probability * following[0].probability
        return following[0]._replace(source=arc.source, probability=probability)

    return list(map(shortened, arcs))


def _reachable(states: Iterable[int], neighbours: Mapping[int, Sequence[int]]) -> set[int]:
    """Return `states`, and all the states that can be reached from them through `neighbours`."""
    found = set(states)
    waiting = list(found)
    while waiting:
        for state in neighbours.get(waiting.pop(), ()):
            if state not in found:
                found.add(state)
                waiting.append(state)
    return found


def is_fsg(path: Path) -> bool:
    return _BEGIN.search(files.read_text(path)) is not None


def read(path: Path) -> Network:
    """Read a finite-state grammar from a file in PocketSphinx's FSG format.

    The file's states are renumbered from 2, because 0 and 1 are reserved for START and FINAL. Arcs
    without words link those two to the file's own start and final states.
    """
    lines = _statements(path)
    if len(lines) < len(_DECLARATIONS):
        raise InputError(f"lacks one of {', '.join(_DECLARATIONS)}", path)
    values = []
    for name, (number, fields) in zip(_DECLARATIONS, lines, strict=False):
        if len(fields) != 2 or fields[0] not in (name, name[0]) or not fields[1].isdecimal():
            raise InputError(f"expected {name} and a number", path, number)
        values.append(fields[1])
    n_state = int(values[0])

    def state(text: str, line: int) -> int:
        if not text.isdecimal() or int(text) >= n_state:
            raise InputError(f"{text} is not a state from 0 to {n_state - 1}", path, line)
        return FINAL + 1 + int(text)

    arcs = [
        Arc(START, state(values[1], lines[1][0]), 1, None),
        Arc(state(values[2], lines[2][0]), FINAL, 1, None),
    ]
    for number, fields in lines[len(_DECLARATIONS) :]:
        if len(fields) < 4 or fields[0] not in ("TRANSITION", "T"):
            raise InputError("expected TRANSITION FROM TO PROBABILITY [WORD]", path, number)
        source = state(fields[1], number)
        target = state(fields[2], number)
        probability = _probability(fields[3], path, number)
        word = Word(" ".join(fields[4:]), path, number) if fields[4:] else None
        if probability > 0:
            arcs.append(Arc(source, target, probability, word))
    return Network(arcs)


def _statements(path: Path) -> list[tuple[int, list[str]]]:
    """Return the number and the fields of each line between FSG_BEGIN and FSG_END."""
    statements: list[tuple[int, list[str]]] = []
    has_begun = False
    for number, line in files.read_lines(path):
        fields = re.split(r"(?:^|\s)#", line)[0].split()
        if not has_begun:
            has_begun = fields[:1] == ["FSG_BEGIN"]
        elif fields[:1] == ["FSG_END"]:
            return statements
        elif fields:
            statements.append((number, fields))
    raise InputError("has no FSG_END; is it cut off?", path)


def _probability(text: str, path: Path, line: int) -> float:
    value = number_or_nan(text)
    if not 0 <= value <= 1:
        raise InputError(f"{text} is not a probability from 0 to 1", path, line)
    return value


def write(path: Path, network: Network, exponent: float = 1) -> None:
    """Write a grammar as an FSG file, with each probability raised to the power `exponent`."""
    lines = [
        "FSG_BEGIN grammar",
        f"NUM_STATES {network.n_state}",
        f"START_STATE {START}",
        f"FINAL_STATE {FINAL}",
    ]
    for arc in network.arcs:
        probability = max(_MIN_PROBABILITY, arc.probability**exponent)
        word = arc.word.text if arc.word else ""
        lines.append(f"TRANSITION {arc.source} {arc.target} {probability:g} {word}")
    files.write_text(path, "\n".join([*lines, "FSG_END\n"]))
