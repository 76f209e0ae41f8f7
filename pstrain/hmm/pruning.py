"""Remove from a model the triphones and senones that a small vocabulary never uses."""

import itertools
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pstrain.arrays import Int32, Ints
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.model.mdef_table import BEGIN, END, INSIDE, NONE, POSITIONS, SILENCE, SINGLE
from pstrain.formats.text.dictionary import Phones
from pstrain.hmm.model import Hmm


def for_words(model: Hmm, pronunciations: Iterable[Phones]) -> Hmm:
    """Return the part of `model` that is needed to hear the `pronunciations`, in any order.

    Every base phone stays too. Keyword spotting and the rejection of other speech compare a word
    with all of them.
    """
    mdef = model.mdef
    rows = _rows_needed(mdef, _triphones(mdef, pronunciations))
    # The order is kept, so the base phones' senones still come first, as PocketSphinx demands.
    senones = np.unique(mdef.senones[rows])
    small = replace(
        mdef,
        triphones=mdef.triphones[rows],
        tmat=mdef.tmat[rows],
        senones=np.searchsorted(senones, mdef.senones[rows]).astype(np.int32),
        n_senone=len(senones),
    )
    codebooks, codebook_of = np.unique(model.codebooks[senones], return_inverse=True)
    return Hmm(
        small,
        [stream[codebooks] for stream in model.means],
        [stream[codebooks] for stream in model.variances],
        model.mixw[senones],
        model.tmat,
        codebook_of.astype(np.int32),
    )


def _triphones(mdef: ModelDef, pronunciations: Iterable[Phones]) -> Int32:
    """Return each triphone that can occur when the words follow each other or a pause.

    A row of the result is (base phone, left phone, right phone, word position).
    """
    silence = mdef.phone_index[SILENCE]
    # As the context of another phone, every filler counts as silence.
    as_context = np.where(mdef.is_filler, silence, np.arange(mdef.n_phone)).tolist()
    words = {tuple(as_context[mdef.phone_index[name]] for name in way) for way in pronunciations}
    lefts = {silence, *(word[-1] for word in words)}
    rights = {silence, *(word[0] for word in words)}
    found: set[tuple[int, int, int, int]] = set()
    for word in words:
        if len(word) == 1:
            found.update(itertools.product(word, lefts, rights, [SINGLE]))
        else:
            found.update((word[0], left, word[1], BEGIN) for left in lefts)
            found.update(zip(word[1:-1], word, word[2:], itertools.repeat(INSIDE)))
            # With a language model, PocketSphinx scores the last phone before every possible phone,
            # and a pause continues from the best of those scores.
            found.update((word[-1], word[-2], right, END) for right in as_context)
    return np.array(list(found), np.int32).reshape(-1, 4)


def _rows_needed(mdef: ModelDef, triphones: Int32) -> Ints:
    """Return the rows of the model definition that a search may use for the `triphones`.

    For a triphone that the model lacks, a search tries the other word positions, so those rows are
    needed too. After that it tries silence as the context, which `triphones` already has.
    """
    exact = mdef.find(triphones)
    rows = [np.arange(mdef.n_phone, dtype=np.int32), exact]
    missing = triphones[exact == NONE]
    for position in range(len(POSITIONS)):
        missing[:, 3] = position
        rows.append(mdef.find(missing))
    return np.setdiff1d(np.concatenate(rows), [NONE])
