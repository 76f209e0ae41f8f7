import numpy as np
import pytest

from pstrain.screening import decoys


def test_a_decoy_is_a_recording_of_like_length_with_another_text():
    texts, lengths = ["a", "b", "b", "c", "a", "d"], np.array([10, 900, 910, 12, 11, 890])
    chosen = decoys.choose(texts, lengths)
    assert all(texts[lender] != text for lender, text in zip(chosen, texts, strict=True))
    assert chosen[[0, 1, 2, 3, 4]].tolist() == [3, 5, 5, 4, 3]
    assert decoys.choose(["a"] * 6, lengths) is None


@pytest.mark.parametrize("n_wrong", [0, 40, 180, 320])
@pytest.mark.parametrize("scale, offset", [(1, 0), (0.05, 30)])
def test_the_boundary_parts_right_from_wrong_on_any_scale(n_wrong, scale, offset):
    rng = np.random.default_rng(0)
    right, wrong = rng.normal(-2, 0.6, 400 - n_wrong), rng.normal(-8, 1, n_wrong)
    wrong[::10] -= 60  # as texts of the wrong length do
    right, wrong, decoy = (scale * x + offset for x in (right, wrong, rng.normal(-8, 1, 100)))
    min_fit, separation = decoys.boundary(np.concatenate([right, wrong]), decoy)
    assert (right < min_fit).sum() + (wrong >= min_fit).sum() <= 2
    assert separation > 4


def test_right_texts_that_overlap_the_decoys_are_not_taken_for_wrong():
    rng = np.random.default_rng(0)
    right = rng.normal(-5, 1, 400)
    assert (right < decoys.boundary(right, rng.normal(-7, 1, 100)).min_fit).mean() < 0.02


def test_wrong_texts_alone_do_not_stand_out_from_the_decoys():
    rng = np.random.default_rng(0)
    assert decoys.boundary(rng.normal(-8, 1, 400), rng.normal(-8, 1, 100)).separation < 0.7


def test_each_turn_gives_other_decoys_while_there_are_any():
    texts, lengths = list("abcdea"), np.arange(6)
    lenders = np.array([decoys.choose(texts, lengths, turn) for turn in range(6)]).T
    assert lenders[2].tolist() == [1, 3, 0, 4, 5, 5]
    assert lenders[0].tolist() == [1, 2, 3, 4, 4, 4]


def test_badly_fitting_texts_are_kept_only_if_they_beat_their_decoys():
    by_chance = np.random.default_rng(0).integers(17, size=200)
    assert not decoys.are_right(by_chance, 16).any()
    hard = np.array([0] * 10 + [1, 2, 14])
    assert decoys.are_right(hard, 16).tolist() == [True] * 12 + [False]
    assert [decoys.are_right(np.array([n]), 16)[0] for n in (0, 1, 9)] == [True, False, False]
