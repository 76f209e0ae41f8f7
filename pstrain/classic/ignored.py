"""Warn about DEC_CFG_ variables that have no effect on the decoding test."""

import logging
import re
from pathlib import Path

from pstrain.classic import front_end
from pstrain.classic.config import Config
from pstrain.classic.project import ClassicProject
from pstrain.formats.config import arg_file
from pstrain.hmm.model import FEAT_PARAMS
from pstrain.steps.decoding import DecodingTask

log = logging.getLogger(__name__)

# Variables that set features, with their flags. The model's feat.params overrules them.
_FEATURE_FLAGS = {
    "DEC_CFG_AGC": "-agc",
    "DEC_CFG_CMN": "-cmn",
    "DEC_CFG_VARNORM": "-varnorm",
    "DEC_CFG_SVSPEC": "-svspec",
    "DEC_CFG_FEATURE": "-feat",
    "DEC_CFG_VECTOR_LENGTH": "-ceplen",
}
# The variables that the test reads.
_OBEYED = _FEATURE_FLAGS.keys() | {
    f"DEC_CFG_{name}"
    for names in (
        "EXPTNAME MODEL_NAME MODEL_DIR RESULT_DIR LISTOFFILES TRANSCRIPTFILE DICTIONARY MLLR",
        "FEATFILES_DIR FEATFILE_EXTENSION LANGUAGEMODEL GRAMMAR FSG EXTRA_ARGS ALIGN_CER",
        "LANGUAGEWEIGHT BEAMWIDTH WORDBEAM WORDPENALTY",
    )
    for name in names.split()
}
# The other DEC_CFG_ variables in SphinxTrain's template. Each has a regular expression that matches
# the template's value, and the reason why pstrain does not use the variable.
_UNUSED = {
    "ALIGN": ("builtin", "pstrain counts the errors itself"),
    "FILLERDICT": ("", "the decoder takes the model's noisedict"),
    "JOBNAME": (".*_job", "the test starts no batch jobs"),
    "LOG_DIR": (".*/logdir", "all logs go to $CFG_LOG_DIR"),
    "NPART": ("1", "the test uses all cores, or those of -j"),
    "PRESULT_DIR": (".*/presult", "phones are not decoded"),
    "QMGR_DIR": (".*/qmanager", "the test starts no batch jobs"),
    "SCRIPT": (r"psdecode\.pl", "the test always decodes with PocketSphinx"),
    "VERBOSE": ("1", "$CFG_VERBOSE sets what is shown"),
}


def report(config: Config, name: str, reason: str) -> None:
    """Warn that the variable `name` has no effect, and say why."""
    log.warning("%s", config.error(name, f"has no effect: {reason}"))


def report_unused(project: ClassicProject, task: DecodingTask) -> None:
    """Warn about DEC_CFG_ variables that the user has set, but that the decoding test ignores.

    There is no warning for a variable that still has the value of an unedited sphinx_train.cfg.
    """
    config = project.config
    fillers = project.data.corpus.fillers
    for name in config.settings:
        if not name.startswith("DEC_CFG_") or name in _OBEYED:
            continue
        value = config.get(name)
        if not value:
            continue
        usual, reason = _UNUSED.get(name.removeprefix("DEC_CFG_"), ("", "it is not known"))
        if name == "DEC_CFG_FILLERDICT" and config.optional_path(name) == fillers:
            continue
        if not re.fullmatch(usual, value):
            report(config, name, reason)
    if config.get("DEC_CFG_GRAMMAR") and config.get("DEC_CFG_FSG"):
        report(config, "DEC_CFG_FSG", "$DEC_CFG_GRAMMAR is used")
    reserved = {"hmm", "dict", "jsgf" if task.grammar else "lm"}
    names = sorted(task.options.keys() & reserved)
    if names:
        report(config, "DEC_CFG_EXTRA_ARGS", f"-{names[0]} has a variable of its own")


def report_overruled(project: ClassicProject, task: DecodingTask, model: Path) -> None:
    """Warn about DEC_CFG_ variables that conflict with the model's feature settings.

    Those settings are in the file feat.params in the folder `model`, and they have priority. Also
    warn if that file lacks a setting for which PocketSphinx's default is wrong for the model.
    """
    config = project.config
    path = model / FEAT_PARAMS
    stated = arg_file.read(path)
    pairs = {**task.feat_params, **stated}
    wanted = [(name, flag, config.get(name)) for name, flag in _FEATURE_FLAGS.items()]
    wanted += [("DEC_CFG_EXTRA_ARGS", f"-{name}", value) for name, value in task.options.items()]
    for name, flag, value in wanted:
        is_fixed = flag in pairs or name in _FEATURE_FLAGS
        if value and is_fixed and not front_end.are_alike(flag, value, pairs.get(flag)):
            report(config, name, f"{flag} is {pairs.get(flag, 'unset')} for the model")
    # PocketSphinx 5 uses these values if feat.params does not state them.
    assumed = {"-samprate": "16000", "-ncep": "13", "-remove_noise": "no"}
    lacking = [
        f"{flag} {pairs[flag]}"
        for flag, value in assumed.items()
        if flag not in stated and not front_end.are_alike(flag, value, pairs.get(flag, value))
    ]
    if lacking:
        advice = "the test supplies that; add it there before you use the model elsewhere"
        log.warning("%s lacks %s: %s", path, " and ".join(lacking), advice)
