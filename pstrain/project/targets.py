"""The names of the models that a project can build, which are called targets, and their folders.

"flat" is the initial model. "ci-Ng" has context-independent phones, with N Gaussians per state.
"cd-untied" has separate states for every triphone in the training text. "cd-Ng" has triphones whose
states are tied by decision trees.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pstrain.errors import UsageError
from pstrain.project.config.mixture_sizes import MIXTURE_SIZES

if TYPE_CHECKING:  # the command line imports this module, and must not load pydantic
    from pstrain.project.config.settings import TrainingSettings

FLAT = "flat"
UNTIED = "cd-untied"
# A copy of the largest tied model, with a list of the settings that were chosen automatically.
TUNED = "tuned"
CI = tuple(f"ci-{size}g" for size in MIXTURE_SIZES[:4])
TIED = tuple(f"cd-{size}g" for size in MIXTURE_SIZES)
NAMES = (FLAT, *CI, UNTIED, *TIED, TUNED)

_HEADINGS = {
    "corpus": "Checking the corpus",
    "features": "Computing features",
    FLAT: f"Preparing the initial model ({FLAT})",
    UNTIED: f"Training untied triphones ({UNTIED})",
    TUNED: f"Saving the final model ({TUNED})",
    "test": "Decoding the test set",
    "package": "Packaging the model",
    "report": "Writing the report",
}


@dataclass(frozen=True)
class TargetPaths:
    """The folders of the models that are trained with one configuration (set of settings).

    A target is the name of such a model, for example "cd-8g".
    """

    models: Path
    work: Path  # the folder of intermediate files, such as lists and decision trees
    label: str  # the configuration's name, which ends the name of each target's folder

    def of(self, target: str) -> Path:
        """Return the folder of the model named `target`, with its alignments and test results."""
        return self.models / ("cd" if has_triphones(target) else "ci") / f"{target}-{self.label}"

    def model(self, target: str) -> Path:
        """Return the folder that holds the parameter files of the model named `target`."""
        return self.of(target) / "model" / ("flat" if target == FLAT else "hmm")


def has_triphones(target: str) -> bool:
    return target.startswith("cd-") or target == TUNED


def path_to(target: str) -> tuple[str, ...]:
    """Return the names of the models to train, in order, to reach the model `target`.

    The last name is `target` itself.
    """
    chain = (FLAT, CI[0], UNTIED, *TIED) if has_triphones(target) else (FLAT, *CI)
    return chain[: chain.index(target) + 1]


def n_density(target: str) -> int:
    """Return the number of Gaussians per state in a model's name, such as 8 for "cd-8g"."""
    return int(target[3:-1])


def largest(training: TrainingSettings) -> str:
    """Return the name of the largest tied-triphone model that the settings ask for.

    For PTM and semi-continuous models this is always "cd-1g", because their mixtures have their
    full size from the start.
    """
    return f"cd-{training.n_density}g" if training.continuous else TIED[0]


def stages(target: str, training: TrainingSettings) -> tuple[str, ...]:
    """Return the names of the stages that are run to train the model `target`, in order."""
    if target == TUNED:
        return "features", *path_to(largest(training)), TUNED
    return "features", *path_to(target)


def heading(stage: str, training: TrainingSettings) -> str:
    """Return the heading that the progress display prints for a stage of training."""
    if stage in _HEADINGS:
        return _HEADINGS[stage]
    units = "tied triphones" if stage in TIED else "context-independent phones"
    if not training.continuous:
        return f"Training {units} ({stage})"
    gaussians = "1 Gaussian" if n_density(stage) == 1 else f"{n_density(stage)} Gaussians"
    return f"Training {units}, with {gaussians} per state ({stage})"


def costs(names: Sequence[str], training: TrainingSettings) -> dict[str, float]:
    """Return the rough duration of each stage, in seconds for an hour of speech on two cores.

    The progress bar uses only the ratios between these numbers.
    """
    # Augmented copies multiply the speech on which the tied models are trained.
    speech_factor = 0.15 if training.copies == 0 else 1
    # To estimate LDA, the flat stage trains a whole small model.
    flat = 0.3 if training.lda_dimension == 0 else 16
    usual = {"corpus": 1, "features": 5, FLAT: flat, CI[0]: 3, "test": 3}
    usual |= {name: speech_factor * (2 + 1.3 * n_density(name)) for name in TIED}
    return {name: usual.get(name, 1) for name in names}


def chosen(target: str | None, training: TrainingSettings) -> str:
    """Check and return `target`, the name of the model that the user asked to train.

    If it is None, return the name of the model that `pstrain train` builds by default.
    """
    if target is None:
        return TUNED if training.leaves_choices else largest(training)
    if target not in NAMES:
        raise UsageError(f"there is no target {target}; there are {', '.join(NAMES)}")
    possible = path_to(TIED[0])
    if not training.continuous and target not in possible:
        raise UsageError(
            f"a {training.model_type} model has one size, set by training.densities; "
            f"its targets are {', '.join(possible)}"
        )
    return target
