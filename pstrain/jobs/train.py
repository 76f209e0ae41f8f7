"""The Python functions behind `pstrain train` and the commands that run one of its stages.

They are exported as pstrain.train, pstrain.build and so on. Each keyword argument does the same as
the command-line option with its name, and bad input raises pstrain.InputError.

`folder` is the project's folder. `config` names a set of settings, such as "telephone", and `jobs`
limits the number of threads. `progress` is a text stream on which to show the stages. With
`verbose`, every step and training pass is shown too, on standard error if no stream is given.
"""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

from pstrain import extras
from pstrain.calls import public
from pstrain.corpus.corpus import Tiers, tier_names
from pstrain.corpus.validation import Validation
from pstrain.decoding import confidence
from pstrain.decoding.command_scores import CommandScores
from pstrain.decoding.keyword_scores import KeywordScores
from pstrain.errors import InputError, UsageError
from pstrain.project import (
    cepstra,
    encoder_features,
    evaluation,
    layout,
    packaging,
    small_package,
    targets,
    validation,
)
from pstrain.project.application_tests import ApplicationTest
from pstrain.project.data import ProjectData
from pstrain.project.evaluation import Evaluation
from pstrain.project.experiment import opened
from pstrain.project.layout import Project
from pstrain.project.report import page
from pstrain.project.setup import project_files as setting_up
from pstrain.project.setup.long_recordings import Cutter
from pstrain.project.setup.sources import Sources, is_config_file
from pstrain.project.small_package import DeviceNeeds
from pstrain.project.split import SplitSummary
from pstrain.runner.resources import Resources
from pstrain.steps import aligning
from pstrain.storage import files, ownership
from pstrain.storage.files import Place
from pstrain.storage.memo import DEFAULT_BUDGET_MB
from pstrain.text.dictionaries import Dictionaries, language_of, names_of


@dataclass(frozen=True)
class Target:
    """A model that `build` has trained: its name, such as "cd-8g", and its folder."""

    name: str
    model: Path
    alignments: Path | None  # a folder of .phseg files, if they were asked for


@dataclass(frozen=True)
class Package:
    """A model that is ready for PocketSphinx, with its test result. Print it for a summary."""

    model: Path
    target: str
    scores: Evaluation | None  # None if the model was not tested
    usage: str  # an example in Python of decoding with the model
    choices: tuple[str, ...]  # the settings that were chosen automatically, with reasons
    device: DeviceNeeds | None = None  # only for a model that was packaged for a vocabulary

    def __str__(self) -> str:
        lines = []
        if self.choices:
            lines.append("Settings chosen for this corpus:")
            lines += [f"  {choice}" for choice in self.choices]
            lines.append("")
        lines.append(f"Model: {self.model}")
        if self.device:
            lines += self.device.summary()
        elif self.scores:
            lines.append(f"Word error rate: {self.scores.words}")
            lines.append(f"Language model: {self.scores.language_model_used}")
            lines += self.scores.remarks
        else:
            lines.append("Not tested.")
        lines += ["", "To decode with it:", "", self.usage.rstrip()]
        return "\n".join(lines)


