"""gop gives nothing for words that were not spoken, and says when the sentence was not read."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import pstrain
from pstrain.frontend.recording import Recording
from pstrain.pronunciation import voice

RATE = 16000
CHOOSE = "rms_test_003"
TEXT = "CHOOSE EITHER BLUE OR YELLOW"
TIMES = np.arange(2 * RATE) / RATE


@pytest.fixture
def sentence(make_corpus):
    return make_corpus(1, "rms")


def hiss(level):
    return np.random.default_rng(0).normal(0, level, len(TIMES))


def tune(notes):
    times = TIMES[: RATE // 4]
    harmonics = np.arange(1, 8)[:, None]
    pitches = 196 * 2 ** (np.array(notes) / 12)
    waves = [np.sin(2 * np.pi * pitch * harmonics * times) / harmonics for pitch in pitches]
    return 4000 * np.concatenate([wave.sum(axis=0) * np.exp(-8 * times) for wave in waves])


NOT_SPEECH = {
    "zeros": hiss(0),
    "faint-hiss": hiss(2),
    "loud-hiss": hiss(6000),
    "hiss-after-zeros": np.pad(hiss(100), RATE),
    "hum": 3000 * signal.sawtooth(2 * np.pi * 50 * TIMES),
    "click": hiss(5) + 20000 * (np.abs(TIMES - 1) < 0.001),
    "knocks": hiss(5) + hiss(5000) * np.exp(-25 * (TIMES % 0.5)),
    "music": tune([0, 4, 7, 12, 9, 5, 2, 0]),
}


def score(model, corpus, **options):
    (scored,) = pstrain.gop(model, **corpus.arguments, **options).utterances
    return scored


def unspoken(scored):
    return [word.word for word in scored.words if not word.phones]


@pytest.mark.parametrize("options", [{}, {"trim": True, "noise_subtraction": 2}])
def test_sounds_that_are_not_speech_score_nothing(model, sentence, options):
    for name, samples in NOT_SPEECH.items():
        sentence.record(name, samples.round().astype(np.int16))
    sentence.say(**dict.fromkeys(NOT_SPEECH, "BLUE OR YELLOW"))
    result = pstrain.gop(model, **sentence.arguments, **options)
    scores = {each.id: each for each in result.utterances}
    spoken = scores.pop(CHOOSE)
    assert spoken.problem is None and spoken.score > 1.5
    found = {name: (each.problem, each.score) for name, each in scores.items()}
    assert found == dict.fromkeys(NOT_SPEECH, ("no speech", 0))
    assert all(each.needs_work and len(unspoken(each)) == 3 for each in scores.values())


def test_no_speech_is_reported_in_every_output(model, sentence, tmp_path):
    sentence.record(CHOOSE, hiss(30).astype(np.int16))
    output, page = tmp_path / "scores.jsonl", tmp_path / "scores.html"
    outcome = sentence.command("gop", model, "--output", output, "--html", page)
    assert outcome.status == 0
    assert f"{CHOOSE} (0.00 of 2): no speech" in outcome.out
    assert "no speech" in outcome.err
    assert json.loads(output.read_text())["problem"] == "no speech"
    assert "<strong>No speech.</strong>" in page.read_text()


@pytest.mark.parametrize(("gain", "noise"), [(0.01, 0), (1, 1)])
def test_faint_or_noisy_speech_has_a_voice(sentence, gain, noise):
    samples = gain * sentence.samples(CHOOSE)
    samples = samples + np.random.default_rng(0).normal(0, noise * samples.std(), len(samples))
    late = np.concatenate([np.zeros(40 * RATE), samples.round()]).astype(np.float32)
    assert voice.sound_in(Recording.of_samples(late, RATE), RATE) == voice.Sound.VOICE


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        (f"DIAL {TEXT}", ["DIAL"]),
        ("CHOOSE EITHER SEVEN BLUE OR YELLOW", ["SEVEN"]),
        (f"{TEXT} SEVEN DIAL", ["SEVEN", "DIAL"]),
    ],
)
def test_unspoken_words_count_as_zero_wherever_they_are(model, sentence, text, missing):
    whole = score(model, sentence)
    sentence.say(**{CHOOSE: text})
    scored = score(model, sentence)
    n_missing = sum({"DIAL": 4, "SEVEN": 5}[word] for word in missing)
    share = len(whole.phones) / (len(whole.phones) + n_missing)
    assert unspoken(scored) == missing
    assert scored.score == pytest.approx(share * whole.score, abs=0.05)
    assert scored.needs_work and scored.problem is None


@pytest.mark.parametrize("n_said", [2, 4])
def test_words_that_are_cut_off_with_the_recording_are_unspoken(model, sentence, n_said):
    whole = score(model, sentence)
    end_ms = whole.words[n_said - 1].phones[-1].end_ms
    sentence.record(CHOOSE, sentence.samples(CHOOSE)[: end_ms * RATE // 1000])
    scored = score(model, sentence)
    assert unspoken(scored) == TEXT.split()[n_said:]
    assert scored.score <= 2 * len(scored.phones) / len(whole.phones)


def test_a_text_of_only_a_noise_is_skipped(sentence):
    sentence.record("cough", sentence.samples(CHOOSE))
    sentence.say(cough="[noise]")
    result = pstrain.gop("en-us", audio=sentence.audio, transcription=sentence.text)
    assert [each.id for each in result.utterances] == [CHOOSE]
    assert result.skipped == [("cough", "the text has no word that can be scored")]


def test_an_output_that_was_emptied_is_written_again(model, sentence, tmp_path):
    outputs = {"output": tmp_path / "scores.jsonl", "html": tmp_path / "scores.html"}
    score(model, sentence, **outputs)
    written = [path.read_text() for path in outputs.values()]
    outputs["output"].write_text("")
    outputs["html"].write_text("edited")
    score(model, sentence, **outputs)
    assert [path.read_text() for path in outputs.values()] == written


def test_a_different_sentence_is_reported_in_every_output(model, sentence, tmp_path):
    sentence.say(**{CHOOSE: "DIAL SEVEN THREE NINE"})
    output, page = tmp_path / "scores.jsonl", tmp_path / "scores.html"
    outcome = sentence.command("gop", model, "--output", output, "--html", page)
    record = json.loads(output.read_text())
    assert (record["problem"], record["score"]) == ("different sentence", 0)
    assert f"{CHOOSE} (0.00 of 2): different sentence" in outcome.out
    assert "<strong>Different sentence.</strong>" in page.read_text()


def test_a_doubtful_reading_loses_only_a_part_of_its_score(corpora):
    folder = corpora / "more_learners"
    corpus = pstrain.Corpus.read(folder / "opus", folder / "etc/utterances.tsv")
    # The experts gave these 1.1 to 1.5. Their evidence is close to that of a wrong text.
    poor = pstrain.Corpus([corpus[name] for name in ("080020006", "096450017", "096490017")])
    for each in pstrain.gop("en-us", corpus=poor).utterances:
        mean = np.mean([phone.score for phone in each.phones])
        assert 0.1 * mean < each.score < 0.9 * mean
        assert each.needs_work


def test_poor_learners_are_told_from_different_sentences(learners):
    corpus, _, _ = learners(9)
    texts = [each.text for each in corpus]
    shifted = zip(corpus, [*texts[1:], texts[0]], strict=True)
    wrong = [replace(each, id=f"wrong-{each.id}", text=text) for each, text in shifted]
    scores = pstrain.gop("en-us", corpus=pstrain.Corpus([*corpus, *wrong])).utterances
    refused = [each.id.startswith("wrong") for each in scores if each.problem]
    assert refused.count(False) <= 1
    # About 85% are refused, and a sample of this size varies by 6 points.
    assert refused.count(True) >= 0.7 * len(wrong)
