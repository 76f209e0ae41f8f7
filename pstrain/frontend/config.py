"""All the settings that turn audio into feature vectors, and their text form in feat.params.

Training, alignment and adaptation all use `FeatureConfig`, so that they compute the same features
as PocketSphinx does.
"""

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
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.frontend.features import FeatureTransform, VectorConfig
from pstrain.frontend.normalisation import CMN_SYNONYMS, Normalisation
from pstrain.frontend.setting_error import SettingError
from pstrain.frontend.settings import TRANSFORMS, AnyFrontEnd, FrontEnd
from pstrain.storage import files

log = logging.getLogger(__name__)

# How each setting is parsed from text, whether in a flag, in feat.params or in sphinx_train.cfg.
KINDS = {
    **dict.fromkeys(("samprate", "wlen", "lowerf", "upperf"), kinds.non_negative),
    **dict.fromkeys(("frate", "nfilt", "ncep"), kinds.count),
    **dict.fromkeys(("nfft", "lifter", "ldadim"), kinds.index),
    **dict.fromkeys(("vad_startspeech", "vad_prespeech", "vad_postspeech"), kinds.index),
    **dict.fromkeys(("remove_dc", "remove_noise", "remove_silence", "dither"), kinds.boolean),
    **dict.fromkeys(("doublebw", "round_filters", "unit_area"), kinds.boolean),
    **dict.fromkeys(("logspec", "smoothspec", "varnorm"), kinds.boolean),
    **dict.fromkeys(("vad_threshold", "agcthresh"), kinds.number),
    **dict.fromkeys(("warp_params", "feat", "svspec", "encoder", "encoder_checksum"), kinds.text),
    "alpha": kinds.probability,
    "seed": kinds.integer,
    "warp_type": kinds.choice(*mel.WARP_TYPES),
    "transform": kinds.choice(*TRANSFORMS),
    "ceplen": kinds.whole(1, 4096),
    "cmn": kinds.choice("live", "batch", "none", *CMN_SYNONYMS),
    "cmninit": kinds.list_of(kinds.number),
    "agc": kinds.choice("none", "max", "emax", "noise"),
}
# The defaults of PocketSphinx that differ from those of sphinx_fe and bw.
_DECODER_DEFAULTS: dict[str, Any] = {"nfft": 0, "remove_noise": False, "cmn": "live"}
# The front end of SphinxTrain's default recipe. It is assumed for a model without feat.params.
_RECIPE_PAIRS = {
    "-lowerf": "130",
    "-upperf": "6800",
    "-nfilt": "25",
    "-transform": "dct",
    "-lifter": "22",
    "-cmn": "batch",
}
_ENCODER_DEFAULTS: dict[str, Any] = {"feat": "1s_c", "cmn": "none"}
# These settings are written out even when they have their default values.
_ALWAYS_STATED = ("feat", "ceplen", "cmn", "varnorm", "agc")


