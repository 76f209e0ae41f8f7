"""Stop training early, once the phone error rate on held-out utterances is low enough.

This is used only if the setting training.stop_at_phone_error_rate is given.
"""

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
    """Return a function that says after each Baum-Welch pass whether training can stop.

    The function decodes the held-out utterances with the newest model, and compares the phone error
    rate with the setting training.stop_at_phone_error_rate. Return None if that is not set. The
    language model for this decoding is written in the folder `work`.
    """
    goal = settings.training.stop_at_phone_error_rate
    if goal is None:
        return None

    # The fields of this class become part of the training step's fingerprint. The class is
    # defined here so that it can use `run` without having it as a field.
    @dataclass(frozen=True)
    class _AtGoal:
        test: DecodingTask
        audio_digest: str | None
        goal: float

        def __call__(self, step: Step, model: ModelPaths, history: list[PassRecord]) -> bool:
            folder = step.scratch / "trial"
            models.publish(step, task, model, folder)
            rate = self.test.evaluate(run, folder).rates.phones.rate
            history[-1]["phone_error_rate"] = rate
            run.progress.tick(f"held-out phone error rate {rate:.1%}")
            return rate <= self.goal

    held_out = lists.held_out
    lm = evaluation.training_lm(run, lists, work)
    test = evaluation.decoding_task(run, settings, held_out, lm)
    return _AtGoal(test, cepstra.of_part(run, task.features, held_out.fileids).digest, goal)
