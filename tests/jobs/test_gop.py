import json
import math
import re
import sys

import numpy as np
import pytest

from pstrain.errors import InputError
from pstrain.frontend import vtln
from pstrain.jobs.gop import gop
from pstrain.pronunciation import self_test

CHOOSE = "rms_test_003"
WORDS = {"Choose": "CH UW Z", "either": "IY DH ER", "blue": "B L UW", "or": "AO R"}
WORDS |= {"yellow": "Y EH L OW"}
LINES = [f"{CHOOSE} {word} {phones}" for word, phones in WORDS.items()]


@pytest.fixture
def sentence(make_corpus):
    return make_corpus(1, "rms")


@pytest.fixture
def score_listed(model, tmp_path):
    def score(corpus, text):
        (tmp_path / "phones").write_text(text)
        return gop(model, **corpus.arguments, phones=tmp_path / "phones")

    return score


def test_json_lines_go_to_the_output_or_down_a_pipe(model, corpus, tmp_path):
    corpus.command("gop", model, "--output", tmp_path / "scores.jsonl", "--threshold", 0.9)
    text = (tmp_path / "scores.jsonl").read_text()
    assert corpus.command("gop", model, "--threshold", 0.9).out == text
    records = list(map(json.loads, text.splitlines()))
    assert [(r["id"], " ".join(w["word"] for w in r["words"])) for r in records] == [
        *corpus.texts.items()
    ]
    phones = [phone for record in records for word in record["words"] for phone in word["phones"]]
    for phone in phones:
        assert " ".join(phone) == (
            "phone start_ms end_ms gop probability is_correct heard score needs_work "
            "colour ipa substitute substitute_ipa"
        )
        assert phone["phone"] != "SIL"
        assert phone["probability"] == pytest.approx(math.exp(phone["gop"]), abs=1e-6)
        assert phone["is_correct"] == (phone["probability"] >= 0.9)
    assert {phone["is_correct"] for phone in phones} == {True, False}
    for word in (word for record in records for word in record["words"]):
        scores = [phone["score"] for phone in word["phones"]]
        assert (
            word["score"] == pytest.approx(np.mean(scores), abs=1e-3)
            and 0 <= min(scores) <= max(scores) <= 2
        )
        assert word["needs_work"] == any(phone["needs_work"] for phone in word["phones"])
    assert all(record["score"] > 1.7 and not record["needs_work"] for record in records)


@pytest.mark.parametrize("level", [0, 1])
def test_a_damaged_vowel_is_flagged_and_the_rest_pass(model, make_corpus, level):
    corpus, rng, places = make_corpus(16), np.random.default_rng(0), []
    for each in gop(model, **corpus.arguments).utterances:
        target = [phone for phone in each.phones if phone.phone[0] in "AEIOU"][0]  # noqa: RUF015
        samples = corpus.samples(each.id)
        part = samples[16 * target.start_ms : 16 * target.end_ms]
        part[:] = rng.normal(0, level * samples.std(), len(part))
        corpus.record(each.id, samples)
        places.append(each.phones.index(target))
    verdicts = [[p.is_correct for p in u.phones] for u in gop(model, **corpus.arguments).utterances]
    assert np.mean([own.pop(place) for own, place in zip(verdicts, places, strict=True)]) < 0.25
    assert np.concatenate(verdicts).mean() > 0.7


def test_a_wrong_phone_is_marked_with_and_without_colour(model, sentence, tmp_path, monkeypatch):
    (tmp_path / "phones").write_text("\n".join(LINES).replace("CH UW", "CH AA"))
    words = "gop", model, "--phones", tmp_path / "phones"
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = sentence.command(*words, terminal=True).out
    assert "\033[1;31m[AA>UW]\033[0m" in coloured
    assert "\033[32mCH\033[0m" in coloured
    monkeypatch.setenv("NO_COLOR", "1")
    plain = sentence.command(*words, terminal=True)
    assert "Choose /CH [AA>UW] [Z?]/" in plain.out and "A flag is a hint" in plain.out
    assert "general calibration" in plain.err
    assert re.search(r"\n  100% of the words spoken, \d+ words a minute, no pause\n", plain.out)
    assert "Choose /tʃ [\u0251>u] [z?]/" in sentence.command(*words, "--ipa", terminal=True).out


def test_control_characters_do_not_reach_the_terminal(model, sentence, tmp_path):
    sentence.define("\033[2JOR AO R")
    sentence.say(**{CHOOSE: "CHOOSE EITHER BLUE \033[2JOR YELLOW"})
    for subcommand in "gop", "align":
        out = sentence.command(subcommand, model, "--output", tmp_path / "out.jsonl").out
        assert "\ufffd[2JOR" in out


