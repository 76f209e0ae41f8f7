"""Decide, before any training, whether and how a project's model will be tested."""

import logging
from pathlib import Path

from pstrain.classic.config import Config
from pstrain.classic.project import ClassicProject
from pstrain.cli import kinds
from pstrain.decoding.recognizer import search_options
from pstrain.decoding.scoring import ScoringStyle
from pstrain.errors import InputError
from pstrain.formats import control
from pstrain.steps.testing import DecodingTask

log = logging.getLogger(__name__)

_LM_ENDINGS = ("", ".bin", ".DMP", ".dmp", ".gz")


class Untestable(InputError):
    """The model cannot be tested, but training can go ahead."""


def plan(project: ClassicProject) -> DecodingTask:
    """Return the test that the configuration describes, or raise Untestable."""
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
    )
    try:
        n_listed, n_recorded = len(control.read(fileids)), len(task.recorded())
    except InputError as error:
        raise Untestable(*error.args) from None
    if not n_recorded:
        raise Untestable(f"none of its audio is in {project.audio.folder}", fileids)
    if n_recorded < n_listed:
        log.warning("%s: only %d of %d have audio, and are tested", fileids, n_recorded, n_listed)
    return task


def _dictionary(project: ClassicProject, usual: Path) -> Path:
    """Return the test's dictionary. Stock ignores DEC_CFG_DICTIONARY, so only a change counts."""
    named = project.config.path("DEC_CFG_DICTIONARY", usual)
    return named if named != usual and named.exists() else project.data.corpus.dictionary


def _decoder_options(config: Config) -> dict[str, str]:
    options = search_options(
        config.get("DEC_CFG_LANGUAGEWEIGHT", kinds.non_negative, 10),
        config.get("DEC_CFG_BEAMWIDTH", kinds.probability, 1e-80),
        config.get("DEC_CFG_WORDBEAM", kinds.probability, 1e-40),
        config.get("DEC_CFG_WORDPENALTY", kinds.non_negative, 0.2),
    )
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


def model_folder(project: ClassicProject) -> Path:
    """Return the model to test, which must exist or be one that the recipe makes."""
    final = project.final_folder()
    named: Path = final.parent / project.config.get("DEC_CFG_MODEL_NAME", default=final.name)
    if named == project.tied_folder() != final:
        log.warning("CFG_CD_TRAIN is off, so %s is tested in place of %s", final.name, named.name)
        return final
    if named not in project.model_folders() and not (named / "mdef").exists():
        cause = f"is {named.name}, which this recipe does not make; it makes {final.name}"
        raise project.config.error("DEC_CFG_MODEL_NAME", cause)
    return named
