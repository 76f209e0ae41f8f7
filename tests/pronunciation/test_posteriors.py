import itertools
import math

import numpy as np
import pytest

from pstrain.pronunciation.goodness import PhoneScorer, colour_of, shown
from pstrain.pronunciation.posteriors import phone_loop


@pytest.mark.parametrize("n_frame", [1, 4])
def test_the_phone_loop_sums_over_every_path(n_frame):
    rng = np.random.default_rng(0)
    n_phone, n_state, n_stretch = 3, 2, 5
    scores = rng.normal(size=(n_frame, n_phone, n_state, n_stretch))
    transitions = np.triu(rng.random((n_phone, n_state, n_state + 1)))
    expected = np.zeros((n_frame, n_phone, n_stretch))
    for path in itertools.product(np.ndindex(n_phone, n_state), repeat=n_frame):
        weight = (path[0][1] == 0) * transitions[path[-1]][-1]
        for (phone, state), (next_phone, next_state) in itertools.pairwise(path):
            staying = (phone == next_phone) * transitions[phone, state, next_state]
            weight *= staying + (next_state == 0) * transitions[phone, state, -1] / n_phone
        phones, states = np.transpose(path)
        frames = np.arange(n_frame)
        expected[frames, phones] += weight * np.exp(scores[frames, phones, states].sum(axis=0))
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(phone_loop(scores, transitions), expected, rtol=1e-10)


def test_padding_does_not_change_a_segments_posteriors():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(6, 3, 2, 3))
    transitions = np.triu(rng.random((3, 2, 3)))
    lengths = np.array([2, 6, 5])
    together = phone_loop(scores, transitions, lengths)
    for place, length in enumerate(lengths):
        alone = phone_loop(scores[:length, ..., [place]], transitions)
        np.testing.assert_allclose(together[:length, :, [place]], alone, rtol=1e-10)


def test_the_phone_loop_survives_absurd_scores():
    scores = np.random.default_rng(0).normal(size=(3000, 4, 3, 2)).astype(np.float32) * 1e6
    transitions = np.tile(np.eye(3, 4) + np.eye(3, 4, 1), (4, 1, 1)) / 2
    np.testing.assert_allclose(phone_loop(scores, transitions).sum(axis=1), 1)


def test_no_shown_score_has_two_colours():
    pairs = {(shown(n / 1000), colour_of(n / 1000, 1.81)) for n in range(2001)}
    assert len(pairs) == len(dict(pairs)) == 201
    assert {("1.49", "red"), ("1.50", "amber"), ("1.80", "amber"), ("1.81", "green")} < pairs


def test_goodness_is_the_mean_log_posterior_from_any_source():
    posteriors = np.log([[0.01, 0.99], [0.8, 0.2], [0.2, 0.8], [0.4, 0.6]])
    judge = PhoneScorer(posteriors, ["A", "B"], [0, 20, 40, 60, 80])
    scored = judge.score("A", 1, 4)
    assert scored.gop == pytest.approx(math.log(0.4), abs=1e-6)
    assert (scored.probability, scored.is_correct, scored.heard) == (0.4, True, "B")
    assert (scored.start_ms, scored.end_ms) == (20, 80)
    assert not judge.score("A", 0, 2).is_correct