def test_every_form_of_phone_list_gives_the_dictionarys_scores(model, sentence, score_listed):
    expected = gop(model, **sentence.arguments).utterances[0]
    by_phone = [
        f"{CHOOSE}\t{index}\t{word}\t{phone}\t2.0\n"
        for index, (word, phones) in reversed(list(enumerate(WORDS.items(), 8)))
        for phone in phones.split()
    ]
    as_floats = re.sub(r"(\t\d+)\t", r"\1.0\t", "".join(by_phone))
    by_word = [f"{CHOOSE};{word};{phones}\r\n" for word, phones in WORDS.items()]
    sentence.dictionary.unlink()
    for text in (
        "\n".join(LINES).replace("UW", "UW1"),
        "utterance\tword_index\tword\tphone\tscore\n" + "".join(by_phone),
        "utt\tword_index\tword\tphone\tscore\n" + as_floats,
        "\ufeffID;Word;Phones\r\n" + "".join(by_word),
    ):
        (found,) = score_listed(sentence, text).utterances
        assert found.phones == expected.phones
        assert [word.word for word in found.words] == list(WORDS)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("blue B", "glue G", "not those of"), ("AO R", "AO XX", "phones:4: or uses the phone XX")],
)
def test_a_faulty_listing_skips_only_its_utterance(corpus, score_listed, old, new, cause):
    result = score_listed(corpus, "\n".join(LINES).replace(old, new))
    assert len(result.utterances) == 2
    assert cause in dict(result.skipped)[CHOOSE]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lists no phones"),
        (f"{CHOOSE} choose\n", "phones:1: expected an utterance, a word and its phones"),
        ("other choose CH\n", "lists other, but the corpus has"),
        ("id,word,phone\na,b,B\n", "needs a column word_index"),
        ("id,word_index,word,phone\na,x,b,B\n", "phones:2: word_index must be"),
        ("id,word_index,word,phone\na,0,b,B\na,0,c,K\n", "phones:3: word 0 of a is c"),
    ],
)
def test_unreadable_phone_lists_are_refused(sentence, score_listed, text, cause):
    with pytest.raises(InputError, match=cause):
        score_listed(sentence, text)


def test_bad_options_are_refused_before_any_work(model, sentence):
    with pytest.raises(InputError, match="named twice"):
        gop(model, **sentence.arguments, output=sentence.text)
    with pytest.raises(InputError, match="is a folder"):
        gop(model, **sentence.arguments, html=sentence.audio)
    with pytest.raises(InputError, match="from 0 to 1"):
        gop(model, **sentence.arguments, threshold=40)


def test_a_childs_higher_formants_are_not_taken_for_errors(model, make_corpus, monkeypatch):
    corpus = make_corpus(6, "slt")
    for name in corpus.texts:
        corpus.record(name, corpus.samples(name), round(1.3 * 16000))

    def share_correct():
        scores = gop(model, **corpus.arguments)
        return np.mean([phone.is_correct for each in scores.utterances for phone in each.phones])

    normalised = share_correct()
    monkeypatch.setattr(vtln, "alternatives", lambda front_end: [])
    assert normalised > share_correct() + 0.15


def test_the_self_test_finds_damage_and_passes_the_rest(model, make_corpus, monkeypatch):
    monkeypatch.setattr(self_test, "MAX_TRIALS", 40)
    outcome = make_corpus(12).command("gop", model, "--self-test")
    rows = {line.split()[0]: re.findall(r"([\d.]+)%", line) for line in outcome.out.splitlines()}
    assert float(*rows["none"]) > 85
    for kind in self_test.KINDS:
        flagged, passed, held = map(float, rows[kind])
        assert flagged > 60 and passed > 80 and held > 90


def test_trimming_and_noise_subtraction_keep_the_recordings_own_times(model, sentence):
    (clean,) = gop(model, **sentence.arguments).utterances
    samples = np.pad(sentence.samples(CHOOSE), (32000, 16000))
    noisy = samples + np.random.default_rng(0).normal(0, 300, len(samples))
    sentence.record(CHOOSE, noisy.astype(np.int16))
    plain, trimmed, subtracted = (
        gop(model, **sentence.arguments, **options).utterances[0]
        for options in ({}, {"trim": True}, {"trim": True, "noise_subtraction": 2})
    )
    for each in trimmed, subtracted:
        moves = [a.start_ms - b.start_ms for a, b in zip(each.phones, clean.phones, strict=True)]
        assert np.median(moves) == pytest.approx(2000, abs=15)
    assert plain.phones != trimmed.phones
    assert sum(p.gop for p in subtracted.phones) > sum(p.gop for p in trimmed.phones)


def test_an_embedder_needs_its_extra(model, sentence, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    for extra, words in [
        ("encoder", ("gop", model, "--embedder=en-us")),
        ("neural", ("train-embedder", tmp_path, "--model=en-us")),
    ]:
        outcome = sentence.command(*words)
        assert outcome.status == 1 and re.search(rf"pip install .*\[{extra}", outcome.err)
