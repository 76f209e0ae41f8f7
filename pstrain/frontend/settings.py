"""The settings of the front end, which determine the cepstra that a recording gives."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from pstrain import limits
from pstrain.cli.kinds import as_text
from pstrain.frontend import mel
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.frontend.setting_error import SettingError

TRANSFORMS = ("legacy", "dct", "htk")
USUAL_RATE = 16000  # Hz; every decoder assumes this sample rate by default
USUAL_FFT_SIZE = 512  # points; the FFT size that goes with that rate


@dataclass(frozen=True)
class FrontEnd:
    """The settings for computing cepstra. They have the names and defaults of sphinx_fe's flags."""

    samprate: float = 16000  # Hz
    frate: int = 100  # frames per second
    wlen: float = 0.025625  # the length of the window, in seconds
    alpha: float = 0.97  # the coefficient of pre-emphasis
    # The FFT size. 0 means the smallest that holds a frame. None means that, but at least 512.
    nfft: int | None = None
    remove_dc: bool = False
    dither: bool = False
    seed: int = -1  # for the dither
    nfilt: int = 40  # the number of mel filters
    lowerf: float = 133.33334  # the lower edge of the lowest filter, in Hz
    upperf: float = 6855.4976  # the upper edge of the highest filter, in Hz
    doublebw: bool = False  # whether the filters have twice the usual bandwidth
    round_filters: bool = True  # whether the filters' corners are moved to the nearest FFT bins
    unit_area: bool = True  # whether each filter has an area of 1, instead of a height of 1
    warp_type: str = "inverse_linear"
    warp_params: str | None = None  # None for no frequency warping
    remove_noise: bool = True
    transform: str = "legacy"  # the scaling of the DCT
    ncep: int = 13  # cepstral coefficients in a frame
    lifter: int = 0  # the length of the sine lifter; 0 for none
    logspec: bool = False  # whether to give log mel spectra instead of cepstra
    smoothspec: bool = False  # the same, but smoothed by a DCT and its inverse
    remove_silence: bool = False
    vad_threshold: float = 3.0  # the log of the signal-to-noise ratio from which a frame is speech
    vad_startspeech: int = 10  # consecutive speech frames that start a stretch of speech
    vad_prespeech: int = 20  # frames that are kept before that point
    vad_postspeech: int = 50  # consecutive other frames that end a stretch of speech

    def __post_init__(self) -> None:
        self._check_frames()
        self._check_band()
        self.filter_bank.corners()  # placing the filters checks the remaining settings

    @property
    def filter_bank(self) -> mel.FilterBank:
        return mel.FilterBank(*(getattr(self, name) for name in mel.FilterBank._fields))

    @property
    def shift(self) -> int:
        """The number of samples from the start of one frame to the start of the next."""
        return int(self.samprate / self.frate + 0.5)

    @property
    def width(self) -> int:
        """The number of samples in a frame."""
        return int(self.wlen * self.samprate + 0.5)

    @property
    def fft_size(self) -> int:
        least = 1 << (self.width - 1).bit_length()
        return max(least, USUAL_FFT_SIZE) if self.nfft is None else self.nfft or least

    @property
    def n_out(self) -> int:
        """The number of values in each frame of the output."""
        return self.nfilt if self.logspec or self.smoothspec else self.ncep

    def count_frames(self, n_sample: int) -> int:
        """Return the number of frames in `n_sample` samples, with a last frame padded by zeros.

        Audio that is shorter than one frame gives no frames.
        """
        return (n_sample - self.width) // self.shift + 2 if n_sample >= self.width else 0

    def feat_params(self) -> dict[str, str]:
        """Return the flags and values for feat.params, so that PocketSphinx gets these cepstra."""
        values = dataclasses.asdict(self) | {"nfft": self.fft_size, "ceplen": self.n_out}
        pairs = {
            f"-{name}": as_text(value)
            for name, value in values.items()
            # PocketSphinx has no silence removal. Without it, the other frames are the same.
            if value is not None and name != "remove_silence" and not name.startswith("vad_")
        }
        return self.without_usual_rate(pairs)

    def without_usual_rate(self, pairs: Mapping[str, str]) -> dict[str, str]:
        """Return the feat.params flags `pairs`, without -samprate and -nfft if both are defaults.

        The defaults of every decoder are 16 kHz and 512 points. A decoder reads feat.params after
        the application's settings, so the two flags would override an application that asks for a
        higher sample rate.
        """
        is_least = self.fft_size < 2 * self.width  # PocketSphinx 5 uses the smallest that fits
        is_usual = (self.samprate, self.fft_size) == (USUAL_RATE, USUAL_FFT_SIZE) and is_least
        dropped = ("-samprate", "-nfft") if is_usual else ()
        return {name: value for name, value in pairs.items() if name not in dropped}

    def _check_frames(self) -> None:
        if not (0 < self.samprate <= limits.SAMPLE_RATE and self.frate > 0 and self.shift > 1):
            raise SettingError(
                f"$samprate {self.samprate:g} must be at most {limits.SAMPLE_RATE:,}, "
                f"and at least twice the {self.frate} frames in a second"
            )
        if not self.shift - 0.5 <= self.wlen * self.samprate <= limits.FFT_SIZE:
            raise SettingError(
                f"$wlen {self.wlen:g} is in seconds; it must cover the {self.shift} samples "
                f"between frames at $frate {self.frate}, and at most {limits.FFT_SIZE:,}"
            )
        size = self.fft_size
        if size & (size - 1) or not max(self.width, 4) <= size <= limits.FFT_SIZE:
            raise SettingError(
                f"$nfft {size} must be a power of two, from the frame's {self.width} samples "
                f"to {limits.FFT_SIZE:,}; leave it out to have a size chosen"
            )

    def _check_band(self) -> None:
        if self.upperf > self.samprate / 2 + 1:
            raise SettingError(
                f"$upperf {self.upperf:g} is above half of $samprate {self.samprate:g}; telephone "
                "speech at 8000 Hz usually takes $lowerf 200, $upperf 3500 and $nfilt 15"
            )
        if not 0 <= self.lowerf < self.upperf:
            raise SettingError(f"$lowerf {self.lowerf:g} must be from 0 to below {self.upperf:g}")
        if not 0 < self.nfilt <= limits.FILTERS:
            raise SettingError(f"$nfilt {self.nfilt} must be from 1 to {limits.FILTERS}")
        if self.ncep < 1 or (self.ncep > self.nfilt and not self.logspec):
            raise SettingError(f"$ncep {self.ncep} must be from 1 to $nfilt, which is {self.nfilt}")
        if self.transform not in TRANSFORMS:
            raise SettingError(f"$transform {self.transform} is none of {', '.join(TRANSFORMS)}")


# Both kinds have samprate, frate, shift, width, n_out and count_frames.
AnyFrontEnd = FrontEnd | EncoderFrontEnd
