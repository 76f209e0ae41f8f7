"""Handle digital silence: runs of exact zeros, left by editors, synthesisers and noise gates.

Frames of zeros are all alike and far from any real silence, and they ruin the front end's running
estimate of the noise. So the zeros are cut out before analysis. To keep the timing, "blank" frames
(the cepstra of pure zeros) are then inserted in their place. Blank frames do not count in the
cepstral mean. After the mean is subtracted, they are filled with noise. For training, the blank
frames at both ends can be trimmed, because long pauses there mislead a flat start.
"""

import numpy as np

from pstrain.arrays import Bools, Float32, Ints, Samples
from pstrain.frontend.settings import AnyFrontEnd

_ROUNDING = 1 / 32  # of a 16-bit step; resampling or a lossy codec may move a zero this far
_BLANK_C0 = -8  # a frame of zeros has a c0 of about -9 or less, with every transform
# The noise in blank frames has this fraction of the standard deviation of real quiet frames. Real
# frames overlap, so independent ones with the full deviation would have larger deltas than any
# pause. A much smaller fraction would train a silence model that is too narrow.
_SPREAD = 0.7
_PROBES = 8  # samples in each frame that the quick test for zeros looks at
_MIN_PAUSE_SECONDS = 0.15  # trimming leaves this at each end, to train the silence model
_QUIET_SHARE = 0.1  # of an utterance's frames; the quietest are taken to be its background
_FEWEST_QUIET_FRAMES = 5  # fewer give no useful mean and deviation


def cut_out(samples: Samples, front_end: AnyFrontEnd) -> tuple[Samples, Ints]:
    """Remove the runs of exact zeros (digital silence) from a recording.

    Return the remaining samples, and an index for each frame that was removed. The index says
    before which frame of the remaining audio that frame must be put back.
    """
    shift = front_end.shift
    width = front_end.width
    starts, ends = stretches(samples, front_end)
    n_lost = (ends - starts) // shift  # only whole shifts are removed, so no other frame moves
    if not len(starts) or len(samples) - n_lost.sum() * shift < width:
        return samples, starts[:0]
    kept = zip([0, *(starts + n_lost * shift)], [*starts, len(samples)], strict=True)
    remaining = np.concatenate([samples[start:end] for start, end in kept])
    joins = ends - np.cumsum(n_lost) * shift
    places = (joins - width // 2) // shift + 1  # the first frame whose centre is past the join
    n_frame = front_end.count_frames(len(remaining))
    places[ends == len(samples)] = n_frame
    places[starts == 0] = 0
    return remaining, np.repeat(places.clip(0, n_frame), n_lost)


def trimmed(places: Ints, remaining: Samples, front_end: AnyFrontEnd) -> Ints:
    """Drop most of the frames of digital silence at the two ends of a recording.

    `remaining` is the audio after `cut_out` removed its runs of zeros. `places` has the index at
    which each removed frame is to be put back, and a shorter such list is returned. If the real
    pause at an end is shorter than _MIN_PAUSE_SECONDS, enough of these frames are kept to make up
    the difference.
    """
    shift = front_end.shift
    n_frame = front_end.count_frames(len(remaining))
    blocks = remaining[: len(remaining) // shift * shift].reshape(-1, shift)
    levels = np.log1p(blocks.var(axis=1))
    is_loud = levels >= np.quantile(levels, [_QUIET_SHARE, 1 - _QUIET_SHARE]).mean()
    pauses = np.array([is_loud.argmax(), is_loud[::-1].argmax()])
    wanted = round(_MIN_PAUSE_SECONDS * front_end.frate) - pauses
    before, after = np.where(wanted < 2, 0, wanted)  # `blank_frames` would miss a single frame
    inner = places[(places > 0) & (places < n_frame)]
    return np.concatenate([places[places == 0][:before], inner, places[places == n_frame][:after]])


def stretches(samples: Samples, front_end: AnyFrontEnd) -> tuple[Ints, Ints]:
    """Return the start and end samples of the runs of zeros that last at least one frame."""
    shortest = max(front_end.width, 2 * front_end.shift, _PROBES)
    # Most recordings have no such run, and testing a few evenly spaced samples proves that quickly.
    if b"\1" * _PROBES not in _is_zero(samples[:: shortest // _PROBES]).tobytes():
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    edges = np.flatnonzero(np.diff(_is_zero(samples), prepend=False, append=False))
    starts = edges[::2]
    ends = edges[1::2]
    is_long = ends - starts >= shortest
    return starts[is_long], ends[is_long]


def _is_zero(samples: Samples) -> Bools:
    return (samples > -_ROUNDING) & (samples < _ROUNDING)


def blank_frames(cepstra: Float32, starts: Ints) -> Bools:
    """Return a mask of the frames of cepstra that come from digital silence (exact zeros).

    Such a frame has no energy, and equals a frame next to it in the same utterance. `cepstra` holds
    several utterances end to end, and `starts` gives their boundaries.
    """
    energy = cepstra[:, 0]
    pairs = np.flatnonzero((energy[1:] == energy[:-1]) & (energy[1:] < _BLANK_C0))
    is_within = starts[np.searchsorted(starts, pairs + 1)] != pairs + 1  # np.isin is slow to load
    pairs = pairs[(cepstra[pairs] == cepstra[pairs + 1]).all(axis=1) & is_within]
    is_blank = np.zeros(len(cepstra), bool)
    is_blank[pairs] = True
    is_blank[pairs + 1] = True
    return is_blank


def fill(frames: Float32, is_blank: Bools) -> None:
    """Overwrite the frames of digital silence in an utterance's cepstra with noise.

    `is_blank` marks those frames. The noise resembles the quietest of the other frames.
    """
    real = frames[~is_blank]
    if not _FEWEST_QUIET_FRAMES <= len(real) < len(frames):
        return
    n_quiet = max(round(_QUIET_SHARE * len(real)), _FEWEST_QUIET_FRAMES)
    quiet = real[np.argsort(real[:, 0], kind="stable")[:n_quiet]]
    # The seed comes from the utterance, so the order of files and the threads change nothing.
    random = np.random.default_rng(len(frames))
    shape = (len(frames) - len(real), frames.shape[1])
    frames[is_blank] = random.normal(quiet.mean(axis=0), _SPREAD * quiet.std(axis=0), shape)
