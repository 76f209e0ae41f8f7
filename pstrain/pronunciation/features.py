"""Compute the measures from which a calibration predicts each phone's pronunciation score.

Examples are the phone's posterior, duration and level. Each measure is a named column of a table
that has one row for each phone. The calibration's weights are saved under these names.
docs/pronunciation.md describes the method.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Float64, Floats, Ints
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.pronunciation.evidence import Evidence, Sentence, means_over

# A phone's "doubt" is log(1 - gop). Its "shortfall" is how far its log likelihood lies below that
# of the best phone. `_in_context` explains the endings of the names.
# Files of format 1 have no names, and hold their weights in this order, so it must not change.
MODEL_COLUMNS = (
    "probability",
    "doubt",
    "doubt_word_mean",
    "doubt_word_max",
    "doubt_sentence_mean",
    "doubt_previous",
    "doubt_next",
    "doubt_word_min",
    "doubt_squared",
    "doubt_times_sentence_mean",
    "doubt_of_silence",
    "shortfall",
    "shortfall_word_mean",
    "shortfall_word_max",
    "shortfall_sentence_mean",
    "shortfall_previous",
    "shortfall_next",
    "duration",
    "duration_word_mean",
    "duration_word_max",
    "duration_sentence_mean",
    "duration_previous",
    "duration_next",
    "level",
    "level_word_mean",
    "level_word_max",
    "level_sentence_mean",
    "level_previous",
    "level_next",
    "duration_squared",
    "phones_in_word",
    "starts_word",
    "ends_word",
    "pause_before",
    "pause_after",
    "pause_before_word_max",
    "pause_after_word_max",
    "pause_sentence_mean",
)
EMBEDDER_COLUMNS = (
    "embedder_probability",
    "embedder_doubt",
    "embedder_doubt_word_mean",
    "embedder_doubt_word_max",
    "embedder_doubt_sentence_mean",
    "embedder_doubt_previous",
    "embedder_doubt_next",
    "embedder_doubt_word_min",
    "embedder_doubt_squared",
    "embedder_doubt_times_sentence_mean",
    "embedder_doubt_of_silence",
    "embedder_duration",
)

_FRAME_MS = 10  # the unit of pauses, the shortest duration, and the length of a level's frame
_USUAL_PHONE_MS = 100  # the unit of durations
_LEVEL_RATE = 8000  # Hz; levels are measured in the band that every recording has
_LOUD_QUANTILE = 0.9  # levels are relative to the sentence's frame at this quantile
_MIN_BELS = -5  # the lowest relative level, so that digital silence counts as ordinary silence

_Columns = dict[str, Floats | Bools]


class Measures(NamedTuple):
    """The measures of a sentence's phones, as a table with a row for each phone.

    The table begins with the columns that `columns` names. The others depend on the phone set.
    """

    names: tuple[str, ...]  # of the columns
    table: Float64

    def of(self, names: Sequence[str]) -> Float64:
        """Return the named columns."""
        place_of = {name: place for place, name in enumerate(self.names)}
        return self.table[:, [place_of[name] for name in names]]

    @property
    def starts_word(self) -> Bools:
        return np.asarray(self.table[:, self.names.index("starts_word")] > 0)


def columns(has_embedder: bool) -> tuple[str, ...]:
    """Return the names of the measures of a phone that mean the same for every phone set."""
    return MODEL_COLUMNS + EMBEDDER_COLUMNS if has_embedder else MODEL_COLUMNS


def of_sentence(sentence: Sentence, phones: Sequence[str], neural: Evidence | None) -> Measures:
    """Return the measures from which the scores of a sentence's phones are predicted.

    `phones` is the model's phone set. `neural` has the times and posteriors from a neural phone
    recogniser, if one is used.
    """
    silence = phones.index(SILENCE)
    owners = sentence.owners
    log_duration = _log_duration(sentence.evidence)
    starts_word = np.diff(owners, prepend=-1) != 0
    by_name: _Columns = {
        **_of_posteriors(sentence, sentence.evidence, silence),
        **_in_context("shortfall", np.log1p(sentence.shortfalls), owners),
        **_in_context("duration", log_duration, owners),
        **_in_context("level", _levels(sentence), owners),
        **_of_pauses(sentence),
        "duration_squared": log_duration**2,
        "phones_in_word": np.log(np.bincount(owners)[owners]),
        "starts_word": starts_word,
        "ends_word": np.roll(starts_word, -1),
    }
    if neural:
        for name, values in _of_posteriors(sentence, neural, silence).items():
            by_name[f"embedder_{name}"] = values
        by_name["embedder_duration"] = _log_duration(neural)
    names = columns(neural is not None)
    table = np.array(np.broadcast_arrays(*(by_name[name] for name in names)), float).T

    # Each of these has a column for every phone of the set, such as "expected:AA".
    by_phone = {
        "expected": sentence.phones[:, np.newaxis] == np.arange(len(phones)),
        "doubt": _doubts(sentence.evidence),
    }
    if neural:
        by_phone["embedder_doubt"] = _doubts(neural)
    names += tuple(f"{name}:{phone}" for name in by_phone for phone in phones)
    return Measures(names, np.hstack([table, *by_phone.values()]))


def _doubts(evidence: Evidence) -> Floats:
    return np.asarray(np.log1p(-evidence.log_posteriors.clip(max=0)))


def _log_duration(evidence: Evidence) -> Floats:
    durations_ms = np.diff(evidence.times)[:, 0].clip(_FRAME_MS)
    return np.asarray(np.log(durations_ms / _USUAL_PHONE_MS))


def _levels(sentence: Sentence) -> Floats:
    """Return each phone's mean level in bels, relative to the loud frames of its sentence."""
    samples = sentence.samples(_LEVEL_RATE)
    size = _LEVEL_RATE * _FRAME_MS // 1000
    # The padding gives a frame even to a short phone at the very end.
    frames = np.pad(samples, (0, 3 * size - len(samples) % size)).reshape(-1, size)
    bels = np.log10(frames.var(axis=1) + 1e-12)
    relative = (bels - np.quantile(bels, _LOUD_QUANTILE)).clip(_MIN_BELS)
    spans = sentence.evidence.times // _FRAME_MS
    spans[:, 0] += 1  # use only the frames that lie wholly within the phone
    spans[:, 1] = spans[:, 1].clip(spans[:, 0] + 1)
    return means_over(relative, spans)


