"""Read and write the decision trees that tie triphone states.

A folder of trees has one text file, PHONE-STATE.dtree, for each state of each phone.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain.errors import InputError
from pstrain.formats.model.mdef_table import BASE, LEFT, POSITION, RIGHT
from pstrain.formats.model.questions import Question
from pstrain.formats.text import columns
from pstrain.kernels import trees_text
from pstrain.storage import files, same_files

ALL_PHONES = "ALLPHONES"  # the name of the trees that all phones share
LEAF = -1  # stands for the children that a leaf does not have
# How a question names the column of the model definition that it asks about.
CONTEXTS = {BASE: "0", LEFT: "-1", RIGHT: "1", POSITION: "0"}

_COLUMNS = {CONTEXTS[column]: column for column in (BASE, LEFT, RIGHT)}
_EXPECTED = "expected: node yes no gain occupancy question, or: node - - value occupancy"
# One term of a question: an optional "!", a name, a context, and the brackets or space after it.
_TERM = re.compile(r"(!?)(\S+)\s+(-1|0|1)(\s*\)\s*\(\s*|\s*\)\s*\)$|\s+)")


class Tree(NamedTuple):
    """A decision tree, as lists indexed by node. The root is node 0."""

    children: list[tuple[int, int]]  # the nodes for "yes" and "no"; both are LEAF in a leaf
    scores: list[float]  # a branch's gain, or a leaf's value
    occupancies: list[float]
    questions: list[str]  # kept as text, since few ever need parsing; empty in a leaf


class Term(NamedTuple):
    """One test in a decision tree's question, such as "is the left phone a vowel?".

    `column` says what is tested: the base phone, the left phone, the right phone or the position in
    the word. `answers` has the result for each phone index or position index.
    """

    column: int
    answers: Sequence[bool]


def term_text(name: str, column: int, *, negated: bool) -> str:
    """Return one test of a decision tree's question as a file has it, such as "!VOWEL -1".

    That example means "the left phone is not a vowel". `column` is the tested part of the triphone.
    """
    negation = "!" if negated else ""
    return f"{negation}{name} {CONTEXTS[column]}"


def parse_question(text: str, questions: Mapping[str, Question], path: Path) -> list[list[Term]]:
    """Parse a decision tree's question, such as ((A -1)(B -1 !C 1)), into groups of tests.

    A test names one of `questions` and a context: -1 is the left phone, and 1 is the right phone. !
    means "not". The answer is yes if all the tests of any one group are true. `path` is used only
    in errors.
    """
    alternatives: list[list[Term]] = [[]]
    opening = re.match(r"\(\s*\(\s*", text)
    match = opening and _TERM.match(text, opening.end())
    while match:
        negation, name, context, ending = match.groups()
        if name not in questions:
            raise InputError(f"asks {name}, which is not in the question file", path)
        is_positional, answers = questions[name]
        column = POSITION if is_positional else _COLUMNS[context]
        if negation:
            answers = [not answer for answer in answers]
        alternatives[-1].append(Term(column, answers))
        if ending.endswith(")"):
            return alternatives
        if "(" in ending:
            alternatives.append([])
        match = _TERM.match(text, match.end())
    raise InputError(f"cannot read the question {text[:80]}", path)


def read(path: Path) -> Tree:
    """Read a .dtree file, and check that its nodes form one tree."""
    header, body = columns.Text(path, files.read_text(path)).split(1)
    match = re.fullmatch(r"n_node\s+(\d{1,9})", header[0][1]) if header else None
    if not match:
        raise InputError("not a decision tree: it must begin with n_node and a number", path)
    table = columns.parse(body, "ioorrt", _EXPECTED)
    if not 1 <= int(match[1]) == len(table.lines):
        raise InputError(f"declares {match[1]} nodes but has {len(table.lines)}", path)
    numbers = table.integers[0::3]
    yeses = table.integers[1::3]
    noes = table.integers[2::3]
    texts = table.tails
    for yes, no, text, line in zip(yeses, noes, texts, table.lines, strict=True):
        # A node has two children and a question, or none of the three.
        if not (yes == LEAF) == (no == LEAF) == (not text):
            raise InputError(_EXPECTED, path, line)

    indices = list(range(len(numbers)))
    has_one_parent = sorted(filter(LEAF.__ne__, yeses + noes)) == indices[1:]
    if has_one_parent and sorted(numbers) == indices:
        order = sorted(indices, key=numbers.__getitem__)
        scores = table.reals[0::2]
        occupancies = table.reals[1::2]
        tree = Tree(
            [(yeses[row], noes[row]) for row in order],
            [scores[row] for row in order],
            [occupancies[row] for row in order],
            [texts[row] for row in order],
        )
        # Nodes that form a cycle also have one parent each, but the root does not reach them.
        if len(trees_text.preorder(tree.children)) == len(numbers):
            return tree
    raise InputError("its nodes do not form one tree, numbered from the root as 0", path)


def write(path: Path, tree: Tree) -> None:
    questions = files.encode("\n".join(tree.questions)).split(b"\n")
    lines = trees_text.lines(tree.children, tree.scores, tree.occupancies, questions)
    files.write_bytes(path, f"n_node {len(tree.children)}\n".encode(), lines)


def file_name(phone: str, state: int) -> str:
    """Return the name of the decision tree's file for one state of a phone.

    A slash in the phone's name is written as %2F.
    """
    return f"{phone.replace('/', '%2F')}-{state}.dtree"


def check_names(folder: Path, phones: Iterable[str]) -> None:
    """Raise `InputError` if the trees of two phones would be the same file in `folder`.

    That happens to the phones "a" and "A" on a file system that ignores letter case.
    """
    pair = same_files.collision(folder, {phone: file_name(phone, 0) for phone in phones})
    if pair:
        cause = f"the phones {pair[0]} and {pair[1]} would share their tree files; rename one"
        raise InputError(cause, folder)
