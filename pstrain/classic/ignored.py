"""Warn of each DEC_CFG_ setting that the test does not obey."""

import logging
import re
from pathlib import Path

from pstrain.classic import front_end
from pstrain.classic.config import Config
from pstrain.classic.project import ClassicProject
from pstrain.formats import arg_file
from pstrain.hmm.model import FEAT_PARAMS
from pstrain.steps.testing import DecodingTask

log = logging.getLogger(__name__)

_FEATURE_FLAGS = {
    **{f"DEC_CFG_{name}": f"-{name.lower()}" for name in ("AGC", "CMN", "VARNORM", "SVSPEC")},
    **{"DEC_CFG_FEATURE": "-feat", "DEC_CFG_VECTOR_LENGTH": "-ceplen"},
}
_OBEYED = _FEATURE_FLAGS.keys() | {
    f"DEC_CFG_{name}"
    for names in (
        "EXPTNAME MODEL_NAME MODEL_DIR RESULT_DIR LISTOFFILES TRANSCRIPTFILE DICTIONARY MLLR",
        "FEATFILES_DIR FEATFILE_EXTENSION LANGUAGEMODEL GRAMMAR FSG EXTRA_ARGS ALIGN_CER",
        "LANGUAGEWEIGHT BEAMWIDTH WORDBEAM WORDPENALTY",
    )
    for name in names.split()
}
# The other settings of SphinxTrain's template: a pattern for its value, and why it is not used.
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
    log.warning("%s", config.error(name, f"has no effect: {reason}"))


def report_unused(project: ClassicProject, task: DecodingTask) -> None:
    """Warn of the settings that play no part, unless they have the template's value."""
    config, fillers = project.config, project.data.corpus.fillers
    for name in config.settings:
        if not name.startswith("DEC_CFG_") or name in _OBEYED or not (value := config.get(name)):
            continue
        usual, reason = _UNUSED.get(name.removeprefix("DEC_CFG_"), ("", "it is not known"))
        if name == "DEC_CFG_FILLERDICT" and config.optional_path(name) == fillers:
            continue
        if not re.fullmatch(usual, value):
            report(config, name, reason)
    if config.get("DEC_CFG_GRAMMAR") and config.get("DEC_CFG_FSG"):
        report(config, "DEC_CFG_FSG", "$DEC_CFG_GRAMMAR is used")
    if names := sorted(task.options.keys() & {"hmm", "dict", "jsgf" if task.grammar else "lm"}):
        report(config, "DEC_CFG_EXTRA_ARGS", f"-{names[0]} has a variable of its own")


def report_overruled(project: ClassicProject, task: DecodingTask, model: Path) -> None:
    """Warn of the settings that the model's feat.params overrules, and of those that it lacks."""
    config, path = project.config, model / FEAT_PARAMS
    stated = arg_file.read(path)
    pairs = {**task.feat_params, **stated}
    wanted = [(name, flag, config.get(name)) for name, flag in _FEATURE_FLAGS.items()]
    wanted += [("DEC_CFG_EXTRA_ARGS", f"-{name}", value) for name, value in task.options.items()]
    for name, flag, value in wanted:
        is_fixed = flag in pairs or name in _FEATURE_FLAGS
        if value and is_fixed and not front_end.are_alike(flag, value, pairs.get(flag)):
            report(config, name, f"{flag} is {pairs.get(flag, 'unset')} for the model")
    assumed = {"-samprate": "16000", "-ncep": "13", "-remove_noise": "no"}  # by PocketSphinx 5
    lacking = [
        f"{flag} {pairs[flag]}"
        for flag, value in assumed.items()
        if flag not in stated and not front_end.are_alike(flag, value, pairs.get(flag, value))
    ]
    if lacking:
        advice = "the test supplies that; add it there before you use the model elsewhere"
        log.warning("%s lacks %s: %s", path, " and ".join(lacking), advice)
