"""Build the target `tuned`: try candidates on held-out speech, then train the best on all."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from pstrain.arrays import Ints
from pstrain.corpus import file_lists, splitting
from pstrain.project import candidates, chain, config_text, scores, targets
from pstrain.project.candidates import Candidate, SearchSpace
from pstrain.project.chain import TrainedModel
from pstrain.project.data import ProjectData
from pstrain.project.layout import SPEAKERS, Project
from pstrain.project.lists import DataFolder
from pstrain.project.settings import LoopSettings, Settings
from pstrain.project.targets import TargetPaths
from pstrain.runner import Run, Step, digest_of
from pstrain.steps import models
from pstrain.steps.transforms import Labels

HELD_OUT_SHARE, MAX_HELD_OUT_FRAMES = 0.15, 30_000
MIN_UTTERANCES = 40  # fewer leave too little to learn from, or to judge by
MANY_SPEAKERS = 3
TRIAL_DENSITIES, TRIAL_PASSES = 8, 2
_PINS_START = "# What was chosen. With these lines in etc/config.yaml, no candidates are tried.\n"


def build(run: Run, project: Project, data: ProjectData, lists: DataFolder) -> TrainedModel:
    """Select a candidate, and train it on the whole training set."""
    settings, places = project.settings, project.places
    features, work = chain.training_features(run, settings, lists), places.work / targets.TUNED
    run.begin_stage("choose")
    space = SearchSpace(settings, project.pinned, chain.usual_senones(features.n_frame))
    labels = None
    if settings.training.lda_dimension != 0:
        labels = chain.label_frames(run, settings, lists, work / "labels")

    def choose(step: Step) -> dict[str, Any]:
        return _ModelSelection(run, step, space, lists, labels).decide(data, features.n_frame)

    traits = settings.features, settings.training, settings.split.seed
    pinned = sorted(name for name in project.pinned if name.startswith(("features.", "training.")))
    uses = traits, pinned, lists.training, features, run.root / SPEAKERS, labels
    decided = run.step("try candidates on held-out speech", choose, uses=uses, makes=[])
    chosen = space.settings_of(Candidate(**decided["best"]) if decided else Candidate(False, False))
    largest, inner = targets.largest(chosen.training), TargetPaths(work, work, places.label)
    trained = chain.build(run, chosen, lists, inner, largest, labels=labels)
    run.begin_stage(targets.TUNED)
    model = models.copy(run, trained.data, trained.model, places.model(targets.TUNED))
    pins = places.of(targets.TUNED) / "chosen.yaml"
    text = _PINS_START + config_text.config_lines(candidates.changes(settings, chosen))
    run.step("note the choice", lambda step: step.write(pins, text), uses=text, makes=[pins])
    return trained._replace(model=model, choices=tuple(decided["reasons"]) if decided else ())


def is_clearly_better(challenger: Ints, incumbent: Ints) -> bool:
    """Return whether the utterances' errors fall, in sum, by more than their standard error."""
    gains = incumbent - challenger
    return bool(gains.sum() > math.sqrt(len(gains) * gains.var()))


