"""Drop the margins of a piece that are quieter than its own background noise.

An editor or a noise gate may leave near silence around speech that has noise of its own.
PocketSphinx would take its estimate of the noise from that silence, and hear words in the noise.
"""

import numpy as np

from pstrain.arrays import Float32
from pstrain.transcription.levels import DELAY_FRAMES, STEADY_RANGE_DB

# After a step, the level takes this many frames to settle.
_SETTLING_FRAMES = 2
# The background must show for this many frames between the margin and the speech.
_BACKGROUND_FRAMES = 8
# The level of the background varies by less than this.
_BACKGROUND_RANGE_DB = 4
# The speech must rise this far above it in some band, or it may be a part of the speech.
_SPEECH_ABOVE_DB = 10
# This share of the frames of speech is taken to lie at the level of its background.
_QUIET_SHARE = 0.1


def to_drop(decibels: Float32) -> tuple[int, int]:
    """Return how many frames to drop at the start of a piece, and how many at its end."""
    shifted = decibels[DELAY_FRAMES:]  # now each level lies at the time of its sound
    n_before = _n_steady(shifted)
    n_after = _n_steady(shifted[::-1])
    inner = shifted[n_before : len(shifted) - n_after]
    drop_before = n_before if _starts_with_background(inner, shifted[:n_before]) else 0
    after = shifted[len(shifted) - n_after :]
    drop_after = n_after + DELAY_FRAMES if _starts_with_background(inner[::-1], after) else 0
    return drop_before, drop_after


def _n_steady(decibels: Float32) -> int:
    """Return how many frames pass before the level changes in any band."""
    ranges = np.maximum.accumulate(decibels) - np.minimum.accumulate(decibels)
    return int(np.count_nonzero((ranges < STEADY_RANGE_DB).all(axis=1)))


def _starts_with_background(inner: Float32, margin: Float32) -> bool:
    """Return whether the sound beside a margin is a background that is louder than the margin."""
    levels = inner.mean(axis=1)
    edge = levels[_SETTLING_FRAMES:][:_BACKGROUND_FRAMES]
    if len(edge) < _BACKGROUND_FRAMES or not len(margin):
        return False
    background = np.quantile(levels, _QUIET_SHARE)
    is_background = np.abs(edge - background).max() < _BACKGROUND_RANGE_DB
    is_below_speech = (inner - np.quantile(inner, _QUIET_SHARE, axis=0)).max() > _SPEECH_ABOVE_DB
    return bool(is_background and is_below_speech and margin.mean() < background - STEADY_RANGE_DB)
