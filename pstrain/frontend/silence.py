"""Decide which frames silence removal keeps."""

from collections.abc import Iterator

import numpy as np

from pstrain.arrays import Bools, Float32
from pstrain.frontend.settings import FrontEnd

SPEECH_RANGE = 8  # how far the log power of speech may lie below its running peak


def kept(levels: Float32, front_end: FrontEnd) -> Bools:
    """Open a gate after a run of speech, and close it after a run of anything else.

    `levels` holds each frame's best ratio of power to noise, and its total power over noise.
    """
    keep = np.zeros(len(levels), bool)
    is_open, run, closed_at = False, 0, -1
    for t, is_speech in enumerate(_speech(levels, front_end.vad_threshold)):
        run = run + 1 if is_speech != is_open else 0
        if run and run >= (front_end.vad_postspeech if is_open else front_end.vad_startspeech):
            is_open, run = not is_open, 0
            if is_open:
                keep[max(t - front_end.vad_prespeech, closed_at + 1) : t] = True
            else:
                closed_at = t
        keep[t] = is_open
    return keep


def _speech(levels: Float32, threshold: float) -> Iterator[bool]:
    peak = 0.0
    for ratio, power in np.log(levels).tolist():
        peak += (0.1 if power > peak else 0.0005) * (power - peak)
        yield ratio >= threshold and power >= peak - SPEECH_RANGE
