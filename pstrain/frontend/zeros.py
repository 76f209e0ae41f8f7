"""Stretches of exact zeros, as editors, synthesisers and noise gates leave them.

Their frames are all alike and far from any real silence, and they make the noise tracker forget
the noise. So they are cut out before analysis and put back as blank frames, which keeps the times.
Blank frames do not count in the cepstral mean. Once it is subtracted, they are filled with noise.
For training, those at the ends can be trimmed, because long pauses there mislead a flat start.
"""

import numpy as np

from pstrain.arrays import Bools, Float32, Ints, Samples
from pstrain.frontend.settings import FrontEnd

_ROUNDING = 1 / 32  # of a 16-bit step: what resampling or a lossy codec leaves of a zero
_BLANK_C0 = -8  # the front end's floor gives a c0 of about -9, or less, whatever the transform
# Real frames overlap, so at their full spread independent ones have deltas that no pause has.
# Much less would train a silence model that is too narrow.
_SPREAD = 0.7
_PROBES = 8
_MIN_PAUSE_SECONDS = 0.15  # which trimming leaves at each end, for the silence model
_QUIET_SHARE, _FEWEST_QUIET_FRAMES = 0.1, 5


def cut_out(samples: Samples, front_end: FrontEnd) -> tuple[Samples, Ints]:
    """Return the samples that are left, and for each frame lost, the frame that it precedes."""
    shift, width = front_end.shift, front_end.width
    starts, ends = stretches(samples, front_end)
    n_lost = (ends - starts) // shift  # only whole shifts go, so that no other frame moves
    if not len(starts) or len(samples) - n_lost.sum() * shift < width:
        return samples, starts[:0]
    kept = zip([0, *(starts + n_lost * shift)], [*starts, len(samples)], strict=True)
    left = np.concatenate([samples[start:end] for start, end in kept])
    joins = ends - np.cumsum(n_lost) * shift
    places = (joins - width // 2) // shift + 1  # the first frame whose centre is past the join
    n_frame = front_end.count_frames(len(left))
    places[ends == len(samples)], places[starts == 0] = n_frame, 0
    return left, np.repeat(places.clip(0, n_frame), n_lost)


def trimmed(places: Ints, left: Samples, front_end: FrontEnd) -> Ints:
    """Drop the places at each end, but for those that make up a short pause with `left`'s own."""
    shift, n_frame = front_end.shift, front_end.count_frames(len(left))
    blocks = left[: len(left) // shift * shift].reshape(-1, shift)
    levels = np.log1p(blocks.var(axis=1))
    is_loud = levels >= np.quantile(levels, [_QUIET_SHARE, 1 - _QUIET_SHARE]).mean()
    pauses = np.array([is_loud.argmax(), is_loud[::-1].argmax()])
    wanted = round(_MIN_PAUSE_SECONDS * front_end.frate) - pauses
    before, after = np.where(wanted < 2, 0, wanted)  # a lone blank frame would not be recognised
    inner = places[(places > 0) & (places < n_frame)]
    return np.concatenate([places[places == 0][:before], inner, places[places == n_frame][:after]])


def stretches(samples: Samples, front_end: FrontEnd) -> tuple[Ints, Ints]:
    """Return the starts and the ends of the stretches that last a frame or more."""
    least = max(front_end.width, 2 * front_end.shift, _PROBES)
    # Most recordings have none, and a few of their samples show that.
    if b"\1" * _PROBES not in _is_zero(samples[:: least // _PROBES]).tobytes():
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    edges = np.flatnonzero(np.diff(_is_zero(samples), prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    return starts[ends - starts >= least], ends[ends - starts >= least]


def _is_zero(samples: Samples) -> Bools:
    return (samples > -_ROUNDING) & (samples < _ROUNDING)


def blank_frames(cepstra: Float32, starts: Ints) -> Bools:
    """Mark the frames that have no energy and equal a neighbour in their utterance."""
    energy = cepstra[:, 0]
    pairs = np.flatnonzero((energy[1:] == energy[:-1]) & (energy[1:] < _BLANK_C0))
    is_within = starts[np.searchsorted(starts, pairs + 1)] != pairs + 1  # np.isin is slow to load
    pairs = pairs[(cepstra[pairs] == cepstra[pairs + 1]).all(axis=1) & is_within]
    is_blank = np.zeros(len(cepstra), bool)
    is_blank[pairs] = is_blank[pairs + 1] = True
    return is_blank


def fill(frames: Float32, is_blank: Bools) -> None:
    """Replace an utterance's blank frames with random ones like the quietest of its others."""
    real = frames[~is_blank]
    if not _FEWEST_QUIET_FRAMES <= len(real) < len(frames):
        return
    n_quiet = max(round(_QUIET_SHARE * len(real)), _FEWEST_QUIET_FRAMES)
    quiet = real[np.argsort(real[:, 0], kind="stable")[:n_quiet]]
    random = np.random.default_rng(len(frames))  # so that order and threads change nothing
    shape = len(frames) - len(real), frames.shape[1]
    frames[is_blank] = random.normal(quiet.mean(axis=0), _SPREAD * quiet.std(axis=0), shape)
