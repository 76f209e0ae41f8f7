"""Debian has no aligner, so these use frames whose right alignment is known."""

import numpy as np
import pytest
import toy
from stock_models import FRONT_END
from support import ours, refusal

from pstrain.formats.features import mfc, segments
from pstrain.formats.model import counts, parameters

SAID = ["<s>", "AB(2)", "++N++", "BA", "C(2)", "</s>"]
MODEL = toy.model(n_density=1)
ROWS = toy.rows_of(MODEL, SAID)
SENONES = np.repeat(MODEL.mdef.senones[ROWS].ravel(), 2)


@pytest.fixture
def flags(tmp_path):
    """u0 says SAID, two frames to a state; u1 cannot be aligned."""
    bw = toy.project(tmp_path, ["AB BA C", "<s> NEW </s>"], n_density=1)
    parameters.write_gaussians(tmp_path / "variances", [MODEL.variances[0] / 100])
    mfc.write(tmp_path / "u0.mfc", MODEL.means[0][SENONES, 0])
    return {"hmm": tmp_path, "cepdir": tmp_path, "dict": bw["dictfn"], "ctl": bw["ctlfn"]} | {
        "insent": bw["lsnfn"],
        "outsent": tmp_path / "outsent",
    }


def test_variants_and_fillers_are_chosen(flags, tmp_path):
    lists = {name: tmp_path / name for name in ("outctl", "hyp", "hypseg")}
    outcome = ours("sphinx3_align", **flags, **lists)
    assert flags["outsent"].read_text() == f"{' '.join(SAID)}  (u0)\n<s> NEW </s> (u1)\n"
    assert lists["outctl"].read_text() == "u0\n"
    assert lists["hyp"].read_text() == "AB(2) BA C(2) (u0)\n"
    assert lists["hypseg"].read_text().split()[9::4] == ["0", "6", "12", "18", "30", "48", "54"]
    assert "Wrote -outsent fallback (reference text) for u1\n" in outcome.err
    assert outcome.out.index("-ctlcount") < outcome.out.index("-ctloffset")
    assert outcome.out.index("-ctloffset") < outcome.out.index("TOTAL FRAMES:")


def test_no_filler_is_inserted_when_forbidden(flags):
    ours("sphinx3_align", **flags, insert_sil=0)
    assert "++N++" not in flags["outsent"].read_text()


def test_fillers_may_come_from_the_model(flags, tmp_path):
    (tmp_path / "noisedict").unlink()
    ours("sphinx3_align", **flags, mdef_fillers=True)
    assert flags["outsent"].read_text().startswith(" ".join(SAID))


def test_every_segment_format(flags, tmp_path):
    out = tmp_path / "made/here"
    folders = dict.fromkeys(("wdsegdir", "phsegdir", "phlabdir", "stsegdir", "s2stsegdir"), out)
    ours("sphinx3_align", **flags, **folders)
    assert {path.stem for path in out.iterdir()} == {"u0"}
    words, phones = (segments.read_table(out / f"u0.{kind}") for kind in ("wdseg", "phseg"))
    assert [(word.last, word.name) for word in words] == list(
        zip([5, 11, 17, 29, 47, 53], SAID, strict=True)
    )
    assert [(p.first, p.name) for p in phones][:2] == [(0, "SIL"), (6, "C SIL SIL s")]
    total = int((out / "u0.wdseg").read_text().split()[-1])
    assert total == pytest.approx(sum(phone.score for phone in phones), abs=len(phones))
    assert (out / "u0.lab").read_text().startswith("#\n0.050000 125 SIL\n0.110000 125 C")

    labels, starts = segments.read_v8(out / "u0.v8_seg")
    phone_of_frame, states = np.repeat(MODEL.mdef.triphones[ROWS, 0], 6), np.arange(54) // 2 % 3
    assert labels.tolist() == (3 * phone_of_frame + states).tolist()
    assert np.flatnonzero(starts).tolist() == list(range(0, 54, 6))
    body = (out / "u0.stseg").read_bytes().partition(b"*end_comment*\n")[2]
    assert np.frombuffer(body[:8], "u4").tolist() == [0x11223344, 54]
    frames = np.frombuffer(body[8:], [("phones", "i2", 3), ("state", "u1"), ("score", "i4")])
    assert frames["phones"][[0, 6]].tolist() == [[4, -1, -1], [3, 4, 4]]
    assert frames["state"][[0, 8]].tolist() == [32 * 4, 32 * 3 + 1]

    ours("sphinx3_align", **flags, s2stsegdir=out, s2cdsen=True)
    assert segments.read_v8(out / "u0.v8_seg")[0].tolist() == SENONES.tolist()


def test_scores_are_relative_to_each_frames_best_senone(flags, tmp_path):
    def scores(text):
        flags["insent"].write_text(f"{text}\nC\n")
        ours("sphinx3_align", **flags, wdsegdir=tmp_path, ctlcount=1, retry="1e200")
        return [each.score * np.log(1.0003) for each in segments.read_table(tmp_path / "u0.wdseg")]

    # Each frame is at its own senone's mean, so only the transitions cost anything.
    matrices = MODEL.tmat[MODEL.mdef.tmat[ROWS]]
    matrices = matrices / matrices.sum(axis=2, keepdims=True)
    by_phone = sum(np.log(np.diagonal(matrices, step, 1, 2)).sum(axis=1) for step in (0, 1))
    expected = np.add.reduceat(by_phone, [0, 1, 2, 3, 5, 8])
    np.testing.assert_allclose(scores("AB BA C"), expected, atol=0.01)
    assert min(scores("AB AB C")) < 10 * expected.min()


