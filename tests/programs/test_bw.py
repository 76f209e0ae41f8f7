import re

import numpy as np
import pytest
import toy
from support import VECTOR_PATHS, attempt, ours, refusal

from pstrain.formats.features import mfc
from pstrain.formats.model import count_tables, counts, parameters
from pstrain.hmm.baum_welch import Accumulator
from pstrain.hmm.model import ModelPaths

TEXTS = ["<s> AB C </s>", "<s> BA </s>"]
FILES = count_tables.MIXW_FILE, count_tables.TMAT_FILE, count_tables.GAUDEN_FILE


def counted(folder):
    return [(folder / name).read_bytes() for name in FILES]


def many(folder):
    return toy.project(folder, TEXTS * 40, [300] * 80)


def test_threads_do_not_change_the_bytes(tmp_path):
    flags = many(tmp_path) | {"cmn": "live"}
    for n_threads in 1, 5:
        ours("bw", **flags, nthreads=n_threads, accumdir=tmp_path / str(n_threads))
    assert counted(tmp_path / "1") == counted(tmp_path / "5")


def sharp(folder, texts, lengths=None):
    """Return bw's flags for a toy model with small variances, whose bands are narrow."""
    flags, path = toy.project(folder, texts, lengths), folder / "variances"
    parameters.write_gaussians(path, [stream / 30 for stream in parameters.read_gaussians(path)])
    return flags | {"bbeam": 1e-10}


def test_bands_give_the_same_counts_on_any_number_of_threads(tmp_path):
    flags = sharp(tmp_path, TEXTS * 40, [120] * 80)
    ours("bw", **flags, accumdir=tmp_path / "plain")
    ours("bw", **flags, accumdir=tmp_path / "first", outbandfn=tmp_path / "bands")
    for n_threads in 1, 5:
        folder = tmp_path / str(n_threads)
        banded = {"inbandfn": tmp_path / "bands", "outbandfn": tmp_path / f"bands{n_threads}"}
        outcome = ours("bw", **flags, **banded, nthreads=n_threads, accumdir=folder)
        assert "80 of 80 utterances were searched only in bands" in outcome.err
    assert counted(tmp_path / "1") == counted(tmp_path / "5")
    assert (tmp_path / "bands1").read_bytes() == (tmp_path / "bands5").read_bytes()
    plain, got = (counts.read([tmp_path / name], mixw=True).mixw for name in ("plain", "1"))
    np.testing.assert_allclose(got, plain, rtol=1e-3, atol=0.05)


def test_bands_of_other_utterances_are_not_used(tmp_path):
    bands = tmp_path / "bands"
    ours("bw", **sharp(tmp_path, TEXTS), accumdir=tmp_path, outbandfn=bands)
    flags = sharp(tmp_path, [TEXTS[0], "<s> BA C </s>", TEXTS[1]])
    outcome = ours("bw", **flags, accumdir=tmp_path, inbandfn=bands, outbandfn=bands)
    assert "1 of 3 utterances were searched only in bands" in outcome.err


def test_bands_are_refused_where_they_cannot_work(tmp_path):
    bands = tmp_path / "bands"
    flags = toy.project(tmp_path, TEXTS) | {"accumdir": tmp_path, "outbandfn": bands}
    assert "-viterbi cannot" in refusal("bw", **flags, viterbi=True)
    assert "-ckptintv cannot" in refusal("bw", **flags, ckptintv=1)
    ours("bw", **flags)
    whole = bands.read_bytes()
    for damaged in (
        b"",
        whole[:16],
        whole[:-1],
        whole[:-4],
        whole[4:],
        whole[:16] + b"\0" * 4 + whole[16:],
    ):
        bands.write_bytes(damaged)
        assert "not a complete file of bands" in refusal("bw", **flags, inbandfn=bands)
    shared = toy.project(tmp_path, TEXTS, kind=".semi.")
    assert "continuous" in refusal("bw", **flags | shared)


def test_vector_paths_agree(tmp_path, monkeypatch):
    flags, results = many(tmp_path), []
    for path in VECTOR_PATHS:
        monkeypatch.setenv("PSTRAIN_VECTOR", path)
        ours("bw", **flags, accumdir=tmp_path)
        results.append(parameters.read_mixw(tmp_path / count_tables.MIXW_FILE))
    np.testing.assert_allclose(results, [results[0]] * len(results), rtol=1e-4, atol=1e-6)


def test_parts_add_up_to_the_whole_and_may_be_empty(tmp_path):
    flags = toy.project(tmp_path, TEXTS)
    ours("bw", **flags, accumdir=tmp_path / "whole")
    for part in range(1, 5):
        ours("bw", **flags, part=part, npart=4, accumdir=tmp_path / str(part))
    summed = counts.read([tmp_path / str(part) for part in range(1, 5)], mixw=True).mixw
    np.testing.assert_allclose(summed, counts.read([tmp_path / "whole"], mixw=True).mixw)


