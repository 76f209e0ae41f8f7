"""Build the target `tuned`: try candidates on held-out speech, then train the best on all."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from pstrain.arrays import Ints
from pstrain.corpus import file_lists
from pstrain.decoding import error_rates, recognizer
from pstrain.project import candidates, cepstra, chain, language_model, reference, split, targets
from pstrain.project.candidates import Candidate, SearchSpace
from pstrain.project.chain import TrainedModel
from pstrain.project.data import ProjectData
from pstrain.project.layout import SPEAKERS, Project
from pstrain.project.lists import DataFolder
from pstrain.project.settings import LoopSettings, Settings, SplitSettings
from pstrain.project.targets import TargetPaths
from pstrain.runner.fingerprints import digest_of
from pstrain.runner.run import Run
from pstrain.runner.step import Step
from pstrain.steps import models
from pstrain.steps.testing import DecodingTask
from pstrain.steps.transforms import Labels

HELD_OUT_SHARE, MOST_HELD_OUT_FRAMES = 0.15, 30_000
FEWEST_UTTERANCES = 40  # fewer leave too little to learn from, or to judge by
MANY_SPEAKERS = 3
TRIAL_DENSITIES, TRIAL_PASSES = 8, 2
_PINS_START = "# What was chosen. With these lines in etc/config.yaml, no candidates are tried.\n"


def build(run: Run, project: Project, material: ProjectData, lists: DataFolder) -> TrainedModel:
    settings, places = project.settings, project.places
    features, work = chain.training_features(run, settings, lists), places.work / targets.TUNED
    run.begin_stage("choose")
    options = SearchSpace(settings, project.pinned, chain.usual_senones(features.n_frame))
    labels = None
    if settings.training.lda_dimension != 0:
        labels = chain.label_frames(run, settings, lists, work / "labels")

    def choose(step: Step) -> dict[str, Any]:
        return _ModelSelection(run, step, options, lists, labels).decide(material, features.n_frame)

    traits = settings.features, settings.training, settings.split.seed
    pinned = sorted(name for name in project.pinned if name.startswith(("features.", "training.")))
    uses = traits, pinned, lists.training, features, run.root / SPEAKERS, labels
    decided = run.step("try candidates on held-out speech", choose, uses=uses, makes=[])
    chosen = options.settings_of(
        Candidate(**decided["best"]) if decided else Candidate(False, False)
    )
    largest, inner = targets.largest(chosen.training), TargetPaths(work, work, places.label)
    built = chain.build(run, chosen, lists, inner, largest, labels=labels)
    run.begin_stage(targets.TUNED)
    model = models.copy(run, built.task, built.model, places.model(targets.TUNED))
    pins = places.of(targets.TUNED) / "chosen.yaml"
    text = _PINS_START + reference.config_lines(candidates.changes(settings, chosen))
    run.step("note the choice", lambda step: step.write(pins, text), uses=text, makes=[pins])
    return built._replace(model=model, choices=tuple(decided["reasons"]) if decided else ())


def is_clearly_better(challenger: Ints, holder: Ints) -> bool:
    """Whether the errors of each utterance fall, in sum, by more than their standard error."""
    gains = holder - challenger
    return bool(gains.sum() > math.sqrt(len(gains) * gains.var()))


class _ModelSelection:
    """A likely candidate holds its place until another is clearly better."""

    def __init__(
        self, run: Run, step: Step, options: SearchSpace, lists: DataFolder, labels: Labels | None
    ) -> None:
        self.run, self.step, self.options, self.labels = run, step, options, labels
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
        self.errors: dict[Settings, Ints] = {}
        self.n_phone = 0

    def decide(self, material: ProjectData, n_frame: int) -> dict[str, Any]:
        listed = file_lists.read(self.whole.fileids, self.whole.transcription)
        by_name = {material.name_of(each.audio): each for each in material.corpus.recordings}
        recordings = [by_name[each.entry.name] for each in listed]
        is_varied = len({each.speaker for each in recordings}) >= MANY_SPEAKERS
        best = Candidate(wide=is_varied, perturbed=True)
        if len(listed) < FEWEST_UTTERANCES:
            reasons = ["There is too little speech to hold some out, so this is a guess:"]
            return {"best": asdict(best), "reasons": reasons + self._lines(best)}

        share = min(HELD_OUT_SHARE, MOST_HELD_OUT_FRAMES / n_frame)
        kept, held = split.divide(
            recordings, SplitSettings(share, self.options.settings.split.seed)
        )
        self._write_lists(listed, {material.name_of(each.audio) for each in held})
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
        chosen = self.options.settings_of(best)
        rates = {key: f"{each.sum() / self.n_phone:6.1%}  " for key, each in self.errors.items()}
        return [
            f"{rate}{candidates.describe(settings)}{' (chosen)' * (settings == chosen)}"
            for settings, rate in (rates or {chosen: ""}).items()
        ]

    def _better(self, holder: Candidate, challenger: Candidate) -> Candidate:
        old, new = map(self.options.settings_of, (holder, challenger))
        if old == new:
            return holder
        holders = self._errors_of(old)
        return challenger if is_clearly_better(self._errors_of(new), holders) else holder

    def _errors_of(self, settings: Settings) -> Ints:
        if settings not in self.errors:
            run, lists, brief = self.run, self.lists, _brief(settings)
            # Candidates with the same features share their stages up to the trees.
            folder = self.step.scratch / digest_of(vars(settings.features))[:8]
            with run.aside(f"candidate {len(self.errors) + 1}", scripted=False):
                places, target = (
                    TargetPaths(folder, folder, "trial"),
                    targets.largest(brief.training),
                )
                built = chain.build(run, brief, lists, places, target, labels=self.labels)
                run.begin_stage("decode")
                rates = self._decode(settings, built.model.folder)
            self.errors[settings], self.n_phone = rates[:, 0], max(1, rates[:, 1].sum())
            rate = rates[:, 0].sum() / self.n_phone
            run.progress.say(f"{rate:.1%} phone errors with {candidates.describe(settings)}")
        return self.errors[settings]

    def _decode(self, settings: Settings, model: Path) -> Ints:
        lists, audio = self.lists, cepstra.audio(self.run, settings)
        search = recognizer.DecoderSearch(
            "lm", language_model.build(self.run, lists, self.step.scratch)
        )
        held = lists.held_out
        trial = DecodingTask(held.fileids, held.transcription, audio, lists.dictionary, search)
        return np.array(error_rates.decode_phones(trial, model, self.run.n_threads))


def _brief(settings: Settings) -> Settings:
    """A smaller model in fewer passes ranks the candidates well enough."""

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
