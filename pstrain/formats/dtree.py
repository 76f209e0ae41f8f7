"""Decision trees: a folder holds PHONE-STATE.dtree for each state of each phone."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain import files
from pstrain.errors import InputError
from pstrain.formats import columns
from pstrain.formats.mdef_table import BASE, LEFT, POSITION, RIGHT
from pstrain.formats.questions import Question
from pstrain.kernels import trees_text

ALL_PHONES = "ALLPHONES"  # the name of the trees that all phones share
LEAF = -1
CONTEXTS = {BASE: "0", LEFT: "-1", RIGHT: "1", POSITION: "0"}

_COLUMNS = {CONTEXTS[column]: column for column in (BASE, LEFT, RIGHT)}
_EXPECTED = "expected: node yes no gain occupancy question, or: node - - value occupancy"
_TERM = re.compile(r"(!?)(\S+)\s+(-1|0|1)(\s*\)\s*\(\s*|\s*\)\s*\)$|\s+)")


class Tree(NamedTuple):
    """A decision tree, as lists indexed by node. The root is node 0."""

    children: list[tuple[int, int]]  # yes and no, or LEAF twice
    scores: list[float]  # a branch's gain, or a leaf's value
    occupancies: list[float]
    questions: list[str]  # as written, since few are ever asked; empty in a leaf


class Term(NamedTuple):
    column: int
    answers: Sequence[bool]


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
        alternatives[-1].append(Term(column, [not x for x in answers] if negation else answers))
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
    (numbers, yeses, noes), texts = (table.integers[n::3] for n in range(3)), table.tails
    for yes, no, text, line in zip(yeses, noes, texts, table.lines, strict=True):
        if not (yes == LEAF) == (no == LEAF) == (not text):
            raise InputError(_EXPECTED, path, line)
    order, indices = sorted(range(len(numbers)), key=numbers.__getitem__), list(range(len(numbers)))
    has_one_parent = sorted(filter(LEAF.__ne__, yeses + noes)) == indices[1:]
    if has_one_parent and sorted(numbers) == indices:
        fields = [*zip(yeses, noes, strict=True)], table.reals[::2], table.reals[1::2], texts
        tree = Tree(*([values[n] for n in order] for values in fields))  # type: ignore[arg-type]
        if len(trees_text.preorder(tree.children)) == len(numbers):  # else a cycle is out of reach
            return tree
    raise InputError("its nodes do not form one tree, numbered from the root as 0", path)


def write(path: Path, tree: Tree) -> None:
    questions = files.encode("\n".join(tree.questions)).split(b"\n")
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
