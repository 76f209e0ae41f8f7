import numpy as np
import pytest

from pstrain.neural import health
from pstrain.neural.symbols import WARM_UP_EPOCHS

SPOKEN = [2, 3, 3, 4, 5]


def epoch(*paths, number=WARM_UP_EPOCHS + 1, loss=1, diversity=0.9):
    tests = [(source, SPOKEN, np.eye(6)[path]) for source, path in zip("ab", paths, strict=False)]
    return health.assess(number, loss, diversity, tests)


def test_errors_are_counted_by_source_and_a_low_rate_ends_training_after_the_warm_up():
    paths = [0, 2, 2, 3, 0, 3, 4, 5], [2, 3, 3, 4, 4, 5]
    found = epoch(*paths)
    assert (found.phone_error_rate, found.by_source, found.fault) == (0.1, {"a": 0, "b": 0.2}, None)
    assert "(a 0.0%, b 20.0%)" in str(found)
    assert found.reaches(0.15) and not found.reaches(0.05)
    assert not epoch(*paths, number=1).reaches(0.15)


@pytest.mark.parametrize(
    ("path", "cause"), [([0, 0], "collapsed"), ([2, 0, 2, 0, 2], "collapsed"), ([2, 1, 3], "<unk>")]
)
def test_bad_output_is_a_fault_only_after_the_warm_up(path, cause):
    assert cause in epoch(path).fault
    assert epoch(path, number=WARM_UP_EPOCHS).fault is None


def test_low_diversity_and_a_lost_loss_are_faults_at_once():
    assert "diversity" in epoch(SPOKEN, number=1, diversity=0.14).fault
    assert "not a number" in epoch(SPOKEN, number=1, loss=np.nan).fault
