"""Align, score and adapt with text as people write it."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import soundfile
import soxr
from praatio import textgrid
from support import unavailable

import pstrain

# Each token as it is written and as it is said.
SENTENCES = {
    "money": "It=it|cost=cost|$5=five dollars|on=on|the=the|21st.=twenty first",
    "year": "In=in|1908=nineteen oh eight|prices=prices|rose=rose|3.5%=three point five percent",
    "count": "Take=take|1908=one thousand nine hundred and eight|steps=steps",
    "name": "The=the|caf\u00e9=cafe|of=of|Brankowitz=brankowitz|[laughs]=|closed=closed",
    "marks": "The=the|aligner's=aligner's|text=text|and/or=and or|"
    "\u0437\u0432\u0443\u043a=zvook|ran=ran",
}


def speak(text, path):
    subprocess.run(["espeak-ng", "-v", "en-us", "-s", "150", "-w", path, text], check=True)
    samples, rate = soundfile.read(path)
    loud = np.flatnonzero(np.abs(samples) > 0.01)
    return soxr.resample(samples[loud[0] : loud[-1]], rate, 16000)


def test_written_forms_keep_their_times(tmp_path):
    if not shutil.which("espeak-ng"):
        unavailable("eSpeak NG is not installed")
    rng, truth = np.random.default_rng(0), {}
    for name, sentence in SENTENCES.items():
        pairs, parts, truth[name] = (
            [x.split("=") for x in sentence.split("|")],
            [np.zeros(4000)],
            [],
        )
        for written, said in pairs:
            start = sum(map(len, parts)) / 16
            parts += [speak(said, tmp_path / "token.wav"), np.zeros(1600)] if said else []
            truth[name].append((written, said, start, sum(map(len, parts)) / 16 - 100))
        samples = np.concatenate([*parts, np.zeros(2400)])
        soundfile.write(
            tmp_path / f"{name}.wav", samples + rng.normal(0, 1e-3, len(samples)), 16000
        )
        (tmp_path / f"{name}.txt").write_text(" ".join(written for written, _ in pairs))
    (tmp_path / "token.wav").unlink()
    result = pstrain.align("en-us", audio=tmp_path, output=tmp_path / "out")
    assert not result.skipped and len(result.utterances) == len(truth)
    for utterance in result.utterances:
        for token, (written, said, start, end) in zip(
            utterance.tokens, truth[utterance.id], strict=True
        ):
            assert token.text == written
            if said:
                assert [token.start_ms, token.end_ms] == pytest.approx([start, end], abs=110), (
                    written
                )
                assert " ".join(token.words).replace("per cent", "percent") in (said, written)
    guessed = {word.word for each in result.utterances for word in each.words if word.guessed}
    assert guessed == {"brankowitz", "aligner's", "\u0437\u0432\u0443\u043a"}
    lines = (tmp_path / "out/guessed.dict").read_text().splitlines()
    assert [line.split()[0] for line in lines if line[0] != "#"] == ["aligner's", "brankowitz"]
    grid = textgrid.openTextgrid(tmp_path / "out/name.TextGrid", False)
    assert "caf\u00e9" in [entry.label for entry in grid.getTier("tokens").entries]
    assert "guessed" in [entry.label for entry in grid.getTier("notes").entries]


@pytest.fixture
def unknown(corpus):
    """The corpus with another word for its first PLEASE. Its dictionary is too small to guess."""
    name = next(name for name, text in corpus.texts.items() if "PLEASE" in text)
    corpus.say(**{name: corpus.texts[name].replace("ZERO", "NOUGHT", 1)})
    return name


def test_garbage_keeps_the_neighbours_times(model, make_corpus, corpus, unknown, tmp_path):
    before = {x.id: x for x in pstrain.align(model, **make_corpus(4).arguments).utterances}[unknown]
    after = {x.id: x for x in pstrain.align(model, **corpus.arguments).utterances}[unknown]
    for old, new in zip(before.words, after.words, strict=True):
        assert new.guessed == (new.word == "NOUGHT") == (new.phones[0].phone == "spn")
        assert new.guessed or [new.start_ms, new.end_ms] == pytest.approx(
            [old.start_ms, old.end_ms], abs=50
        )
    scores = {x.id: x for x in pstrain.gop(model, **corpus.arguments).utterances}[unknown]
    assert [word.word for word in scores.words] == [x.word for x in after.words if not x.guessed]
    assert pstrain.adapt(model, **corpus.arguments, output=tmp_path / "new").n_utterance == 3


@pytest.mark.slow
def test_guesses_are_marked_packaged_and_can_be_corrected(corpus, unknown, tmp_path):
    corpus.say(**{unknown: corpus.texts[unknown].replace("NOUGHT", "Zeerow")})
    speech = {"audio": corpus.audio, "transcription": corpus.text}
    pstrain.adapt("en-us", **speech, output=tmp_path / "new")
    for name in "guessed.dict", "dictionary.dict":
        assert "\nzeerow Z I" in (tmp_path / "new" / name).read_text()
    pstrain.gop("en-us", **speech, output=tmp_path / "scores.jsonl")
    assert '"guessed": true' in (tmp_path / "scores.jsonl").read_text()
    (corrected := tmp_path / "scores.guessed.dict").write_text("zeerow Z IY R OW\n")
    pstrain.gop(
        "en-us", **speech, dictionary=["en-us", corrected], output=tmp_path / "scores.jsonl"
    )
    lines = map(json.loads, (tmp_path / "scores.jsonl").read_text().splitlines())
    (word,) = (word for line in lines for word in line["words"] if word["word"] == "zeerow")
    assert not word["guessed"] and [x["phone"] for x in word["phones"]] == ["Z", "IY", "R", "OW"]
    assert corrected.read_text() == "zeerow Z IY R OW\n"