def test_runlen_works_without_nskip(tmp_path):
    assert "stats 40 " in ours("bw", **toy.project(tmp_path, TEXTS), runlen=1).out


def test_the_lines_that_the_perl_reads(tmp_path):
    outcome = ours("bw", **toy.project(tmp_path, TEXTS), accumdir=tmp_path, timing=False)
    assert outcome.out.count("utt>") == 2
    assert re.search(
        r"^overall> stats 80 \(-0\) -\d\.\d{6}e\+00 -\d\.\d{6}e\+02$", outcome.out, re.M
    )
    assert outcome.err.count("Counts saved to") == 1


def test_a_pruned_utterance_is_retried_and_counted_once(tmp_path):
    flags = toy.project(tmp_path, ["<s> AB C BA AB </s>"], [32]) | {"abeam": 0.5}
    assert "the beam pruned" in refusal("bw", **flags, retry="none")
    outcome = ours("bw", **flags, retry="1.01,1e10", accumdir=tmp_path / "retried")
    assert "retried 1 utterances with a wider beam, in 2 attempts, and recovered 1" in outcome.err
    assert counts.read([tmp_path / "retried"], tmat=True).tmat.sum() == pytest.approx(32)
    assert "ascending" in refusal("bw", **flags, retry="1e10,10")


def test_audio_too_short_for_its_text_is_skipped_without_a_retry(tmp_path):
    flags = toy.project(tmp_path, [*TEXTS, "<s> AB NEW </s>", "<s> C </s>"], [14, 40, 40, 5])
    outcome = ours("bw", **flags, skipfn=tmp_path / "skipped")
    assert "retried" not in outcome.err
    assert (tmp_path / "skipped").read_text().splitlines() == [
        "u0\tits audio is too short for its text: 15 frames needed, 14 present",
        "u2\tNEW is not in the dictionary",
        "u3\tits audio is too short: 5 frames",
    ]
    assert "3 of 4 utterances were skipped, over the limit of 50%" in refusal(
        "bw", **flags, maxskip=0.5
    )


def test_skipping_everything_is_an_error_with_the_commonest_reason(tmp_path):
    flags = toy.project(tmp_path, ["<s> X </s>", "<s> AB C AB C </s>", "<s> Y </s>"], [40, 10, 40])
    assert "as u0 was: X is not in the dictionary" in refusal(
        "bw", **flags, accumdir=tmp_path / "out"
    )
    assert not list((tmp_path / "out").iterdir())


def test_digital_silence_is_named_and_left_out(tmp_path):
    flags = toy.project(tmp_path, TEXTS)
    mfc.write(tmp_path / "u0.mfc", np.full((40, 3), -46.0))
    assert "u0 was skipped: its audio is digital silence" in ours("bw", **flags, cmn="batch").err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-12]), "cut short"),
        (lambda path: mfc.write(path, np.where(np.eye(40, 3, -37), np.nan, 1)), "frame 37 is NaN"),
    ],
)
def test_a_bad_feature_file_is_an_error_at_once(tmp_path, damage, message):
    flags = toy.project(tmp_path, TEXTS)
    damage(tmp_path / "u1.mfc")
    assert re.search(f"u1.mfc: .*{message}", refusal("bw", **flags, accumdir=tmp_path / "out"))


def spoken(folder, words):
    """Write u0.mfc as the means of these words' states, and return those senones."""
    model = toy.model(n_density=1)
    parameters.write_gaussians(folder / "variances", [model.variances[0] / 100])
    senones = model.mdef.senones[toy.rows_of(model, words)].ravel()
    mfc.write(folder / "u0.mfc", np.repeat(model.means[0][senones, 0], 3, axis=0))
    return senones


def test_the_pronunciation_that_was_spoken_gets_the_counts(tmp_path):
    flags = toy.project(tmp_path, ["<s> C AB </s>"], n_density=1)
    senones = spoken(tmp_path, ["<s>", "C(2)", "AB(2)", "</s>"])
    ours("bw", **flags, multipron=True, accumdir=tmp_path)
    got = counts.read([tmp_path], mixw=True).mixw.ravel()
    np.testing.assert_allclose(got[15:], 3 * np.bincount(senones, minlength=42)[15:], atol=0.1)


def test_a_recording_may_end_on_its_last_word(tmp_path):
    flags = toy.project(tmp_path, ["<s> BA </s>"], n_density=1)
    spoken(tmp_path, ["<s>", "BA"])
    for optional, n_silence in (False, 2), (True, 1):
        ours("bw", **flags, optends=optional, accumdir=tmp_path)
        assert counts.read([tmp_path], tmat=True).tmat[4, 2, 3] == pytest.approx(n_silence)


