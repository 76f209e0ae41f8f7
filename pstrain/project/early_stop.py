"""End a training loop once utterances held out of it reach a phone error rate."""

from dataclasses import dataclass
from pathlib import Path

from pstrain.decoding import error_rates, recognizer
from pstrain.project import cepstra, language_model
from pstrain.project.lists import DataFolder
from pstrain.project.settings import Settings
from pstrain.runner.run import Run
from pstrain.runner.step import Step
from pstrain.steps import models
from pstrain.steps.options import ModelPaths, TrainingData
from pstrain.steps.testing import DecodingTask
from pstrain.steps.training import PassRecord, Stop


def planned(
    run: Run, settings: Settings, lists: DataFolder, task: TrainingData, work: Path
) -> Stop | None:
    if (goal := settings.training.stop_at_phone_error_rate) is None:
        return None

    @dataclass(frozen=True)
    class AtRate:  # inside, so that `run` stays out of the loop's fingerprint
        trial: DecodingTask
        audio_digest: str | None
        goal: float

        def __call__(self, step: Step, model: ModelPaths, history: list[PassRecord]) -> bool:
            models.publish(step, task, model, step.scratch / "trial")
            counts = error_rates.decode_phones(self.trial, step.scratch / "trial", run.n_threads)
            rate = error_rates.Rate.of(counts).rate
            history[-1]["phone_error_rate"] = rate
            run.progress.tick(f"held-out phone error rate {rate:.1%}")
            return rate <= self.goal

    held_out, audio = lists.held_out, cepstra.audio(run, settings)
    search = recognizer.DecoderSearch("lm", language_model.build(run, lists, work))
    trial = DecodingTask(held_out.fileids, held_out.transcription, audio, lists.dictionary, search)
    return AtRate(trial, cepstra.of_part(run, task.features, held_out.fileids).digest, goal)
