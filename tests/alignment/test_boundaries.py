import numpy as np
import pytest

from pstrain.alignment import boundaries
from pstrain.frontend.settings import FrontEnd

SETTINGS = boundaries.front_end(FrontEnd())


def recording(rng, sounds, n_phone):
    """Return phones whose boundaries are up to 15 ms off, and the true times."""
    labels, lengths = np.arange(n_phone) % len(sounds), rng.integers(14, 30, n_phone)
    cepstra = np.repeat(sounds[labels], lengths, axis=0) + rng.normal(size=(lengths.sum(), 13))
    truth = np.r_[0, 5 * lengths.cumsum() + 5.0]
    errors = np.r_[0, rng.uniform(-15, 15, n_phone - 1), 0]
    cepstra = cepstra.astype(np.float32) + 50
    boundaries.centre(cepstra)
    return boundaries.Phones(labels, truth + errors, cepstra), truth


@pytest.mark.parametrize("n_recording", [1, 20])
def test_boundaries_move_to_where_the_sound_changes(n_recording):
    rng = np.random.default_rng(0)
    sounds = rng.normal(0, 2, (4, 13))
    given, truths = zip(*(recording(rng, sounds, 8) for _ in range(n_recording)), strict=True)
    assert np.abs(np.subtract(boundaries.refined(given, SETTINGS), truths)).max() < 3


def test_constant_sound_and_short_phones_keep_their_order():
    times = np.array([0.0, 30, 40, 50, 200])
    phones = boundaries.Phones(np.arange(4), times, np.zeros((38, 13), np.float32))
    (moved,) = boundaries.refined([phones], SETTINGS)
    assert (np.diff(moved) >= 5).all() and (moved[[0, -1]] == times[[0, -1]]).all()
