"""A small random model and corpus, in memory or on disk, and the textbook's view of them."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from model_files import base_rows
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from pstrain.corpus.file_lists import ListedUtterance
from pstrain.formats.features import mfc
from pstrain.formats.model import mdef, parameters
from pstrain.formats.text import control, dictionary
from pstrain.frontend.features import VectorConfig
from pstrain.frontend.normalisation import Normalisation
from pstrain.hmm.batches import batches
from pstrain.hmm.model import Hmm, ModelPaths, senone_codebooks
from pstrain.text.lexicon import Lexicon

PHONES = ("+N+", "A", "B", "C", "SIL")
WORDS = {"AB": "A B", "AB(2)": "C", "C": "C", "C(2)": "B A C", "BA": "B A"}
FILLERS = {"<s>": "SIL", "</s>": "SIL", "<sil>": "SIL", "++N++": "+N+"}


def entries(words):
    return [dictionary.Entry(w, tuple(p.split()), Path("toy.dic"), 1) for w, p in words.items()]


LEXICON = Lexicon(entries(WORDS), entries(FILLERS), PHONES)


def definition(n_state, rng):
    """Every triphone exists, and draws its senones from a pool of its phone and state."""
    contexts = list(itertools.product((1, 2, 3), (1, 2, 3, 4), (1, 2, 3, 4), range(4)))
    triphones = np.vstack([base_rows(5), contexts]).astype(np.int32)
    ci = triphones[:, :1] * n_state + np.arange(n_state)
    senones = 5 * n_state + 3 * (ci - n_state) + rng.integers(3, size=ci.shape)
    senones[:5] = ci[:5]
    fillers, tmat = np.array([True, False, False, False, True]), triphones[:, 0].copy()
    return mdef.ModelDef(
        PHONES, fillers, triphones, tmat, senones.astype(np.int32), 14 * n_state, 5
    )


def model(kind=".cont.", lengths=(3,), n_density=3, n_state=3, skips=False, full=False, seed=0):
    rng = np.random.default_rng(seed)
    shape = definition(n_state, rng)
    n_codebook, codebook_of = senone_codebooks(kind, shape)
    means = [rng.normal(size=(n_codebook, n_density, n)).astype("f4") for n in lengths]
    variances = [rng.uniform(0.5, 2, stream.shape).astype("f4") for stream in means]
    if full:
        roots = [rng.normal(size=(*m.shape, m.shape[2])) / m.shape[2] for m in means]
        variances = [(r @ r.swapaxes(2, 3) + np.eye(r.shape[2])).astype("f4") for r in roots]
    band = np.tri(n_state, n_state + 1, 1 + skips) - np.tri(n_state, n_state + 1, -1)
    tmat = rng.uniform(1, 9, (5, n_state, n_state + 1)) * band
    mixw = rng.uniform(1, 9, (shape.n_senone, len(lengths), n_density))
    return Hmm(shape, means, variances, mixw.astype("f4"), tmat.astype("f4"), codebook_of)


@dataclass(frozen=True, eq=False)
class InMemory:
    frames: list

    def place(self, name):
        return name

    def count_frames(self, name, n_cep):
        return len(self.frames[int(name)])

    def read(self, name, n_cep):
        return self.frames[int(name)]


def batch(texts, frames, lengths, options):
    utterances = tuple(
        ListedUtterance(control.ControlEntry(str(i), f"u{i}"), tuple(text.split()))
        for i, text in enumerate(texts)
    )
    settings = VectorConfig(",".join(map(str, lengths)), sum(lengths), Normalisation("none"))
    (only,) = batches(utterances, InMemory(frames), settings, LEXICON, PHONES, options)
    return only


def project(folder, texts, lengths=None, **model_options):
    """Write a model and a corpus, and return bw's flags for them."""
    toy, files = model(**model_options), ModelPaths.in_folder(folder)
    mdef.write(files.mdef, toy.mdef)
    parameters.write_gaussians(files.means, toy.means)
    parameters.write_gaussians(files.variances, toy.variances)
    parameters.write_mixw(files.mixture_weights, toy.mixw)
    parameters.write_tmat(files.transition_matrices, toy.tmat)
    (folder / "feat.params").write_text("-feat 1s_c\n-ceplen 3\n-cmn none\n")
    dictionary.write(folder / "noisedict", entries(FILLERS))
    dictionary.write(folder / "toy.dic", entries(WORDS))
    rng = np.random.default_rng(1)
    for number, n_frame in enumerate(lengths or [40] * len(texts)):
        mfc.write(folder / f"u{number}.mfc", rng.normal(size=(n_frame, 3)))
    (folder / "ids").write_text("".join(f"u{i}\n" for i in range(len(texts))))
    (folder / "text").write_text("".join(f"{text} (u{i})\n" for i, text in enumerate(texts)))
    names = {"dictfn": "toy.dic", "ctlfn": "ids", "lsnfn": "text"}
    return {"hmmdir": folder, "cepdir": folder} | {k: folder / v for k, v in names.items()}


def streams_of(toy, frames):
    return np.split(frames.astype(float), np.cumsum(toy.lengths)[:-1], axis=1)


def weighted_densities(toy, frames, senone, top_n=None):
    """log(weight * density), (n_frame, n_stream, n_density); -inf outside the top N."""
    codebook, result = toy.codebooks[senone], []
    for x, means, variances in zip(streams_of(toy, frames), toy.means, toy.variances, strict=True):
        pairs = zip(means[codebook], variances[codebook], strict=True)
        logs = np.column_stack([multivariate_normal(*pair).logpdf(x) for pair in pairs])
        ranks = (-logs).argsort(axis=1, kind="stable").argsort(axis=1)
        result.append(np.where(ranks < (top_n or toy.n_density), logs, -np.inf))
    weights = toy.mixw[senone] / toy.mixw[senone].sum(axis=1, keepdims=True)
    return np.stack(result, axis=1) + np.log(weights)


def senone_scores(toy, frames, top_n=None):
    logs = [weighted_densities(toy, frames, s, top_n) for s in range(toy.mdef.n_senone)]
    return logsumexp(logs, axis=3).sum(axis=2).T


def rows_of(toy, words, as_decoder=False):
    """The models of a plain sequence of dictionary entries."""
    phones, positions = [], []
    for word in words:
        own = [PHONES.index(phone) for phone in (WORDS | FILLERS)[word].split()]
        phones += own
        positions += "s" if len(own) == 1 else "b" + "i" * (len(own) - 2) + "e"
    contexts = [4, *(4 if phone in (0, 4) else phone for phone in phones), 4]
    table = {tuple(row): index for index, row in enumerate(toy.mdef.triphones.tolist())}
    return [
        phone
        if phone in (0, 4)
        else table[phone, left, 4 if as_decoder and place == "s" else right, "beis".index(place)]
        for phone, left, right, place in zip(
            phones, contexts, contexts[2:], positions, strict=False
        )
    ]


def chain(toy, rows):
    """The dense log transitions of models in a row, with one more column for the end."""
    n = toy.mdef.n_state
    matrix = np.zeros((n * len(rows), n * len(rows) + 1))
    for place, row in enumerate(rows):
        own = toy.tmat[toy.mdef.tmat[row]].astype(float)
        matrix[n * place : n * place + n, n * place : n * place + n + 1] = own / own.sum(1)[:, None]
    with np.errstate(divide="ignore"):
        return np.log(matrix)
