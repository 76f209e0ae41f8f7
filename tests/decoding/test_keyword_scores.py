import numpy as np

from pstrain.decoding.keyword_scores import PhraseTrials, ThresholdTuner


def tuned(**trials):
    n_phones = dict.fromkeys(trials, 4)
    return ThresholdTuner(trials, n_phones, dict.fromkeys(trials, -12))


def test_a_threshold_lies_well_between_the_right_and_the_false_detections():
    trials = PhraseTrials(4, [30, 34, 38, 40], [-5, -2, 0, 3])
    assert 10 < tuned(word=trials).thresholds()["word"] < 24


def test_a_phrase_that_was_never_spoken_borrows_from_the_others():
    spoken = PhraseTrials(4, [30, 34, 38, 40], [])
    assert 5 < tuned(spoken=spoken, new=PhraseTrials(0, [], [0, 5])).thresholds()["new"] < 30


def test_thresholds_hold_on_new_scores_and_fall_as_misses_cost_more():
    rng = np.random.default_rng(0)

    def drawn(n_spoken):
        return PhraseTrials(
            n_spoken, [*rng.normal(25, 10, n_spoken)], [*rng.normal(0, 5, 3 * n_spoken)]
        )

    tuner = tuned(word=drawn(40))
    counts = drawn(1000).at(tuner.thresholds()["word"])
    assert counts.found > 900 and counts.false_alarms < 3000 / 5
    thresholds = [tuner.thresholds(cost)["word"] for cost in (0.1, 1, 10, 100)]
    assert thresholds == sorted(set(thresholds), reverse=True)
