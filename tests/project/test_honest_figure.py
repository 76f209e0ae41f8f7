"""The test's figure does not flatter, and says what it should be read with."""

import shutil
from pathlib import Path

import pytest
from projects import SMALL, Project, Source, succeed

import pstrain
from pstrain.formats.text.transcript import Line
from pstrain.project import evaluation, lm_folds


def lines(texts):
    return [Line(("<s>", *text.split(), "</s>"), f"u{n}") for n, text in enumerate(texts)]


def test_prompts_that_everyone_reads_are_tested_in_folds():
    prompts = [f"this is sentence number {n}" for n in range(40)]
    folds, ids, note = lm_folds.find(lines(prompts * 5), lines([*prompts, "and one that is new"]))
    assert [len(fold) for fold in folds] == [len(own) for own in ids] == [4] * 10
    assert ("this", "is", "sentence", "number", "0") in folds[0] and "u0" in ids[0]
    assert "40 of the 41" in note and "kept out" in note


@pytest.mark.parametrize("commands", [[f"go {n}" for n in range(40)], ["please turn the light on"]])
def test_a_closed_set_stays_and_is_named(commands):
    folds, _, note = lm_folds.find(lines(commands * 5), lines(commands))
    assert not folds and "closed set" in note
    assert lm_folds.find(lines(commands), lines(["something else"])) == ([], [], "")


def test_a_separate_test_corpus_that_repeats_the_training_text(demo_corpus, source, tmp_path):
    tests = Source.cut(
        demo_corpus, tmp_path / "tests", 6
    )  # the same names and text, in other files
    (tmp_path / "small.yaml").write_text(SMALL)
    options = "--test-audio", tests.audio, "--test-transcription", tests.text
    outcome = succeed(
        "train", tmp_path / "p", *source.options, *options, "--config", tmp_path / "small.yaml"
    )
    project = Project(tmp_path / "p")
    assert (len(project.ids("train")), len(project.ids("test"))) == (60, 6)
    assert "6 of the 6 test sentences" in outcome.out and "en-us makes" in outcome.out
    assert "kept out" in (project / "model/README.md").read_text()
    packaged = project / "model/training.lm"
    fold = project / "experiments/default/work/default/test-1.lm"
    assert len(fold.read_text().splitlines()) < len(packaged.read_text().splitlines())
    honest = project.data("test")
    assert ("pstrain adapt" in outcome.out) == (
        honest["en_us"]["rate"] < 1.25 * honest["words"]["rate"]
    )
    assert honest["on_sample"] is None
    scores = Path(honest["alignments"]).with_suffix(".match").read_text()
    project.run("test", "--lm", packaged)
    assert Path(honest["alignments"]).with_suffix(".match").read_text() != scores
    assert "has a test corpus" in project.refusal("split", "--test-fraction", 0.2)


def test_en_us_takes_a_sample_of_a_long_test_and_is_compared_on_that(trained, monkeypatch):
    monkeypatch.setattr(evaluation, "_EN_US_SECONDS", 4)
    lm = shutil.copyfile(trained / "model/training.lm", trained / "other.lm")
    tested = pstrain.test(trained.folder, lm=lm)
    assert 0 < tested.en_us.total == tested.on_sample.total < tested.words.total
    assert tested.on_sample.errors <= tested.words.errors
    assert tested.remarks[0].endswith(f"and this model {tested.on_sample.rate:.1%}.")
    assert pstrain.test(trained.folder, lm=lm).remarks == tested.remarks


def test_speech_in_both_corpora_is_only_tested(source, tmp_path):
    (text := tmp_path / "test.txt").write_text(
        "".join(source.text.read_text().splitlines(True)[:5])
    )
    outcome = succeed("setup", tmp_path / "p", *source.options, "--test-transcription", text)
    assert "not trained on" in outcome.err and "want of a transcript" not in outcome.err
    summary = Project(tmp_path / "p").data("split")
    assert (summary["n_train"], summary["n_test"]) == (55, 5)
