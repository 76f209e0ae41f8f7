"""One self-contained web page of scored phones, with their waveforms and their sound."""

import base64
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pstrain import limits
from pstrain.corpus.corpus import Corpus
from pstrain.formats.audio import audio_file
from pstrain.pronunciation.calibration import Calibration
from pstrain.pronunciation.goodness import ADVICE, ScoredUtterance
from pstrain.reporting import pages
from pstrain.reporting.faults import Skip
from pstrain.storage import files

log = logging.getLogger(__name__)

_COLUMN_MS = 4


def write(
    path: Path,
    utterances: Sequence[ScoredUtterance],
    skipped: Sequence[Skip],
    corpus: Corpus,
    rate: float,
    calibration: Calibration,
) -> None:
    text = pages.render(
        "gop.html",
        sections=list(_sections(utterances, corpus, rate)),
        n_utterance=len(utterances),
        skipped=skipped,
        advice=ADVICE,
        trust=calibration.trust(),
    )
    files.write_text(path, text)


def _sections(
    utterances: Sequence[ScoredUtterance], corpus: Corpus, rate: float
) -> Iterator[dict[str, Any]]:
    seconds = 0.0
    for number, scored in enumerate(utterances):
        utterance = corpus[scored.id]
        if seconds >= limits.PAGE_SECONDS or utterance.duration() > limits.UTTERANCE_SECONDS:
            log.warning("the page is full, and shows only the first %d utterances", number)
            return
        samples = audio_file.as_int16(utterance.samples(rate))
        seconds += len(samples) / rate
        yield {
            "utterance": scored,
            "text": utterance.text,
            "duration_ms": round(1000 * len(samples) / rate),
            "outline": _outline(samples, rate),
            "flac": base64.b64encode(audio_file.encoded(samples, rate, "FLAC")).decode(),
        }


def _outline(samples: NDArray[np.int16], rate: float) -> str:
    """Return an SVG polygon's points, with x in milliseconds and y from -100 to 100."""
    starts = np.arange(0, len(samples), max(1, round(rate * _COLUMN_MS / 1000)))
    highs, lows = np.maximum.reduceat(samples, starts), np.minimum.reduceat(samples, starts)
    times, levels = np.r_[starts, starts[::-1]] * 1000 / rate, np.r_[highs, lows[::-1]] / -1.0
    levels *= 100 / max(np.abs(levels).max(), 1)
    return " ".join(map("{:.0f},{:.0f}".format, times.tolist(), levels.tolist()))
