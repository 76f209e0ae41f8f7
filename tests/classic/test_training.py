import contextlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from pstrain.classic.config import Config
from pstrain.classic.project import ClassicProject
from pstrain.errors import InputError
from pstrain.formats.features import mfc
from pstrain.hmm.model import ModelPaths
from pstrain.programs import bw
from pstrain.runner import run as runner
from pstrain.steps import training
from pstrain.steps.options import TrainingOptions


@pytest.mark.parametrize(
    ("options", "likelihoods", "expected"),
    [
        (TrainingOptions(), [-9], False),
        (TrainingOptions(), [-9, -8], False),
        (TrainingOptions(), [-9, -8.95], True),
        (TrainingOptions(), [-9, -10], True),
        (TrainingOptions(min_iterations=3), [-9, -8.95], False),
        (TrainingOptions(max_iterations=2), [-9, -5], True),
        (TrainingOptions(threshold=0.01, relative=True), [-100, -99.5], True),
        (TrainingOptions(threshold=0.001, relative=True), [-100, -99.5], False),
    ],
)
def test_convergence(options, likelihoods, expected):
    assert training.converged(options, likelihoods) is expected


def test_mixtures_double_and_stop_at_each_milestone():
    assert training.mixture_sizes(1, 1, 6) == [1, 2, 4, 6]
    assert training.mixture_sizes(1, 3, 8) == [1, 2, 3, 6, 8]
    assert training.mixture_sizes(64, 64, 64) == [64]


@pytest.fixture
def train(trained):
    """Go on from the context-independent model, through the stages' own interface."""

    def train_more(options, stop=None):
        with contextlib.chdir(trained.folder):
            project = ClassicProject(Config())
        start = ModelPaths.at(project.ci_folder(), project.architecture("ci.mdef"), 1)
        with contextlib.chdir(trained.folder), runner.opened(project.folders) as run:
            training.train(run, project.data, options, start, Path("more"), stop=stop)
        return [event for event in trained.events("pass") if event["model"] == "more"]

    return train_more


@dataclass(frozen=True)
class StopAfter:
    n_pass: int

    def __call__(self, step, model, history):
        history[-1]["size"] = model.means.stat().st_size
        return len(history) == self.n_pass


def test_a_callback_can_stop_a_loop_and_add_to_its_log(train):
    first, second = train(TrainingOptions(min_iterations=9), StopAfter(2))
    assert second["likelihood"] > first["likelihood"]
    assert second["size"] > 0 and second["frames"] > 10000 and second["seconds"] > 0
    assert (second["skipped"], second["retried"]) == (0, 0)


def report_likelihoods(monkeypatch, totals):
    real, totals = bw.main.call, iter(totals)
    monkeypatch.setattr(bw.main, "call", lambda w: replace(real(w), log_likelihood=next(totals)))


def test_a_fall_in_likelihood_is_reported_with_the_frames(train, monkeypatch, caplog):
    report_likelihoods(monkeypatch, [-1e6, -2e6])
    first, second = train(TrainingOptions())
    assert "fell by" in caplog.text
    assert f"on {second['frames']} frames after {first['frames']}" in caplog.text


def test_a_likelihood_that_is_no_number_stops_training(train, trained, monkeypatch):
    report_likelihoods(monkeypatch, [np.nan])
    with pytest.raises(InputError, match="not a finite number"):
        train(TrainingOptions())
    assert not (trained / "more").exists()


def test_collapsed_states_stop_training_with_an_explanation(project):
    project.run("-s", "000")
    for path in (project / "feat").rglob("*.mfc"):
        mfc.write(path, 1 + 1e-4 * mfc.read(path, 13))
    assert "collapsed" in project.refusal("run", "-s", "20")
    assert not (project / "model_parameters/demo.ci_cont").exists()


def test_skipped_utterances_are_listed_and_limited(project):
    project.edit("etc/demo_train.transcription", "<s>", "<s>" + " KITCHEN" * 90)
    assert "utterances skipped: 1; logdir/skipped_utterances" in project.run("--until", "20").err
    assert "too short for its text" in (project / "logdir/skipped_utterances").read_text()
    assert "skipped" in project.set(CFG_MAX_SKIPPED=0).refusal()