@public
def train(
    folder: Place,
    *,
    audio: Place | None = None,
    transcription: Place | None = None,
    tier: Tiers | None = None,
    test_audio: Place | None = None,
    test_transcription: Place | None = None,
    dictionary: Dictionaries | None = None,
    language: str | None = None,
    phoneset: Place | None = None,
    filler_dict: Place | None = None,
    config: Place | None = None,
    encoder: Place | None = None,
    experiment: str | None = None,
    test_fraction: float | None = None,
    seed: int | None = None,
    lm: Place | None = None,
    copy_audio: bool = False,
    keep_times: bool = False,
    segment_with: Place | None = None,
    force: bool = False,
    jobs: int | None = None,
    memory: int = DEFAULT_BUDGET_MB,
    scheduler: str | None = None,
    workers: int | None = None,
    interface: str | None = None,
    progress: TextIO | None = None,
    verbose: bool = False,
) -> Package:
    """Train a model from recordings and their text, test it, and package it in `folder`/model.

    The project in `folder` is created or updated first. Work that is up to date is not repeated.
    `config` is a YAML file of settings, or the name of a set of settings, such as "telephone".
    """
    options = _split_options(test_fraction, seed)
    lm_file = _existing(lm)
    if not (audio or transcription or setting_up.has_been_set_up(Path(folder))):
        raise UsageError("a new project needs --audio, --transcription or both", Path(folder))
    packaging.check_ours(Path(folder) / layout.PACKAGE)
    config_file = config if config and is_config_file(Path(config)) else None
    sources = _sources(
        dictionary, language, copy_audio, keep_times, tier, encoder,
        audio=audio, transcription=transcription,
        test_audio=test_audio, test_transcription=test_transcription,
        phoneset=phoneset, filler_dict=filler_dict, config=config_file, segment_with=segment_with,
    )  # fmt: skip
    cutter = Cutter(Path(folder), force, jobs, progress)
    with (
        Resources(memory, scheduler, workers, interface).provided(Path(folder)),
        contextlib.ExitStack() as stack,
    ):
        # Hold the lock on setting up until the experiment's lock has been taken.
        with setting_up.turn(Path(folder).absolute()):
            setting_up.set_up(Path(folder), sources, force=force, or_letters=True, cut=cutter)
            named = str(config) if config and not config_file else None
            project = Project.open(folder, named, experiment)
            target = targets.chosen(None, project.settings.training)
            lm_file = lm_file and project.place_of(lm_file)
            stages = project.stages(target, "test", "package")
            work = stack.enter_context(opened(project, stages, progress, jobs, verbose=verbose))
        lists = work.prepare(options)
        trained = work.build(lists, target, None)
        tested = None
        try:
            if lists.has_test_set():
                work.run.begin_stage("test")
                tested = evaluation.test(work.run, project, lists, target, lm_file)
        except InputError as error:
            raise InputError(f"{error}\nThe model itself is in {trained.model.folder}") from error
        work.run.begin_stage("package")
        packaging.package(
            work.run, project, lists, target, trained, tested, project.root / layout.PACKAGE
        )
    model = Path(folder) / layout.PACKAGE
    usage = packaging.usage(model, project.settings, {"lm": Path(lm)} if lm else None)
    return Package(model, target, tested, usage, tuple(map(str, trained.choices)))


@public
def setup(
    folder: Place = ".",
    *,
    audio: Place | None = None,
    transcription: Place | None = None,
    tier: Tiers | None = None,
    test_audio: Place | None = None,
    test_transcription: Place | None = None,
    dictionary: Dictionaries | None = None,
    language: str | None = None,
    phoneset: Place | None = None,
    filler_dict: Place | None = None,
    config: Place | None = None,
    encoder: Place | None = None,
    copy_audio: bool = False,
    keep_times: bool = False,
    segment_with: Place | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: TextIO | None = None,
) -> Path:
    """Create or update the project in `folder`, and return the path of its config.yaml.

    `config` is a YAML file of settings, or the name of a set of settings, such as "telephone".
    """
    sources = _sources(
        dictionary, language, copy_audio, keep_times, tier, encoder,
        audio=audio, transcription=transcription,
        test_audio=test_audio, test_transcription=test_transcription,
        phoneset=phoneset, filler_dict=filler_dict, config=config, segment_with=segment_with,
    )  # fmt: skip
    cutter = Cutter(Path(folder), force, jobs, progress)
    with setting_up.turn(Path(folder)):
        setting_up.set_up(Path(folder), sources, force=force, cut=cutter)
    return Path(folder) / layout.CONFIG


@public
def validate(folder: Place = ".", *, config: str | None = None) -> Validation:
    """Check a project's settings, audio and text, and return the errors and warnings found.

    Errors in the corpus are not raised. They are listed in the result's attribute `errors`.
    """
    project = Project.open(folder, config)
    return validation.validate(ProjectData(project.root, project.settings))


@public
def split(
    folder: Place = ".",
    *,
    config: str | None = None,
    experiment: str | None = None,
    test_fraction: float | None = None,
    seed: int | None = None,
    force: bool = False,
) -> SplitSummary:
    """Divide the corpus into training and test sets, and return their sizes.

    If the user wrote or edited the lists of training and test utterances, those lists are checked
    and kept. With `force`, they are replaced.
    """
    options = _split_options(test_fraction, seed)
    with opened(Project.open(folder, config, experiment), (), None, 1) as work:
        work.validate()
        division = work.split(options, force=force)
    assert division
    return division


