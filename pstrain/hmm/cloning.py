"""Build a model for a new phone set, by copying the HMMs of a trained model's phones.

Each new phone gets its own senones, transitions and Gaussians. So two phones that begin as copies
of the same phone can move apart when the model is adapted.

Only context-independent HMMs are copied. Triphones have learnt how one language joins its sounds,
and place the boundaries of another language less well.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from pstrain.arrays import Floats, Ints, Streams
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.model.mdef_table import NONE
from pstrain.hmm.model import Hmm
from pstrain.hmm.probabilities import normalised
from pstrain.storage import files


def with_phones(model: Hmm, sources: Mapping[str, Sequence[str]]) -> Hmm:
    """Return a context-independent model of the phones in `sources`, and of `model`'s fillers.

    `sources` gives each new phone one or more phones of `model`. A phone with several takes its
    first states from the first of them, and its last states from the last.
    """
    old = model.mdef
    fillers = {phone: (phone,) for phone in np.compress(old.is_filler, old.phones).tolist()}
    sources = {**sources, **fillers}
    phones = tuple(sorted(sources, key=files.encode))  # PocketSphinx needs this order
    # These arrays have the shape (new phone, state).
    copied = np.array([owners(sources[phone], old) for phone in phones])
    states = np.arange(old.n_state)
    senones = old.senones[copied, states]

    mixw: Floats = normalised(model.mixw[senones])
    if model.n_codebook == 1:  # semi-continuous
        means, variances = model.means, model.variances
        codebooks = np.zeros(senones.size, np.int32)
    elif model.n_codebook == old.n_senone:  # continuous
        means = [stream[senones.ravel()] for stream in model.means]
        variances = [stream[senones.ravel()] for stream in model.variances]
        codebooks = np.arange(senones.size, dtype=np.int32)
    else:
        means, variances, mixw = _tied_by_phone(model, model.codebooks[senones], mixw)
        codebooks = np.arange(len(phones), dtype=np.int32).repeat(old.n_state)
    mdef = _definition(phones, [phone in fillers for phone in phones], old.n_state)
    tmat = model.tmat[old.tmat[copied], states]
    return Hmm(mdef, means, variances, np.concatenate(mixw), tmat, codebooks)


def owners(sources: Sequence[str], mdef: ModelDef) -> list[int]:
    """Return, for each state of a new phone, the index in `mdef` of the phone that it copies."""
    middles = (np.arange(mdef.n_state) + 0.5) / mdef.n_state
    return [mdef.phone_index[sources[int(middle * len(sources))]] for middle in middles]


def _definition(phones: tuple[str, ...], is_filler: list[bool], n_state: int) -> ModelDef:
    n_phone = len(phones)
    numbers = np.arange(n_phone, dtype=np.int32)
    rows = np.full((n_phone, 4), NONE, np.int32)
    rows[:, 0] = numbers
    senones = np.arange(n_phone * n_state, dtype=np.int32).reshape(n_phone, n_state)
    return ModelDef(phones, np.array(is_filler), rows, numbers, senones, senones.size, n_phone)


def _tied_by_phone(model: Hmm, codebooks: Ints, mixw: Floats) -> tuple[Streams, Streams, Floats]:
    """Give each new phone one codebook, and return the means, variances and mixture weights.

    `codebooks` has the old codebook of each state of each new phone, and `mixw` has that state's
    weights. If the states of a phone have several codebooks, it keeps their heaviest Gaussians.
    """
    n_phone, n_state = codebooks.shape
    means = [np.empty((n_phone, *stream.shape[1:]), stream.dtype) for stream in model.means]
    variances = [np.empty((n_phone, *stream.shape[1:]), stream.dtype) for stream in model.variances]
    weights = np.empty_like(mixw)
    for phone in range(n_phone):
        used, places = np.unique(codebooks[phone], return_inverse=True)
        for stream in range(len(means)):
            pooled = np.zeros((n_state, len(used), model.n_density))
            pooled[np.arange(n_state), places] = mixw[phone, :, stream]
            by_gaussian = pooled.reshape(n_state, -1)
            kept = np.sort(np.argsort(-by_gaussian.sum(axis=0))[: model.n_density])
            weights[phone, :, stream] = normalised(by_gaussian[:, kept])
            means[stream][phone] = np.concatenate(model.means[stream][used])[kept]
            variances[stream][phone] = np.concatenate(model.variances[stream][used])[kept]
    return means, variances, weights
