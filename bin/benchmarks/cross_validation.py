"""Train recipes on the folds of a corpus, and compare their word errors by a paired test."""

import hashlib
import json
import shutil
import sys
from collections import Counter
from typing import NamedTuple

import numpy as np
import scipy.stats
import yaml

import pstrain
from benchmarks.conditions import CONDITIONS, word_errors
from benchmarks.folds import spoken_words
from pstrain.hmm import model as models
from pstrain.hmm import tempering
from pstrain.hmm.model import ModelPaths
from pstrain.storage.ownership import digest

N_RESAMPLE = 10_000


class Plan(NamedTuple):
    """How much of a cross-validation to run."""

    n_fold: int
    n_run: int  # only this many of the folds are held out in turn
    minutes: float | None  # of each held-out fold that are decoded; None for all of it
    target: str | None  # a model to build in place of the default one
    jobs: int | None  # threads for training
    training_minutes: float | None = None  # of the other folds that are trained on; None for all


class Errors(NamedTuple):
    """The word errors and the words of each speaker, or of each utterance of a single speaker."""

    errors: np.ndarray
    words: np.ndarray

    @property
    def per_cent(self):
        return 100 * self.errors.sum() / self.words.sum()


class Difference(NamedTuple):
    """How many points one word error rate lies above another, with its 95% interval."""

    points: float
    low: float
    high: float
    p_value: float

    def __str__(self):
        return f"{self.points:+.1f} ({self.low:+.1f} to {self.high:+.1f}), p = {self.p_value:.2g}"


def compare(first, second):
    """Return how far the `second` error rate lies above the `first`, on the same speech.

    The errors of one speaker are not independent, so whole speakers are resampled. The p-value is
    that of a two-sided permutation test, which exchanges the two results of random speakers.
    """
    excess = second.errors - first.errors
    rng = np.random.default_rng(0)
    drawn = rng.integers(len(excess), size=(N_RESAMPLE, len(excess)))
    resampled = 100 * excess[drawn].sum(axis=1) / first.words[drawn].sum(axis=1)
    test = scipy.stats.permutation_test(
        [excess], np.sum, permutation_type="samples", n_resamples=N_RESAMPLE
    )
    low, high = np.quantile(resampled, [0.025, 0.975])
    return Difference(second.per_cent - first.per_cent, low, high, test.pvalue)


def cross_validate(corpus, recipe, condition, plan, work):
    """Return the errors of a recipe on held-out speech. All that is costly is kept in `work`.

    `recipe` is the name of a configuration, or settings in the form of etc/config.yaml.
    `condition` is a key of `CONDITIONS`.
    """
    errors, words = Counter(), Counter()
    for number, held_out in enumerate(corpus.folds(plan.n_fold)[: plan.n_run]):
        name = f"fold-{number + 1}-of-{plan.n_fold}"
        if plan.training_minutes:
            name += f"-{plan.training_minutes:g}-minutes"
        fold = Project(corpus, held_out, work / name, plan.jobs, plan.training_minutes)
        tests = corpus.sample(held_out, plan.minutes) if plan.minutes else held_out
        counts = fold.decode(fold.model(recipe, plan.target), condition, tests)
        for utterance, n_error in zip(tests, counts, strict=True):
            errors[corpus.group_of(utterance)] += n_error
            words[corpus.group_of(utterance)] += len(spoken_words(utterance))
    return Errors(np.array(list(errors.values())), np.array(list(words.values())))


class Project:
    """A project that trains on all of a corpus but the `held_out` utterances, or on `minutes`."""

    def __init__(self, corpus, held_out, folder, jobs, minutes=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.jobs = jobs
        self.project = folder / "project"
        self.dictionary, self.lm = corpus.decoder_files(held_out, folder)
        ids = {utterance.id for utterance in held_out}
        training = [utterance for utterance in corpus.whole if utterance.id not in ids]
        if minutes:
            training = corpus.sample(training, minutes)
        text = folder / "training.txt"
        text.write_text("".join(f"{' '.join(spoken_words(x))} ({x.id})\n" for x in training))
        if not self.project.exists():
            pstrain.setup(
                self.project, audio=corpus.audio, transcription=text, dictionary=corpus.dictionary
            )
            pstrain.split(self.project, test_fraction=0)

    def model(self, recipe, target):
        """Train a recipe, unless that has been done, and return the model's folder."""
        if isinstance(recipe, str):
            return pstrain.build(self.project, target, config=recipe, jobs=self.jobs).model
        # These two settings act after training, so recipes that differ in them share a model.
        training = dict(recipe.get("training", {}))
        temperature = training.pop("temperature", None)
        variance_scale = training.pop("variance_scale", None)
        settings = {name: part for name, part in (recipe | {"training": training}).items() if part}
        name = None
        if settings:
            name = f"recipe-{_short_digest(settings)}"
            (self.project / "etc/configs.yaml").write_text(yaml.safe_dump({name: settings}))
        model = pstrain.build(self.project, target, config=name, jobs=self.jobs).model
        if temperature is None and variance_scale is None:
            return model
        return _tempered_again(model, temperature, variance_scale or 1, self.folder / "changed")

    def decode(self, model, condition, tests):
        """Return the word errors in each of the `tests`. A model decodes an utterance only once."""
        files = [*ModelPaths.in_folder(model).parameters, self.dictionary, self.lm]
        saved = self.folder / f"errors-{_short_digest([condition, *map(digest, files)])}.json"
        known = json.loads(saved.read_text()) if saved.exists() else {}
        new = [utterance for utterance in tests if utterance.id not in known]
        if new:
            print(f"decoding {len(new)} utterances with {model}", file=sys.stderr)
            counts = word_errors(
                CONDITIONS[condition], new, hmm=model, dict=self.dictionary, lm=self.lm
            )
            known |= {utterance.id: n for utterance, n in zip(new, counts, strict=True)}
            saved.write_text(json.dumps(known))
        return [known[utterance.id] for utterance in tests]


def _tempered_again(model, temperature, variance_scale, folder):
    """Copy a model to `folder`, with scaled variances, and with another temperature if given."""
    shutil.copytree(model, folder, dirs_exist_ok=True)
    paths = ModelPaths.in_folder(folder)
    stored, how = models.read_as_stored(paths)
    trained = tempering.undone(stored.mixtures, how)
    trained = trained._replace(variances=[variance_scale * x for x in trained.variances])
    temperature = temperature or (how.temperature if how else 1)
    how = tempering.planned(trained, temperature) if temperature > 1 else None
    tempering.write(tempering.applied(trained, how), how, paths.variances, paths.mixture_weights)
    return folder


def _short_digest(data):
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:10]
