"""Compute the feature vectors that a model scores, from cepstra.

The steps are normalisation, adding deltas or splicing frames (-feat), an optional LDA transform,
and an optional division into streams (-svspec).
"""

import itertools
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32, Int32, Ints
from pstrain.errors import InputError
from pstrain.frontend.normalisation import Normalisation, Normaliser
from pstrain.frontend.setting_error import SettingError
from pstrain.kernels.features import stack

# The frames from which each part of a feature vector is computed, as offsets from the current one.
_STATIC = (0,)
_DELTA = (2, -2)
_LONG_DELTA = (4, -4)
_SECOND_DELTA = (3, -1, 1, -3)

# The feature types that have one stream, and treat all the cepstral coefficients alike.
_SIMPLE_TYPES: dict[str, list[tuple[int, ...]]] = {
    "1s_c": [_STATIC],
    "1s_c_d": [_STATIC, _DELTA],
    "1s_c_d_dd": [_STATIC, _DELTA, _SECOND_DELTA],
    "1s_c_d_ld_dd": [_STATIC, _DELTA, _LONG_DELTA, _SECOND_DELTA],
    "1s_3c": [(offset,) for offset in range(-3, 4)],
    "1s_4c": [(offset,) for offset in range(-4, 5)],
}
_ALIASES = {"cep": "1s_c", "cep_dcep": "1s_c_d", "1s_12c_12d_3p_12dd": "s3_1x39"}
_FRAMES_AT_ONCE = 512
FEATURE_TYPES = (*_SIMPLE_TYPES, "s2_4x", "s3_1x39")


class _Term(NamedTuple):
    """A part of a feature vector, made from the cepstral coefficients `first` up to `end`.

    `offsets` selects one, two or four frames: a, b, c and d. The term is then a, the delta a - b,
    or the double delta (a - b) - (c - d).
    """

    first: int
    end: int
    offsets: tuple[int, ...]


@dataclass(frozen=True)
class FeatureTransform:
    """An LDA matrix, held as bytes so that settings can be compared and hashed."""

    values: bytes = field(repr=False)
    n_input: int

    @classmethod
    def of(cls, matrix: Float32, n_row: int = 0) -> "FeatureTransform":
        """Make a transform from the first `n_row` rows of `matrix`, or from all rows if it is 0."""
        return cls(matrix[: n_row or None].astype(np.float32).tobytes(), matrix.shape[1])

    @property
    def matrix(self) -> Float32:
        return np.frombuffer(self.values, np.float32).reshape(-1, self.n_input)


