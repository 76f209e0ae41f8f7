import shutil

import numpy as np
import pocketsphinx
import pytest
import soundfile
from model_files import EN_US, assert_same_weights
from support import ours, refusal

from pstrain.formats.model import parameters


@pytest.mark.parametrize(("model", "floor"), [("semi", None), ("ptm", 1e-7)])
def test_stores_the_bytes_that_stock_does(stock, stock_an4, tmp_path, model, floor):
    source = stock_an4 / model
    flags = {"moddeffn": source / "mdef", "mixwfn": source / "mixture_weights", "mwfloor": floor}
    ours("mk_s2sendump", **flags, sendumpfn=tmp_path / "ours")
    stock("mk_s2sendump", **flags, sendumpfn=tmp_path / "stock", pocketsphinx=True)
    size = 8 + parameters.read_mixw(flags["mixwfn"]).size
    assert (tmp_path / "ours").read_bytes()[-size:] == (tmp_path / "stock").read_bytes()[-size:]
    assert_same_weights(tmp_path / "stock", tmp_path / "ours", rtol=0)


def test_the_decoder_hears_the_same_with_the_shipped_weights_written_again(an4, tmp_path):
    model = shutil.copytree(EN_US, tmp_path / "model")
    dump = model / "sendump"
    ours("mk_s2sendump", moddeffn=model / "mdef", mixwfn=dump, sendumpfn=dump, mwfloor=1e-7)
    (tmp_path / "dict").write_text("yes Y EH S\n")
    audio, _ = soundfile.read(an4 / "wav/an4_clstk/fash/an251-fash-b.wav", dtype="int16")

    def alignment(folder):
        decoder = pocketsphinx.Decoder(hmm=str(folder), dict=str(tmp_path / "dict"), lm=None)
        decoder.set_align_text("yes")
        decoder.start_utt()
        decoder.process_raw(audio.tobytes(), full_utt=True)
        decoder.end_utt()
        return next((s.start_frame, s.end_frame) for s in decoder.seg() if s.word == "yes")

    np.testing.assert_allclose(alignment(model), alignment(EN_US), rtol=0, atol=1)


@pytest.mark.parametrize("floor", [1e-30, 0])
def test_a_tiny_weight_does_not_wrap_round(tmp_path, floor):
    parameters.write_mixw(tmp_path / "mixw", np.array([[[1, 1e-12, 0]]]))
    ours("mk_s2sendump", mixwfn=tmp_path / "mixw", sendumpfn=tmp_path / "dump", mwfloor=floor)
    assert list((tmp_path / "dump").read_bytes()[-3:]) == [0, 159, 159]


@pytest.mark.parametrize(
    ("n_senone", "flags", "message"),
    [
        (3, {"pocketsphinx": False}, "Sphinx-II layout, is not supported"),
        (3, {"moddeffn": EN_US / "mdef"}, "calls for 5126"),
        (3, {"mwfloor": 1}, "must be below 1"),
        (32_767, {}, "limit is 32,766"),
    ],
)
def test_what_the_decoder_could_not_use_is_refused(tmp_path, n_senone, flags, message):
    files = {"mixwfn": tmp_path / "mixw", "sendumpfn": tmp_path / "dump"}
    parameters.write_mixw(files["mixwfn"], np.ones((n_senone, 1, 2)))
    assert message in refusal("mk_s2sendump", **files, **flags)
    assert not files["sendumpfn"].exists()
