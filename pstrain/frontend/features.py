"""From cepstra to the feature vectors that a model scores."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pstrain.arrays import Float32, Int32, Ints
from pstrain.frontend import feature_types
from pstrain.frontend.normalisation import Normalisation, Normaliser
from pstrain.frontend.setting_error import SettingError
from pstrain.kernels.features import stack


@dataclass(frozen=True)
class FeatureTransform:
    """An LDA matrix, held as bytes so that settings can be compared and hashed."""

    values: bytes = field(repr=False)
    n_input: int

    @classmethod
    def of(cls, matrix: Float32, n_row: int = 0) -> "FeatureTransform":
        """Keep the first `n_row` rows; 0 keeps all."""
        return cls(matrix[: n_row or None].astype(np.float32).tobytes(), matrix.shape[1])

    @property
    def matrix(self) -> Float32:
        return np.frombuffer(self.values, np.float32).reshape(-1, self.n_input)


@dataclass(frozen=True)
class VectorConfig:
    feat: str = "1s_c_d_dd"
    ceplen: int = 13
    normalisation: Normalisation = field(default_factory=Normalisation)
    transform: FeatureTransform | None = None
    svspec: str | None = None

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
    def _streams(self) -> list[list[feature_types.FeatureTerm]]:
        return feature_types.streams(self.feat, self.ceplen)

    @cached_property
    def _raw_lengths(self) -> tuple[int, ...]:
        return tuple(sum(term.end - term.first for term in stream) for stream in self._streams)

    @cached_property
    def _terms(self) -> Int32:
        rows = [
            [first, end, len(offsets), *offsets, 0, 0, 0][:7]
            for stream in self._streams
            for first, end, offsets in stream
        ]
        return np.array(rows, np.int32)

    @cached_property
    def _subvectors(self) -> list[list[int]]:
        n_dim = len(self.transform.matrix) if self.transform else self._raw_lengths[0]
        return feature_types.subvectors(self.svspec, n_dim) if self.svspec else []

    @property
    def lengths(self) -> tuple[int, ...]:
        """The length of each stream."""
        if self._subvectors:
            return tuple(map(len, self._subvectors))
        return (len(self.transform.matrix),) if self.transform else self._raw_lengths

    @property
    def reach(self) -> int:
        """How many frames on either side a feature vector draws on."""
        return int(np.abs(self._terms[:, 3:]).max())

    def normaliser(self) -> Normaliser:
        return Normaliser(self.normalisation, self.ceplen)

    def expand(self, normalised: Float32, starts: Ints) -> Float32:
        """Return (n_frame, n_dim), streams side by side, for utterances laid end to end."""
        features = np.empty((len(normalised), sum(self._raw_lengths)), np.float32)
        stack(normalised, starts, self._terms, features)
        if self.transform:
            features = features @ self.transform.matrix.T
        order = [dim for stream in self._subvectors for dim in stream]
        if order and order != list(range(features.shape[1])):
            features = np.ascontiguousarray(features[:, order])
        return features

    def compute(self, cepstra: Float32) -> Float32:
        """Return the features of one utterance that follows no other."""
        normalised, starts = np.array(cepstra, np.float32), np.array([0, len(cepstra)])
        self.normaliser().apply(normalised, starts)
        return self.expand(normalised, starts)
