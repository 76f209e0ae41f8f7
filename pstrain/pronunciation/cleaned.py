"""Utterances that are trimmed, or have their noise subtracted, as in a mix."""

from dataclasses import dataclass, replace

from pstrain.arrays import Samples
from pstrain.corpus import cleaning
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError

_END_SECONDS = 120  # at either end of a recording, in which its speech is looked for
_NOISE_SECONDS = 5  # on either side of a span, which show its noise


@dataclass(frozen=True)
class CleanedUtterance(Utterance):
    extent: tuple[float, float] = (0, 0)  # its span before it was trimmed
    noise_subtraction: float = 0

    def samples(self, rate: float) -> Samples:
        if not self.noise_subtraction:
            return super().samples(rate)
        (start, end), (earliest, latest) = self.span or self.extent, self.extent
        around = max(earliest, start - _NOISE_SECONDS), min(latest, end + _NOISE_SECONDS)
        noisy = Utterance.samples(replace(self, span=around), rate)
        samples = cleaning.without_noise(noisy, round(rate), self.noise_subtraction)
        return samples[round((start - around[0]) * rate) : round((end - around[0]) * rate)]


def cleaned(utterance: Utterance, rate: int, trim: bool, noise_subtraction: float) -> Utterance:
    """Return the utterance cleaned. One that cannot be read is left for the search to report."""
    try:
        start = utterance.span[0] if utterance.span else 0
        extent = start, start + utterance.duration()
        span = _speech(utterance, extent, rate) if trim else extent
    except InputError:
        return utterance
    copy = CleanedUtterance(**vars(utterance))
    return replace(copy, span=span, extent=extent, noise_subtraction=noise_subtraction)


def trimmed_ms(utterance: Utterance) -> int:
    """Return how much was trimmed from an utterance's start."""
    if isinstance(utterance, CleanedUtterance) and utterance.span:
        return round(1000 * (utterance.span[0] - utterance.extent[0]))
    return 0


def _speech(utterance: Utterance, extent: tuple[float, float], rate: int) -> tuple[float, float]:
    start, end = extent
    head, tail = (start, min(end, start + _END_SECONDS)), (max(start, end - _END_SECONDS), end)
    found = {
        x: cleaning.speech(replace(utterance, span=x).samples(rate), rate) for x in {head, tail}
    }
    first, last = found[head], found[tail]
    return (
        start + first.start / rate if first else start,
        min(end, tail[0] + last.stop / rate) if last else end,
    )
