"""The settings that decide which cepstra a recording gives."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from pstrain import limits
from pstrain.cli.kinds import as_text
from pstrain.frontend import mel
from pstrain.frontend.setting_error import SettingError

TRANSFORMS = ("legacy", "dct", "htk")
USUAL_RATE, USUAL_FFT_SIZE = 16000, 512


@dataclass(frozen=True)
class FrontEnd:
    """Fields have the names and defaults of sphinx_fe's flags."""

    samprate: float = 16000
    frate: int = 100
    wlen: float = 0.025625
    alpha: float = 0.97
    nfft: int | None = None  # None: the usual size, or larger if need be; 0: the least that fits
    remove_dc: bool = False
    dither: bool = False
    seed: int = -1
    nfilt: int = 40
    lowerf: float = 133.33334
    upperf: float = 6855.4976
    doublebw: bool = False
    round_filters: bool = True
    unit_area: bool = True
    warp_type: str = "inverse_linear"
    warp_params: str | None = None
    remove_noise: bool = True
    transform: str = "legacy"
    ncep: int = 13
    lifter: int = 0
    logspec: bool = False
    smoothspec: bool = False
    remove_silence: bool = False
    vad_threshold: float = 3.0
    vad_startspeech: int = 10
    vad_prespeech: int = 20
    vad_postspeech: int = 50

    def __post_init__(self) -> None:
        self._check_frames()
        self._check_band()
        self.filter_bank.corners()  # the remaining faults show only once the filters are placed

    @property
    def filter_bank(self) -> mel.FilterBank:
        return mel.FilterBank(*(getattr(self, name) for name in mel.FilterBank._fields))

    @property
    def shift(self) -> int:
        """Samples from the start of one frame to the start of the next."""
        return int(self.samprate / self.frate + 0.5)

    @property
    def width(self) -> int:
        """Samples in a frame."""
        return int(self.wlen * self.samprate + 0.5)

    @property
    def fft_size(self) -> int:
        least = 1 << (self.width - 1).bit_length()
        return max(least, USUAL_FFT_SIZE) if self.nfft is None else self.nfft or least

    @property
    def n_out(self) -> int:
        """Values in each frame of the output."""
        return self.nfilt if self.logspec or self.smoothspec else self.ncep

    def count_frames(self, n_sample: int) -> int:
        """Count every whole frame, and one more that is padded with zeros."""
        return (n_sample - self.width) // self.shift + 2 if n_sample >= self.width else 0

    def feat_params(self) -> dict[str, str]:
        """Return the pairs that make PocketSphinx compute the same cepstra."""
        values = dataclasses.asdict(self) | {"nfft": self.fft_size, "ceplen": self.n_out}
        pairs = {
            f"-{name}": as_text(value)
            for name, value in values.items()
            # PocketSphinx has no silence removal, which only leaves frames out.
            if value is not None and name != "remove_silence" and not name.startswith("vad_")
        }
        return self.without_usual_rate(pairs)

    def without_usual_rate(self, pairs: Mapping[str, str]) -> dict[str, str]:
        """Drop a rate and an FFT size that every decoder assumes.

        A decoder reads feat.params after its caller's settings, so there they would overrule a
        caller whose audio has a higher rate.
        """
        is_least = self.fft_size < 2 * self.width  # PocketSphinx 5 takes the least that fits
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
