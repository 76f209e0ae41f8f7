import mutation
import numpy as np
import pytest

from pstrain.errors import InputError
from pstrain.formats.model import mllr


def random_transform(rng, n_class, lengths):
    return mllr.MllrTransform(
        [rng.normal(size=(n_class, n, n)) for n in lengths],
        [rng.normal(size=(n_class, n)) for n in lengths],
        [rng.random((n_class, n)) for n in lengths],
    )


@pytest.mark.parametrize("seed", range(10))
def test_round_trip_keeps_six_decimals(tmp_path, seed):
    rng = np.random.default_rng(seed)
    transform = random_transform(rng, rng.integers(1, 4), rng.integers(1, 7, rng.integers(1, 5)))
    mllr.write(tmp_path / "mllr", transform)
    again = mllr.read(tmp_path / "mllr")
    for name, streams in vars(transform).items():
        for found, expected in zip(getattr(again, name), streams, strict=True):
            np.testing.assert_allclose(found, expected, rtol=0, atol=5.1e-7)


def test_layout_is_rows_then_offset_then_scale_however_it_is_spaced(tmp_path):
    (tmp_path / "mllr").write_bytes(b"\xef\xbb\xbf1 1\r\n\r\n2\t1 2\r\n3 4 5 6\r\n7 8")
    transform = mllr.read(tmp_path / "mllr")
    assert transform.matrices[0].tolist() == [[[1, 2], [3, 4]]]
    assert transform.offsets[0].tolist() == [[5, 6]]
    assert transform.variance_scales[0].tolist() == [[7, 8]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 1 1\n2 x 1", "mllr:2: .* other than numbers"),
        ("1 1 1\n2 nan 1", "mllr:2: .* not a finite number"),
        ("1 1 1 2 3", "fewer values"),
        ("1 1 1 2 3 1 9", "more values"),
        ("1 1 1.5 2 3 1", "stream length is 1.5"),
        ("2 1  1 1 0 1  2 1 0 0 1 0 0 1 1", "classes disagree"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "mllr").write_text(text)
    with pytest.raises(InputError, match=cause):
        mllr.read(tmp_path / "mllr")


def test_damage_is_refused_or_leaves_a_valid_transform(tmp_path):
    def read(path):
        transform = mllr.read(path)
        assert all(np.isfinite(stack).all() for stack in transform.matrices)

    mllr.write(tmp_path / "mllr", random_transform(np.random.default_rng(0), 2, [3, 2]))
    assert mutation.check(tmp_path / "mllr", read) > 50
