"""TextGrids, ELAN files and subtitles as a corpus's text."""

import chapters
import pytest
from annotation_files import Elan
from praatio import textgrid

from pstrain import Corpus, InputError

SRT = """1
00:00:01,000 --> 00:00:02,500
{\\an8}<i>It was</i>
<font color="red">in</font>

2
00:00:03,000 --> 00:00:04,000
the year
1908
"""
VTT = """WEBVTT - a title
Kind: captions

NOTE not said

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.500 align:start
<v Ann>It was
in</v>

00:00:03.000 --> 00:00:04.000
the<00:00:03.500><c> year</c>&nbsp;1908
"""
ROLLING = """WEBVTT

00:00:01.000 --> 00:00:02.490
\x20
It was in

00:00:02.490 --> 00:00:02.500
It was in
\x20

00:00:03.000 --> 00:00:04.000
It was in
the year 1908
"""
SEGMENTS = [("Ann", (0.5, 2), 'say "\u017eluv"'), ("Bo", (0.5, 1), "yes"), ("Bo", (3, 4), "no")]


@pytest.fixture
def audio(tmp_path):
    chapters.record(tmp_path / "talk.wav", [chapters.quiet(5)])
    return tmp_path / "talk.wav"


def segments(corpus):
    return [(each.speaker, each.span, each.text) for each in corpus]


def write_textgrid(path, form="long_textgrid", encoding="utf-8"):
    grid = textgrid.Textgrid()
    for name in "Ann", "Bo":
        entries = [(*span, text) for who, span, text in SEGMENTS if who == name]
        grid.addTier(textgrid.IntervalTier(name, entries, 0, 5))
    grid.addTier(textgrid.PointTier("bell", [(1, "ding")], 0, 5))
    grid.addTier(textgrid.IntervalTier("phones", [(1, 2, "AH")], 0, 5))
    grid.save(path, form, True)
    mark = "" if encoding == "utf-8" else "\ufeff"
    path.write_text(mark + path.read_text("utf-8"), encoding, newline="\r\n" if mark else "\n")


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-be", "utf-16-le", "utf8"])
def test_each_interval_tier_of_a_textgrid_is_a_speaker(audio, form, encoding):
    write_textgrid(path := audio.with_suffix(".TextGrid"), form, encoding)
    for places in (audio.parent, None), (audio, None), (None, path), (audio, path):
        assert segments(Corpus.read(*places)) == SEGMENTS


def test_elans_top_tiers_are_speakers(audio):
    document = Elan()
    document.link("file:///talk.wav", 500)
    document.tier("first", participant="Ann")
    document.timed(0, 1500, SEGMENTS[0][2])
    document.tier("Bo")
    document.timed(0, 500, "yes")
    last = document.timed(2500, 3500, "no")
    document.tier("translation", "Bo")
    document.child(last, "nein")
    path = document.save(audio.with_name("other.eaf"))
    assert segments(Corpus.read(audio, path)) == SEGMENTS
    with pytest.raises(InputError, match="name its recording with --audio"):
        Corpus.read(None, path)


@pytest.mark.parametrize(
    ("name", "text"), [("talk.srt", SRT), ("talk.vtt", VTT), ("talk.en-GB.vtt", ROLLING)]
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_subtitles_are_the_text_of_the_whole_recording(audio, name, text, encoding, newline):
    audio.with_name(name).write_text(text, encoding, newline=newline)
    (utterance,) = Corpus.read(audio.parent)
    assert (utterance.text, utterance.span) == ("It was in the year 1908", None)
    assert [cue.start for cue in utterance.cues] == [1, 3]


def test_plain_text_and_lists_come_first_and_other_texts_must_agree(audio):
    audio.with_suffix(".srt").write_text(SRT)
    audio.with_suffix(".vtt").write_text(VTT)
    audio.with_name("notes.txt").write_text("recorded in the kitchen")
    assert len(Corpus.read(audio.parent)) == 1
    write_textgrid(audio.with_suffix(".TextGrid"))
    with pytest.raises(InputError, match="has texts that differ"):
        Corpus.read(audio.parent)
    audio.with_name("notes.txt").write_text("talk listed")
    assert Corpus.read(audio.parent)[0].text == "listed"
    audio.with_suffix(".lab").write_text("plain")
    assert Corpus.read(audio.parent)[0].text == "plain"


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf", ".srt", ".vtt", ".ass"])
@pytest.mark.parametrize("content", [b"", b"just words\n", b"ooBinaryFile\x08\xff\x00\xe9"])
def test_a_damaged_file_is_named(audio, suffix, content):
    audio.with_suffix(suffix).write_bytes(content)
    with pytest.raises(InputError, match=f"talk{suffix}"):
        Corpus.read(audio.parent)
