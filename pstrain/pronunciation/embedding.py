"""What an embedder makes of a sentence's phones, by CTC forced alignment."""

import logging
from collections.abc import Sequence

import numpy as np

from pstrain.arrays import Float32
from pstrain.errors import InputError, Kind, some_of
from pstrain.formats.model.mdef import ModelDef
from pstrain.kernels import ctc
from pstrain.neural.symbols import BLANK, FRAME_MS, SPECIAL, UNKNOWN
from pstrain.pronunciation.sentences import Evidence, Sentence, means_over

log = logging.getLogger(__name__)

_MIN_LOG_POSTERIOR = -23  # as for the acoustic model


class PhoneMap:
    """Takes an embedder's posteriors to an acoustic model's phones. Its blank is their silence."""

    def __init__(self, phones: Sequence[str], mdef: ModelDef) -> None:
        index = {phone: len(SPECIAL) + place for place, phone in enumerate(phones)}
        own = np.array([index.get(phone, UNKNOWN) for phone in mdef.phones], np.int32)
        self.symbols = np.where(mdef.is_filler[: mdef.n_phone], np.int32(BLANK), own)
        self.phones, self._mdef = phones, mdef

    def check(self) -> None:
        """Refuse an embedder of another phone set, and warn of a few phones that it lacks."""
        lacking = [self._mdef.phones[n] for n in np.flatnonzero(self.symbols == UNKNOWN)]
        if len(lacking) > np.sum(self.symbols != BLANK) / 2:
            raise InputError(
                f"the embedder lacks most of the model's phones ({some_of(lacking)}); "
                "train one with this model by pstrain train-embedder"
            )
        if lacking:
            log.warning(
                "only the model judges phones that the embedder lacks: %s", some_of(lacking)
            )

    def evidence(self, sentence: Sentence, log_posteriors: Float32) -> Evidence:
        """Align a sentence's phones with (n_frame, n_symbol) posteriors, and take their means."""
        table = np.maximum(log_posteriors, _MIN_LOG_POSTERIOR, dtype=np.float32)
        table[:, UNKNOWN] = table[:, len(SPECIAL) :].max(axis=1)  # any phone will do for it
        searched = table.copy()
        for word in sentence.unknown:  # a word with no pronunciation passes for a pause
            frames = slice(word.start_ms // FRAME_MS, word.end_ms // FRAME_MS)
            searched[frames, BLANK] = -_MIN_LOG_POSTERIOR
        spans, score = ctc.align(searched, self.symbols[sentence.phones], BLANK)
        if not np.isfinite(score):
            raise InputError("its audio is too short for its text", kind=Kind.TOO_SHORT)
        means, is_lacking = means_over(table, spans)[:, self.symbols], self.symbols == UNKNOWN
        means[:, is_lacking] = sentence.evidence.log_posteriors[:, is_lacking]
        times = spans.astype(int) * FRAME_MS
        is_inner = np.flatnonzero(np.diff(sentence.owners) == 0)
        times[is_inner, 1] = times[is_inner + 1, 0]  # a word has no pauses
        return Evidence(times, means)
