"""Decision trees: a folder holds PHONE-STATE.dtree for each state of each phone."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain import files
from pstrain.arrays import Bools, Float64, Ints
from pstrain.errors import InputError
from pstrain.formats.questions import Question

ALL_PHONES = "ALLPHONES"  # the name of the trees that all phones share
LEAF = -1
BASE, LEFT, RIGHT, POSITION = range(4)  # the columns of ModelDef.triphones
CONTEXTS = {BASE: "0", LEFT: "-1", RIGHT: "1", POSITION: "0"}

_COLUMNS = {CONTEXTS[column]: column for column in (BASE, LEFT, RIGHT)}
_TERM = re.compile(r"(!?)(\S+)\s+(-1|0|1)(\s*\)\s*\(\s*|\s*\)\s*\)$|\s+)")


class Tree(NamedTuple):
    """Nodes by number. The root is 0."""

    children: Ints  # (n_node, 2): yes and no, or LEAF twice
    scores: Float64  # a branch's gain, or a leaf's value
    occupancies: Float64
    questions: list[str]  # as written, since few are ever asked; empty in a leaf

    def preorder(self) -> list[int]:
        """The nodes depth first, yes before no."""
        yes, no = self.children.T.tolist()
        order, waiting = [], [0]
        while waiting:
            order.append(node := waiting.pop())
            if yes[node] != LEAF:
                waiting += no[node], yes[node]
        return order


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
    lines = [line for line in files.read_lines(path) if line[1][0] != "#"]
    if not lines or not (match := re.fullmatch(r"n_node\s+(\d{1,9})", lines[0][1])):
        raise InputError("not a decision tree: it must begin with n_node and a number", path)
    if not 1 <= int(match[1]) == len(lines) - 1:
        raise InputError(f"declares {match[1]} nodes but has {len(lines) - 1}", path)
    try:
        numbers, nodes = _parse_nodes([line for _, line in lines[1:]])
    except ValueError:
        number = next(number for number, line in lines[1:] if not _is_node(line))
        cause = "expected: node yes no gain occupancy question, or: node - - value occupancy"
        raise InputError(cause, path, number) from None
    order, children = np.argsort(numbers), np.sort(nodes.children[nodes.children != LEAF])
    every = np.arange(len(numbers))
    if np.array_equal(numbers[order], every) and np.array_equal(children, every[1:]):
        questions = [nodes.questions[row] for row in order.tolist()]
        tree = Tree(nodes.children[order], nodes.scores[order], nodes.occupancies[order], questions)
        if len(tree.preorder()) == len(numbers):  # one parent each, so a cycle is out of reach
            return tree
    raise InputError("its nodes do not form one tree, numbered from the root as 0", path)


def _parse_nodes(lines: Iterable[str]) -> tuple[Ints, Tree]:
    """Return each line's node number, and the nodes in the lines' order."""
    rows = [line.split(None, 5) for line in lines]
    questions = [row.pop() if len(row) == 6 else "" for row in rows]
    numbers, yes, no, scores, occupancies = zip(*rows, strict=True)
    try:
        children = np.array(
            [[LEAF if c == "-" else int(c) for c in side] for side in (yes, no)], int
        )
        node_numbers = np.array(list(map(int, numbers)), int)
    except OverflowError:
        raise ValueError from None
    values = np.array([list(map(float, scores)), list(map(float, occupancies))])
    is_branch = [question[:1] + question[-1:] == "()" for question in questions]
    if not (np.isfinite(values).all() and ((children != LEAF) == is_branch).all()):
        raise ValueError
    return node_numbers, Tree(children.T, values[0], values[1], questions)


def _is_node(line: str) -> bool:
    try:
        _parse_nodes([line])
    except ValueError:
        return False
    return True


def text(tree: Tree) -> str:
    yes, no = tree.children.T.tolist()
    scores, frames, questions = tree.scores.tolist(), tree.occupancies.tolist(), tree.questions
    lines = [
        f"{node} - - {scores[node]:e} {frames[node]:e}\n"
        if yes[node] == LEAF
        else f"{node} {yes[node]} {no[node]} {scores[node]:e} {frames[node]:e} {questions[node]}\n"
        for node in tree.preorder()
    ]
    return f"n_node {len(lines)}\n{''.join(lines)}"


def write(path: Path, tree: Tree) -> None:
    files.write_text(path, text(tree))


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
