import numpy as np
import pytest

from pstrain.kernels.kmeans import BLOCK, reassign


def arguments(frames, centres, labels):
    padded = np.pad(frames, [(0, -len(frames) % BLOCK), (0, 0)])
    return {
        "blocks": padded.reshape(-1, BLOCK, frames.shape[1]).transpose(0, 2, 1).copy(),
        "centres": centres,
        "half_norms": np.square(centres).sum(axis=1) / 2,
        "labels": labels.astype(np.int32),
        "sizes": np.ones(len(centres), np.int64),  # not zero, so overwriting would show
        "moments": np.ones((*centres.shape, 2)),
    }


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize("n_frame", [0, 1, 64, 333])
@pytest.mark.parametrize(("n_centre", "n_dim"), [(1, 3), (7, 1), (8, 13), (37, 5)])
def test_frames_move_to_the_first_nearest_centre(n_frame, n_centre, n_dim):
    rng = np.random.default_rng(0)
    # Whole numbers make the arithmetic exact, and ties common.
    frames = rng.integers(-4, 5, (n_frame, n_dim)).astype(np.float32)
    centres = rng.integers(-4, 5, (n_centre, n_dim)).astype(np.float32)
    before = rng.integers(-1, n_centre, n_frame)
    after = np.square(frames[:, None] - centres).sum(axis=2).argmin(axis=1)
    moves = (after[:, None] == range(n_centre)).astype(int) - (before[:, None] == range(n_centre))

    given = arguments(frames, centres, before)
    reassign(**given)
    np.testing.assert_array_equal(given["labels"], after)
    np.testing.assert_array_equal(given["sizes"], 1 + moves.sum(axis=0))
    np.testing.assert_array_equal(given["moments"][..., 0], 1 + moves.T @ frames)
    np.testing.assert_array_equal(given["moments"][..., 1], 1 + moves.T @ frames**2)


@pytest.mark.parametrize("name", ["blocks", "centres", "half_norms", "labels", "sizes", "moments"])
def test_shapes_must_agree(name):
    given = arguments(np.ones((65, 3), np.float32), np.ones((2, 3), np.float32), np.zeros(65))
    with pytest.raises(ValueError, match="shape"):
        reassign(**given | {name: given[name][1:]})


def test_a_label_must_name_a_centre():
    given = arguments(np.ones((1, 3), np.float32), np.ones((2, 3), np.float32), np.array([2]))
    with pytest.raises(ValueError, match="no centre"):
        reassign(**given)
