"""One set of feature settings from a project's two sources: its variables and its feat.params."""

import re
from pathlib import Path, PurePath

from pstrain.classic.config import Config
from pstrain.cli import Arguments
from pstrain.errors import InputError
from pstrain.formats import arg_file
from pstrain.frontend.failures import Fault
from pstrain.frontend.setting_error import SettingError
from pstrain.programs.shared import features as vector_flags
from pstrain.programs.shared import front_end as front_end_flags
from pstrain.runner.step import Value
from pstrain.steps.features import checked_front_end
from pstrain.steps.options import AudioOptions, FeatureSet

_VARIABLES = {
    "samprate": "CFG_WAVFILE_SRATE",
    "nfilt": "CFG_NUM_FILT",
    "lowerf": "CFG_LO_FILT",
    "upperf": "CFG_HI_FILT",
    "transform": "CFG_TRANSFORM",
    "lifter": "CFG_LIFTER",
    "ncep": "CFG_VECTOR_LENGTH",
    "dither": "CFG_DITHER",
    "feat": "CFG_FEATURE",
    "svspec": "CFG_SVSPEC",
    "agc": "CFG_AGC",
    "cmn": "CFG_CMN",
    "varnorm": "CFG_VARNORM",
}
_REMEDIES = {
    Fault.MISSING: "check CFG_WAVFILES_DIR, CFG_WAVFILE_EXTENSION and the list of file ids",
    Fault.LOW_RATE: "lower CFG_WAVFILE_SRATE to the audio's rate, or set CFG_UPSAMPLE to 'yes'",
    Fault.FORMAT: "set CFG_WAVFILE_TYPE to the audio's format, such as nist, flac, mp3 or raw",
}
_OLD_NAMES = {
    "c/1..L-1/,d/1..L-1/,c/0/d/0/dd/0/,dd/1..L-1/": "s2_4x",
    "4s_12c_24d_3p_12dd": "s2_4x",
    "current": "batch",
    "prior": "live",
}
_FRONT_END = {flag.name[1:]: flag for flag in front_end_flags.FLAGS}
_VECTORS = {flag.name[1:]: flag for flag in vector_flags.FLAGS}
_FLAGS = _FRONT_END | _VECTORS
_PLACEHOLDER = re.compile(r"__(\w*CFG_\w+)__")


def audio(config: Config) -> AudioOptions:
    kind = config.get("CFG_WAVFILE_TYPE", default="mswav")
    flags: dict[str, Value] = {kind if kind in ("mswav", "nist", "raw") else "sox": True}
    flags["resample"] = "any" if config.is_on("CFG_UPSAMPLE") else "down"
    if any(config.optional_path(f"CFG_{kind}SEG_DIR") for kind in ("PH", "WD", "ST")):
        flags["zeros"] = "skip"  # so that a segmentation's frames count from the start of the audio
    if endian := _template(config)[1].get("input_endian"):
        flags["input_endian"] = endian
    extension = config.get("CFG_WAVFILE_EXTENSION", default="wav").removeprefix(".")
    return AudioOptions(
        PurePath(config.path("CFG_WAVFILES_DIR", "wav")), extension, flags, _REMEDIES
    )


def features(config: Config) -> FeatureSet:
    """What neither source states has the default of sphinx_fe, as it had in old projects."""
    for name, variable in _VARIABLES.items():
        config.get(variable, _FLAGS[name].kind)  # a bad value is reported at its own line
    path, values = _template(config)
    for name, variable in _VARIABLES.items():
        if (text := config.get(variable)) is not None:
            kind, text = _FLAGS[name].kind, _OLD_NAMES.get(text, text)
            if name in values and kind.parse(values[name]) != kind.parse(text):
                raise config.error(variable, f"is {text}, but {path} has -{name} {values[name]}")
            values[name] = text
    front_end = {name: values.pop(name) for name in _FRONT_END if name in values}
    for name in "lda", "ldadim", "input_endian":  # these follow from the recipe
        values.pop(name, None)
    vectors = {"cmn": "batch"} | {name: values.pop(name) for name in _VECTORS if name in values}
    folder = PurePath(config.path("CFG_FEATFILES_DIR", "feat"))
    extension = config.get("CFG_FEATFILE_EXTENSION", default="mfc").removeprefix(".")
    result = FeatureSet(folder, extension, front_end, vectors, values)
    try:
        n_cep = str(checked_front_end(result).n_out)
    except SettingError as error:
        raise InputError(error.naming(_VARIABLES)) from None
    if vectors.setdefault("ceplen", n_cep) != n_cep:
        raise InputError(f"has -ceplen {vectors['ceplen']}, but frames hold {n_cep} values", path)
    vectors.setdefault("feat", "1s_c_d_dd")
    return result


def stream_lengths(features: FeatureSet) -> tuple[int, ...]:
    pairs = {f"-{name}": value for name, value in features.vectors.items()}
    return tuple(vector_flags.feature_settings(Arguments(vector_flags.FLAGS, pairs)).lengths)


def _template(config: Config) -> tuple[Path, dict[str, str]]:
    """Read feat.params, filling in its variables; a pair whose variable is not set is left out."""
    path = config.path("CFG_FEATPARAMS", "etc/feat.params")
    values = {}
    for name, text in (arg_file.read(path) if path.exists() else {}).items():
        if all(config.get(variable) for variable in _PLACEHOLDER.findall(text)):
            text = _PLACEHOLDER.sub(lambda match: config.get(match[1]), text)
            values[name[1:]] = _OLD_NAMES.get(text, text)
    try:
        Arguments(_FLAGS.values(), {}).overridden({f"-{n}": text for n, text in values.items()})
    except InputError as error:
        raise InputError(error.cause, path) from None
    return path, values
