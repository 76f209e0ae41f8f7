"""Plan the decoding test of a SphinxTrain project from its DEC_CFG_ variables.

The plan is made before training, so that the user learns early of a problem with the test.
"""

import logging
from dataclasses import replace
from pathlib import Path, PurePath

from pstrain.classic import ignored
from pstrain.classic.config import Config
from pstrain.classic.project import ClassicProject
from pstrain.cli import kinds
from pstrain.decoding.scoring import ScoringStyle
from pstrain.errors import InputError
from pstrain.formats.text import control
from pstrain.steps.decoding import DecodingTask

log = logging.getLogger(__name__)

_LM_ENDINGS = ("", ".bin", ".DMP", ".dmp", ".gz")  # a language model's formats, as in NAME.lm.bin


class Untestable(InputError):
    """The model cannot be tested, but training can go ahead."""


def plan(project: ClassicProject) -> tuple[DecodingTask, Path]:
    """Return the project's decoding test, and the folder of the model to test.

    Raise Untestable if the test cannot be run, for example because its language model is missing.
    """
    config = project.config
    stem = f"etc/{project.database}"
    if project.data.topology.full_covariance:
        raise Untestable("PocketSphinx cannot load full covariances")
    fileids = config.path("DEC_CFG_LISTOFFILES", f"{stem}_test.fileids")
    transcription = config.path("DEC_CFG_TRANSCRIPTFILE", f"{stem}_test.transcription")
    for path in fileids, transcription:
        if not path.is_file():
            raise Untestable("there is no such file", path)
    grammar = config.optional_path("DEC_CFG_GRAMMAR") or config.optional_path("DEC_CFG_FSG")
    if grammar and not grammar.is_file():
        raise Untestable("the grammar is missing", grammar)
    task = DecodingTask(
        fileids,
        transcription,
        project.audio,
        _dictionary(project, Path(f"{stem}.dic")),
        None if grammar else _language_model(config.path("DEC_CFG_LANGUAGEMODEL", f"{stem}.lm")),
        grammar,
        _decoder_options(config),
        ScoringStyle(config.is_on("CFG_CASEDSYMBOLS"), config.is_on("DEC_CFG_ALIGN_CER")),
        feat_params=project.data.features.feat_params(),
    )
    try:
        task = _with_inputs(project, task)
    except InputError as error:
        raise Untestable(*error.args) from None
    ignored.report_unused(project, task)
    return task, _model_folder(project)


def _with_inputs(project: ClassicProject, task: DecodingTask) -> DecodingTask:
    """Return the decoding task, set to decode either audio files or stored feature files.

    Audio is preferred, because that is what the model's users will decode. Feature files are used
    in two cases: if the settings name separate features for the test and some of those files exist,
    or if more test utterances have a feature file than have an audio file.
    """
    config = project.config
    training_features = project.data.features
    folder = PurePath(config.path("DEC_CFG_FEATFILES_DIR", str(training_features.folder)))
    extension = config.get(
        "DEC_CFG_FEATFILE_EXTENSION", default=training_features.extension
    ).removeprefix(".")
    stored = replace(task, cepstra=replace(training_features, folder=folder, extension=extension))
    n_listed = len(control.read(task.fileids))
    n_found = len(task.recorded())
    n_stored = len(stored.recorded())
    has_separate_features = stored.cepstra != training_features
    if n_stored > n_found or (has_separate_features and n_stored):
        log.warning("the test decodes the features in %s, not audio", folder)
        task = stored
        n_found = n_stored
    elif has_separate_features:
        log.warning("%s has no *.%s of the test, so its audio is decoded", folder, extension)
    if not n_found:
        cause = f"none of its audio is in {project.audio.folder}, nor its features in {folder}"
        raise InputError(cause, task.fileids)
    if n_found < n_listed:
        what = f"{n_found} of {n_listed} have {'features' if task.cepstra else 'audio'}"
        log.warning("%s: only %s, and are tested", task.fileids, what)
    return task


def _dictionary(project: ClassicProject, usual: Path) -> Path:
    """Return the dictionary to decode with.

    SphinxTrain ignores DEC_CFG_DICTIONARY, and decodes with the training dictionary. So pstrain
    obeys that variable only if the user has changed it. `usual` is the value that the variable has
    in a new, unedited sphinx_train.cfg.
    """
    named = project.config.path("DEC_CFG_DICTIONARY", usual)
    training = project.data.corpus.dictionary
    if named in (usual, training, project.dictionary):
        return training
    if named.exists():
        return named
    reason = f"there is no such file, so {training} is used"
    ignored.report(project.config, "DEC_CFG_DICTIONARY", reason)
    return training


def _decoder_options(config: Config) -> dict[str, str]:
    """Return PocketSphinx's settings for the decoding test, with keys such as "beam" and "lw"."""
    # Each row has the decoder's settings, the variable that sets them, its type and its default.
    settings = (
        ("lw fwdflatlw bestpathlw", "DEC_CFG_LANGUAGEWEIGHT", kinds.non_negative, 10),
        ("beam pbeam lpbeam lponlybeam fwdflatbeam", "DEC_CFG_BEAMWIDTH", kinds.probability, 1e-80),
        ("wbeam fwdflatwbeam", "DEC_CFG_WORDBEAM", kinds.probability, 1e-40),
        ("wip", "DEC_CFG_WORDPENALTY", kinds.non_negative, 0.2),
    )
    options = {
        name: str(config.get(setting, kind, default))
        for names, setting, kind, default in settings
        for name in names.split()
    }
    extra = config.get("DEC_CFG_EXTRA_ARGS", default="").split()
    if len(extra) % 2:
        raise config.error("DEC_CFG_EXTRA_ARGS", "must hold pairs of a -name and a value")
    pairs = zip(extra[::2], extra[1::2], strict=True)
    return options | {name.lstrip("-"): value for name, value in pairs}


def _language_model(configured: Path) -> Path:
    """Return the configured language model or, if it is missing, the same one in another format."""
    stem = configured.with_suffix("") if configured.suffix in _LM_ENDINGS else configured
    for path in configured, *(Path(f"{stem}{ending}") for ending in _LM_ENDINGS):
        if path.is_file():
            return path
    raise Untestable("the language model is missing", configured)


def _model_folder(project: ClassicProject) -> Path:
    """Return the folder of the model that the decoding test uses.

    Raise InputError if that model does not exist, and this project's training would not make it.
    """
    final = project.final_folder()
    parent = project.config.path("DEC_CFG_MODEL_DIR", final.parent)
    named: Path = parent / project.config.get("DEC_CFG_MODEL_NAME", default=final.name)
    if named == project.tied_folder() and named != final:
        log.warning("CFG_CD_TRAIN is off, so %s is tested in place of %s", final.name, named.name)
        return final
    if named not in project.model_folders() and not (named / "mdef").exists():
        cause = f"is {named.name}, which this recipe does not make; it makes {final.name}"
        raise project.config.error("DEC_CFG_MODEL_NAME", cause)
    return named
