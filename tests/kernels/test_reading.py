import os

import numpy as np
import pytest

from pstrain.kernels import reading

VALUES = np.arange(15, dtype=np.float32).reshape(5, 3)


def test_only_sound_files_are_read_and_each_from_its_first_frame(tmp_path):
    whole = np.int32(15).tobytes() + VALUES.tobytes()
    swapped, odd = np.int32(15).byteswap().tobytes() + whole[4:], np.int32(14).tobytes() + whole[8:]
    contents = {"a": whole, "\udce9": whole, "past": whole, "swapped": swapped, "odd": odd}
    contents |= {"cut": whole[:-4], "empty": b""}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    paths = b"".join(os.fsencode(tmp_path / name) + b"\0" for name in [*contents, "absent"])
    assert reading.sizes(paths).tolist() == [*map(len, contents.values()), -1]
    frames, firsts = np.zeros((16, 3), np.float32), np.array([0, 3, 4, 0, 0, 0, 0, 0])
    assert reading.cepstra(paths, firsts, np.arange(0, 17, 2), frames).tolist() == [1, 1] + [0] * 6
    np.testing.assert_array_equal(frames[:4], VALUES[[0, 1, 3, 4]])


@pytest.mark.parametrize(("firsts", "starts"), [([0], [0, 3]), ([-1], [0, 2]), ([0, 0], [0, 1, 2])])
def test_bad_indices_are_refused(firsts, starts):
    with pytest.raises(ValueError, match=r"starts|firsts"):
        reading.cepstra(b"a\0", np.array(firsts), np.array(starts), np.zeros((2, 3), np.float32))