def test_a_killed_run_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    flags = many(tmp_path) | {"ckptintv": 10, "accumdir": tmp_path / "out"}
    whole = ours("bw", **flags, timing=False).out.splitlines()[-1], counted(tmp_path / "out")
    add, calls = Accumulator.add, iter(range(3))

    def add_until_killed(*args):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        add(*args)

    with monkeypatch.context() as patch:
        patch.setattr(Accumulator, "add", add_until_killed)
        assert attempt("bw", **flags, timing=False).status != 0
    checkpoint = (tmp_path / "out/ckpt").read_bytes()
    resumed = ours("bw", **flags, timing=False).out
    assert 0 < resumed.count("utt>") < 80
    assert (resumed.splitlines()[-1], counted(tmp_path / "out")) == whole
    assert not (tmp_path / "out/ckpt").exists()
    (tmp_path / "out/ckpt").write_bytes(checkpoint)
    assert ours("bw", **flags, topn=1).out.count("utt>") == 80


def test_only_the_counts_asked_for_are_written(tmp_path):
    flags = toy.project(tmp_path, TEXTS) | {"accumdir": tmp_path / "new/folder", "_2passvar": True}
    ours("bw", **flags, mixwreest=False, tmatreest=False, meanreest=False)
    assert [path.name for path in flags["accumdir"].iterdir()] == [count_tables.GAUDEN_FILE]
    gauden = counts.read([flags["accumdir"]], gauden=True).gauden
    assert gauden.first is None
    assert gauden.second[0].any()


def test_transcripts_may_be_files_of_their_own(tmp_path):
    flags = toy.project(tmp_path, TEXTS) | {"timing": False}
    for number, text in enumerate(TEXTS):
        (tmp_path / f"u{number}.sent").write_text(text)
    assert ours("bw", **flags | {"lsnfn": None, "sentdir": tmp_path}).out == ours("bw", **flags).out


def test_flags_that_conflict_with_the_model_are_named(tmp_path):
    flags = toy.project(tmp_path, TEXTS, kind=".ptm.", lengths=None)
    assert "this model is .ptm." in refusal("bw", **flags, ts2cbfn=".cont.")
    assert "it needs no -svspec" in refusal("bw", **flags, svspec="0/1-2")
    assert "-cmn differs from the model's" in ours("bw", **flags, cmn="batch").err
    assert "-mmie yes is not supported" in refusal("bw", **flags, mmie=True)


@pytest.mark.parametrize("field", ["means", "variances", "mixture_weights", "transition_matrices"])
def test_files_of_different_models_are_refused(tmp_path, field):
    flags = toy.project(tmp_path, TEXTS)
    (tmp_path / "other").mkdir()
    toy.project(tmp_path / "other", TEXTS, n_state=2)
    path = getattr(ModelPaths.in_folder(tmp_path), field)
    (tmp_path / "other" / path.name).replace(path)
    assert str(path) in refusal("bw", **flags)


def test_the_shipped_model_is_taken_as_it_is(an4, tmp_path):
    from pocketsphinx import get_model_path

    model = get_model_path("en-us/en-us")
    wav = an4 / "wav/an4_clstk/fash/an251-fash-b.wav"
    ours("sphinx_fe", argfile=f"{model}/feat.params", i=wav, o=tmp_path / "u.mfc")
    for name, text in ("ids", "u"), ("dic", "yes Y EH S\nno N OW"):
        (tmp_path / name).write_text(text)
    flags = {
        "hmmdir": model,
        "cepdir": tmp_path,
        "ctlfn": tmp_path / "ids",
        "lsnfn": tmp_path / "text",
    }
    likelihoods = []
    for word in "yes", "no":
        (tmp_path / "text").write_text(f"<s> {word} </s> (u)")
        outcome = ours("bw", **flags, dictfn=tmp_path / "dic", timing=False)
        likelihoods.append(float(outcome.out.split()[-1]))
    assert likelihoods[0] > likelihoods[1] + 20


def test_a_variance_normalisation_that_the_model_lacks_is_named(tmp_path):
    flags = toy.project(tmp_path, TEXTS)
    (tmp_path / "feat.params").write_text("-feat 3\n-ceplen 3\n-cmn batch\n-varnorm no\n")
    assert "-varnorm differs from the model's" in attempt("bw", **flags, varnorm=True).err


def test_a_folder_of_counts_that_cannot_be_made_fails_before_the_pass(tmp_path):
    flags = toy.project(tmp_path, TEXTS)
    (tmp_path / "file").touch()
    outcome = attempt("bw", **flags, accumdir=tmp_path / "file/counts")
    assert outcome.status != 0 and str(tmp_path / "file") in outcome.err
    assert "utt>" not in outcome.out
