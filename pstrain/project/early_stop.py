"""End a training loop once utterances held out of it reach a phone error rate."""

from dataclasses import dataclass
from pathlib import Path

from pstrain.hmm.model import ModelPaths
from pstrain.project import cepstra, evaluation
from pstrain.project.config.settings import Settings
from pstrain.project.data_folder import DataFolder
from pstrain.runner import Run, Step
from pstrain.steps import models
from pstrain.steps.decoding import DecodingTask
from pstrain.steps.options import TrainingData
from pstrain.steps.training import PassRecord, Stop


def planned(
    run: Run, settings: Settings, lists: DataFolder, task: TrainingData, work: Path
) -> Stop | None:
    """Return the test that ends a loop early, or None if the settings have no goal."""
    if (goal := settings.training.stop_at_phone_error_rate) is None:
        return None

    @dataclass(frozen=True)
    class _AtGoal:  # inside, so that `run` stays out of the loop's fingerprint
        test: DecodingTask
        audio_digest: str | None
        goal: float

        def __call__(self, step: Step, model: ModelPaths, history: list[PassRecord]) -> bool:
            models.publish(step, task, model, folder := step.scratch / "trial")
            rate = self.test.evaluate(run, folder).rates.phones.rate
            history[-1]["phone_error_rate"] = rate
            run.progress.tick(f"held-out phone error rate {rate:.1%}")
            return rate <= self.goal

    held_out, lm = lists.held_out, evaluation.training_lm(run, lists, work)
    test = evaluation.decoding_task(run, settings, held_out, lm)
    return _AtGoal(test, cepstra.of_part(run, task.features, held_out.fileids).digest, goal)
