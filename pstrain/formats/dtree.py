"""Decision trees: a folder holds PHONE-STATE.dtree for each state of each phone."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain import files
from pstrain.arrays import Bools, Float64, Int32
from pstrain.errors import InputError
from pstrain.formats import columns
from pstrain.formats.questions import Question
from pstrain.kernels import trees_text

ALL_PHONES = "ALLPHONES"  # the name of the trees that all phones share
LEAF = -1
BASE, LEFT, RIGHT, POSITION = range(4)  # the columns of ModelDef.triphones
CONTEXTS = {BASE: "0", LEFT: "-1", RIGHT: "1", POSITION: "0"}

_COLUMNS = {CONTEXTS[column]: column for column in (BASE, LEFT, RIGHT)}
_EXPECTED = "expected: node yes no gain occupancy question, or: node - - value occupancy"
_TERM = re.compile(r"(!?)(\S+)\s+(-1|0|1)(\s*\)\s*\(\s*|\s*\)\s*\)$|\s+)")


class Tree(NamedTuple):
    """A decision tree, as arrays indexed by node. The root is node 0."""

    children: Int32  # (n_node, 2): yes and no, or LEAF twice
    scores: Float64  # a branch's gain, or a leaf's value
    occupancies: Float64
    questions: list[str]  # as written, since few are ever asked; empty in a leaf

    def preorder(self) -> Int32:
        """Return the nodes depth first, yes before no."""
        return trees_text.preorder(self.children)


class Term(NamedTuple):
    column: int
    answers: Bools


def term_text(name: str, column: int, *, negated: bool) -> str:
    return f"{'!' * negated}{name} {CONTEXTS[column]}"


def parse_question(text: str, questions: Mapping[str, Question], path: Path) -> list[list[Term]]:
    """Return the alternatives of a question such as ((A -1)(B -1 !C 1)), each a conjunction."""
    alternatives: list[list[Term]] = [[]]
    opening = re.match(r"\(\s*\(\s*", text)
    match = opening and _TERM.match(text, opening.end())
    while match:
        negation, name, context, ending = match.groups()
        if name not in questions:
            raise InputError(f"asks {name}, which is not in the question file", path)
        is_positional, answers = questions[name]
        column = POSITION if is_positional else _COLUMNS[context]
        alternatives[-1].append(Term(column, ~answers if negation else answers))
        if ending.endswith(")"):
            return alternatives
        if "(" in ending:
            alternatives.append([])
        match = _TERM.match(text, match.end())
    raise InputError(f"cannot read the question {text[:80]}", path)


def read(path: Path) -> Tree:
    header, body = columns.Text(path, files.read_text(path)).split(1)
    if not header or not (match := re.fullmatch(r"n_node\s+(\d{1,9})", header[0][1])):
        raise InputError("not a decision tree: it must begin with n_node and a number", path)
    table = columns.parse(body, "ioorrt", _EXPECTED)
    if not 1 <= int(match[1]) == len(table.lines):
        raise InputError(f"declares {match[1]} nodes but has {len(table.lines)}", path)
    numbers, children = table.integers[:, 0], table.integers[:, 1:]
    is_branch = np.fromiter(map(bool, table.tails), bool, len(numbers))
    if (misfits := np.flatnonzero((children == LEAF) == is_branch[:, np.newaxis])).size:
        raise InputError(_EXPECTED, path, int(table.lines[misfits[0] // 2]))
    order, indices = np.argsort(numbers), np.arange(len(numbers))
    has_one_parent = np.array_equal(np.sort(children[is_branch], axis=None), indices[1:])
    if has_one_parent and np.array_equal(numbers[order], indices):
        questions = list(map(table.tails.__getitem__, order.tolist()))
        tree = Tree(children[order], table.reals[order, 0], table.reals[order, 1], questions)
        if len(tree.preorder()) == len(numbers):  # a cycle would be out of the root's reach
            return tree
    raise InputError("its nodes do not form one tree, numbered from the root as 0", path)


def write(path: Path, tree: Tree) -> None:
    questions = files.encode("\n".join(tree.questions) + "\n")
    lines = trees_text.lines(tree.children, tree.scores, tree.occupancies, questions)
    files.write_bytes(path, f"n_node {len(tree.children)}\n".encode(), lines)


def file_name(phone: str, state: int) -> str:
    return f"{phone.replace('/', '%2F')}-{state}.dtree"


def check_names(folder: Path, phones: Iterable[str]) -> None:
    """Refuse phones whose trees would be one file here, as a and A are on some file systems."""
    lookalikes: dict[str, list[str]] = {}
    for phone in phones:
        name = file_name(phone, 0)
        earlier = lookalikes.setdefault(unicodedata.normalize("NFD", name).casefold(), [])
        for other in earlier:
            if _is_one_file(folder / name, folder / file_name(other, 0)):
                cause = f"the phones {other} and {phone} would share their tree files; rename one"
                raise InputError(cause, folder)
        earlier.append(phone)


def _is_one_file(one: Path, other: Path) -> bool:
    if one.exists() or other.exists():
        return one.exists() and other.exists() and one.samefile(other)
    probe, twin = (path.with_name(f".{os.getpid()}-{path.name}") for path in (one, other))
    probe.touch()
    try:
        return twin.exists()
    finally:
        probe.unlink()
