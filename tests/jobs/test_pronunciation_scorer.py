import gc
import io
import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
import threadpoolctl

import pstrain
from pstrain import InputError, limits
from pstrain.formats.audio import audio_file
from pstrain.pronunciation import text_match
from pstrain.pronunciation.evidence import AlignedSpeech

CHOOSE = "rms_test_003"
TEXT = "Choose either blue or yellow"
PHONES = ["CH UW Z", "IY DH ER", "B L UW", "AO R", "Y EH L OW"]
RATE = 16000


@pytest.fixture(scope="module")
def scorer():
    return pstrain.PronunciationScorer("en-us")


@pytest.fixture
def sentence(make_corpus):
    return make_corpus(1, "rms")


@pytest.fixture
def samples(sentence):
    return sentence.samples(CHOOSE)


def upload(samples, container, codec, options=None):
    file = io.BytesIO()
    with av.open(file, "w", container, options) as output:
        stream = output.add_stream(codec, 48000)
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.sample_rate = RATE
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def test_a_request_gives_the_json_of_gop(scorer, sentence, samples, tmp_path):
    text = "Choose eitherr, blue or 1 yellow!"
    sentence.say(**{CHOOSE: text})
    output = tmp_path / "scores.jsonl"
    pstrain.gop(scorer.model, audio=sentence.audio, transcription=sentence.text, output=output)
    result = scorer.score(samples, RATE, text, id=CHOOSE)
    assert json.loads(result.to_json()) == result.to_dict() == json.loads(output.read_text())
    assert [word.word for word in result.words if word.guessed] == ["eitherr"]


def test_every_form_of_the_same_samples_gives_the_same_result(scorer, sentence, samples):
    expected = scorer.score(samples, RATE, TEXT)
    assert expected.score > 1.8
    wav = sentence.wav(CHOOSE).read_bytes()
    assert scorer.score(samples / 32768, RATE, TEXT) == expected
    assert scorer.score(np.column_stack([samples, samples]), RATE, TEXT) == expected
    assert scorer.score(wav, TEXT) == scorer.score(bytearray(wav), None, TEXT) == expected
    faster = scorer.score(audio_file.resampled(samples, RATE, 44100), 44100, TEXT)
    assert faster.score == pytest.approx(expected.score, abs=0.02)


