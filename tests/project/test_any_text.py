"""Training from ordinary text, with any dictionary or none."""

import re

import pytest
from projects import SMALL, Project, succeed

import pstrain


def rewrite(source, **replacements):
    text = source.text.read_text()
    for old, new in replacements.items():
        assert old in text
        text = re.sub(rf"\b{old}\b", new, text)
    source.text.write_text(text)


def test_with_no_dictionary_letters_are_the_phones(source, tmp_path):
    rewrite(source, FIVE="5")
    (tmp_path / "small.yaml").write_text(SMALL)
    options = *source.options[:4], "--config", tmp_path / "small.yaml", "--language", "en"
    outcome = succeed("train", tmp_path / "p", *options, "--test-fraction", 0.1)
    assert "letters stand for its phones" in outcome.err
    assert "five f i v e\n" in (tmp_path / "p/model/dictionary.dict").read_text()
    assert "letters stand" not in succeed("train", tmp_path / "p").err
    model = pstrain.AcousticModel.load(tmp_path / "p/model")
    _, audio, text = next(x for x in source.utterances() if " 5 " in x[2] and "DIAL" in x[2])
    samples = pstrain.Utterance("u", audio).samples(16000)
    words = {
        word.word: word for word in model.align(samples, 16000, text.replace("DIAL", "Dyal")).words
    }
    assert model.language == "en" and "five" in words
    assert [phone.phone for phone in words["dyal"].phones] == list("dyal")


@pytest.mark.slow
def test_numbers_names_and_remarks_lose_no_utterance(source, tmp_path):
    rewrite(source, FIVE="5", ZERO="Zeerow", PLEASE="please [coughs]", SEVEN="\u0441\u0435\u043c")
    dictionary = "--dictionary", "en-us"
    project = Project.create(tmp_path / "p", *source.options[:4], *dictionary)
    validation = project.data("validate")
    assert validation["guessed_words"] == ["zeerow"] and not validation["n_skipped"]
    assert list(validation["unknown_words"]) == ["\u0441\u0435\u043c"]
    project.run("build", "ci-1g")
    project.run("package", "ci-1g")
    assert {event["utterances"] for event in project.passes()} == {len(project.ids("train"))}
    packaged, lm = (
        (project / f"model/{x}").read_text() for x in ("dictionary.dict", "training.lm")
    )
    assert (
        "\nzeerow Z I" in packaged
        and "+SPN+" not in packaged
        and not re.search(r"_\s", packaged + lm)
    )
    assert " five" in lm and " zeerow" in lm

    (project / "shared/guessed.dict").rename(project / "shared/patch.dict")
    assert project.data("validate")["guessed_words"] == []
    (project / "shared/patch.dict").unlink()
    project.set("corpus: {unknown_words: skip}\ntraining: {max_skip_fraction: 1}")
    assert project.data("validate")["n_skipped"] > 5


def test_the_language_model_lacks_words_that_only_the_test_brought(source, tmp_path):
    project = Project.create(tmp_path / "p", *source.options[:4], "--dictionary", "letters")
    project.run("split")
    name = project.ids("test")[0].rpartition("/")[2]
    source.text.write_text(source.text.read_text().replace(f"{name} ", f"{name} Lonely "))
    succeed("setup", project.folder)
    project.run("package", "ci-1g")
    assert "lonely" in (project / "model/dictionary.dict").read_text()
    assert "lonely" not in (project / "model/training.lm").read_text()