class _ModelSelection:
    """A greedy search that keeps the likeliest candidate until another is clearly better."""

    def __init__(
        self, run: Run, step: Step, space: SearchSpace, lists: DataFolder, labels: Labels | None
    ) -> None:
        self.run, self.step, self.space, self.labels = run, step, space, labels
        self.whole = lists.training
        training, held_out = (
            replace(
                lists.training,
                fileids=step.scratch / f"{part}.fileids",
                transcription=step.scratch / f"{part}.transcription",
            )
            for part in ("trial", "held_out")
        )
        self.lists = replace(lists.own_words(), training=training, held_out=held_out)
        self.errors: dict[Settings, Ints] = {}  # the phone errors of each held-out utterance
        self.rates: dict[Settings, float] = {}

    def decide(self, data: ProjectData, n_frame: int) -> dict[str, Any]:
        listed = file_lists.read(self.whole.fileids, self.whole.transcription)
        by_name = {data.name_of(each.audio): each for each in data.corpus}
        utterances = [by_name[each.entry.name] for each in listed]
        is_varied = len({each.speaker for each in utterances}) >= MANY_SPEAKERS
        best = Candidate(wide=is_varied, perturbed=True)
        if len(listed) < MIN_UTTERANCES:
            reasons = ["There is too little speech to hold some out, so this is a guess:"]
            return {"best": asdict(best), "reasons": reasons + self._lines(best)}

        share = min(HELD_OUT_SHARE, MAX_HELD_OUT_FRAMES / n_frame)
        kept, held = splitting.split(utterances, share, self.space.settings.split.seed)
        self._write_lists(listed, {data.name_of(each.audio) for each in held})
        best = self._better(best, Candidate(wide=not is_varied, perturbed=not is_varied))
        best = self._better(best, replace(best, perturbed=not best.perturbed))
        for factor in candidates.SENONE_FACTORS:
            if best.senone_factor == 1:
                best = self._better(best, replace(best, senone_factor=factor))
        shutil.rmtree(self.step.scratch)

        are_new = {each.speaker for each in held}.isdisjoint(each.speaker for each in kept)
        heading = (
            f"Phone errors in {len(held)} held-out utterances{' of other speakers' * are_new}; "
            "a candidate replaces an earlier one if it is better by a standard error:"
        )
        return {"best": asdict(best), "reasons": [heading, *self._lines(best)]}

    def _write_lists(self, listed: Sequence[file_lists.ListedUtterance], held: set[str]) -> None:
        for part, is_held in (self.lists.training, False), (self.lists.held_out, True):
            own = [each for each in listed if (each.entry.name in held) == is_held]
            self.step.write_lists(part.fileids, part.transcription, own)
        self.step.lines.clear()  # a script needs only the outcome
        self.step.checkpoint(None, [])  # so that a killed run keeps its finished trials

    def _lines(self, best: Candidate) -> list[str]:
        chosen = self.space.settings_of(best)
        rates = {settings: f"{rate:6.1%}  " for settings, rate in self.rates.items()}
        return [
            f"{rate}{candidates.describe(settings)}{' (chosen)' * (settings == chosen)}"
            for settings, rate in (rates or {chosen: ""}).items()
        ]

    def _better(self, incumbent: Candidate, challenger: Candidate) -> Candidate:
        old, new = map(self.space.settings_of, (incumbent, challenger))
        if old == new:
            return incumbent
        old_errors = self._errors_of(old)
        return challenger if is_clearly_better(self._errors_of(new), old_errors) else incumbent

    def _errors_of(self, settings: Settings) -> Ints:
        if settings not in self.errors:
            run, lists, scratch = self.run, self.lists, self.step.scratch
            # Candidates with the same features share their stages up to the trees.
            folder, reduced = scratch / digest_of(vars(settings.features))[:8], _reduced(settings)
            places, target = TargetPaths(folder, folder, "trial"), targets.largest(reduced.training)
            with run.aside(f"candidate {len(self.errors) + 1}", scripted=False):
                trained = chain.build(run, reduced, lists, places, target, labels=self.labels)
                run.begin_stage("decode")
                lm = scores.training_lm(run, lists, scratch)
                test = scores.decoding_task(run, settings, lists.held_out, lm)
                decoded = test.evaluate(run, trained.model.folder)
            self.errors[settings] = np.array([len(each.errors) for each in decoded.phones])
            self.rates[settings] = rate = decoded.rates.phones.rate
            run.progress.say(f"{rate:.1%} phone errors with {candidates.describe(settings)}")
        return self.errors[settings]


def _reduced(settings: Settings) -> Settings:
    """Return settings for a smaller model in fewer passes, which is enough to rank candidates."""

    def shortened(loop: LoopSettings) -> LoopSettings:
        return replace(loop, n_iterations=min(loop.n_iterations, TRIAL_PASSES))

    training = settings.training
    training = replace(
        training,
        densities=min(training.n_density, TRIAL_DENSITIES),
        untied=shortened(training.untied),
        tied=shortened(training.tied),
        stop_at_phone_error_rate=None,
    )
    return replace(settings, training=training)
