"""pstrain package --vocabulary."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from classic_projects import contents
from projects import attempt

import pstrain
from pstrain.formats.model import sendump
from pstrain.hmm import graph, pruning
from pstrain.hmm.graph_compiler import NATURAL_SPEECH, Markers, compile_words
from pstrain.hmm.search import ADAPTATION
from pstrain.model import AcousticModel
from pstrain.project import small_package
from pstrain.text.alternatives import of_words

GRAMMAR = "#JSGF V1.0;\ngrammar g;\npublic <a> = dial (0 | 1 | five)+ [please];\n"


@pytest.fixture
def grammar(tmp_path):
    path = tmp_path / "dial.gram"
    path.write_text(GRAMMAR)
    return path


def test_the_small_model_hears_the_same_words(trained, grammar, demo_corpus, monkeypatch):
    full = contents(trained / "model")
    result = pstrain.package(trained.folder, vocabulary=grammar)
    small = trained / "model-dial"
    assert result.model == small
    assert contents(trained / "model") == full
    assert (small / "mdef").read_bytes().startswith(b"BMDF")

    size = sum(path.stat().st_size for path in small.glob("[!.R]*"))
    assert result.device.size == size < result.device.full_size
    assert result.device.memory > (small / "means").stat().st_size
    assert result.device.cpu_per_second > 0
    card = (small / "README.md").read_text()
    assert all(line in card and line in str(result) for line in result.device.summary())

    recordings = sorted(demo_corpus.glob("wav/*/*_test_*"))[:12]
    heard = [
        pstrain.transcribe(model, recordings, grammar=grammar, format="ctm", jobs=1)
        for model in (trained / "model", small)
    ]
    assert "DIAL" in str(heard[0])
    assert str(heard[0]) == str(heard[1])

    monkeypatch.chdir(small)
    (small / "speech.wav").symlink_to(recordings[0])
    example = {}
    exec(re.search(r"```python\n(.*)```", card, re.DOTALL)[1], example)
    assert example["decoder"].hyp().hypstr.startswith("DIAL")


def test_the_example_for_keywords_finds_none_in_digital_silence(
    trained, demo_corpus, tmp_path, monkeypatch
):
    (tmp_path / "wake.txt").write_text("dial /1e-15/\n")
    monkeypatch.chdir(pstrain.package(trained.folder, vocabulary=tmp_path / "wake.txt").model)
    code = re.search(r"```python\n(.*)```", Path("README.md").read_text(), re.DOTALL)[1]
    speech, rate = soundfile.read(min(demo_corpus.glob("wav/*/*_test_*")), dtype="int16")
    for samples, is_found in (speech, True), (np.zeros_like(speech), False):
        soundfile.write("speech.wav", samples, rate)
        example = {}
        exec(code, example)
        assert bool(example["decoder"].hyp()) == is_found


def test_a_full_model_is_never_replaced(trained, grammar, tmp_path):
    trained.run("package", "--output", tmp_path / "full")
    for folder in trained / "model", tmp_path / "full":
        before = contents(folder)
        outcome = attempt("package", "--vocabulary", grammar, "-o", folder, "-C", trained.folder)
        assert outcome.status and "another folder" in outcome.err
        assert contents(folder) == before


def test_packaging_again_follows_the_words_and_keeps_edits(trained, grammar, tmp_path):
    small = tmp_path / "small"
    trained.run("package", "--vocabulary", grammar, "--output", small)
    (small / "training.lm").write_text("mine")
    with (trained / "model/dictionary.dict").open("a") as stream:
        stream.write("ZORK Z AO R K\n")
    (tmp_path / "words.txt").write_bytes("\ufeffzork /1e-5/\r\n\r\nStop /1e-10/\r\n".encode())
    trained.run("package", "--vocabulary", tmp_path / "words.txt", "--output", small)
    assert [entry.word for entry in AcousticModel.load(small).entries()] == ["STOP", "ZORK"]
    assert (small / "training.lm.bak").read_text() == "mine"
    assert not (small / small_package.GRAMMAR).exists()
    assert (small / "keywords.kws").read_text() == "ZORK /1e-05/\nSTOP /1e-10/\n"
    assert "kws='keywords.kws'" in (small / "README.md").read_text()

    trained.run("package", "--output", small)
    assert "another folder" in trained.refusal("package", "--vocabulary", grammar, "-o", small)


def test_thresholds_are_not_dropped_silently(trained, tmp_path):
    words = tmp_path / "words.txt"
    for text, warned in ("stop /1e-10/\ndial\n", True), ("stop\ndial\n", False):
        words.write_text(text)
        outcome = attempt(
            "package", "--vocabulary", words, "-o", tmp_path / "small", "-C", trained.folder
        )
        assert not outcome.status
        assert ("only some phrases have a threshold" in outcome.err) == warned


def test_bad_words_write_nothing(trained, tmp_path):
    words = tmp_path / "words.txt"
    assert "is not a file" in trained.refusal("package", "--vocabulary", words)
    words.write_text("stop\nqwrtz\n")
    assert f"{words}:2: " in trained.refusal("package", "--vocabulary", words)
    words.write_text("STOP S T AA P\n")
    assert "pronouncing dictionary" in trained.refusal("package", "--vocabulary", words)
    assert not (trained / "model-words").exists()


@pytest.mark.parametrize("contexts", [graph.Contexts(), ADAPTATION.contexts])
def test_words_in_any_order_keep_their_parameters(contexts):
    model = AcousticModel.load("en-us")
    lexicon = model.lexicon()
    words = ["a", "oh", "go", "rouge", "zero", "strengths"]
    entries = [entry for word in words for entry in lexicon.with_variants(word)]
    full = model.hmm()
    small = pruning.for_words(full, [entry.phones for entry in entries])
    assert small.mdef.n_senone < full.mdef.n_senone / 8

    texts = [of_words(three, lexicon).words for three in itertools.product(words, repeat=3)]
    vocabulary, sentences = compile_words(texts, Markers.of(lexicon), model.phones, NATURAL_SPEECH)
    used = []
    for hmm in full, small:
        senones = hmm.mdef.senones[graph.build(sentences, vocabulary, hmm.mdef, contexts).rows]
        used.append((hmm.mixw[senones, :, :4], hmm.means[0][hmm.codebooks[senones], 0]))
    np.testing.assert_equal(*used)


def test_rounded_weights_are_written_again_unchanged(tmp_path):
    weights = sendump.read(AcousticModel.load("en-us").path / "sendump")
    sendump.write(tmp_path / "sendump", weights)
    np.testing.assert_array_equal(sendump.read(tmp_path / "sendump"), weights)
