"""TextGrids and subtitles, in and out."""

import chapters
import pysubs2
import pytest
import webvtt
from chapters import words_of
from praatio import textgrid

import pstrain
from pstrain.alignment import subtitles
from pstrain.formats.annotations import Interval


@pytest.fixture
def said(demo_corpus):
    return chapters.sentences(demo_corpus)[:6]


@pytest.fixture
def align(model, demo_corpus, tmp_path):
    words = demo_corpus / "etc/demo.dic"
    return lambda **options: pstrain.align(
        model, **{"audio": tmp_path / "in", "dictionary": words, **options}
    )


def test_a_recording_in_segments_gets_one_textgrid_with_each_speakers_tiers(said, align, tmp_path):
    spans = chapters.record(tmp_path / "in/talk.wav", [chapters.quiet(2), *said, chapters.quiet(1)])
    grid = textgrid.Textgrid()
    for first, name in enumerate(["Ann", "B\u00f8"]):
        entries = [(*x, words_of(y)) for x, y in zip(spans[1:], said, strict=False)][first::2]
        grid.addTier(textgrid.IntervalTier(name, entries, 0, spans[-1][1]))
    grid.save(tmp_path / "in/talk.TextGrid", "long_textgrid", True)
    last = align(output=tmp_path / "out").utterances[-1]
    assert (last.recording, last.speaker) == (str(tmp_path / "in/talk.wav"), "B\u00f8")
    assert last.offset_ms == round(1000 * spans[-2][0])
    (path,) = (tmp_path / "out").glob("*.TextGrid")
    made = textgrid.openTextgrid(path, False)
    assert path.name == "talk.TextGrid" and made.maxTimestamp == pytest.approx(spans[-1][1])
    assert {"Ann - words", "Ann - phones", "B\u00f8 - phones"} < set(made.tierNames)
    start, _, label = made.getTier("B\u00f8 - words").entries[-1]
    assert (round(1000 * start), label) == (
        last.offset_ms + last.words[-1].start_ms,
        last.words[-1].word,
    )
    with pytest.raises(pstrain.InputError, match="is the text to align"):
        align(output=tmp_path / "in")
    again = pstrain.Corpus.read(tmp_path / "in", path)
    assert sorted(" ".join(x.text for x in again).split()) == sorted(
        " ".join(map(words_of, said)).split()
    )


def test_segments_that_overlap_lose_no_word(said, align, tmp_path):
    (span,) = chapters.record(path := tmp_path / "in/talk.wav", said[:1])
    twice = [pstrain.Utterance(name, path, said[0].text, span=span) for name in "ab"]
    align(audio=None, corpus=pstrain.Corpus(twice), output=tmp_path / "a.TextGrid")
    grid = textgrid.openTextgrid(tmp_path / "a.TextGrid", False)
    assert grid.getTier("words").entries == grid.getTier("words 2").entries != ()


def test_subtitles_with_wrong_times_get_the_right_ones(said, align, tmp_path):
    spans = chapters.record(tmp_path / "in/talk.wav", said)
    texts = [f"{words_of(x).capitalize()}.".replace(" ", "\n", 1) for x in said]
    late = [(start + 3, end + 3) for start, end in spans]
    chapters.subtitles(tmp_path / "in/talk.srt", [*late, (30, 31)], [*texts, "\u266a"])
    align(output=tmp_path / "out", format="srt")
    *cues, tune = pysubs2.load(tmp_path / "out/talk.srt")
    assert [cue.plaintext for cue in cues] == texts and 26_500 < tune.start < 27_600
    assert all(
        a <= x.start / 1000 < x.end / 1000 <= b for x, (a, b) in zip(cues, spans, strict=True)
    )


def test_plain_text_becomes_short_subtitles(said, align, tmp_path):
    spans = chapters.record(tmp_path / "in/talk.wav", said)
    text = f"{words_of(said[0])} ! {' - '.join(map(words_of, said[1:]))} ."
    (tmp_path / "in/talk.txt").write_text(text)
    align(output=tmp_path / "talk.vtt")
    cues = webvtt.read(tmp_path / "talk.vtt").captions
    assert " ".join(cue.text for cue in cues).split() == text.split()
    assert cues[0].text.endswith("!") and cues[0].end_in_seconds <= spans[0][1] and len(cues) > 2
    assert all(len(x.lines) <= 2 and max(map(len, x.lines)) <= 42 for x in cues)


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_text_is_not_taken_for_markup(tmp_path, format):
    text = r"<b>a</b> --> {\an8} R&D \N"
    (path := tmp_path / f"a.{format}").write_text(subtitles.as_text([Interval(1, 2, text)], format))
    assert not {"<b>", "{\\a"} & {path.read_text()[n : n + 3] for n in range(99)}
    (cue,) = pstrain.formats.subtitles.read(path).cues
    assert cue.text.replace("\u2060", "") == text and path.read_text().count("-->") == 1
