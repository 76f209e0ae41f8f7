"""A damaged file of any format gets a clean error, or is read as something usable."""

import decoder_files
import mutation
import numpy as np
import pytest
from model_files import random_streams, untied_mdef

from pstrain.errors import InputError
from pstrain.formats.config import arg_file
from pstrain.formats.features import mfc
from pstrain.formats.model import copy_list, counts, mdef, mdef_table, parameters, s3, topology
from pstrain.formats.text import control, dictionary, transcript

RNG = np.random.default_rng(0)
MEANS, FULL = (random_streams(RNG, 3, 2, [2, 3], n_axis) for n_axis in (1, 2))
WEIGHTS = RNG.random((3, 2, 3))
SUMS = counts.GaussianCounts(WEIGHTS[..., :2], MEANS, FULL, False, (2, 3))
MODEL = untied_mdef(["A", "B", "SIL"], 2, [(0, 1, 2, mdef_table.END), (1, 2, 0, mdef_table.BEGIN)])
NIBBLES = RNG.integers(16, size=(2, 4, 5), dtype=np.uint8)


def assert_usable(*arrays):
    for values in arrays:
        assert values.size
        assert np.isfinite(values).all()


def read_gaussians(path):
    assert_usable(*parameters.read_gaussians(path))


def read_weights(path):
    mixw = parameters.read_mixw(path)
    assert_usable(mixw)
    assert mixw.min() >= 0


def read_sums(path):
    sums = counts.read_gauden(path)
    assert_usable(sums.occupancy, *(sums.first or ()), *(sums.second or ()))
    assert sums.occupancy.shape[1] == len(sums.lengths)


def read_map(path):
    n_target, targets = parameters.read_map(path)
    assert 0 <= targets.min() <= targets.max() < n_target


def read_mdef(path):
    model = mdef.read(path)
    assert len(model.senone_phone) == model.n_senone
    assert all(model.row_name(row) for row in model.find(model.triphones))
    assert 0 <= model.tmat.min() <= model.tmat.max() < model.n_tmat


def holding(data):
    return lambda path: path.write_bytes(data)


FORMATS = {
    "means": (lambda path: parameters.write_gaussians(path, MEANS), read_gaussians),
    "covariances": (lambda path: parameters.write_gaussians(path, FULL), read_gaussians),
    "weights": (lambda path: parameters.write_mixw(path, WEIGHTS), read_weights),
    "transitions": (lambda path: parameters.write_tmat(path, WEIGHTS), parameters.read_tmat),
    "counts": (lambda path: counts.write_gauden(path, SUMS), read_sums),
    "map": (lambda path: parameters.write_map(path, 4, np.arange(4)), read_map),
    "transform": (
        lambda path: parameters.write_transform(path, WEIGHTS[0]),
        lambda path: assert_usable(parameters.read_transform(path)),
    ),
    "lambdas": (
        lambda path: s3.write(path, s3.floats(parameters.values_of(WEIGHTS))),
        parameters.read_lambdas,
    ),
    "sendump": (holding(decoder_files.sendump(NIBBLES)), read_weights),
    "clustered sendump": (
        holding(decoder_files.sendump(NIBBLES, clusters=np.arange(16, dtype=np.uint8))),
        read_weights,
    ),
    "text mdef": (lambda path: mdef.write(path, MODEL), read_mdef),
    "binary mdef": (holding(decoder_files.binary_mdef(MODEL)), read_mdef),
    "topology": (holding(b"0.1\n3\n3 1 1\n0 3 1\n"), lambda p: assert_usable(topology.read(p))),
    "copy list": (holding(b"0 0\n1 0\n2 1\n"), copy_list.read),
    "cepstra": (lambda path: mfc.write(path, WEIGHTS[0]), lambda path: mfc.read(path, 3)),
    "dictionary": (holding(b"A AH\nA(2) EY # letter\nGO G OW\n"), dictionary.read),
    "control": (holding(b"a/u1 0 99 first\na/u2\na/u3 5 -1\n"), control.read),
    "transcript": (holding(b"<s> A(2) GO </s> (u1)\nGO (2)\n"), transcript.read),
    "arguments": (holding(b'-nfilt 25 # mel\n-name "a b"\n-cmninit -1,3\n'), arg_file.read),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FORMATS)
def test_damage_is_refused_or_harmless(tmp_path, name):
    write, read = FORMATS[name]
    write(tmp_path / "file")
    assert mutation.check(tmp_path / "file", read) > 0


def test_the_checksum_catches_a_flipped_bit_anywhere_in_the_body(tmp_path):
    path = tmp_path / "means"
    parameters.write_gaussians(path, MEANS)
    data = path.read_bytes()
    for at in range(data.index(b"endhdr\n") + 11, len(data)):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        with pytest.raises(InputError, match="checksum is wrong"):
            parameters.read_gaussians(path)
