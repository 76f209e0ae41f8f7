"""Decide, before any training, whether and how a project's model will be tested."""

import logging
from dataclasses import replace
from pathlib import Path, PurePath

from pstrain.classic import ignored
from pstrain.classic.config import Config
from pstrain.classic.project import ClassicProject
from pstrain.cli import kinds
from pstrain.decoding.scoring import ScoringStyle
from pstrain.errors import InputError
from pstrain.formats import control
from pstrain.steps.testing import DecodingTask

log = logging.getLogger(__name__)

_LM_ENDINGS = ("", ".bin", ".DMP", ".dmp", ".gz")


class Untestable(InputError):
    """The model cannot be tested, but training can go ahead."""


def plan(project: ClassicProject) -> tuple[DecodingTask, Path]:
    """Return the test that the configuration describes and its model, or raise Untestable."""
    config, stem = project.config, f"etc/{project.database}"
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
    """Choose between the test's audio and its stored features.

    Audio is what users of the model will decode. Features are taken if the test has a folder of
    its own, or if more of them are there.
    """
    config, usual = project.config, project.data.features
    folder = PurePath(config.path("DEC_CFG_FEATFILES_DIR", str(usual.folder)))
    extension = config.get("DEC_CFG_FEATFILE_EXTENSION", default=usual.extension).removeprefix(".")
    stored = replace(task, cepstra=replace(usual, folder=folder, extension=extension))
    n_listed, n_found = len(control.read(task.fileids)), len(task.recorded())
    n_stored, is_own = len(stored.recorded()), stored.cepstra != usual
    if n_stored > n_found or (is_own and n_stored):
        log.warning("the test decodes the features in %s, not audio", folder)
        task, n_found = stored, n_stored
    elif is_own:
        log.warning("%s has no *.%s of the test, so its audio is decoded", folder, extension)
    if not n_found:
        cause = f"none of its audio is in {project.audio.folder}, nor its features in {folder}"
        raise InputError(cause, task.fileids)
    if n_found < n_listed:
        what = f"{n_found} of {n_listed} have {'features' if task.cepstra else 'audio'}"
        log.warning("%s: only %s, and are tested", task.fileids, what)
    return task


def _dictionary(project: ClassicProject, usual: Path) -> Path:
    """Return the test's dictionary. Stock ignores DEC_CFG_DICTIONARY, so only a change counts."""
    named, own = project.config.path("DEC_CFG_DICTIONARY", usual), project.data.corpus.dictionary
    if named in (usual, own, project.dictionary):
        return own
    if not named.exists():
        ignored.report(
            project.config, "DEC_CFG_DICTIONARY", f"there is no such file, so {own} is used"
        )
    return named if named.exists() else own


def _decoder_options(config: Config) -> dict[str, str]:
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
    """Return the configured language model, or else the same one in another format."""
    stem = configured.with_suffix("") if configured.suffix in _LM_ENDINGS else configured
    for path in configured, *(Path(f"{stem}{ending}") for ending in _LM_ENDINGS):
        if path.is_file():
            return path
    raise Untestable("the language model is missing", configured)


def _model_folder(project: ClassicProject) -> Path:
    """Return the model to test, which must exist or be one that the recipe makes."""
    final = project.final_folder()
    parent = project.config.path("DEC_CFG_MODEL_DIR", final.parent)
    named: Path = parent / project.config.get("DEC_CFG_MODEL_NAME", default=final.name)
    if named == project.tied_folder() != final:
        log.warning("CFG_CD_TRAIN is off, so %s is tested in place of %s", final.name, named.name)
        return final
    if named not in project.model_folders() and not (named / "mdef").exists():
        cause = f"is {named.name}, which this recipe does not make; it makes {final.name}"
        raise project.config.error("DEC_CFG_MODEL_NAME", cause)
    return named
