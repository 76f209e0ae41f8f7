"""Align, score, cut and adapt on recordings whose text is not just what was said."""

from types import SimpleNamespace

import chapters
import numpy as np
import pytest
from chapters import music, quiet, words_of
from projects import refusal, succeed

import pstrain
from pstrain.frontend import recording

UNSPOKEN = "Nobody should imagine that such a peculiar sentence was ever uttered by anybody"
WRONG = "handkerchief"


@pytest.fixture(scope="module")
def en_us():
    model = pstrain.AcousticModel.load("en-us")
    lexicon = model.lexicon()
    model.lexicon = lambda *_: lexicon  # reading it takes longer than most of these tests
    return model


@pytest.fixture(scope="module")
def talk(demo_corpus, en_us, tmp_path_factory):
    """Over a minute of speech, with the true times of each token, or None."""
    said, path = chapters.sentences(demo_corpus)[:40], tmp_path_factory.mktemp("talk") / "talk.wav"
    opening, missing = said[:3], said[20]
    parts = [*said[:10], music(6), *said[10:30], quiet(12), *said[30:]]
    spans = dict(zip(map(id, parts), chapters.record(path, parts), strict=True))
    separate = pstrain.align(en_us, corpus=pstrain.Corpus(said), exact_text=True).utterances
    tokens = [(word, None) for word in f"{UNSPOKEN} once more".split()]
    for number, (each, timed) in enumerate(zip(said, separate, strict=True)):
        offset = 1000 * spans[id(each)][0]
        if each not in (*opening, missing):
            tokens += [(x.text, (offset + x.start_ms, offset + x.end_ms)) for x in timed.tokens]
        if number == 14:
            tokens[-3] = WRONG, None
        if number == 25:
            tokens += [(word, None) for word in UNSPOKEN.split()]
    path.with_suffix(".txt").write_text(" ".join(text for text, _ in tokens))
    extra = [spans[id(part)] for part in (*opening, parts[10], missing)]
    return SimpleNamespace(path=path, tokens=tokens, extra=extra)


def share_in_place(found, tokens):
    pairs = [(own, times) for own, (_, times) in zip(found, tokens, strict=True) if times]
    return np.mean([(abs(np.array(own, float) - times) <= 100).all() for own, times in pairs])


def is_marked(span, stretches):
    middle = 500 * sum(span)
    return any(each.start_ms < middle < each.end_ms for each in stretches)


@pytest.mark.parametrize("block_seconds", [120, 20])
def test_the_right_words_keep_their_times_and_the_rest_get_none(
    en_us, talk, monkeypatch, block_seconds
):
    monkeypatch.setattr(recording, "BLOCK_SECONDS", block_seconds)
    (timed,) = pstrain.align(en_us, audio=talk.path).utterances
    assert share_in_place([(x.start_ms, x.end_ms) for x in timed.tokens], talk.tokens) > 0.98
    absent = [word for word, (_, times) in zip(timed.words, talk.tokens, strict=True) if not times]
    assert {(word.start_ms, word.end_ms, word.confidence) for word in absent} == {(None, None, 0)}
    assert all(is_marked(span, timed.untranscribed) for span in talk.extra)
    assert np.median([word.confidence for word in timed.words if word.phones]) > 0.9


def test_mismatches_are_listed_and_exact_text_has_none(en_us, talk, tmp_path):
    pstrain.align(en_us, audio=talk.path, output=tmp_path)
    rows = [row.split("\t") for row in (tmp_path / "mismatches.tsv").read_text().splitlines()]
    assert [row[4] for row in rows if row[1] == "not found"][1:] == [WRONG, UNSPOKEN]
    assert '"untranscribed"' in (tmp_path / "talk.TextGrid").read_text()
    (timed,) = pstrain.align(en_us, audio=talk.path, output=tmp_path, exact_text=True).utterances
    assert all(word.phones for word in timed.words) and not timed.untranscribed
    assert not (tmp_path / "mismatches.tsv").exists()


def test_text_that_repeats_itself_is_followed(en_us, demo_corpus, tmp_path):
    spans = chapters.chapter(tmp_path / "a.wav", (said := chapters.sentences(demo_corpus)[:2]) * 20)
    (timed,) = pstrain.align(en_us, audio=tmp_path).utterances
    owners = [
        span for span, each in zip(spans, said * 20, strict=True) for _ in words_of(each).split()
    ]
    assert len(owners) > 150
    assert all(a < x.start_ms / 1000 < b for x, (a, b) in zip(timed.words, owners, strict=True))


def test_gop_scores_a_wrong_word_and_lists_unspoken_ones(en_us, talk, tmp_path):
    (scored,) = pstrain.gop(en_us, audio=talk.path, html=tmp_path / "a.html").utterances
    times = [
        (w.phones[0].start_ms, w.phones[-1].end_ms) if w.phones else (None,) * 2
        for w in scored.words
    ]
    assert share_in_place(times, talk.tokens) > 0.95
    (wrong,) = (word for word in scored.words if word.word == WRONG)
    assert np.mean([phone.is_correct for phone in wrong.phones]) < 0.4
    assert [word.word for word in scored.words if not word.phones][-13:] == UNSPOKEN.lower().split()
    assert is_marked(talk.extra[-1], scored.untranscribed)
    assert "<s>peculiar</s>" in (tmp_path / "a.html").read_text()


def test_segments_hold_just_their_own_words(talk, tmp_path):
    outcome = succeed("segment", "en-us", "--audio", talk.path, "--output", tmp_path / "cut")
    assert "hours kept" in outcome.out
    segments, n_kept = pstrain.Corpus.read(tmp_path / "cut"), 0
    for each in segments:
        start, end = 1000 * np.array(each.span)
        inside = [x for x, t in talk.tokens if t and t[1] > start + 30 and t[0] < end - 30]
        assert each.text.split() == inside and each.audio == talk.path and end - start <= 15_000
        assert not any(start < 500 * sum(span) < end for span in talk.extra)
        n_kept += len(inside)
    assert n_kept > 0.9 * sum(bool(times) for _, times in talk.tokens)
    assert "holds the recordings" in refusal(
        "segment", "en-us", "--audio", talk.path, "--output", talk.path.parent
    )


def test_adapt_cuts_a_long_recording(model, demo_corpus, tmp_path):
    chapters.chapter(path := tmp_path / "wav/a.wav", chapters.sentences(demo_corpus)[:40])
    words = demo_corpus / "etc/demo.dic"
    result = pstrain.adapt(model, audio=path, dictionary=words, output=tmp_path / "new")
    assert result.n_utterance > 4 and 50 < result.seconds < 15 * result.n_utterance


def test_text_of_another_recording_is_refused(en_us, demo_corpus, tmp_path):
    chapters.record(tmp_path / "a.wav", [music(5)])
    (tmp_path / "a.txt").write_text(UNSPOKEN)
    with pytest.raises(pstrain.InputError, match="no word of the text was found"):
        pstrain.align(en_us, audio=tmp_path, output=tmp_path / "out")
