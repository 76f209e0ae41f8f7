"""The measures of each phone from which its score is predicted. See docs/pronunciation.md."""

import numpy as np

from pstrain.arrays import Float64, Floats, Ints
from pstrain.pronunciation.sentences import Evidence, Sentence, means_over

N_OF_MODEL, N_OF_EMBEDDER = 38, 12
_LEVEL_RATE, _LEVEL_MS = 8000, 10
_LOUD_SHARE, _MIN_BELS = 0.9, -5  # levels count down from the frame at that quantile


def of_sentence(sentence: Sentence, silence: int, neural: Evidence | None) -> Float64:
    """Return (n_phone, n_measure). An embedder's measures follow the acoustic model's."""
    owners, times = sentence.owners, sentence.evidence.times
    log_duration = _log_duration(sentence.evidence)
    pauses_ms = np.concatenate([[0], times[1:, 0] - times[:-1, 1]])  # before each phone
    before = np.log1p(pauses_ms / 10)
    after, is_first = np.roll(before, -1), np.diff(owners, prepend=-1) != 0
    columns = [
        *_of_posteriors(sentence, sentence.evidence, silence),
        *_in_context(np.log1p(sentence.shortfalls), owners),
        *_in_context(log_duration, owners),
        *_in_context(_levels(sentence), owners),
        log_duration**2,
        np.log(np.bincount(owners)[owners]),
        is_first,
        np.roll(is_first, -1),
        before,
        after,
        _word_maxima(before, owners),
        _word_maxima(after, owners),
        before.mean(),
    ]
    if neural:
        columns += [*_of_posteriors(sentence, neural, silence), _log_duration(neural)]
    return np.array(np.broadcast_arrays(*columns), float).T


def _log_duration(evidence: Evidence) -> Floats:
    return np.asarray(np.log(np.diff(evidence.times)[:, 0].clip(10) / 100))


def _levels(sentence: Sentence) -> Floats:
    samples, size = sentence.samples(_LEVEL_RATE), _LEVEL_RATE * _LEVEL_MS // 1000
    frames = np.pad(samples, (0, 3 * size - len(samples) % size)).reshape(-1, size)
    bels = np.log10(frames.var(axis=1) + 1e-12)
    relative = (bels - np.quantile(bels, _LOUD_SHARE)).clip(_MIN_BELS)
    spans = sentence.evidence.times // _LEVEL_MS
    spans[:, 0] += 1  # to leave the frames that lie wholly within
    spans[:, 1] = spans[:, 1].clip(spans[:, 0] + 1)
    return means_over(relative, spans)


def _of_posteriors(sentence: Sentence, evidence: Evidence, silence: int) -> list[Floats]:
    table = evidence.log_posteriors.clip(max=0)
    gop = table[np.arange(len(table)), sentence.phones]
    doubt = np.log1p(-gop)
    return [
        np.exp(gop),
        *_in_context(doubt, sentence.owners),
        -_word_maxima(-doubt, sentence.owners),
        doubt**2,
        doubt * doubt.mean(),
        np.log1p(-table[:, silence]),
    ]


def _in_context(values: Floats, owners: Ints) -> list[Floats]:
    """Return the values, their words' means and maxima, their mean, and their neighbours."""
    padded = np.pad(values, 1, "edge")
    of_word = np.bincount(owners, values)[owners] / np.bincount(owners)[owners]
    return [values, of_word, _word_maxima(values, owners), values.mean(), padded[:-2], padded[2:]]


def _word_maxima(values: Floats, owners: Ints) -> Floats:
    maxima = np.full(owners[-1] + 1, -np.inf)
    np.maximum.at(maxima, owners, values)
    return maxima[owners]
