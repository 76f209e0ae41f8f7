import shutil
from dataclasses import astuple

import decoder_files
import numpy as np
import pytest
import soundfile
from decoded import new_sentences
from model_files import EN_US
from pocketsphinx import Decoder

from pstrain.commands import mdef_convert
from pstrain.formats.model import mdef, mdef_table


@pytest.fixture(scope="module")
def shipped():
    return mdef.read(EN_US / "mdef")


def assert_same(model, expected):
    np.testing.assert_equal(astuple(model), astuple(expected))


def test_the_shipped_model_is_understood(shipped):
    assert (shipped.n_phone, shipped.n_state, shipped.n_senone) == (42, 3, 5126)
    assert len(shipped.triphones) == 42 + 137_053
    assert [shipped.phones[i] for i in np.flatnonzero(shipped.is_filler)] == [
        "+NSN+",
        "+SPN+",
        "SIL",
    ]
    # Silence can only stand on the outer side of a word's first or last phone.
    _, left, right, position = shipped.triphones.T
    assert set(position[left == shipped.phone_index["SIL"]]) == {
        mdef_table.BEGIN,
        mdef_table.SINGLE,
    }
    assert set(position[right == shipped.phone_index["SIL"]]) == {mdef_table.END, mdef_table.SINGLE}


def test_the_shipped_model_survives_as_text(shipped, tmp_path):
    mdef.write(tmp_path / "mdef", shipped)
    assert_same(mdef.read(tmp_path / "mdef"), shipped)


@pytest.mark.parametrize("order", ["<", ">"])
def test_the_shipped_model_survives_in_both_byte_orders(shipped, tmp_path, order):
    (tmp_path / "mdef").write_bytes(decoder_files.binary_mdef(shipped, order))
    assert_same(mdef.read(tmp_path / "mdef"), shipped)


def test_conversion_both_ways_gives_the_shipped_tables_and_the_same_words(
    shipped, demo_corpus, tmp_path
):
    model, text = shutil.copytree(EN_US, tmp_path / "model"), tmp_path / "text"
    assert mdef_convert.main(["-text", str(EN_US / "mdef"), str(text)]) == 0
    results = []
    for form in ["-text"], ["-bin"], []:
        assert mdef_convert.main([*form, str(text), str(model / "mdef")]) == 0
        assert (model / "mdef").read_bytes().startswith(b"BMDF") == (form != ["-text"])
        if form:
            decoder = Decoder(hmm=str(model), lm=None, loglevel="FATAL")
            audio, said = next(iter(new_sentences(demo_corpus).items()))
            decoder.set_align_text(said.lower())
            decoder.start_utt()
            decoder.process_raw(soundfile.read(audio, dtype="int16")[0].tobytes(), full_utt=True)
            decoder.end_utt()
            results.append([(each.word, each.start_frame, each.ascore) for each in decoder.seg()])
    assert results[0] == results[1] and len(results[0]) >= len(said.split())
    assert_same(mdef.read(model / "mdef"), shipped)
    n_table_byte = 12 * len(shipped.triphones) + 4 + 6 * shipped.n_sequence
    ours, theirs = ((folder / "mdef").read_bytes() for folder in (model, EN_US))
    assert ours[-n_table_byte:] == theirs[-n_table_byte:]


def test_a_conversion_that_fails_writes_nothing(tmp_path, capsys):
    (tmp_path / "in").write_text("0.3\n")
    assert mdef_convert.main([str(tmp_path / "in"), str(tmp_path / "out")]) == 1
    assert "not a model definition" in capsys.readouterr().err and not (tmp_path / "out").exists()
