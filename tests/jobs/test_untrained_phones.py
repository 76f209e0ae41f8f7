"""A word whose phones were never trained is named wherever it is used."""

import pytest

import pstrain
from pstrain.model import AcousticModel

WARNING = "phones were never trained (1): PLEASE (P)"


@pytest.fixture
def lacking(model, corpus, tmp_path):
    """A model in which P is as training leaves a phone that it never heard."""
    loaded = AcousticModel.load(model)
    phone = loaded.phones.index("P")
    for values in loaded.means, loaded.variances, loaded.mixture_weights:
        values[loaded.mdef.senone_phone == phone] = 0
    loaded.transition_matrices[loaded.mdef.tmat[phone]] = 0
    loaded.dictionary = corpus.dictionary
    loaded.save(tmp_path / "lacking")
    return AcousticModel.load(tmp_path / "lacking")


def test_only_the_phone_without_counts_is_untrained(lacking, model):
    assert lacking.untrained_phones - AcousticModel.load(model).untrained_phones == {"P"}
    assert not AcousticModel.load("en-us").untrained_phones


@pytest.mark.parametrize(
    ("kind", "text"),
    [("grammar", "#JSGF V1.0; grammar g; public <a> = ONE | please;"), ("keywords", "one please")],
)
def test_a_grammar_or_keyword_list_is_checked(lacking, tmp_path, caplog, kind, text):
    path = tmp_path / "words"
    path.write_text(text)
    pstrain.Recognizer(lacking, **{kind: path}).close()
    assert f"{path}: words that cannot be recognised, since their {WARNING}" in caplog.text


def test_a_language_model_is_checked(lacking, project, caplog):
    pstrain.Recognizer(lacking, lm=project / "etc/demo.lm").close()
    assert "PLEASE (P)" in caplog.text


def test_a_trained_variant_is_enough(lacking, corpus, tmp_path, caplog):
    corpus.define("PLEASE(2) L IY Z")
    (tmp_path / "words").write_text("please")
    pstrain.Recognizer(lacking, corpus.dictionary, keywords=tmp_path / "words").close()
    assert "never trained" not in caplog.text


@pytest.mark.parametrize("job", ["align", "gop", "adapt"])
def test_a_transcript_is_checked(lacking, make_corpus, tmp_path, job):
    corpus = make_corpus(6)
    without = {name: text for name, text in corpus.texts.items() if "P" not in text}
    corpus.texts = without | {"awb_test_001": "DIAL ZERO ZERO ONE FIVE PLEASE"}
    corpus.say()
    output = [] if job == "gop" else ["--output", tmp_path / "output"]
    assert WARNING in corpus.command(job, lacking.path, *output).err
