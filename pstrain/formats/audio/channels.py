"""Mix the channels of a recording down to one, and warn where that would harm the speech."""

from pathlib import Path

import numpy as np

from pstrain.arrays import Float32, Samples
from pstrain.errors import InputError, Kind
from pstrain.reporting import once

_LONGEST_FRAME = 4096  # samples; 85 ms at 48 kHz, which holds a room's early echoes
_SHORTEST_FRAME = 1024  # samples; still far longer than the delay between two microphones
_WANTED_FRAMES = 32  # with few frames, even unrelated channels seem coherent
_MAX_FRAMES = 100  # a long recording is judged on this many frames, evenly spread
_MIN_FRAMES = 12  # with fewer frames, the evidence is too weak for a warning
_AUDIBLE_POWER = 100  # on the 16-bit scale; about 70 dB below full scale

# Channels cancel if their mean has less than this share of the power that the mean of unrelated
# channels would have.
_CANCELLING_SHARE = 0.3

_UNUSED_SHARE = 1e-3  # a channel with less than this share of the loudest's power is not in use
# Two microphones that hear one voice are more coherent than this, even in a reverberant room.
_MIN_COHERENCE = 0.25
_SPEECH_DB = 15  # a frame further below its channel's mean power is a pause
_APART_DB = 15  # one voice seldom gives two channels levels that differ by more
_APART_SHARE = 0.25  # the channels differ if more of the speech frames are that far apart

_CANCEL = (
    "the channels cancel each other, as when one is wired in reverse. "
    "One channel is used in place of their mean, here and in any other such recording"
)
_DIFFER = (
    "the channels hold different sound, such as a speaker on each. They are mixed, here and in "
    "any other such recording. align and transcribe have --channels. Otherwise save a channel as a "
    "file of its own, or name it in the column channel_index of a table (sphinx_fe has -whichchan)"
)


def mixed_down(samples: Samples, path: str | Path | None = None) -> Samples:
    """Return the mean of the channels, or a single channel if they cancel each other.

    `samples` has the shape (n_sample, n_channel). `path` is used only in warnings.
    """
    n_sample, n_channel = samples.shape
    if n_channel == 1 or not n_sample:
        return samples[:, 0]
    frames = _frames(samples)
    powers = frames.var(axis=2).mean(axis=1)
    is_evident = frames.shape[1] >= _MIN_FRAMES and powers.max() > _AUDIBLE_POWER
    power_if_unrelated = powers.sum() / n_channel**2
    if frames.mean(axis=0).var(axis=1).mean() < _CANCELLING_SHARE * power_if_unrelated:
        if is_evident:
            _warn(Kind.CHANNELS_CANCEL, _CANCEL, path)
        first_loud = np.argmax(powers >= powers.max() / 2)
        return np.ascontiguousarray(samples[:, first_loud])
    if is_evident and _differ(frames[powers > _UNUSED_SHARE * powers.max()]):
        _warn(Kind.CHANNELS_DIFFER, _DIFFER, path)
    mixed: Samples = samples.mean(axis=1, dtype="float32").astype(samples.dtype)
    return mixed


def _warn(kind: Kind, cause: str, path: object) -> None:
    once.warn(InputError(f"{path or 'the audio'}: {cause}", kind=kind))


def _frames(samples: Samples) -> Float32:
    """Return frames from all over a recording, with the shape (n_channel, n_frame, n_sample)."""
    wanted = np.clip(len(samples) // _WANTED_FRAMES, _SHORTEST_FRAME, _LONGEST_FRAME)
    width = min(int(wanted) // _SHORTEST_FRAME * _SHORTEST_FRAME, len(samples))
    n_frame = len(samples) // width
    frames = samples[: n_frame * width].reshape(n_frame, width, -1)
    chosen = frames[:: n_frame // _MAX_FRAMES + 1]
    return np.ascontiguousarray(chosen.transpose(2, 0, 1), np.float32)


def _differ(frames: Float32) -> bool:
    """Return whether the channels hold different sound, such as different speakers."""
    if (frames == frames[0]).all():
        return False
    return _take_turns(frames) or _coherence(frames) < _MIN_COHERENCE


def _take_turns(frames: Float32) -> bool:
    """Return whether the channels are loud at different times, as when speakers take turns.

    Each channel is measured against its own mean power, so a difference in gain does not count.
    """
    powers = frames.var(axis=2) + 1  # (n_channel, n_frame)
    levels = 10 * np.log10(powers / powers.mean(axis=1, keepdims=True))
    speech = levels[:, levels.max(axis=0) > -_SPEECH_DB]
    return bool(np.mean(np.ptp(speech, axis=0) > _APART_DB) > _APART_SHARE)


def _coherence(frames: Float32) -> float:
    """Return the lowest magnitude-squared coherence between the loudest channel and another.

    The coherence is 1 if two channels differ only by a gain, a short delay or a filter. It is near
    0 if they are unrelated. Frequencies are weighted by their power.
    """
    centred = frames - frames.mean(axis=2, keepdims=True)
    spectra = np.fft.rfft(centred * np.hanning(frames.shape[2]).astype(np.float32))
    powers = (np.abs(spectra) ** 2).mean(axis=1, dtype=np.float64) + 1  # (n_channel, n_frequency)
    loudest = powers.sum(axis=1).argmax()
    shared = np.abs((spectra * spectra[loudest].conj()).mean(axis=1)).astype(np.float64) ** 2
    coherences = shared / (powers * powers[loudest])
    return float(np.average(coherences, axis=1, weights=powers + powers[loudest]).min())
