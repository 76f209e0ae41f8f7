"""One set of feature settings from a project's two sources: its variables and its feat.params."""

import re
from pathlib import Path, PurePath

from pstrain.classic.config import Config
from pstrain.errors import InputError
from pstrain.formats import arg_file
from pstrain.formats.audio import Fault
from pstrain.frontend.config import KINDS, FeatureConfig, parsed
from pstrain.frontend.conversion import Reading
from pstrain.frontend.setting_error import SettingError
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
_FORMATS = {"mswav": "WAV", "nist": "NIST", "raw": "RAW"}
_PLACEHOLDER = re.compile(r"__(\w*CFG_\w+)__")


def audio(config: Config) -> AudioOptions:
    reading = Reading(
        _FORMATS.get(config.get("CFG_WAVFILE_TYPE", default="mswav"), "ANY"),
        _template(config)[1].get("input_endian", "little"),
        mixdown=True,
        resample="any" if config.is_on("CFG_UPSAMPLE") else "down",
    )
    segments = any(config.optional_path(f"CFG_{kind}SEG_DIR") for kind in ("PH", "WD", "ST"))
    folder = PurePath(config.path("CFG_WAVFILES_DIR", "wav"))
    extension = config.get("CFG_WAVFILE_EXTENSION", default="wav").removeprefix(".")
    return AudioOptions(folder, extension, reading, not segments, _REMEDIES)


def features(config: Config) -> FeatureSet:
    """Return the project's features. What neither source states has sphinx_fe's default."""
    for name, variable in _VARIABLES.items():
        config.get(variable, KINDS[name])  # a bad value is reported at its own line
    path, texts = _template(config)
    try:
        values = parsed(texts)
    except InputError as error:
        raise InputError(error.cause, path) from None
    for name, variable in _VARIABLES.items():
        if (text := config.get(variable)) is not None:
            value = KINDS[name].parse(text := _OLD_NAMES.get(text, text))
            if values.setdefault(name, value) != value:
                raise config.error(variable, f"is {text}, but {path} has -{name} {texts[name]}")
    try:
        chosen = FeatureConfig.of(values)
    except SettingError as error:
        raise InputError(error.naming(_VARIABLES)) from None
    if chosen.vectors.ceplen != (n_cep := chosen.front_end.n_out):
        raise InputError(f"has -ceplen {texts['ceplen']}, but frames hold {n_cep} values", path)
    # The transform and the byte order follow from the recipe. A stated mean replaces the corpus's.
    others = (texts.keys() - {*KINDS, "lda", "input_endian"}) | (texts.keys() & {"cmninit"})
    folder = PurePath(config.path("CFG_FEATFILES_DIR", "feat"))
    extension = config.get("CFG_FEATFILE_EXTENSION", default="mfc").removeprefix(".")
    return FeatureSet(folder, extension, chosen, {f"-{n}": texts[n] for n in sorted(others)})


def are_alike(flag: str, one: str, other: str | None) -> bool:
    """Return whether two texts give a flag the same value, as 8000 and 8000.0 do."""
    one = _OLD_NAMES.get(one, one)
    if other is None:
        return False
    other = _OLD_NAMES.get(other, other)
    return one == other or bool((value := parsed({flag: one})) and value == parsed({flag: other}))


def _template(config: Config) -> tuple[Path, dict[str, str]]:
    """Read feat.params and fill in its variables. A pair whose variable is not set is left out."""
    path = config.path("CFG_FEATPARAMS", "etc/feat.params")
    texts = {}
    for name, text in (arg_file.read(path) if path.exists() else {}).items():
        if all(config.get(variable) for variable in _PLACEHOLDER.findall(text)):
            text = _PLACEHOLDER.sub(lambda match: config.get(match[1]), text)
            texts[name[1:]] = _OLD_NAMES.get(text, text)
    return path, texts