def test_segmentations_feed_init_gau_and_param_cnt(flags, tmp_path):
    ours("sphinx3_align", **flags, s2stsegdir=tmp_path, ctlcount=1)
    corpus = {"moddeffn": tmp_path / "mdef", "ctlfn": flags["ctl"], "runlen": 1}
    corpus |= {"dictfn": flags["dict"], "fdictfn": tmp_path / "noisedict", "segdir": tmp_path}
    assert "not the transcript's" in refusal("param_cnt", **corpus, lsnfn=flags["insent"])
    flags["outsent"].write_text(flags["outsent"].read_text() + "C (u1)\n")
    corpus["lsnfn"] = flags["outsent"]
    ci = np.repeat(MODEL.mdef.senones[MODEL.mdef.triphones[ROWS, 0]].ravel(), 2)
    member = (np.arange(42)[:, None] == SENONES) | (np.arange(42)[:, None] == ci)
    assert np.loadtxt(ours("param_cnt", **corpus).out.splitlines())[:, 1].tolist() == list(
        member.sum(1)
    )
    assert (
        ours("param_cnt", **corpus, paramtype="cb", ts2cbfn=".semi.").out == f"0 {member.sum()}\n"
    )

    features = {"cepdir": tmp_path, "feat": "1s_c", "ceplen": 3, "cmn": "none"}
    ours("init_gau", **corpus, **features, ts2cbfn=".cont.", accumdir=tmp_path)
    (sums,) = counts.read([tmp_path], gauden=True).gauden.first
    np.testing.assert_allclose(sums[:, 0], member @ MODEL.means[0][SENONES, 0], atol=1e-5)


@pytest.mark.parametrize("per_utterance", [False, True])
def test_a_transform_is_applied(flags, tmp_path, per_utterance):
    mfc.write(tmp_path / "u0.mfc", MODEL.means[0][SENONES, 0] + 2)
    (tmp_path / "mllr").write_text("1 1 3  1 0 0 0 1 0 0 0 1  2 2 2  1 1 1")
    (tmp_path / "list").write_text(f"{tmp_path / 'mllr'}\n" * 2)
    extra = {"ctl_mllr": tmp_path / "list"} if per_utterance else {"mllr": tmp_path / "mllr"}
    ours("sphinx3_align", **flags, **extra)
    assert flags["outsent"].read_text().startswith(" ".join(SAID))


def test_nothing_aligned_is_an_error_that_writes_nothing(flags):
    assert "NEW is not in the dictionary" in refusal("sphinx3_align", **flags, ctloffset=1)
    assert not flags["outsent"].exists()


def test_an_id_cannot_lead_out_of_the_folder(flags, tmp_path):
    flags["ctl"].write_text("u0 0 -1 ../escaped\n")
    flags["insent"].write_text("AB BA C\n")
    assert "leads outside" in refusal("sphinx3_align", **flags, wdsegdir=tmp_path / "out")
    assert not list(tmp_path.glob("escaped*"))


def test_recordings_align_as_their_cepstra_do_and_near_stocks_path(stock, stock_an4, an4, tmp_path):
    flags = {"hmm": stock_an4 / "tied4", "dict": stock_an4 / "an4.dic", "cmn": "batch"}
    flags |= {"ctl": stock_an4 / "train.fileids", "insent": stock_an4 / "train.transcription"}
    flags |= {"ctlcount": 8, "outsent": tmp_path / "outsent"}
    audio = {"adcin": True, "cepdir": an4 / "wav", "cepext": ".wav", **FRONT_END}
    ours("sphinx3_align", **flags, **audio, phsegdir=tmp_path / "audio")
    ours("sphinx3_align", **flags, cepdir=stock_an4 / "feat", phsegdir=tmp_path / "cepstra")
    (tmp_path / "ids").write_text("\n".join(flags["ctl"].read_text().split()[:8]) + "\n")
    corpus = {"ctlfn": tmp_path / "ids", "lsnfn": flags["outsent"], "cepdir": stock_an4 / "feat"}
    model = {"hmmdir": flags["hmm"], "dictfn": flags["dict"], "ts2cbfn": ".cont.", "cmn": "batch"}
    stock("bw", **corpus, **model, accumdir=tmp_path, outphsegdir=tmp_path)
    from_audio, from_cepstra, stocks = (
        np.array([s.first for p in sorted(folder.glob("*.phseg")) for s in segments.read_table(p)])
        for folder in (tmp_path / "audio", tmp_path / "cepstra", tmp_path)
    )
    assert len(stocks) > 50
    assert from_audio.tolist() == from_cepstra.tolist()
    assert np.mean(np.abs(from_cepstra - stocks) <= 1) > 0.95
