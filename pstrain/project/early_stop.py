"""End a training loop once utterances held out of it reach a phone error rate."""

from dataclasses import dataclass
from pathlib import Path

from pstrain.evaluation import decoding
from pstrain.project import cepstra, error_rates, language_model
from pstrain.project.lists import Lists
from pstrain.project.settings import Settings
from pstrain.recipe import models
from pstrain.recipe.runner import Run
from pstrain.recipe.settings import Model, Task
from pstrain.recipe.step import Step
from pstrain.recipe.testing import Trial
from pstrain.recipe.training import PassRecord, Stop


def planned(run: Run, settings: Settings, lists: Lists, task: Task, work: Path) -> Stop | None:
    if (goal := settings.training.stop_at_phone_error_rate) is None:
        return None

    @dataclass(frozen=True)
    class AtRate:  # inside, so that `run` stays out of the loop's fingerprint
        trial: Trial
        audio_digest: str | None
        goal: float

        def __call__(self, step: Step, model: Model, history: list[PassRecord]) -> bool:
            models.publish(step, task, model, step.scratch / "trial")
            counts = error_rates.decode_phones(self.trial, step.scratch / "trial", run.n_threads)
            rate = error_rates.Rate.of(counts).rate
            history[-1]["phone_error_rate"] = rate
            run.progress.tick(f"held-out phone error rate {rate:.1%}")
            return rate <= self.goal

    held_out, audio = lists.held_out, cepstra.audio(settings)
    search = decoding.Search("lm", language_model.build(run, lists, work))
    trial = Trial(held_out.fileids, held_out.transcription, audio, lists.dictionary, search)
    return AtRate(trial, cepstra.of_part(run, task.features, held_out.fileids).digest, goal)
