"""The folds and the paired test of bin/measure-accuracy."""

import importlib
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def imported(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "bin")
    return lambda name: importlib.import_module(f"benchmarks.{name}")


def test_each_speaker_is_held_out_once_and_a_sample_avoids_the_test_set(imported, demo_corpus):
    corpus = imported("folds").Benchmark(str(demo_corpus))
    folds = corpus.folds(2)
    assert sorted(x.id for fold in folds for x in fold) == sorted(x.id for x in corpus.whole)
    first, second = ({utterance.speaker for utterance in fold} for fold in folds)
    assert len(first) == len(second) == 2 and first.isdisjoint(second)
    sample = corpus.sample(folds[0], minutes=1)
    assert 60 <= sum(utterance.duration() for utterance in sample) < 70
    assert not any(utterance.id in corpus.tests for utterance in sample)


def test_the_paired_test_finds_a_small_steady_gain_but_not_one_speaker_s(imported):
    module = imported("cross_validation")
    words = np.full(10, 100)
    errors = np.arange(10, 60, 5)  # the speakers differ by far more than the recipes
    before = module.Errors(errors, words)
    steady = module.compare(before, module.Errors(errors - 1, words))
    assert steady == pytest.approx((-1, -1, -1, 2 / 2**10))
    lucky = module.compare(before, module.Errors(errors - 10 * (errors == 55), words))
    assert (lucky.points, lucky.high, lucky.p_value) == pytest.approx((-1, 0, 1))
