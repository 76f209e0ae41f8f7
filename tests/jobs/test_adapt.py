import json
import re

import numpy as np
import pytest
from classic_projects import contents

from pstrain.adaptation import methods
from pstrain.errors import InputError
from pstrain.formats.model import parameters
from pstrain.jobs.adapt import adapt
from pstrain.jobs.align import align
from pstrain.model import AcousticModel


def with_echo(corpus):
    """Make a room that the model has never heard."""
    corpus.reverberate(n_sample=3000, decay=700)
    return corpus


def test_likelihood_and_errors_are_printed_and_improve(model, project, make_corpus, tmp_path):
    corpus, test = with_echo(make_corpus(30, "slt", "train")), with_echo(make_corpus(10, "slt"))
    original = contents(model)
    outcome = corpus.command(
        *("adapt", model, "--output", tmp_path / "new", "--lm", project / "etc/demo.lm"),
        *("--test-audio", test.audio, "--test-transcription", test.text),
    )
    fit = re.search(r"held-out speech \(6 .*: (\S+) before, (\S+) after", outcome.out)
    errors = re.search(r"Word error rate .*: (\S+)% before, (\S+)% after", outcome.out)
    assert float(fit[2]) > float(fit[1]) + 1
    assert float(errors[2]) < float(errors[1]) / 2
    assert "MAP" in outcome.out
    assert contents(model) == original


def test_en_us_as_shipped_gives_a_complete_model_with_a_new_sendump(make_corpus, tmp_path):
    corpus, shipped, new = make_corpus(6, "awb"), AcousticModel.load("en-us").path, tmp_path / "new"
    result = adapt("en-us", **corpus.arguments, output=new, method="both")
    assert result.log_likelihood.after > result.log_likelihood.before
    added = {path.name for path in new.iterdir()} ^ {path.name for path in shipped.iterdir()}
    assert added == {"mixture_weights", "dictionary.dict"}
    exact, stored, old = map(
        parameters.read_mixw, (new / "mixture_weights", new / "sendump", shipped / "sendump")
    )
    np.testing.assert_allclose(stored, exact, rtol=0.11, atol=2e-5)
    assert not np.allclose(old, exact, rtol=0.5, atol=2e-5)


def test_one_sentence_gets_mllr_and_does_not_ruin_the_model(model, make_corpus, tmp_path):
    outcome = make_corpus(1, "rms", "train").command("adapt", model, "--output", tmp_path / "new")
    assert "Method: MLLR\n" in outcome.out
    assert "none to hold out" in outcome.out
    others = make_corpus(10, "rms").arguments
    before, after = (
        align(each, **others, exact_text=True).utterances for each in (model, tmp_path / "new")
    )
    moves = [
        abs(old.start_ms - new.start_ms)
        for pair in zip(before, after, strict=True)
        for old, new in zip(pair[0].words, pair[1].words, strict=True)
    ]
    assert np.mean(np.array(moves) <= 10) > 0.9
    assert np.mean([each.fit for each in after]) > np.mean([each.fit for each in before]) - 0.3


def test_adaptation_that_harms_held_out_speech_is_declined(model, make_corpus, tmp_path, caplog):
    corpus = with_echo(make_corpus(4, "slt", "train"))
    clean = make_corpus(5, "slt", "train")
    name = list(clean.texts)[-1]  # the fifth utterance is the one held out
    corpus.record(name, clean.samples(name))
    corpus.say(**{name: clean.texts[name]})
    result = adapt(model, **corpus.arguments, output=tmp_path / "new")
    assert result.method == "none"
    assert "copied unchanged" in caplog.text
    np.testing.assert_array_equal(
        *(parameters.read_means(each / "means") for each in (model, tmp_path / "new"))
    )


@pytest.mark.parametrize(
    ("name", "seconds", "first"),
    [
        ("auto", 5, "MLLR"),
        ("auto", 300, "MLLR and MAP (tau 10)"),
        ("mllr", 300, "MLLR"),
        ("map", 5, "MAP (tau 10)"),
    ],
)
def test_the_method_suits_the_amount_of_speech(name, seconds, first):
    assert str(methods.candidates(name, seconds)[0]) == first


def test_a_bad_utterance_and_the_number_of_jobs_change_nothing(model, make_corpus, tmp_path):
    corpus = make_corpus(40)
    adapt(model, **corpus.arguments, output=tmp_path / "one", jobs=1)
    corpus.say(absent="GO LEFT")
    outcome = corpus.command("adapt", model, "--output", tmp_path / "three", "-j3", "--json")
    assert [skip[0] for skip in json.loads(outcome.out)["skipped"]] == ["absent"]
    assert contents(tmp_path / "one") == contents(tmp_path / "three")


def test_a_missing_feat_params_draws_a_warning_and_is_supplied(model, corpus, tmp_path, caplog):
    (model / "feat.params").unlink()
    adapt(model, **corpus.arguments, output=tmp_path / "new")
    assert "feat.params is missing" in caplog.text
    assert "-nfilt 25\n" in (tmp_path / "new/feat.params").read_text()


def test_no_existing_model_is_overwritten(model, corpus, tmp_path):
    (tmp_path / "link").symlink_to(model)
    for output in model, model / "inside", tmp_path / "link":
        with pytest.raises(InputError, match="would alter the original"):
            adapt(model, **corpus.arguments, output=output)
    with pytest.raises(InputError, match="already exists"):
        adapt(model, **corpus.arguments, output=corpus.audio)


