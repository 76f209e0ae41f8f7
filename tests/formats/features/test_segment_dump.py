import mutation
import numpy as np
import pytest

from pstrain import limits
from pstrain.errors import InputError
from pstrain.formats.features import segment_dump


@pytest.mark.parametrize("seed", range(10))
def test_round_trip_joins_the_pieces(tmp_path, seed):
    rng = np.random.default_rng(seed)
    frames = rng.normal(size=rng.integers(1, 50, 2)).astype(np.float32)
    pieces = np.split(frames, np.sort(rng.integers(0, len(frames), 4)))
    assert segment_dump.write(tmp_path / "dump", pieces) == len(frames)
    np.testing.assert_array_equal(segment_dump.read(tmp_path / "dump", frames.shape[1]), frames)


def test_a_dump_past_the_limit_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_VALUES", 10)
    with pytest.raises(InputError, match="raise -stride"):
        segment_dump.write(tmp_path / "dump", [np.zeros((2, 3), np.float32)] * 2)
    assert not list(tmp_path.iterdir())


def test_damage_is_refused_or_leaves_usable_frames(tmp_path):
    def read(path):
        assert np.isfinite(np.square(segment_dump.read(path, 3))).all()

    segment_dump.write(tmp_path / "dump", [np.random.default_rng(0).random((20, 3), np.float32)])
    assert mutation.check(tmp_path / "dump", read) > 50