@public
def features(
    folder: Place = ".",
    *,
    config: str | None = None,
    experiment: str | None = None,
    jobs: int | None = None,
    memory: int = DEFAULT_BUDGET_MB,
    scheduler: str | None = None,
    workers: int | None = None,
    interface: str | None = None,
    progress: TextIO | None = None,
    verbose: bool = False,
) -> Path:
    """Compute the features of every utterance, and return their folder."""
    project = Project.open(folder, config, experiment)
    resources = Resources(memory, scheduler, workers, interface)
    with (
        resources.provided(Path(folder)),
        opened(project, ["features"], progress, jobs, verbose=verbose) as work,
    ):
        made = work.features(work.prepare())
    return Path(made.folder)


@public
def build(
    folder: Place = ".",
    target: str | None = None,
    *,
    config: str | None = None,
    experiment: str | None = None,
    from_ci_config: str | None = None,
    save_alignments: bool = False,
    dry_run: bool = False,
    jobs: int | None = None,
    memory: int = DEFAULT_BUDGET_MB,
    scheduler: str | None = None,
    workers: int | None = None,
    interface: str | None = None,
    progress: TextIO | None = None,
    verbose: bool = False,
) -> Target:
    """Train the model `target`, such as "cd-8g", doing only the work that is not up to date.

    By default, the target is the one that `train` builds. With `dry_run`, nothing is trained, and
    the steps that would run are printed on `progress`.
    """
    project = Project.open(folder, config, experiment)
    target = targets.chosen(target, project.settings.training)
    alignments = project.places.of(target) / "alignments"
    with (
        Resources(memory, scheduler, workers, interface).provided(project.root, dry=dry_run),
        opened(
            project, project.stages(target), progress, jobs, verbose=verbose, dry=dry_run
        ) as work,
    ):
        lists = work.prepare()
        trained = work.build(lists, target, from_ci_config)
        if save_alignments:
            data = trained.data
            settings = work.recipe(lists).settings
            whole = cepstra.untrimmed(work.run, settings, lists.everything, data.features)
            aligning.segment_phones(
                work.run,
                replace(data, features=whole),
                trained.options,
                trained.model,
                alignments,
                by_path=True,
            )
    saved = alignments if save_alignments else None
    return Target(target, trained.model.folder, saved)


@public
def test(
    folder: Place = ".",
    target: str | None = None,
    *,
    config: str | None = None,
    experiment: str | None = None,
    lm: Place | None = None,
    grammar: Place | None = None,
    keywords: Place | None = None,
    min_confidence: float | None = None,
    jobs: int | None = None,
    progress: TextIO | None = None,
    verbose: bool = False,
) -> Evaluation | CommandScores | KeywordScores:
    """Decode the test set with the model `target`, and return the error rates.

    The model is first trained if it is missing or out of date. Without `lm`, the language model is
    built from the training text.

    With `grammar`, the result counts the commands that are right, wrong and missed, and the false
    accepts. With `keywords`, it counts the keywords that are found and the false alarms, and names
    a list with tuned thresholds. `min_confidence` is as in `transcribe`.
    """
    if sum(search is not None for search in (lm, grammar, keywords)) > 1:
        raise UsageError("give only one of --lm, --grammar and --keywords")
    confidence.check_minimum(min_confidence, applies=bool(grammar or keywords))
    project = Project.open(folder, config, experiment)
    target = targets.chosen(target, project.settings.training)
    path = _existing(lm) or _existing(grammar, "grammar") or _existing(keywords, "list of keywords")
    path = path and project.place_of(path)
    with opened(project, project.stages(target, "test"), progress, jobs, verbose=verbose) as work:
        lists = work.prepare()
        if not lists.has_test_set():
            cause = "is empty; set some utterances aside with pstrain split --test-fraction 0.05"
            raise InputError(cause, project.folder / "etc/test.fileids")
        work.rebuild(lists, target)
        work.run.begin_stage("test")
        if path and grammar:
            return ApplicationTest(work.run, project, lists, target).of_grammar(
                path, min_confidence
            )
        if path and keywords:
            return ApplicationTest(work.run, project, lists, target).of_keywords(
                path, min_confidence
            )
        return evaluation.test(work.run, project, lists, target, path)


