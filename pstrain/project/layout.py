"""A project's folders. The constants are relative to its root."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pstrain.errors import InputError, UsageError
from pstrain.formats.config import yaml_tree
from pstrain.project import targets
from pstrain.project.config import configuration
from pstrain.project.config.settings import NAME_RULE, Settings, is_usable_name
from pstrain.project.targets import TargetPaths
from pstrain.runner.fingerprints import relative
from pstrain.storage.files import Place

CONFIG = Path("etc/config.yaml")
NAMED_CONFIGS = Path("etc/configs.yaml")
SPEAKERS = Path("etc/speakers.txt")
TEST_IDS = Path("etc/test.ids")  # of the utterances that came as a separate test corpus
PATCH = Path("shared/patch.dict")
GUESSES = Path("shared/guessed.dict")
UNKNOWN_WORDS = Path("shared/unknown_words.txt")
FAULTS = Path("shared/faults.txt")
FEATURES = Path("shared/features")
PACKAGE = Path("model")
EXPERIMENT_FOLDERS = ("etc", "models", "logs", "work")
EXPERIMENT_LOCK = Path("work/.records/lock")


@dataclass(frozen=True)
class Project:
    """A project, as one configuration and one experiment see it."""

    root: Path
    config: str
    experiment: str
    settings: Settings

    @classmethod
    def open(cls, folder: Place, config: str | None = None, experiment: str | None = None) -> Self:
        folder, config = Path(folder), config or configuration.DEFAULT
        if not (folder / CONFIG).is_file():
            cause = "is missing, so this is no project; make one with pstrain setup, or give -C DIR"
            raise InputError(cause, folder / CONFIG)
        own = yaml_tree.load(folder / CONFIG)
        named = configuration.named(config, folder / NAMED_CONFIGS)
        settings = configuration.load(own, named)
        experiment = experiment or settings.experiments.default_name
        if not is_usable_name(experiment):
            raise UsageError(f"--experiment {NAME_RULE}")
        return cls(folder, config, experiment, settings)

    def place_of(self, path: Place) -> Path:
        """Return a typed path by way of the root, if it is inside, so that both can move."""
        return self.root / relative(Path(path).resolve(), self.root.resolve())

    def furthest_built(self) -> str:
        models = ((name, self.places.model(name)) for name in reversed(targets.NAMES))
        if found := next((name for name, model in models if (model / "means").exists()), None):
            return found
        raise InputError("has no model yet; make one with pstrain build", self.folder)

    def stages(self, target: str, *later: str) -> tuple[str, ...]:
        return *targets.stages(target, self.settings.training), *later

    @property
    def folder(self) -> Path:
        """The folder of the experiment's lists, models, logs and work."""
        return self.root / self.settings.experiments.directory / self.experiment

    @property
    def logs(self) -> Path:
        return self.folder / "logs" / self.config

    @property
    def places(self) -> TargetPaths:
        return TargetPaths(self.folder / "models", self.folder / "work" / self.config, self.config)

    @property
    def script(self) -> Path:
        is_usual = self.experiment == self.settings.experiments.default_name
        return self.root / ("commands.sh" if is_usual else f"commands-{self.experiment}.sh")
