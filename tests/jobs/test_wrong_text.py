"""The text of other speech is not found, and the right text is, even in noise."""

import logging
from dataclasses import replace

import chapters
import numpy as np
import pytest
from chapters import RATE, words_of

import pstrain


@pytest.fixture(scope="module")
def en_us():
    return pstrain.AcousticModel.load("en-us")


@pytest.fixture(scope="module")
def book(corpora):
    """Twelve read utterances, of about 14 s each."""
    corpus = pstrain.Corpus.read(corpora / "readers", corpora / "readers/etc/every_utterance.txt")
    return [each for each in corpus[100:160] if each.duration() > 12][:12]


def share_found(words):
    return np.mean([bool(word.phones) for word in words])


def in_noise(samples, decibels=10):
    noise = np.random.default_rng(0).normal(0, samples.std() / 10 ** (decibels / 20), len(samples))
    return (samples + noise).clip(-32768, 32767).astype(np.int16)


@pytest.mark.parametrize("is_noisy", [False, True])
def test_a_sentence_is_found_only_in_its_own_recording(en_us, book, is_noisy):
    own, other = [], []
    for each, neighbour in zip(book[:6], book[6:], strict=True):
        samples = in_noise(each.samples(RATE)) if is_noisy else each.samples(RATE)
        own += en_us.align(samples, RATE, each.text).words
        other += en_us.align(samples, RATE, neighbour.text).words
    assert share_found(own) >= 0.97
    assert share_found(other) <= 0.05


def test_only_the_right_half_of_a_long_text_is_found(en_us, book):
    samples = np.concatenate([each.samples(RATE) for each in book[:8]])
    right, wrong = (" ".join(each.text for each in part) for part in (book[:4], book[8:]))
    tokens = en_us.align(samples, RATE, f"{right} {wrong}").tokens
    is_found = [token.start_ms is not None for token in tokens]
    assert np.mean(is_found[: len(right.split())]) >= 0.97
    assert np.mean(is_found[len(right.split()) :]) <= 0.05


def test_cutting_warns_of_a_text_in_the_wrong_order(en_us, book, tmp_path, caplog):
    chapters.record(tmp_path / "wav/a.wav", book[:4])
    (tmp_path / "wav/a.txt").write_text("\n".join(each.text for each in book[2:4] + book[:2]))
    with caplog.at_level(logging.WARNING):
        pstrain.segment(en_us, audio=tmp_path / "wav", output=tmp_path / "out")
    assert f"{tmp_path / 'out/mismatches.tsv'} lists the mismatches" in caplog.text
    assert "in the order in which it was spoken" in caplog.text


@pytest.mark.parametrize("job", [pstrain.align, pstrain.segment, pstrain.adapt])
@pytest.mark.parametrize("n_utterance", [1, 6])
def test_every_job_refuses_the_text_of_other_speech(en_us, book, tmp_path, job, n_utterance):
    chapters.record(tmp_path / "wav/a.wav", book[:n_utterance])
    (tmp_path / "wav/a.txt").write_text("\n".join(each.text for each in book[-n_utterance:]))
    with pytest.raises(pstrain.InputError, match=r"[Cc]heck that (the|each) text"):
        job(en_us, audio=tmp_path / "wav", output=tmp_path / "out")
    assert not [path for path in (tmp_path / "out").rglob("*") if path.is_file()]


def test_training_refuses_a_chapter_with_the_text_of_another(book, tmp_path):
    chapters.record(tmp_path / "wav/a.wav", book[:6])
    (tmp_path / "wav/a.txt").write_text("\n".join(each.text for each in book[6:]))
    with pytest.raises(pstrain.InputError, match="check that the text"):
        pstrain.train(tmp_path / "project", audio=tmp_path / "wav", dictionary="en-us")


@pytest.mark.parametrize("exact_text", [False, True])
def test_one_wrong_text_among_right_ones_is_named(en_us, book, caplog, exact_text):
    corpus = pstrain.Corpus([book[0], replace(book[1], text=book[7].text)])
    with caplog.at_level(logging.WARNING):
        right, wrong = pstrain.align(en_us, corpus=corpus, exact_text=exact_text).utterances
    assert f"does not match the speech in 1 of 2 utterances: {wrong.id};" in caplog.text
    assert max(word.confidence for word in wrong.words) < 0.1
    assert np.median([word.confidence for word in right.words]) > 0.9
    assert share_found(wrong.words) == exact_text


def test_a_sentence_is_found_among_other_speech_or_other_text(en_us, demo_corpus):
    said = chapters.sentences(demo_corpus)[:3]
    sounds, texts = [each.samples(RATE) for each in said], list(map(words_of, said))
    assert share_found(en_us.align(np.concatenate(sounds), RATE, texts[1]).words) == 1
    unspoken = "nobody should imagine such a peculiar thing"
    words = en_us.align(sounds[1], RATE, f"{unspoken} {texts[1]} {unspoken}").words
    assert [word.word for word in words if word.phones] == texts[1].lower().split()


def test_a_text_of_one_repeated_syllable_is_not_its_own_decoy(en_us, demo_corpus):
    each = next(x for x in chapters.sentences(demo_corpus) if "TWO" in x.text.split())
    samples = each.samples(RATE)
    two = next(x for x in en_us.align(samples, RATE, words_of(each)).words if x.word == "two")
    clip = samples[two.start_ms * RATE // 1000 : two.end_ms * RATE // 1000]
    repeated = np.tile(np.concatenate([clip, chapters.quiet(1)[: RATE // 4]]), 5).astype(np.int16)
    assert share_found(en_us.align(repeated, RATE, "two two two two two").words) == 1