@dataclass(frozen=True)
class VectorConfig:
    """The settings that turn cepstra into feature vectors. They are named after Sphinx's flags."""

    feat: str = "1s_c_d_dd"  # the feature type
    ceplen: int = 13  # cepstral coefficients in a frame
    normalisation: Normalisation = field(default_factory=Normalisation)
    transform: FeatureTransform | None = None
    svspec: str | None = None  # the dimensions of each stream, such as 0-12/13-25/26-38

    def __post_init__(self) -> None:
        if len(self._streams) > 1 and (self.transform or self.svspec):
            raise SettingError(
                f"$lda and $svspec need a feature type of one stream, not {self.feat}"
            )
        if self.transform and self.transform.n_input != sum(self._raw_lengths):
            raise SettingError(
                f"the $lda transform takes {self.transform.n_input} values, but $feat {self.feat} "
                f"with $ceplen {self.ceplen} gives {sum(self._raw_lengths)}"
            )

    @cached_property
    def _streams(self) -> list[list[_Term]]:
        return _streams_of(self.feat, self.ceplen)

    @cached_property
    def _raw_lengths(self) -> tuple[int, ...]:
        """The dimension of each feature stream, before any LDA transform or -svspec split."""
        return tuple(sum(term.end - term.first for term in stream) for stream in self._streams)

    @cached_property
    def _terms(self) -> Int32:
        """A table that tells the compiled function `stack` how to build a feature vector.

        Each row describes one part of the vector, such as the deltas. It has the first and the end
        index of the cepstral coefficients, the number of frame offsets, and those offsets padded to
        four.
        """
        rows = [
            [first, end, len(offsets), *offsets, 0, 0, 0][:7]
            for stream in self._streams
            for first, end, offsets in stream
        ]
        return np.array(rows, np.int32)

    @cached_property
    def _subvectors(self) -> list[list[int]]:
        n_dim = len(self.transform.matrix) if self.transform else self._raw_lengths[0]
        return _parse_svspec(self.svspec, n_dim) if self.svspec else []

    @property
    def lengths(self) -> tuple[int, ...]:
        """The number of dimensions in each stream of the finished feature vector."""
        if self._subvectors:
            return tuple(map(len, self._subvectors))
        return (len(self.transform.matrix),) if self.transform else self._raw_lengths

    @property
    def reach(self) -> int:
        """The number of frames on each side of the current one that a feature vector depends on."""
        return int(np.abs(self._terms[:, 3:]).max())

    def normaliser(self) -> Normaliser:
        return Normaliser(self.normalisation, self.ceplen)

    def expand(self, normalised: Float32, starts: Ints) -> Float32:
        """Return the feature vectors, (n_frame, n_dim), of cepstra that are already normalised.

        `normalised` holds several utterances end to end, and `starts` gives their boundaries. In
        the result, the streams are side by side.
        """
        if self.transform:
            features = self._transformed(normalised, starts, self.transform.matrix)
        else:
            features = self._stacked(normalised, starts)
        order = [dim for stream in self._subvectors for dim in stream]
        if order and order != list(range(features.shape[1])):
            features = np.ascontiguousarray(features[:, order])
        return features

    def _stacked(self, normalised: Float32, starts: Ints) -> Float32:
        features = np.empty((len(normalised), sum(self._raw_lengths)), np.float32)
        stack(normalised, starts, self._terms, features)
        return features

    def _transformed(self, normalised: Float32, starts: Ints, matrix: Float32) -> Float32:
        """Stack and transform a few utterances at a time, which fit in the processor's cache."""
        features = np.empty((len(normalised), len(matrix)), np.float32)
        firsts = np.flatnonzero(np.diff(starts[:-1] // _FRAMES_AT_ONCE, prepend=-1)).tolist()
        for first, end in itertools.pairwise([*firsts, len(starts) - 1]):
            frames = slice(starts[first], starts[end])
            stacked = self._stacked(normalised[frames], starts[first : end + 1] - starts[first])
            np.matmul(stacked, matrix.T, out=features[frames])
        return features

    def compute(self, cepstra: Float32) -> Float32:
        """Return the feature vectors for the cepstra of one utterance.

        The normalisation uses no statistics from other utterances.
        """
        normalised = np.array(cepstra, np.float32)
        starts = np.array([0, len(cepstra)])
        self.normaliser().apply(normalised, starts)
        return self.expand(normalised, starts)


def _streams_of(name: str, n_cep: int) -> list[list[_Term]]:
    """Return the parts that make up each stream of a feature type, such as 1s_c_d_dd.

    A part is, for example, the static cepstra or their deltas.
    """
    name = _ALIASES.get(name, name)
    if name in _SIMPLE_TYPES:
        return [[_Term(0, n_cep, offsets) for offsets in _SIMPLE_TYPES[name]]]
    if name not in FEATURE_TYPES:
        return _spliced_streams(name, n_cep)
    if n_cep != 13:
        raise InputError(f"the feature type {name} needs 13 cepstra, not {n_cep}")
    # These two types keep c0, the power, apart from the other coefficients.
    static = _Term(1, n_cep, _STATIC)
    delta = _Term(1, n_cep, _DELTA)
    second_delta = _Term(1, n_cep, _SECOND_DELTA)
    power = [_Term(0, 1, offsets) for offsets in (_STATIC, _DELTA, _SECOND_DELTA)]
    if name == "s2_4x":
        return [[static], [delta, _Term(1, n_cep, _LONG_DELTA)], power, [second_delta]]
    return [[static, delta, *power, second_delta]]


def _spliced_streams(name: str, n_cep: int) -> list[list[_Term]]:
    """Return the streams of a feature type of the form WIDTHS:REACH.

    For example, 6,7:2 has one stream of 6 coefficients and one of 7. Each stream splices the
    current frame with the 2 frames on each side of it.
    """
    match = re.fullmatch(r"([1-9]\d{0,3}(?:,[1-9]\d{0,3})*)(?::(\d\d?))?", name)
    if not match:
        known = ", ".join(FEATURE_TYPES)
        raise InputError(f"unknown feature type {name}; use {known} or WIDTHS:REACH")
    reach = int(match[2] or 0)
    first = 0
    streams = []
    for width in map(int, match[1].split(",")):
        streams.append([_Term(first, first + width, (t,)) for t in range(-reach, reach + 1)])
        first += width
    if first != n_cep:
        raise InputError(f"the widths of the feature type {name} must add up to {n_cep}")
    return streams


def _parse_svspec(svspec: str, n_dim: int) -> list[list[int]]:
    """Parse an -svspec such as 0-12/13-25,38 to the feature indices in each stream."""
    streams = []
    for text in svspec.split("/"):
        dimensions: list[int] = []
        for item in text.split(","):
            match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", item)
            if not match or not int(match[1]) <= int(match[2] or match[1]) < n_dim:
                raise SettingError(f"$svspec {svspec}: '{item}' is no range within 0-{n_dim - 1}")
            dimensions += range(int(match[1]), int(match[2] or match[1]) + 1)
        streams.append(dimensions)
    return streams
