"""Whatever is written in a format is read back the same, over seeded random contents."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from model_files import random_streams, untied_mdef

from pstrain.formats.config import arg_file
from pstrain.formats.features import mfc
from pstrain.formats.model import copy_list, counts, mdef, parameters, sendump, topology
from pstrain.formats.text import control, dictionary, transcript


@pytest.fixture(params=range(8))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def sizes(rng, n_size):
    return rng.integers(1, 6, n_size).tolist()


def stream_lengths(rng):
    return [length + 1 for length in sizes(rng, rng.integers(1, 5))]


def names(rng, n_name):
    """Distinct names, with accents, other scripts and a byte that is not UTF-8."""
    letters = list("ABab+_'.é語\udce9")
    return ["".join(rng.choice(letters, 3)) + str(index) for index in range(n_name)]


def assert_equal(found, expected):
    if isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_equal(*pair)
    else:
        assert found == expected


def assert_reads_in_both_byte_orders(path, read, expected):
    assert_equal(read(path), expected)
    header, end, body = path.read_bytes().partition(b"endhdr\n")
    path.write_bytes(header + end + np.frombuffer(body, np.uint32).byteswap().tobytes())
    assert_equal(read(path), expected)


@pytest.mark.parametrize("n_axis", [1, 2])
def test_gaussians(rng, path, n_axis):
    streams = random_streams(rng, *sizes(rng, 2), stream_lengths(rng), n_axis)
    parameters.write_gaussians(path, streams)
    assert_reads_in_both_byte_orders(path, parameters.read_gaussians, streams)


def test_mixture_weights(rng, path):
    mixw = rng.random(sizes(rng, 3), np.float32).round(1)
    parameters.write_mixw(path, mixw)
    assert_reads_in_both_byte_orders(path, parameters.read_mixw, mixw)


def test_transitions(rng, path):
    n_tmat, n_state = sizes(rng, 2)
    tmat = np.triu(rng.random((n_tmat, n_state, n_state + 1), np.float32))
    parameters.write_tmat(path, tmat)
    assert_reads_in_both_byte_orders(path, parameters.read_tmat, tmat)


def test_transform(rng, path):
    matrix = rng.standard_normal(sizes(rng, 2), np.float32)
    parameters.write_transform(path, matrix)
    assert_reads_in_both_byte_orders(path, parameters.read_transform, matrix)


def test_map(rng, path):
    n_target, n_index = sizes(rng, 2)
    targets = rng.integers(-1, n_target, n_index, np.int32)
    parameters.write_map(path, n_target, targets)
    assert_reads_in_both_byte_orders(
        path, lambda p: parameters.read_map(p, -1), (n_target, targets)
    )


@pytest.mark.parametrize("n_axis", [None, 1, 2])
def test_gaussian_counts(rng, path, n_axis):
    (n_codebook, n_density), lengths = sizes(rng, 2), stream_lengths(rng)
    has_first, two_pass = (rng.random(2) < 0.6).tolist()
    fields = (
        rng.random((n_codebook, len(lengths), n_density), np.float32),
        random_streams(rng, n_codebook, n_density, lengths) if has_first else None,
        n_axis and random_streams(rng, n_codebook, n_density, lengths, n_axis),
        two_pass,
        tuple(lengths),
    )
    counts.write_gauden(path, counts.GaussianCounts(*fields))
    assert_reads_in_both_byte_orders(path, lambda p: astuple(counts.read_gauden(p)), fields)


def test_sendump_is_within_one_step(rng, path):
    weights = 10 ** rng.uniform(-7, 0, sizes(rng, 3))
    sendump.write(path, weights)
    np.testing.assert_allclose(np.log(weights / sendump.read(path)), 0.0512, rtol=0, atol=0.0514)


def test_text_mdef(rng, path):
    n_phone, n_state = sizes(rng, 2)
    triphones = np.unique(rng.integers([n_phone] * 3 + [4], size=(rng.integers(30), 4)), axis=0)
    model = untied_mdef([*names(rng, n_phone), "SIL"], n_state, triphones)
    model = replace(
        model, senones=rng.integers(model.n_senone, size=model.senones.shape, dtype="i4")
    )
    mdef.write(path, model)
    assert_equal(astuple(mdef.read(path)), astuple(model))


def test_topology(rng, path):
    (n_state,) = sizes(rng, 1)
    weights = np.triu(rng.random((n_state, n_state + 1)))
    np.savetxt(path, weights, header=f"0.1\n{n_state + 1}", comments="")
    assert_equal(topology.read(path), weights)


def test_copy_list(rng, path):
    pairs = rng.integers(9, size=(12, 2))
    np.savetxt(path, pairs, "%d")
    assert copy_list.read(path) == dict(pairs.tolist())


def test_cepstra_in_both_byte_orders(rng, path):
    n_frame, n_cep = sizes(rng, 2)
    cepstra = rng.standard_normal((n_frame - 1, n_cep), np.float32)
    mfc.write(path, cepstra)
    assert_equal(mfc.read(path, n_cep), cepstra)
    np.fromfile(path, np.uint32).byteswap().tofile(path)
    assert_equal(mfc.read(path, n_cep), cepstra)


def test_dictionary(rng, path):
    entries = [
        dictionary.Entry(word + rng.choice(["", "(2)"]), tuple(names(rng, n_phone)), path, line)
        for line, (word, n_phone) in enumerate(zip(names(rng, 9), sizes(rng, 9), strict=True), 1)
    ]
    dictionary.write(path, entries)
    assert dictionary.read(path) == entries


def test_control_file(rng, path):
    entries = []
    for line, name in enumerate(names(rng, 9), 1):
        first, length = sizes(rng, 2)
        choices = [(name, 0, None), (name, first, None), (f"{name}-part", first, first + length)]
        entries.append(control.ControlEntry(f"speaker/{name}", *choices[rng.integers(3)], line))
    path.write_text("\n".join(map(str, entries)), "utf-8", "surrogateescape")
    assert control.read(path) == entries


def test_transcript(rng, path):
    lines = []
    for number, n_word in enumerate(sizes(rng, 9), 1):
        words = tuple(word + rng.choice(["", "(2)"]) for word in names(rng, n_word))
        marked = ("<s>", *words, "</s>") if rng.random() < 0.5 else words
        lines.append(transcript.Line(marked, rng.choice([None, "17", f"u{number}"]), number))
    transcript.write(path, lines)
    assert transcript.read(path) == lines


def test_argument_file(rng, path):
    values = [*names(rng, 3), "", "two words", "-1.5", "0-12/13-25", "41,-5,0", "#1"]
    pairs = {f"-flag{index}": str(value) for index, value in enumerate(rng.choice(values, 9))}
    arg_file.write(path, pairs)
    assert arg_file.read(path) == pairs