@dataclass(frozen=True)
class FeatureConfig:
    """How audio becomes feature vectors. Settings are named after the flags of SphinxTrain."""

    front_end: AnyFrontEnd  # from samples to cepstra, or to an encoder's frames
    vectors: VectorConfig  # from cepstra to feature vectors

    @classmethod
    def of(cls, values: Mapping[str, Any], transform: FeatureTransform | None = None) -> Self:
        """Make a FeatureConfig from settings such as {"nfilt": 25}, ignoring unknown names.

        If the setting "encoder" names an ONNX file, that file is the front end. Its frames then get
        no deltas and no normalisation, unless other settings ask for them.
        """
        front_end = front_end_of(values)
        if isinstance(front_end, EncoderFrontEnd):
            values = _ENCODER_DEFAULTS | dict(values)
        given = {name: values[name] for name in ("feat", "ceplen", "svspec") if values.get(name)}
        normalisation = Normalisation(**_fields(Normalisation, values))
        if normalisation.cmn in CMN_SYNONYMS:
            normalisation = dataclasses.replace(normalisation, cmn=CMN_SYNONYMS[normalisation.cmn])
        given = {"ceplen": front_end.n_out, **given}
        vectors = VectorConfig(**given, normalisation=normalisation, transform=transform)
        return cls(front_end, vectors)

    @classmethod
    def from_feat_params(cls, pairs: Mapping[str, str], path: Path) -> Self:
        """Return the configuration that PocketSphinx would use if the file `path` held `pairs`.

        `pairs` maps flags, such as -nfilt, to their values as text. An LDA transform in the same
        folder as `path` is included.
        """
        try:
            # PocketSphinx never removes silence, whatever the file says.
            stated = parsed(as_flags(pairs, path))
            defaults = _ENCODER_DEFAULTS if "encoder" in stated else _DECODER_DEFAULTS
            values = defaults | stated | {"remove_silence": False}
            transform = None
            matrix = path.with_name("feature_transform")
            if matrix.is_file():
                rows = values.get("ldadim", 0)
                transform = FeatureTransform.of(parameters.read_transform(matrix), rows)
            return cls.of(values, transform)
        except InputError as error:
            raise error.at(error.path or path) from None

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Return the configuration that PocketSphinx uses for the model in `folder`."""
        return cls.from_feat_params(read_feat_params(folder), folder / "feat.params")

    def with_vectors(self, **changes: Any) -> Self:
        return dataclasses.replace(self, vectors=dataclasses.replace(self.vectors, **changes))

    def with_front_end(self, **changes: Any) -> Self:
        return dataclasses.replace(self, front_end=dataclasses.replace(self.front_end, **changes))

    def front_end_values(self) -> dict[str, Any]:
        """Return the settings of the front end that differ from their defaults."""
        if isinstance(self.front_end, EncoderFrontEnd):
            return {"encoder": self.front_end.path}
        return _changed(self.front_end)

    def vector_values(self) -> dict[str, Any]:
        """Return the settings of the feature vectors, apart from the LDA transform.

        Rarely used settings are left out if they have their default values.
        """
        normalisation = self.vectors.normalisation
        values = {**vars(self.vectors), **vars(normalisation)}
        stated = [*_ALWAYS_STATED, *_changed(normalisation)]
        if self.vectors.svspec:
            stated.append("svspec")
        return {name: values[name] for name in stated}

    def feat_params(self) -> dict[str, str]:
        """Return the flags and values for feat.params, so that PocketSphinx gets these features."""
        return self.front_end.feat_params() | self._vector_pairs()

    def decoder_params(self) -> dict[str, str]:
        """Return the flags and values with which PocketSphinx takes an encoder's frames as input.

        Its own front end is then unused, but must be set to give frames of the same length.
        """
        return self._vector_pairs() | {"-ncep": str(self.front_end.n_out)}

    def _vector_pairs(self) -> dict[str, str]:
        return {f"-{name}": kinds.as_text(value) for name, value in self.vector_values().items()}

    def compute(self, samples: Samples) -> Float32:
        """Return the feature vectors, (n_frame, n_dim), of mono samples on the 16-bit scale.

        The samples must already have the front end's sample rate.
        """
        return self.vectors.compute(cepstra(samples, self.front_end))


def front_end_of(values: Mapping[str, Any]) -> AnyFrontEnd:
    """Return the front end for settings such as {"nfilt": 25} or {"encoder": "encoder.onnx"}."""
    if values.get("encoder"):
        return EncoderFrontEnd.read(Path(values["encoder"]), values.get("encoder_checksum"))
    return FrontEnd(**_fields(FrontEnd, values))


def as_flags(pairs: Mapping[str, str], path: Path) -> dict[str, str]:
    """Return the `pairs` of the feat.params at `path`, as a program's flags.

    This changes only a file that names an encoder. That name is relative to the file's folder, and
    the file's -transform is there only to stop other decoders.
    """
    if "-encoder" not in pairs:
        return dict(pairs)
    flags = {flag: value for flag, value in pairs.items() if flag != "-transform"}
    return flags | {"-encoder": str(files.inside(path.parent, pairs["-encoder"]))}


def parsed(pairs: Mapping[str, str]) -> dict[str, Any]:
    """Parse flags such as {"-nfilt": "25"} to {"nfilt": 25}. Unknown flags are ignored."""
    values: dict[str, Any] = {}
    for flag, text in pairs.items():
        name = flag.removeprefix("-")
        if name not in KINDS:
            continue
        try:
            values[name] = KINDS[name].parse(text)
        except ValueError as expected:
            raise SettingError(f"${name} takes {expected}, not '{text}'") from None
    return values


def default_of(name: str) -> Any:
    """Return the default value of the setting `name`."""
    sections = (FrontEnd, Normalisation, VectorConfig)
    return next(getattr(section, name) for section in sections if hasattr(section, name))


def read_feat_params(folder: Path) -> dict[str, str]:
    """Return the flags and their values in the feat.params of the model in `folder`.

    If that file is missing, warn and return the settings that SphinxTrain usually trains with.
    """
    path = folder / "feat.params"
    if path.exists():
        return arg_file.read(path)
    guess = " ".join(arg_file.as_text(_RECIPE_PAIRS).split())
    log.warning("%s is missing, so the recipe's usual front end is assumed: %s", path, guess)
    return dict(_RECIPE_PAIRS)


def _fields(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the items of `values` that are fields of the dataclass `kind`."""
    return {name: value for name, value in values.items() if name in kind.__annotations__}


def _changed(settings: object) -> dict[str, Any]:
    """Return the fields of a dataclass that differ from their defaults."""
    defaults = type(settings)
    return {
        name: value for name, value in vars(settings).items() if value != getattr(defaults, name)
    }
