"""Align a sentence's phones with the output of an embedder, a neural phone recogniser.

CTC forced alignment gives the times and the mean log posteriors of each phone.
"""

import logging
from collections.abc import Sequence

import numpy as np

from pstrain.arrays import Float32
from pstrain.errors import InputError, Kind, some_of
from pstrain.formats.model.mdef import ModelDef
from pstrain.kernels import ctc
from pstrain.neural.symbols import BLANK, FRAME_MS, SPECIAL, UNKNOWN
from pstrain.pronunciation.evidence import Evidence, Sentence, means_over

log = logging.getLogger(__name__)

_MIN_LOG_POSTERIOR = -23  # about log(1e-10), which is also the acoustic model's floor


class PhoneMap:
    """Maps an acoustic model's phones to the output symbols of a neural phone recogniser.

    `phones` is the phone set of that recogniser, which is called the embedder. Silence and noises
    map to the CTC blank. A phone that the embedder lacks maps to UNKNOWN.
    """

    def __init__(self, phones: Sequence[str], mdef: ModelDef) -> None:
        index = {phone: len(SPECIAL) + place for place, phone in enumerate(phones)}
        symbols = np.array([index.get(phone, UNKNOWN) for phone in mdef.phones], np.int32)
        self.symbols = np.where(mdef.is_filler[: mdef.n_phone], np.int32(BLANK), symbols)
        self.phones = phones
        self._mdef = mdef

    def check(self) -> None:
        """Fail if the neural phone recogniser lacks most of the acoustic model's phones.

        If it lacks only some of them, log a warning.
        """
        lacking = [self._mdef.phones[phone] for phone in np.flatnonzero(self.symbols == UNKNOWN)]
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
        """Return the times and mean log posteriors of a sentence's phones, by CTC alignment.

        `log_posteriors` is the output of the neural phone recogniser, with the shape (n_frame,
        n_symbol). For a phone that this recogniser lacks, the result has the acoustic model's
        posteriors.
        """
        table = np.maximum(log_posteriors, _MIN_LOG_POSTERIOR, dtype=np.float32)
        table[:, UNKNOWN] = table[:, len(SPECIAL) :].max(axis=1)  # UNKNOWN matches any phone
        searched = table.copy()
        # A word that has no pronunciation has no symbols, so its frames are forced to be blank.
        for word in sentence.unknown:
            frames = slice(word.start_ms // FRAME_MS, word.end_ms // FRAME_MS)
            searched[frames, BLANK] = -_MIN_LOG_POSTERIOR
        spans, score = ctc.align(searched, self.symbols[sentence.phones], BLANK)
        if not np.isfinite(score):
            raise InputError("its audio is too short for its text", kind=Kind.TOO_SHORT)
        means = means_over(table, spans)[:, self.symbols]
        is_lacking = self.symbols == UNKNOWN
        means[:, is_lacking] = sentence.evidence.log_posteriors[:, is_lacking]
        times = spans.astype(int) * FRAME_MS
        # A word has no pauses, so within a word each phone lasts until the next one begins.
        inner = np.flatnonzero(np.diff(sentence.owners) == 0)
        times[inner, 1] = times[inner + 1, 0]
        return Evidence(times, means)
