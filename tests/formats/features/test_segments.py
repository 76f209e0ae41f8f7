import numpy as np
import pytest

from pstrain.errors import InputError
from pstrain.formats.features import segments


@pytest.mark.parametrize("seed", range(5))
def test_round_trips(tmp_path, seed):
    rng = np.random.default_rng(seed)
    bounds = np.cumsum(rng.integers(1, 10**seed + 1, 8)).tolist()
    table = [
        segments.Segment(first, end - 1, int(rng.integers(-(10**12), 0)), "A B SIL e")
        for first, end in zip([0, *bounds], bounds, strict=False)
    ]
    for write in segments.write_phones, segments.write_words:
        write(tmp_path / "table", table)
        assert segments.read_table(tmp_path / "table") == table
    labels, starts = rng.integers(2**15, size=50), rng.random(50) < 0.3
    segments.write_v8(tmp_path / "v8", labels, starts)
    np.testing.assert_array_equal(segments.read_v8(tmp_path / "v8"), (labels, starts))


@pytest.mark.parametrize("row", ["0 4 -1 Q", "0 9 -1 A", "3 2 -1 A", "-1 2 0 A", "0 x 0 A", "0 4"])
def test_a_bad_phone_segmentation_is_refused(tmp_path, row):
    (tmp_path / "phseg").write_text(row)
    with pytest.raises(InputError, match="phseg"):
        segments.read_phones(tmp_path / "phseg", {"A": 0}, np.zeros(5, np.int32))
