"""Give each state of each triphone the senone of the leaf that it reaches."""

from array import array
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats import dtree
from pstrain.formats.dtree import ALL_PHONES, LEAF, Term
from pstrain.formats.mdef_table import (
    BASE,
    BEGIN,
    LEFT,
    POSITION,
    POSITIONS,
    SENONES,
    SILENCE,
    SINGLE,
    MdefTable,
)
from pstrain.formats.questions import Question
from pstrain.kernels import columns as kernel


def tree_paths(folder: Path, model: MdefTable, *, shared: bool) -> dict[tuple[str, int], Path]:
    """Return the file of each phone and state that has a tree, in the order of their senones."""
    speech = [
        p for p, is_filler in zip(model.phones, model.is_filler, strict=True) if not is_filler
    ]
    phones = [ALL_PHONES] if shared else speech
    dtree.check_names(folder, phones)
    return {
        (phone, state): folder / dtree.file_name(phone, state)
        for phone in phones
        for state in range(model.n_state)
    }


def without_left_contexts(model: MdefTable) -> MdefTable:
    """Return the same rows, with silence on the left of every phone that begins a word."""
    if SILENCE not in model.phones:
        raise InputError(f"-anyleft needs the phone {SILENCE}")
    cells, triphones = model.cells[:], array("i", range(len(model.phones), model.n_row))
    openings, _ = _having(model, triphones, POSITION, (BEGIN, SINGLE))
    kernel.fill(cells, model.width, openings, LEFT, model.phones.index(SILENCE))
    return model._replace(cells=cells)


def tie(
    model: MdefTable,
    folder: Path,
    questions: Mapping[str, Question],
    *,
    shared: bool,
    any_left: bool = False,
) -> MdefTable:
    """Number the leaves on from the base phones' senones. A filler keeps its own in any context."""
    asked, cells = without_left_contexts(model) if any_left else model, model.cells[:]
    rows_of, rest = {ALL_PHONES: array("i")}, array("i", range(len(model.phones), model.n_row))
    for index, phone in enumerate(model.phones):
        rows, rest = _having(model, rest, BASE, [index])
        if model.is_filler[index]:
            for column in range(SENONES, model.width):
                kernel.fill(cells, model.width, rows, column, model.row(index)[column])
        else:
            rows_of.setdefault(ALL_PHONES if shared else phone, array("i")).extend(rows)
    n_senone = model.n_ci_senone
    for (phone, state), path in tree_paths(folder, model, shared=shared).items():
        for rows in leaves(path, questions, asked, rows_of[phone]):
            kernel.fill(cells, model.width, rows, SENONES + state, n_senone)
            n_senone += 1
    return model._replace(cells=cells, n_senone=n_senone)


def leaves(
    path: Path, questions: Mapping[str, Question], model: MdefTable, rows: "array[int]"
) -> Iterator["array[int]"]:
    """Yield the rows that reach each leaf of a tree file, depth first and yes before no."""
    tree, waiting = dtree.read(path), [(0, rows)]
    while waiting:
        node, rows = waiting.pop()
        yes, no = tree.children[node]
        if yes == LEAF:
            yield rows
            continue
        question = dtree.parse_question(tree.questions[node], questions, path)
        says_yes, says_no = kernel.divide(model.cells, model.width, rows, question)
        waiting += (no, says_no), (yes, says_yes)


def _having(
    model: MdefTable, rows: "array[int]", column: int, values: Container[int]
) -> tuple["array[int]", "array[int]"]:
    """Return the rows that have one of these values in a column, and the others."""
    answers = [value in values for value in range(max(len(model.phones), len(POSITIONS)))]
    return kernel.divide(model.cells, model.width, rows, [[Term(column, answers)]])