def _of_pauses(sentence: Sentence) -> _Columns:
    """Return the log lengths of the pauses around each phone, and summaries of them, by name."""
    times = sentence.evidence.times
    pauses_ms = np.concatenate([[0], times[1:, 0] - times[:-1, 1]])
    before = np.log1p(pauses_ms / _FRAME_MS)
    after = np.roll(before, -1)
    return {
        "pause_before": before,
        "pause_after": after,
        "pause_before_word_max": _word_maxima(before, sentence.owners),
        "pause_after_word_max": _word_maxima(after, sentence.owners),
        "pause_sentence_mean": before.mean(),
    }


def _of_posteriors(sentence: Sentence, evidence: Evidence, silence: int) -> _Columns:
    """Return the per-phone measurements that come from one model's phone posteriors."""
    table = evidence.log_posteriors.clip(max=0)
    gop = table[np.arange(len(table)), sentence.phones]
    doubt = np.log1p(-gop)
    return {
        "probability": np.exp(gop),
        **_in_context("doubt", doubt, sentence.owners),
        "doubt_word_min": -_word_maxima(-doubt, sentence.owners),
        "doubt_squared": doubt**2,
        "doubt_times_sentence_mean": doubt * doubt.mean(),
        "doubt_of_silence": np.log1p(-table[:, silence]),
    }


def _in_context(name: str, values: Floats, owners: Ints) -> _Columns:
    """Return named columns that give each phone's value together with its context.

    The context is the mean and the maximum in the phone's word, the mean in the sentence, and the
    values of the previous and the next phone. `owners` has the index of each phone's word.
    """
    padded = np.pad(values, 1, "edge")
    word_means = np.bincount(owners, values)[owners] / np.bincount(owners)[owners]
    return {
        name: values,
        f"{name}_word_mean": word_means,
        f"{name}_word_max": _word_maxima(values, owners),
        f"{name}_sentence_mean": values.mean(),
        f"{name}_previous": padded[:-2],
        f"{name}_next": padded[2:],
    }


def _word_maxima(values: Floats, owners: Ints) -> Floats:
    """Return, for each phone, the largest value among the phones of its word."""
    maxima = np.full(owners[-1] + 1, -np.inf)
    np.maximum.at(maxima, owners, values)
    return maxima[owners]
