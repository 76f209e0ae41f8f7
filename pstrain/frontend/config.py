"""The one description of how samples become feature vectors, and its form as text."""

import dataclasses
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pstrain.arrays import Float32, Samples
from pstrain.cli import kinds
from pstrain.errors import InputError
from pstrain.formats.config import arg_file
from pstrain.formats.model import parameters
from pstrain.frontend import mel
from pstrain.frontend.cepstra import cepstra
from pstrain.frontend.features import FeatureTransform, VectorConfig
from pstrain.frontend.normalisation import CMN_SYNONYMS, Normalisation
from pstrain.frontend.setting_error import SettingError
from pstrain.frontend.settings import TRANSFORMS, FrontEnd

log = logging.getLogger(__name__)

# How each setting is read from text: a flag, feat.params or sphinx_train.cfg.
KINDS = {
    **dict.fromkeys(("samprate", "wlen", "lowerf", "upperf"), kinds.non_negative),
    **dict.fromkeys(("frate", "nfilt", "ncep"), kinds.count),
    **dict.fromkeys(("nfft", "lifter", "ldadim"), kinds.index),
    **dict.fromkeys(("vad_startspeech", "vad_prespeech", "vad_postspeech"), kinds.index),
    **dict.fromkeys(("remove_dc", "remove_noise", "remove_silence", "dither"), kinds.boolean),
    **dict.fromkeys(("doublebw", "round_filters", "unit_area"), kinds.boolean),
    **dict.fromkeys(("logspec", "smoothspec", "varnorm"), kinds.boolean),
    **dict.fromkeys(("vad_threshold", "agcthresh"), kinds.number),
    **dict.fromkeys(("warp_params", "feat", "svspec"), kinds.text),
    "alpha": kinds.probability,
    "seed": kinds.integer,
    "warp_type": kinds.choice(*mel.WARP_TYPES),
    "transform": kinds.choice(*TRANSFORMS),
    "ceplen": kinds.whole(1, 4096),
    "cmn": kinds.choice("live", "batch", "none", *CMN_SYNONYMS),
    "cmninit": kinds.list_of(kinds.number),
    "agc": kinds.choice("none", "max", "emax", "noise"),
}
# PocketSphinx's defaults, where they are not those of the fields. It never removes silence.
_DECODER_DEFAULTS: dict[str, Any] = {"nfft": 0, "remove_noise": False, "cmn": "live"}
_RECIPE_PAIRS = {
    **{"-lowerf": "130", "-upperf": "6800", "-nfilt": "25"},
    **{"-transform": "dct", "-lifter": "22", "-cmn": "batch"},
}
_ALWAYS_STATED = ("feat", "ceplen", "cmn", "varnorm", "agc")


@dataclass(frozen=True)
class FeatureConfig:
    """Each setting has the name of the flag that sets it in SphinxTrain and PocketSphinx."""

    front_end: FrontEnd  # from samples to cepstra
    vectors: VectorConfig  # from cepstra to feature vectors

    @classmethod
    def of(cls, values: Mapping[str, Any], transform: FeatureTransform | None = None) -> Self:
        """Make a configuration from typed values. Names that are not settings are left out."""
        front_end = FrontEnd(**_fields(FrontEnd, values))
        own = {name: values[name] for name in ("feat", "ceplen", "svspec") if values.get(name)}
        normalisation = Normalisation(**_fields(Normalisation, values))
        if normalisation.cmn in CMN_SYNONYMS:
            normalisation = dataclasses.replace(normalisation, cmn=CMN_SYNONYMS[normalisation.cmn])
        own = {"ceplen": front_end.n_out, **own}
        return cls(front_end, VectorConfig(**own, normalisation=normalisation, transform=transform))

    @classmethod
    def from_feat_params(cls, pairs: Mapping[str, str], path: Path) -> Self:
        """Return what PocketSphinx computes with these pairs, as if they were in `path`."""
        try:
            values = _DECODER_DEFAULTS | parsed(pairs) | {"remove_silence": False}
            transform = None
            if (matrix := path.with_name("feature_transform")).is_file():
                rows = values.get("ldadim", 0)
                transform = FeatureTransform.of(parameters.read_transform(matrix), rows)
            return cls.of(values, transform)
        except InputError as error:
            raise InputError(error.cause, error.path or path) from None

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Return what PocketSphinx computes for the model in `folder`."""
        return cls.from_feat_params(read_feat_params(folder), folder / "feat.params")

    def with_vectors(self, **changes: Any) -> Self:
        return dataclasses.replace(self, vectors=dataclasses.replace(self.vectors, **changes))

    def with_front_end(self, **changes: Any) -> Self:
        return dataclasses.replace(self, front_end=dataclasses.replace(self.front_end, **changes))

    def front_end_values(self) -> dict[str, Any]:
        """Return the settings of the front end that do not have their defaults."""
        return _changed(self.front_end)

    def vector_values(self) -> dict[str, Any]:
        """Return the settings of the vectors, without the transform and the rarer defaults."""
        vectors, normalisation = self.vectors, self.vectors.normalisation
        every = {**vars(vectors), **vars(normalisation)}
        stated = [*_ALWAYS_STATED, *_changed(normalisation), *["svspec"] * bool(vectors.svspec)]
        return {name: every[name] for name in stated}

    def feat_params(self) -> dict[str, str]:
        """Return the pairs that make PocketSphinx compute the same features."""
        values = self.vector_values().items()
        return self.front_end.feat_params() | {f"-{n}": kinds.as_text(x) for n, x in values}

    def compute(self, samples: Samples) -> Float32:
        """Return (n_frame, n_dim) for one channel on the 16-bit scale, at the front end's rate."""
        return self.vectors.compute(cepstra(samples, self.front_end))


def parsed(pairs: Mapping[str, str]) -> dict[str, Any]:
    """Return the typed values of those `-name: text` pairs that are settings."""
    values: dict[str, Any] = {}
    for name, text in ((flag.removeprefix("-"), text) for flag, text in pairs.items()):
        try:
            values |= {name: KINDS[name].parse(text)} if name in KINDS else {}
        except ValueError as expected:
            raise SettingError(f"${name} takes {expected}, not '{text}'") from None
    return values


def default_of(name: str) -> Any:
    sections = FrontEnd, Normalisation, VectorConfig
    return next(getattr(section, name) for section in sections if hasattr(section, name))


def read_feat_params(folder: Path) -> dict[str, str]:
    """Return the pairs of a model's feat.params, or the classic recipe's if it is missing."""
    if (path := folder / "feat.params").exists():
        return arg_file.read(path)
    guess = " ".join(arg_file.as_text(_RECIPE_PAIRS).split())
    log.warning("%s is missing, so the recipe's usual front end is assumed: %s", path, guess)
    return dict(_RECIPE_PAIRS)


def _fields(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in kind.__annotations__}


def _changed(settings: object) -> dict[str, Any]:
    return {name: x for name, x in vars(settings).items() if x != getattr(type(settings), name)}