@pytest.mark.parametrize(
    "form",
    [
        ("webm", "libopus"),
        ("webm", "libopus", {"live": "1"}),  # it states no duration, as from a browser
        ("ogg", "libopus"),
        ("mp4", "aac"),
    ],
)
def test_an_upload_is_scored_unless_it_is_cut_off(scorer, samples, form):
    data = upload(samples, *form)
    expected, result = scorer.score(samples, RATE, TEXT), scorer.score(data, TEXT)
    assert result.score == pytest.approx(expected.score, abs=0.05)
    assert result.words[-1].start_ms == pytest.approx(expected.words[-1].start_ms, abs=30)
    with pytest.raises(InputError, match=r"^the audio .*cut off"):
        scorer.score(data[: len(data) // 2], TEXT)


def test_bad_requests_are_refused_with_their_cause(scorer, samples, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 5)
    too_long = np.tile(samples, 4)
    for arguments, cause in [
        ((b"", TEXT), "the audio is empty"),
        ((b"<html>" * 100, TEXT), "not audio"),
        ((samples, TEXT), "with its sample rate"),
        (("a.wav", TEXT), "give the bytes of the file"),
        ((io.BytesIO(), TEXT), "give the bytes of the file"),
        ((samples, "16000", TEXT), "must be a number"),
        ((samples, RATE), "give the text"),
        ((samples, 8000, TEXT), "sampled at 8000 Hz"),
        ((samples, RATE, " ?! "), "^the text has no words"),
        ((samples, RATE, "a " * limits.REQUEST_CHARACTERS), "limit of 20,000 characters"),
        ((too_long, RATE, TEXT), "limit of 5 seconds"),
        ((upload(too_long, "webm", "libopus"), TEXT), "limit of 5 seconds"),
        ((audio_file.encoded(too_long, RATE, "WAV"), TEXT), "limit of 5 seconds"),
    ]:
        with pytest.raises(InputError, match=cause):
            scorer.score(*arguments)
    with pytest.raises(InputError, match="for each word; the text has 5"):
        scorer.score(samples, RATE, TEXT, phones=PHONES[1:])
    with pytest.raises(InputError, match=r"^yellow uses the phone XX"):
        scorer.score(samples, RATE, TEXT, phones=[*PHONES[:-1], "XX"])


@pytest.mark.parametrize("n_sample", [0, 100, RATE])
def test_silence_is_a_result_and_not_an_error(scorer, n_sample):
    result = scorer.score(np.zeros(n_sample), 48000, TEXT)
    assert (result.problem, result.score, result.colour) == ("no speech", 0, "red")
    assert (result.completeness, result.speaking_rate, result.pauses) == (0, None, [])


def test_markup_is_ignored_even_in_a_text_that_is_checked_twice(scorer, samples, monkeypatch):
    monkeypatch.setattr(text_match, "_POOR_GOP", 0)
    marked = scorer.score(samples, RATE, TEXT.replace("blue", "<b>blue</b>"))
    assert [word.word for word in marked.words] == TEXT.lower().split() and marked.score > 1.8
    wrong = scorer.score(samples, RATE, "Dial <b>seven</b> three nine")
    assert wrong.problem == "different sentence"


def test_no_request_changes_another_or_the_process(scorer, samples):
    """A guess of "blooz" in a shared lexicon would change how "blooz's" is guessed."""
    texts = [TEXT.replace("blue", word) for word in ("blooz's", "blooz", "BLOOZ", "2", "<b>blue")]

    def score(text):
        return scorer.score(samples, RATE, text)

    alone = list(map(score, texts))
    with threadpoolctl.threadpool_limits(2, "blas"):
        before = threadpoolctl.threadpool_info()
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(score, texts[::-1] * 3)) == alone[::-1] * 3
        assert threadpoolctl.threadpool_info() == before
    assert not scorer.lexicon().guessed and not scorer.lexicon().matches("blooz")


def test_memory_does_not_grow_with_requests(scorer, samples):
    data = upload(samples[:RATE], "webm", "libopus")

    def held_after(letters):
        for letter in letters:
            scorer.score(data, f"Choose ei{letter}{letter}ther")
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        growth = -held_after("bcd") + held_after("fghjklmn")
    finally:
        tracemalloc.stop()
    assert growth < 50_000  # the samples of one request take 400,000 bytes


def test_gop_reads_a_loaded_models_dictionary_again_only_if_it_changes(model, sentence):
    loaded = pstrain.AcousticModel.load(model)
    first, second = (loaded.cached_lexicon(sentence.dictionary) for _ in range(2))
    assert first is not second and first.entries is second.entries
    sentence.define("BLOO B L UW")
    sentence.say(**{CHOOSE: "CHOOSE EITHER BLOO OR YELLOW"})
    (scored,) = pstrain.gop(loaded, **sentence.arguments, unknown_words="skip").utterances
    assert scored.words[2].ipa == "blu"


def test_words_have_times_and_a_sentence_has_its_fluency(scorer, samples):
    fluent = scorer.score(samples, RATE, TEXT)
    for word in fluent.words:
        assert (word.start_ms, word.end_ms) == (word.phones[0].start_ms, word.phones[-1].end_ms)
    minutes = (fluent.words[-1].end_ms - fluent.words[0].start_ms) / 60_000
    assert fluent.speaking_rate == pytest.approx(5 / minutes, abs=0.1)
    assert (fluent.completeness, fluent.pauses) == (1, [])

    gap_ms = fluent.words[2].start_ms
    hiss = np.random.default_rng(0).normal(0, 3, RATE).astype(np.int16)
    halting = scorer.score(np.insert(samples, 16 * gap_ms, hiss), RATE, f"{TEXT} tomorrow")
    (pause,) = halting.pauses
    assert (pause.start_ms, pause.duration_ms) == pytest.approx((gap_ms, 1000), abs=80)
    assert halting.completeness == 0.833 and halting.speaking_rate < fluent.speaking_rate
    assert (halting.words[-1].start_ms, halting.words[-1].colour) == (None, "red")


def test_colours_follow_the_scores_and_only_a_flagged_phone_has_a_substitute(scorer, samples):
    phones = ["CH UW Z", "IY DH ER", "B L AA", "AO R", "Y EH M OW"]
    result = scorer.score(samples, RATE, TEXT, phones=phones)
    for item in result, *result.words, *result.phones:
        assert (item.colour == "green") == (item.score >= result.cutoff)
        assert (item.colour == "red") == (item.score < min(1.5, result.cutoff))
    assert all(phone.needs_work == (phone.colour != "green") for phone in result.phones)
    named = [phone for phone in result.phones if phone.substitute]
    assert all(phone.needs_work for phone in named)
    assert {(phone.phone, phone.substitute, phone.substitute_ipa) for phone in named} == {
        ("AA", "UW", "u"),
        ("M", "L", "l"),
    }


def test_a_different_sentence_has_no_substitutes(scorer, samples, monkeypatch):
    phones = ["CH UW Z", "IY DH ER", "B L AA", "AO R", "Y EH M OW"]
    attempt = scorer.score(samples, RATE, TEXT, phones=phones)
    assert any(phone.substitute for phone in attempt.phones)
    monkeypatch.setattr(AlignedSpeech, "matches_text", False)
    result = scorer.score(samples, RATE, TEXT, phones=phones)
    assert result.problem == "different sentence" and result.phones
    assert not any(phone.substitute or phone.substitute_ipa for phone in result.phones)


def test_a_named_substitute_is_what_slt_really_said(scorer, corpora):
    slt = pstrain.Corpus.read(corpora / "slt/flac", corpora / "slt/etc/slt_test.transcription")
    phone_set = scorer.measurer.substitutes.phone_set
    rng = np.random.default_rng(1)
    are_right = []
    for utterance in slt:
        samples = utterance.samples(RATE)
        words = scorer.score(samples, RATE, utterance.text).words
        text = " ".join(word.word for word in words)
        for index in rng.choice(len(words), 2):
            expected = [[phone.phone for phone in word.phones] for word in words]
            place = rng.integers(len(expected[index]))
            spoken = expected[index][place]
            alike = [x for x in phone_set.phones if phone_set.are_of_one_kind(x, spoken)]
            expected[index][place] = rng.choice([x for x in alike if x != spoken])
            result = scorer.score(samples, RATE, text, phones=list(map(" ".join, expected)))
            phones = result.words[index].phones
            if phones and phones[place].substitute:
                are_right.append(phones[place].substitute == spoken)
    assert len(are_right) >= len(slt) and np.mean(are_right) >= 0.8
