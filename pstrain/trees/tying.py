"""Give each state of each triphone the senone of the leaf that it reaches."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from pstrain.arrays import Int32, Ints
from pstrain.errors import InputError
from pstrain.formats import dtree
from pstrain.formats.dtree import ALL_PHONES, BASE, LEAF
from pstrain.formats.mdef import BEGIN, SILENCE, SINGLE, ModelDef
from pstrain.formats.questions import Question


def tree_paths(folder: Path, model: ModelDef, *, shared: bool) -> dict[tuple[str, int], Path]:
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


def without_left_contexts(model: ModelDef) -> ModelDef:
    """Return the same rows, with silence on the left of every phone that begins a word."""
    if SILENCE not in model.phones:
        raise InputError(f"-anyleft needs the phone {SILENCE}")
    triphones = model.triphones.copy()
    triphones[np.isin(triphones[:, 3], (BEGIN, SINGLE)), 1] = model.phone_index[SILENCE]
    return replace(model, triphones=triphones)


def tie(
    model: ModelDef, folder: Path, questions: Mapping[str, Question], *, shared: bool
) -> ModelDef:
    """Number the leaves on from the base phones' senones. A filler keeps its own in any context."""
    columns = np.ascontiguousarray(model.triphones.T)
    bases = columns[BASE, model.n_phone :]
    senones, n_senone = model.senones[columns[BASE]], model.n_ci_senone
    for (phone, state), path in tree_paths(folder, model, shared=shared).items():
        chosen = ~model.is_filler[bases] if shared else bases == model.phone_index[phone]
        for rows in leaves(path, questions, columns, model.n_phone + np.flatnonzero(chosen)):
            senones[rows, state] = n_senone
            n_senone += 1
    return replace(model, senones=senones, n_senone=n_senone)


def leaves(
    path: Path, questions: Mapping[str, Question], columns: Int32, rows: Ints
) -> Iterator[Ints]:
    """Yield the rows that reach each leaf of a tree file, depth first and yes before no."""
    tree = dtree.read(path)
    children, waiting = tree.children.tolist(), [(0, rows)]
    while waiting:
        node, rows = waiting.pop()
        yes, no = children[node]
        if yes == LEAF:
            yield rows
            continue
        symbols, says_yes = columns.take(rows, axis=1), np.zeros(len(rows), bool)
        for terms in dtree.parse_question(tree.questions[node], questions, path):
            says_yes |= reduce(np.logical_and, (t.answers.take(symbols[t.column]) for t in terms))
        waiting += (no, rows[~says_yes]), (yes, rows[says_yes])
