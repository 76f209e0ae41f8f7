"""Temper a continuous model for PocketSphinx, and recover the trained model from the tempered one.

Tempering divides every log likelihood by a temperature. The decoder's beams are fixed, so they then
keep more paths. A model cannot tell the decoder to divide, so its parameters are changed instead:

1. The variances are multiplied by the temperature. That tempers how a Gaussian falls off from its
   peak, but it leaves the differences between the peaks as they were.
2. The mixture weights are changed so that they temper those differences within each senone.
3. A senone's weights must sum to one, so they cannot raise or lower the senone as a whole. A second
   factor on its variances does that: a narrow senone is widened more, and a wide one less.

The header of the file `variances` records the tempering. PocketSphinx ignores that line.
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain import limits
from pstrain.arrays import Bools, Float64, Floats, Streams
from pstrain.errors import InputError
from pstrain.formats.model import parameters, s3_reader

_ATTRIBUTE = "tempering"
# The share by which step 3 evens out the senones' widths. With 1 it could not be undone. Saved
# models depend on this value, so it must never change.
_EVENING = 0.8
_VARIANCE_FLOOR = 1e-4  # PocketSphinx's default
# Within a senone, log peaks count as at most this far apart. Otherwise the weight of a very narrow
# Gaussian, such as one of digital silence, would be too small for float32. It must not change.
_PEAK_RANGE = 60
_WIDEST = 100  # no width is further from 0, since variances are stored as float32


class Tempering(NamedTuple):
    """How a model is tempered. It is enough to temper the model, or any part of it, again."""

    temperature: float
    usual_widths: tuple[float, ...]  # the median width of a senone, for each feature stream


class MixtureParameters(NamedTuple):
    """The parameters that tempering changes."""

    variances: Streams
    mixw: Floats  # (n_senone, n_stream, n_density): counts or probabilities

    def can_be_tempered(self) -> bool:
        """Return whether each senone has Gaussians of its own, with diagonal variances."""
        n_senone, n_stream, n_density = self.mixw.shape
        shapes = [stream.shape[:-1] for stream in self.variances]
        return shapes == [(n_senone, n_density)] * n_stream


def planned(trained: MixtureParameters, temperature: float) -> Tempering:
    """Return the tempering of the model `trained` by a `temperature`, which is above 1."""
    medians = []
    for stream in _streams(trained):
        widths = stream.widths(temperature)[stream.used.any(axis=1)]
        medians.append(float(np.median(widths)))
    return Tempering(temperature, tuple(medians))


def applied(trained: MixtureParameters, tempering: Tempering | None) -> MixtureParameters:
    """Return the tempered parameters. Each senone keeps its total count of frames."""
    if not tempering:
        return trained
    temperature = tempering.temperature
    results = []
    for stream, usual in zip(_streams(trained), tempering.usual_widths, strict=True):
        log_factors = math.log(temperature) - _EVENING * (stream.widths(temperature) - usual)
        results.append(stream.changed(stream.tempered_log_weights(temperature), log_factors))
    return _joined(results)


def undone(tempered: MixtureParameters, tempering: Tempering | None) -> MixtureParameters:
    """Return the trained parameters. This is the reverse of `applied`."""
    if not tempering:
        return tempered
    temperature = tempering.temperature
    results = []
    for stream, usual in zip(_streams(tempered, 0), tempering.usual_widths, strict=True):
        log_weights = stream.tempered_log_weights(1 / temperature)
        # With the trained weights and the tempered variances, a senone's width is its trained
        # width plus the log of the factor that was put on its variances.
        reweighted = stream.changed(log_weights, np.zeros(len(log_weights)))
        excess = reweighted.widths(temperature) - usual - math.log(temperature)
        log_factors = math.log(temperature) - excess * _EVENING / (1 - _EVENING)
        results.append(stream.changed(log_weights, -log_factors))
    return _joined(results)


def stated_in(path: Path, stored: MixtureParameters) -> Tempering | None:
    """Return the tempering that the header of the variance file `path` states, if any.

    `stored` has the values of that file, and those of the model's file of mixture weights.
    """
    text = s3_reader.attributes(path).get(_ATTRIBUTE)
    if text is None:
        return None
    try:
        temperature, *widths = map(float, text.split(","))
    except ValueError:
        temperature, widths = 0, []
    is_sound = 1 < temperature <= limits.TEMPERATURE and all(abs(x) < _WIDEST for x in widths)
    if not is_sound or len(widths) != len(stored.variances):
        raise InputError(f"its header has a damaged line: {_ATTRIBUTE} {text}", path)
    if not stored.can_be_tempered():
        raise InputError("is from a tempered model, and the mixture weights are not", path)
    return Tempering(temperature, tuple(widths))


def write(
    stored: MixtureParameters,
    tempering: Tempering | None,
    variances: Path | None,
    mixw: Path | None,
) -> None:
    """Write the parameters whose path is given. `tempering` says how they have been tempered."""
    attributes = {}
    if tempering:
        attributes[_ATTRIBUTE] = ",".join(
            map(str, (tempering.temperature, *tempering.usual_widths))
        )
    if variances:
        parameters.write_gaussians(variances, stored.variances, attributes)
    if mixw:
        parameters.write_mixw(mixw, stored.mixw)


class _Stream(NamedTuple):
    """The mixtures of one feature stream. Each array's shape begins with (n_senone, n_density)."""

    variances: Float64
    counts: Float64

    @property
    def used(self) -> Bools:
        """Whether each slot of a mixture holds a Gaussian that has some weight."""
        return (self.counts > 0) & self.variances.all(axis=2)

    def tempered_log_weights(self, temperature: float) -> Float64:
        """Return the log weights that temper the peaks of the weighted Gaussians.

        They are not normalised. An unused slot gets minus infinity.
        """
        used = self.used
        weights = (self.counts / self.counts.sum(axis=1, keepdims=True).clip(1e-300))[used]
        all_peaks = np.full(used.shape, np.inf)
        all_peaks[used] = -0.5 * np.log(self.variances[used]).sum(axis=1)
        highest = all_peaks.min(axis=1, keepdims=True) + _PEAK_RANGE
        log_peaks = np.minimum(all_peaks, highest)[used]
        result = np.full(used.shape, -np.inf)
        result[used] = (np.log(weights) + log_peaks) / temperature - log_peaks
        return result

    def widths(self, temperature: float) -> Float64:
        """Return each senone's width, which is a kind of mean of its log variances.

        It measures the factor that normalising takes away from the tempered weights.
        """
        log_totals = np.logaddexp.reduce(self.tempered_log_weights(temperature), axis=1)
        log_totals[~self.used.any(axis=1)] = 0
        n_dimension = self.variances.shape[2]
        widths: Float64 = log_totals / (0.5 * n_dimension * (1 - 1 / temperature))
        return widths

    def changed(self, log_weights: Float64, log_factors: Float64) -> "_Stream":
        """Return the mixtures with new weights, and with a factor on each senone's variances."""
        used = self.used
        rows = used.any(axis=1)  # a senone that had no frames stays as it is
        shares = np.exp(
            log_weights[rows] - np.logaddexp.reduce(log_weights[rows], 1, keepdims=True)
        )
        totals = np.sum(self.counts[rows], axis=1, where=used[rows], keepdims=True)
        counts = self.counts.copy()
        counts[rows] = np.where(used[rows], shares * totals, counts[rows])
        factors = np.where(rows, np.exp(log_factors), 1)
        return _Stream(self.variances * factors[:, np.newaxis, np.newaxis], counts)


def _streams(mixtures: MixtureParameters, floor: float = _VARIANCE_FLOOR) -> list[_Stream]:
    """Divide the parameters by feature stream, and floor every variance that is not zero."""
    streams = []
    for index, stored in enumerate(mixtures.variances):
        variances = np.where(stored.any(axis=2, keepdims=True), np.maximum(stored, floor), 0)
        streams.append(_Stream(variances.astype(float), mixtures.mixw[:, index].astype(float)))
    return streams


def _joined(streams: list[_Stream]) -> MixtureParameters:
    variances = [stream.variances.astype(np.float32) for stream in streams]
    counts = np.stack([stream.counts for stream in streams], axis=1)
    return MixtureParameters(variances, np.asarray(parameters.counts_of(counts)))