@public
def package(
    folder: Place = ".",
    target: str | None = None,
    *,
    config: str | None = None,
    experiment: str | None = None,
    output: Place | None = None,
    vocabulary: Place | None = None,
    jobs: int | None = None,
    progress: TextIO | None = None,
    verbose: bool = False,
) -> Package:
    """Put the model `target` in a folder that is ready for PocketSphinx.

    The model is first trained if it is missing or out of date. The folder is `output`, or by
    default model/ in the project.

    `vocabulary` is a list of words, a grammar or a keyword list. Only what its words need is then
    kept, and the default folder is model-NAME/ in the project, for a file such as NAME.gram.
    """
    project = Project.open(folder, config, experiment)
    target = targets.chosen(target, project.settings.training)
    words = None if vocabulary is None else Path(vocabulary)
    if words:
        model = Path(output or Path(folder) / f"{layout.PACKAGE}-{words.stem}")
        small_package.check(project, model, words)
    else:
        model = Path(output or Path(folder) / layout.PACKAGE)
        packaging.check_ours(model)
    place = project.place_of(model)
    with opened(
        project, project.stages(target, "package"), progress, jobs, verbose=verbose
    ) as work:
        lists = work.prepare()
        trained = work.rebuild(lists, target)
        work.run.begin_stage("package")
        tested = evaluation.retest(work.run, project, lists, target)
        arguments = work.run, project, lists, target, trained, tested, place
        device = None
        if words:
            device = small_package.package(*arguments, words)
        else:
            packaging.package(*arguments)
    search = small_package.search_settings(model) if words else None
    usage = packaging.usage(model, project.settings, search)
    return Package(model, target, tested, usage, tuple(map(str, trained.choices)), device)


@public
def report(
    folder: Place = ".",
    target: str | None = None,
    *,
    config: str | None = None,
    experiment: str | None = None,
    output: Place | None = None,
    jobs: int | None = None,
    progress: TextIO | None = None,
    verbose: bool = False,
) -> Path:
    """Write an HTML report on the training of the model `target`, and return its path.

    `target` is a model's name, such as "cd-8g". By default it is the model from the latest stage of
    training that has been completed.
    """
    extras.require("plots", "the report")
    project = Project.open(folder, config, experiment)
    target = targets.chosen(target or project.furthest_built(), project.settings.training)
    path = Path(output or project.places.of(target) / "report.html")
    if output:
        ownership.check_output(path)
        is_taken = path.is_file() and path.stat().st_size and ownership.beside(path).is_users(path)
        if is_taken and path.suffix.lower() not in (".html", ".htm"):
            raise UsageError("exists, and is no web page; name another file", path)
    with opened(project, project.stages(target, "report"), progress, jobs, verbose=verbose) as work:
        lists = work.prepare()
        trained = work.rebuild(lists, target)
        work.run.begin_stage("report")
        tested = evaluation.retest(work.run, project, lists, target)
        if not tested and lists.has_test_set():
            tested = evaluation.test(work.run, project, lists, target, None)
        text = page(work.run, project, lists, target, trained, tested)
    with ownership.beside(path).writing():
        files.write_bytes(path, text.encode(errors="replace"))
    return path


def _split_options(test_fraction: float | None, seed: int | None) -> dict[str, float]:
    """Check the options for dividing a corpus into training and test sets.

    Return a dict of the options that are not None.
    """
    if not 0 <= (test_fraction or 0) < 1:
        raise UsageError("--test-fraction takes a number from 0 to below 1")
    options = {"test_fraction": test_fraction, "seed": seed}
    return {name: value for name, value in options.items() if value is not None}


def _sources(
    dictionary: Dictionaries | None,
    language: str | None,
    copy_audio: bool,
    keep_times: bool,
    tier: Tiers | None,
    encoder: Place | None,
    **places: Place | None,
) -> Sources:
    """Collect the arguments that say where a project's corpus and dictionaries come from."""
    paths: dict[str, Any] = {name: _path(place) for name, place in places.items()}
    return Sources(
        dictionaries=tuple(map(Path, names_of(dictionary))),
        language=language_of(language, ()),
        copy_audio=copy_audio,
        keep_times=keep_times,
        tiers=tier_names(tier),
        encoder=None if encoder is None else encoder_features.checked_name(encoder),
        **paths,
    )


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)


def _existing(lm: Place | None, what: str = "language model") -> Path | None:
    """Return the file `lm` as a Path, or None if `lm` is None.

    Raise InputError if the file does not exist. `what` says in that message what it should be.
    """
    if lm is not None and not Path(lm).is_file():
        raise InputError(f"there is no such {what}", Path(lm))
    return _path(lm)
