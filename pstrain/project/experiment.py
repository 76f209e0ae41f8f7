"""Run the stages of one experiment: validation, the train/test split, text preparation, training.

An experiment is a part of a project with its own split and its own models. Every step is skipped if
its result is up to date, so each command can simply ask for all the stages that it needs.
"""

import contextlib
import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, TextIO

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.validation import Validation
from pstrain.errors import InputError, UsageError
from pstrain.formats.text import transcript
from pstrain.formats.text.transcript import MARKERS
from pstrain.project import (
    cepstra,
    data_folder,
    encoder_features,
    screening,
    targets,
    training_stages,
    validation,
)
from pstrain.project.config import config_text
from pstrain.project.config.encoder_recipe import EncoderRecipe
from pstrain.project.config.recipe import CorpusTraits, TrainingRecipe
from pstrain.project.config.settings import Settings
from pstrain.project.data import ProjectData
from pstrain.project.data_folder import DataFolder
from pstrain.project.layout import EXPERIMENT_FOLDERS, EXPERIMENT_LOCK, Project
from pstrain.project.split import SplitFiles, SplitSummary
from pstrain.project.training_stages import TrainedModel
from pstrain.runner import Run, Step, progress
from pstrain.runner import run as runner
from pstrain.steps import models
from pstrain.steps.options import FeatureSet
from pstrain.storage.files import read_json, write_json

log = logging.getLogger(__name__)

_CHOICES_HEADER = (
    "# What the rules chose. To keep it as the corpus changes, copy this to etc/config.yaml.\n"
)


@contextlib.contextmanager
def opened(
    project: Project,
    stages: Sequence[str],
    stream: TextIO | None,
    jobs: int | None,
    *,
    verbose: bool = False,
    dry: bool = False,
) -> Iterator["Experiment"]:
    """Lock the project's selected experiment, and yield an `Experiment` to run its stages.

    `stages` names the stages that will follow the first one, "corpus", for the progress display.
    Progress is shown on `stream`, in full detail if `verbose` is true. `jobs` limits the number of
    threads. A `dry` run changes nothing, and only lists the steps that it would do.
    """
    folders = runner.Folders(
        root=project.root,
        records=(project.folder / EXPERIMENT_LOCK).parent,
        logs=project.logs,
        work=project.folder / "work/.steps",
        script=project.script,
    )
    display: progress.Progress
    if verbose:
        display = progress.Lines(stream or sys.stderr)
    elif stream is None:
        display = progress.Progress()
    elif dry:
        display = progress.Lines(stream)
    else:
        names = ("corpus", *stages)
        training = project.settings.training
        headings = {name: targets.heading(name, training) for name in names}
        display = progress.Overview(stream, headings, targets.costs(names, training))
    with runner.opened(folders, progress=display, n_threads=jobs, dry=dry) as run:
        if not dry:
            for name in EXPERIMENT_FOLDERS:
                (project.folder / name).mkdir(exist_ok=True)
        yield Experiment(run, project)
    display.succeed(project.logs)


