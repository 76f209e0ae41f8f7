"""The models that can be built, and the folders that they go to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pstrain.errors import UsageError
from pstrain.project.config.mixture_sizes import MIXTURE_SIZES

if TYPE_CHECKING:  # the command line imports this module, and must not load pydantic
    from pstrain.project.config.settings import TrainingSettings

FLAT, UNTIED = "flat", "cd-untied"
TUNED = "tuned"  # the largest tied model, with a note of the settings that the rules chose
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
    """The folders of one configuration's targets."""

    models: Path
    work: Path  # for all that lies between the targets
    label: str

    def of(self, target: str) -> Path:
        """Return the folder of a target's model, alignments and test results."""
        return self.models / ("cd" if has_triphones(target) else "ci") / f"{target}-{self.label}"

    def model(self, target: str) -> Path:
        return self.of(target) / "model" / ("flat" if target == FLAT else "hmm")


def has_triphones(target: str) -> bool:
    return target.startswith("cd-") or target == TUNED


def path_to(target: str) -> tuple[str, ...]:
    """Return the targets that `target` is made from, in order, and itself last."""
    chain = (FLAT, CI[0], UNTIED, *TIED) if has_triphones(target) else (FLAT, *CI)
    return chain[: chain.index(target) + 1]


def n_density(target: str) -> int:
    return int(target[3:-1])


def largest(training: TrainingSettings) -> str:
    return f"cd-{training.n_density}g" if training.continuous else TIED[0]


def stages(target: str, training: TrainingSettings) -> tuple[str, ...]:
    """Return the names of the stages that build a target."""
    if target == TUNED:
        return "features", *path_to(largest(training)), TUNED
    return "features", *path_to(target)


def heading(stage: str, training: TrainingSettings) -> str:
    """Return the words that tell the user what a stage does."""
    if stage in _HEADINGS:
        return _HEADINGS[stage]
    units = "tied triphones" if stage in TIED else "context-independent phones"
    if not training.continuous:
        return f"Training {units} ({stage})"
    gaussians = "1 Gaussian" if n_density(stage) == 1 else f"{n_density(stage)} Gaussians"
    return f"Training {units}, with {gaussians} per state ({stage})"


def costs(names: Sequence[str], training: TrainingSettings) -> dict[str, float]:
    """Return roughly how many seconds each stage takes on two cores, for an hour of speech."""
    copies = 0.15 if training.copies == 0 else 1
    usual = {"corpus": 1, "features": 5, FLAT: 0.3 if training.lda_dimension == 0 else 16, CI[0]: 3}
    usual |= {name: copies * (2 + 1.3 * n_density(name)) for name in TIED}
    return {name: usual.get(name, 3 if name == "test" else 1) for name in names}


def chosen(target: str | None, training: TrainingSettings) -> str:
    """Check a target. None stands for the one that pstrain train builds."""
    if target is None:
        return TUNED if training.leaves_choices else largest(training)
    if target not in NAMES:
        raise UsageError(f"there is no target {target}; there are {', '.join(NAMES)}")
    if not training.continuous and target not in (possible := path_to(TIED[0])):
        raise UsageError(
            f"a {training.model_type} model has one size, set by training.densities; "
            f"its targets are {', '.join(possible)}"
        )
    return target
