"""Where a project keeps its files. The constant paths are relative to the project's folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pstrain.errors import InputError, UsageError
from pstrain.formats.config import yaml_tree
from pstrain.project import targets
from pstrain.project.config import configuration
from pstrain.project.config.settings import NAME_RULE, EncoderSettings, Settings, is_usable_name
from pstrain.project.targets import TargetPaths
from pstrain.runner.fingerprints import relative
from pstrain.storage.files import Place

CONFIG = Path("etc/config.yaml")
NAMED_CONFIGS = Path("etc/configs.yaml")
SPEAKERS = Path("etc/speakers.txt")
TIMES = Path("etc/times.txt")  # the word and phone times that --keep-times keeps
TEST_IDS = Path("etc/test.ids")  # the ids of the utterances in a separate test corpus
PATCH = Path("shared/patch.dict")  # the user's corrections and additions to the dictionary
GUESSES = Path("shared/guessed.dict")  # guessed pronunciations of out-of-vocabulary words
UNKNOWN_WORDS = Path("shared/unknown_words.txt")
FAULTS = Path("shared/faults.txt")
FEATURES = Path("shared/features")
PACKAGE = Path("model")  # the finished model, ready for PocketSphinx

# These are relative to an experiment's folder.
EXPERIMENT_FOLDERS = ("etc", "models", "logs", "work")
EXPERIMENT_LOCK = Path("work/.records/lock")


@dataclass(frozen=True)
class Project:
    """A project's folder and settings, with one configuration and one experiment selected.

    A configuration is a named set of settings that overrides etc/config.yaml. An experiment has its
    own split of the corpus, and its own models.
    """

    root: Path
    config: str
    experiment: str
    settings: Settings

    @classmethod
    def open(cls, folder: Place, config: str | None = None, experiment: str | None = None) -> Self:
        """Read the settings of the project in `folder`.

        `config` names a set of settings that overrides etc/config.yaml, and `experiment` names the
        experiment to work in. For either one, None selects the default.
        """
        folder = Path(folder)
        config = config or configuration.DEFAULT
        if not (folder / CONFIG).is_file():
            cause = "is missing, so this is no project; make one with pstrain setup, or give -C DIR"
            raise InputError(cause, folder / CONFIG)
        own = yaml_tree.load(folder / CONFIG)
        named = configuration.named(config, folder / NAMED_CONFIGS)
        settings = configuration.load(own, named)
        # This is not checked in `load`, because setup adds the name after it has read the file.
        if not settings.encoder.name and settings.encoder != EncoderSettings():
            cause = "has settings for an encoder, but names none; set encoder.name, or remove them"
            raise InputError(cause, folder / CONFIG)
        experiment = experiment or settings.experiments.default_name
        if not is_usable_name(experiment):
            raise UsageError(f"--experiment {NAME_RULE}")
        return cls(folder, config, experiment, settings)

    def place_of(self, path: Place) -> Path:
        """Resolve a path that the user gave. If it is in the project, make it start with `root`.

        The path can then be saved relative to the project, so it stays valid if the project moves.
        """
        return self.root / relative(Path(path).resolve(), self.root.resolve())

    def furthest_built(self) -> str:
        """Return the name of the existing model that is latest in the order of training.

        Raise InputError if no model has been built.
        """
        for name in reversed(targets.NAMES):
            if (self.places.model(name) / "means").exists():
                return name
        raise InputError("has no model yet; make one with pstrain build", self.folder)

    def stages(self, target: str, *later: str) -> tuple[str, ...]:
        """Return the names of the stages that train the model `target`, followed by `later`."""
        return *targets.stages(target, self.settings.training), *later

    @property
    def folder(self) -> Path:
        """The folder of the experiment's lists, models, logs and work."""
        return self.root / self.settings.experiments.directory / self.experiment

    @property
    def logs(self) -> Path:
        """The folder of the logs, for this experiment and configuration."""
        return self.folder / "logs" / self.config

    @property
    def places(self) -> TargetPaths:
        """The folders of the models and the intermediate files, for this configuration."""
        return TargetPaths(self.folder / "models", self.folder / "work" / self.config, self.config)

    @property
    def script(self) -> Path:
        """The path of the shell script that repeats the experiment's last run.

        The script calls the individual training programs, such as bw, one by one.
        """
        is_usual = self.experiment == self.settings.experiments.default_name
        return self.root / ("commands.sh" if is_usual else f"commands-{self.experiment}.sh")