def test_a_failure_leaves_no_folder(model, corpus, tmp_path):
    corpus.say(**dict.fromkeys(corpus.texts, "ZORK"))
    with pytest.raises(InputError, match="ZORK is not in the dictionary"):
        adapt(model, **corpus.arguments, output=tmp_path / "out/new")
    assert not list((tmp_path / "out").iterdir())


def test_unused_densities_stay_unused_and_change_nothing(model, make_corpus, tmp_path):
    def adapted(name):
        adapt(model, **corpus.arguments, output=tmp_path / name, method="both")
        return AcousticModel.load(tmp_path / name).hmm()

    corpus, original = make_corpus(4, "rms"), AcousticModel.load(model).hmm()
    plain, n = adapted("plain"), original.n_density
    for name in "means", "variances":
        padded = np.pad(getattr(original, name)[0], [(0, 0), (0, 3 * n), (0, 0)])
        parameters.write_gaussians(model / name, [padded])
    padded = np.pad(original.mixw, [(0, 0), (0, 0), (0, 3 * n)])
    parameters.write_mixw(model / "mixture_weights", padded)
    wide = adapted("wide")
    np.testing.assert_allclose(wide.means[0][:, :n], plain.means[0], atol=0.05)
    for unused in wide.means[0][:, n:], wide.variances[0][:, n:], wide.mixw[..., n:]:
        assert not unused.any()


def test_the_copy_does_not_pass_for_the_packaged_original(model, corpus, tmp_path):
    (model / ".made-by-pstrain").touch()
    (model / "README.md").write_text("Word error rate: 5%\n")
    adapt(model, **corpus.arguments, output=tmp_path / "new")
    assert not list((tmp_path / "new").glob(".*"))
    assert re.fullmatch(r"(?s)Adapted .*rate: 5%\n", (tmp_path / "new/README.md").read_text())


def slip(corpus, names):
    """Give each of these recordings the text of the next."""
    texts = [corpus.texts[name] for name in names]
    corpus.say(**dict(zip(names, texts[1:] + texts[:1], strict=True)))


def test_wrong_texts_are_set_aside_as_if_they_had_not_been_given(
    model, make_corpus, tmp_path, caplog
):
    corpus = make_corpus(30)
    wrong = list(corpus.texts)[::4]
    slip(corpus, wrong)
    result = adapt(model, **corpus.arguments, output=tmp_path / "new")
    assert [skip.id for skip in result.skipped] == sorted(wrong)
    assert caplog.text.count("8 of 30 utterances were set aside") == 1
    rows = (tmp_path / "new/misfits.tsv").read_text().splitlines()[1:]
    assert sorted(row.split("\t")[0] for row in rows) == sorted(wrong)

    corpus.texts = {name: text for name, text in corpus.texts.items() if name not in wrong}
    corpus.say()
    assert adapt(model, **corpus.arguments, output=tmp_path / "clean").skipped == []
    assert (tmp_path / "new/means").read_bytes() == (tmp_path / "clean/means").read_bytes()
    adapt(tmp_path / "new", **corpus.arguments, output=tmp_path / "again")
    assert not (tmp_path / "again/misfits.tsv").exists()


def test_a_few_utterances_are_screened_one_by_one(model, make_corpus, tmp_path):
    corpus = make_corpus(8)
    wrong = list(corpus.texts)[::4]
    slip(corpus, wrong)
    result = adapt(model, **corpus.arguments, output=tmp_path / "new")
    assert [skip.id for skip in result.skipped] == sorted(wrong)


@pytest.mark.parametrize("n_utterance", [3, 30])
def test_mostly_wrong_texts_stop_adaptation_unless_it_is_forced(
    model, make_corpus, tmp_path, n_utterance
):
    corpus = make_corpus(n_utterance)
    slip(corpus, list(corpus.texts))
    outcome = corpus.command("adapt", model, "--output", tmp_path / "new")
    assert outcome.status == 1 and "most of the transcripts do not fit" in outcome.err
    assert not (tmp_path / "new").exists()
    assert corpus.command("adapt", model, "--output", tmp_path / "new", "--no-screen").status == 0


def test_only_a_recording_in_neither_set_is_reported(project, model, corpus, tmp_path):
    first, second, third = corpus.text.read_text().splitlines()
    corpus.text.write_text(first)
    (tmp_path / "test.txt").write_text(second)
    outcome = corpus.command(
        *("adapt", model, "--output", tmp_path / "out", "--lm", project / "etc/demo.lm"),
        *("--test-transcription", tmp_path / "test.txt"),
        *("--test-audio", corpus.audio / ".." / corpus.audio.name),
    )
    (notice,) = [line for line in outcome.err.splitlines() if "left out" in line]
    assert "(1)" in notice and third.split()[0] in notice


def test_a_test_set_in_the_same_folder_gets_no_notice(project, model, corpus, tmp_path):
    *own, test = corpus.text.read_text().splitlines(keepends=True)
    corpus.text.write_text("".join(own))
    (tmp_path / "test.txt").write_text(test)
    options = "--test-transcription", tmp_path / "test.txt", "--lm", project / "etc/demo.lm"
    outcome = corpus.command("adapt", model, "--output", tmp_path / "out", *options)
    assert outcome.status == 0 and "left out" not in outcome.err
