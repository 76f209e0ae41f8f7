"""Write one self-contained web page of scored phones, with their waveforms and their sound."""

import base64
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pstrain import limits
from pstrain.formats.audio import audio_file
from pstrain.pronunciation import fluency
from pstrain.pronunciation.calibration import Calibration
from pstrain.pronunciation.goodness import ADVICE, RED_BELOW, ScoredUtterance, shown
from pstrain.pronunciation.utterance_audio import UtteranceAudio
from pstrain.reporting import pages
from pstrain.reporting.faults import Skip
from pstrain.storage import files

log = logging.getLogger(__name__)

_COLUMN_MS = 4  # the waveform shows the highest and the lowest sample in each such time
_HALF_HEIGHT = 100  # of the waveform, in the units of its SVG picture
_MIN_PEAK = 100  # a lower peak does not fill the picture, so that silence looks silent


class ScorePage:
    """Builds a web page of pronunciation scores, with each utterance's sound and waveform.

    Call `add` for each utterance while its audio is cached, and then `write` with all the scores.
    """

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._sections: list[dict[str, Any]] = []
        self._seconds = 0.0
        self._is_full = False

    def add(self, audio: UtteranceAudio) -> None:
        """Store an utterance's sound and waveform for the web page, up to a limit on length."""
        if self._seconds >= limits.PAGE_SECONDS or audio.seconds > limits.UTTERANCE_SECONDS:
            self._is_full = True
        if self._is_full:
            return
        samples = audio_file.as_int16(audio.original(None, self._rate))
        self._seconds += len(samples) / self._rate
        section = {
            "text": audio.utterance.text,
            "duration_ms": round(1000 * len(samples) / self._rate),
            "outline": _outline(samples, self._rate),
            "flac": base64.b64encode(audio_file.encoded(samples, self._rate, "FLAC")).decode(),
        }
        self._sections.append(section)

    def write(
        self,
        path: Path,
        utterances: Sequence[ScoredUtterance],
        skipped: Sequence[Skip],
        calibration: Calibration,
        ipa: bool,
    ) -> None:
        """Write the web page of pronunciation scores.

        `utterances` has their scores, in the order in which their audio was given to `add`. With
        `ipa`, the page opens with the phones in IPA.
        """
        if self._is_full:
            log.warning(
                "the page is full, and shows only the first %d utterances", len(self._sections)
            )
        pairs = zip(self._sections, utterances, strict=False)
        text = pages.render(
            "gop.html",
            sections=[section | {"utterance": scored} for section, scored in pairs],
            n_utterance=len(utterances),
            skipped=skipped,
            advice=ADVICE,
            trust=calibration.trust(),
            cutoff=calibration.cutoff,
            red_below=min(RED_BELOW, calibration.cutoff),
            shown=shown,
            fluency=fluency.summary,
            has_ipa=any(word.ipa for utterance in utterances for word in utterance.words),
            shows_ipa=ipa,
        )
        files.write_text(path, text)


def _outline(samples: NDArray[np.int16], rate: float) -> str:
    """Return the waveform as the points of an SVG polygon, with x in milliseconds."""
    starts = np.arange(0, len(samples), max(1, round(rate * _COLUMN_MS / 1000)))
    highs = np.maximum.reduceat(samples, starts)
    lows = np.minimum.reduceat(samples, starts)
    # The polygon runs forward along the highs, and back along the lows. In SVG, y points down.
    times = np.concatenate([starts, starts[::-1]]) * 1000 / rate
    levels = -np.concatenate([highs, lows[::-1]]).astype(float)
    levels *= _HALF_HEIGHT / max(np.abs(levels).max(), _MIN_PEAK)
    return " ".join(map("{:.0f},{:.0f}".format, times.tolist(), levels.tolist()))