class Experiment:
    """Validates and splits a project's corpus, and trains its models. Get one from `opened`.

    An experiment is a part of a project with its own train/test split and its own models.
    """

    def __init__(self, run: Run, project: Project) -> None:
        self.run = run
        self.project = project
        self.data = ProjectData(project.root, project.settings)
        self.split_files = SplitFiles(project.folder / "etc", self.data)
        self._ci_choice = project.places.work / "ci_config.json"

    def validate(self) -> None:
        """Check the corpus, dictionaries and settings. Raise InputError if they have errors."""
        data = self.data
        settings = self.project.settings
        self.run.begin_stage("corpus")
        cepstra.config(settings)  # This raises InputError for bad feature settings.
        Validation([str(error) for error in data.missing()]).raise_errors()

        def work(_: Step) -> None:
            found = validation.validate(data, triphones=False)
            for notice in found.notices:
                self.run.progress.make_room()
                log.warning("%s", notice)
            found.raise_errors()
            for line in found.summary():
                self.run.progress.say(line)

        sources = data.text_sources(), data.word_sources(), data.audio_files()
        limits = settings.audio.sample_rate, settings.training.max_skip_fraction, settings.corpus
        self.run.step(f"validate for {self.project.config}", work, uses=(sources, limits), makes=[])

    def split(self, options: Mapping[str, float], *, force: bool = False) -> SplitSummary | None:
        """Divide the corpus into training and test sets, and return their sizes.

        `options` may hold test_fraction and seed from the command line. With `force`, lists that
        the user wrote are replaced. The result is None in a dry run, if there is no split yet.
        """
        files = self.split_files
        if options and self.data.test_ids():
            raise UsageError(
                "the project has a test corpus, so leave out --test-fraction and --seed"
            )
        chosen = files.settings(options, remember=not self.run.dry)
        if force:
            files.update(chosen, force=True)

        def work(_: Step) -> dict[str, Any]:
            division = files.update(chosen, force=False)
            self.run.progress.say(str(division))
            return asdict(division)

        uses = self.data.text_sources(), chosen
        result = self.run.step("split", work, uses=uses, makes=files.paths, shared=True)
        if options and result and result["by_user"]:
            log.warning(
                "the lists in %s are yours, so they decide the split", files.paths[0].parent
            )
        return SplitSummary(**result) if result else None

    def prepare(self, options: Mapping[str, float] | None = None) -> DataFolder:
        """Validate and split the corpus, and write the lists that training reads."""
        self.validate()
        self.split(options or {})
        return data_folder.prepare(self.run, self.data, self.split_files, self.project.places.work)

    def features(self, prepared: DataFolder) -> FeatureSet:
        """Compute the features of the whole corpus."""
        run = self.run
        run.begin_stage("features")
        settings = self.recipe(prepared).settings
        if settings.encoder.name:  # its projection is learnt from the screened training set
            screening.screen(run, settings, prepared)
        work = self.project.places.work
        planned = training_stages.planned_features(run, settings, prepared, work)
        return cepstra.extract(run, settings, prepared.everything, planned)

    def build(self, prepared: DataFolder, target: str, ci_config: str | None) -> TrainedModel:
        """Train the model named `target`, such as "cd-8g", and the earlier models that it needs.

        `ci_config` may name another configuration, which is a named set of settings. The triphones
        then start from that configuration's context-independent model, ci-1g.
        """
        project = self.project
        validation.check_target(self.data, prepared, target, decoded=False)
        phones = self._borrowed_phones(prepared, target, ci_config) if ci_config else None
        if targets.has_triphones(target) and not self.run.dry and ci_config != self.ci_config():
            write_json(self._ci_choice, {"name": ci_config})
        self.run.begin_stage("features")
        recipe = self.recipe(prepared)
        screening.screen(self.run, project.settings, prepared)
        places = project.places
        name = target
        if target == targets.TUNED:
            training = recipe.settings.training
            name = targets.largest(training)  # a rule may have chosen larger mixtures than usual
            cost = targets.costs([name], training)[name]
            self.run.progress.add_stage(name, targets.heading(name, training), cost, target)
        trained = training_stages.build(
            self.run, recipe.settings, prepared, places, name, phones=phones
        )
        if target == targets.TUNED:
            self.run.begin_stage(target)
            copy = models.copy(self.run, trained.data, trained.model, places.model(target))
            trained = trained._replace(model=copy)
            path = places.of(target) / "chosen.yaml"
            text = _CHOICES_HEADER + config_text.config_lines(recipe.values)
            self.run.step(
                "note the choices", lambda step: step.write(path, text), uses=text, makes=[path]
            )
        choices = tuple(recipe.choices) if targets.has_triphones(target) else ()
        return trained._replace(choices=choices)

    def recipe(self, prepared: DataFolder, project: Project | None = None) -> TrainingRecipe:
        """Return the project's settings, with a value chosen automatically for each unset one.

        The values depend on the hours of speech and the numbers of speakers and words in the
        training set. If `project` is given, its settings are used in place of this experiment's.
        """
        data = self.data
        speech = prepared.unscreened
        project = project or self.project

        def work(_: Step) -> dict[str, Any]:
            lines = transcript.read(speech.transcription)
            names = {line.id for line in lines}
            words = {word for line in lines for word in line.words} - set(MARKERS)
            training_set = [item for item in data.corpus if data.name_of(item.audio) in names]
            hours = round(sum(item.duration() for item in training_set) / 3600, 3)
            return asdict(CorpusTraits(hours, len(Corpus(training_set).speakers), len(words)))

        uses = speech.transcription, data.text_sources(), data.audio_files()
        traits = self.run.step(
            f"size up the speech for {project.config}", work, uses=uses, makes=[]
        )
        corpus_traits = CorpusTraits(**traits or {})
        if project.settings.encoder.name:
            encoder = encoder_features.traits(self.run, project.settings)
            return EncoderRecipe(project.settings, corpus_traits, encoder, data.phones)
        return TrainingRecipe(project.settings, corpus_traits)

    def rebuild(self, prepared: DataFolder, target: str) -> TrainedModel:
        """Bring the model `target` up to date, using the --from-ci-config of the last build."""
        if target == targets.UNTIED:
            validation.check_target(self.data, prepared, target, decoded=True)
        ci_config = self.ci_config() if targets.has_triphones(target) else None
        return self.build(prepared, target, ci_config)

    def ci_config(self) -> str | None:
        """Return the name given with --from-ci-config when triphones were last trained, or None."""
        name: str | None = read_json(self._ci_choice).get("name")
        return name

    def _borrowed_phones(self, prepared: DataFolder, target: str, name: str) -> TrainedModel:
        """Train and return the context-independent model of another configuration, `name`.

        This implements --from-ci-config. Raise InputError if that configuration's features, HMM
        topology or data differ from those of the current one.
        """
        if not target.startswith("cd-"):
            raise UsageError(f"--from-ci-config is for the cd targets, not {target}")
        other = Project.open(self.project.root, name, self.project.experiment)
        other_lists = data_folder.prepare(
            self.run, ProjectData(other.root, other.settings), self.split_files, other.places.work
        )
        settings = self.recipe(other_lists, other).settings
        ours = _phone_model_traits(self.recipe(prepared).settings)
        theirs = _phone_model_traits(settings)
        different = [trait for trait in ours if ours[trait] != theirs[trait]]
        if different:
            cause = f"the CI model of {name} does not fit {self.project.config}"
            raise InputError(f"{cause}: they differ in {' and '.join(different)}")
        self.run.begin_stage("features")
        screening.screen(self.run, other.settings, other_lists)
        return training_stages.build(self.run, settings, other_lists, other.places, targets.CI[0])


def _phone_model_traits(settings: Settings) -> dict[str, object]:
    """Return the settings that must be equal for two configurations to share a CI model.

    A configuration is a named set of settings. With --from-ci-config, one configuration's triphones
    start from the context-independent (CI) model of another.
    """
    training = settings.training
    shape = "model_type", "states", "skip_states", "lda_dimension"
    return {
        **{name: getattr(settings, name) for name in ("audio", "encoder", "corpus", "split")},
        "features": settings.filled_features(),
        "dictionary.phoneset": settings.dictionary.phoneset,
        "training.densities": training.continuous or training.n_density,
        **{f"training.{name}": getattr(training, name) for name in shape},
    }
