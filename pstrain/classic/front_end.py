"""Read the audio and feature settings of a SphinxTrain project.

These settings are in two files: the variables of etc/sphinx_train.cfg, and etc/feat.params. This
module merges them, and reports any conflict.
"""

import re
from pathlib import Path, PurePath

from pstrain.classic.config import Config
from pstrain.errors import InputError, Kind
from pstrain.formats.config import arg_file
from pstrain.frontend.config import KINDS, FeatureConfig, parsed
from pstrain.frontend.conversion import Reading
from pstrain.frontend.setting_error import SettingError
from pstrain.steps.options import AudioOptions, FeatureSet

# For each flag of feat.params, the variable that sets the same thing.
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
    Kind.MISSING_FILE: "check CFG_WAVFILES_DIR, CFG_WAVFILE_EXTENSION and the list of file ids",
    Kind.LOW_RATE: "lower CFG_WAVFILE_SRATE to the audio's rate, or set CFG_UPSAMPLE to 'yes'",
    Kind.AUDIO_FORMAT: "set CFG_WAVFILE_TYPE to the audio's format, such as nist, flac, mp3 or raw",
}
# The modern names of the feature types and CMN modes that old projects use.
_OLD_NAMES = {
    "c/1..L-1/,d/1..L-1/,c/0/d/0/dd/0/,dd/1..L-1/": "s2_4x",
    "4s_12c_24d_3p_12dd": "s2_4x",
    "current": "batch",
    "prior": "live",
}
_FORMATS = {"mswav": "WAV", "nist": "NIST", "raw": "RAW"}
_PLACEHOLDER = re.compile(r"__(\w*CFG_\w+)__")  # a variable in feat.params, such as __CFG_CMN__


def audio(config: Config) -> AudioOptions:
    """Return where the project's recordings are, and how to read them."""
    reading = Reading(
        _FORMATS.get(config.get("CFG_WAVFILE_TYPE", default="mswav"), "ANY"),
        _template(config)[1].get("input_endian", "little"),
        mixdown=True,
        resample="any" if config.is_on("CFG_UPSAMPLE") else "down",
    )
    segments = any(config.optional_path(f"CFG_{kind}SEG_DIR") for kind in ("PH", "WD", "ST"))
    folder = PurePath(config.path("CFG_WAVFILES_DIR", "wav"))
    extension = config.get("CFG_WAVFILE_EXTENSION", default="wav").removeprefix(".")
    # Trimming digital silence would shift the frame numbers in the segmentations.
    return AudioOptions(folder, extension, reading, trims_zeros=not segments, remedies=_REMEDIES)


def features(config: Config) -> FeatureSet:
    """Return the project's feature settings, from sphinx_train.cfg and etc/feat.params.

    A setting that is in neither file gets the default of the program sphinx_fe.
    """
    for name, variable in _VARIABLES.items():
        config.get(variable, KINDS[name])  # Parse it now, so that an error names its line.
    path, texts = _template(config)
    if "encoder" in texts:
        cause = "names an encoder, but sphinxtrain computes only cepstra"
        raise InputError(f"{cause}; use pstrain train --encoder", path)
    try:
        values = parsed(texts)
    except InputError as error:
        raise InputError(error.cause, path) from None
    for name, variable in _VARIABLES.items():
        text = config.get(variable)
        if text is not None:
            text = _OLD_NAMES.get(text, text)
            value = KINDS[name].parse(text)
            if values.setdefault(name, value) != value:
                raise config.error(variable, f"is {text}, but {path} has -{name} {texts[name]}")
    try:
        chosen = FeatureConfig.of(values)
    except SettingError as error:
        raise InputError(error.naming(_VARIABLES)) from None
    n_cep = chosen.front_end.n_out
    if chosen.vectors.ceplen != n_cep:
        raise InputError(f"has -ceplen {texts['ceplen']}, but frames hold {n_cep} values", path)
    # Flags that training does not use are copied to the model's feat.params, for the decoder.
    # -lda and -input_endian are not copied, because they describe only this training. The user's
    # -cmninit is copied, and replaces the mean that is measured on the corpus.
    others = texts.keys() - {*KINDS, "lda", "input_endian"}
    if "cmninit" in texts:
        others.add("cmninit")
    folder = PurePath(config.path("CFG_FEATFILES_DIR", "feat"))
    extension = config.get("CFG_FEATFILE_EXTENSION", default="mfc").removeprefix(".")
    decoder_pairs = {f"-{name}": texts[name] for name in sorted(others)}
    return FeatureSet(folder, extension, chosen, decoder_pairs)


def are_alike(flag: str, one: str, other: str | None) -> bool:
    """Return whether two strings are the same value of a feature flag, like 8000 and 8000.0."""
    one = _OLD_NAMES.get(one, one)
    if other is None:
        return False
    other = _OLD_NAMES.get(other, other)
    if one == other:
        return True
    value = parsed({flag: one})
    return bool(value) and value == parsed({flag: other})


def _template(config: Config) -> tuple[Path, dict[str, str]]:
    """Read the project's feat.params, and return its path and a dict of its flags' values.

    The keys are the flags' names without the dash. A placeholder such as __CFG_CMN__ is replaced by
    the value of that variable in sphinx_train.cfg. If the variable is not set, the flag is left
    out.
    """
    path = config.path("CFG_FEATPARAMS", "etc/feat.params")
    texts = {}
    for name, text in (arg_file.read(path) if path.exists() else {}).items():
        if all(config.get(variable) for variable in _PLACEHOLDER.findall(text)):
            text = _PLACEHOLDER.sub(lambda match: config.get(match[1]), text)
            texts[name[1:]] = _OLD_NAMES.get(text, text)
    return path, texts
