"""Tie triphone states with decision trees: the states that reach one leaf share a senone."""

from array import array
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats.model import dtree
from pstrain.formats.model.dtree import ALL_PHONES, LEAF, Term
from pstrain.formats.model.mdef_table import (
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
from pstrain.formats.model.questions import Question
from pstrain.kernels import columns as kernel


def tree_paths(folder: Path, model: MdefTable, *, shared: bool) -> dict[tuple[str, int], Path]:
    """Return {(phone, HMM state): the path of its decision tree's file in `folder`}.

    The trees are in the order in which their leaves are numbered as senones. Fillers have no trees.
    With `shared`, each state has one tree for all phones.
    """
    speech = [
        phone
        for phone, is_filler in zip(model.phones, model.is_filler, strict=True)
        if not is_filler
    ]
    phones = [ALL_PHONES] if shared else speech
    dtree.check_names(folder, phones)
    return {
        (phone, state): folder / dtree.file_name(phone, state)
        for phone in phones
        for state in range(model.n_state)
    }


def without_left_contexts(model: MdefTable) -> MdefTable:
    """Return a copy of a model definition in which word-initial triphones have SIL on the left."""
    if SILENCE not in model.phones:
        raise InputError(f"-anyleft needs the phone {SILENCE}")
    cells = model.cells[:]
    triphones = array("i", range(len(model.phones), model.n_row))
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
    """Return the tied model definition that results from the trees in `folder`.

    Each leaf becomes a senone, numbered after the senones of the base phones. A filler uses its
    base phone's senones in every context. With `shared`, each state has one tree for all phones.
    With `any_left`, the left context of a word's first phone is ignored.
    """
    asked = without_left_contexts(model) if any_left else model
    cells = model.cells[:]
    rows_of = {ALL_PHONES: array("i")}
    rest = array("i", range(len(model.phones), model.n_row))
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
    """Yield the triphones that reach each leaf of the decision tree in the file `path`.

    The triphones are given and yielded as row numbers of the model definition. The leaves come in
    depth-first order, with the "yes" child before the "no" child.
    """
    tree = dtree.read(path)
    waiting = [(0, rows)]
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
    """Split `rows` of a model definition: those whose `column` is in `values`, and the rest."""
    answers = [value in values for value in range(max(len(model.phones), len(POSITIONS)))]
    return kernel.divide(model.cells, model.width, rows, [[Term(column, answers)]])
