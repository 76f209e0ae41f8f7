"""SRT, WebVTT and SubStation files, as they are read and retimed."""

import re

import pysubs2
import pytest

from pstrain import InputError
from pstrain.formats.annotations import subtitles
from pstrain.formats.annotations.intervals import Interval

SRT = """7
00:00:01,000 --> 00:00:02,500  X1:40 X2:600
{\\an8}<i>R&notes</i> &amp; a<br><span class="x">b</span>\\hc <3

9
0:0:3 --> 0:0:4
from 00:01:00,000 to 00:02:00,000
9:00 --> 10:00

1908
10
00:00:05.5 --> 00:00:06.25
<ruby>\u6f22<rp>(</rp><rt>kan</rt><rp>)</rp>\u5b57<rt>ji</ruby>"""
VTT = """WEBVTT - a title
Kind: captions

NOTE not said,
nor this

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.500 line:0
<v.loud Ann Lee>a &lt; b</v> <v Bo>c

2
00:00:03,000 --> 00:00:04,000
the<00:00:03.500><c.red> year</c>&nbsp;1908
3
00:00:05.500 --> 00:00:06.250
end
"""
ASS = """[Script Info]
Title: 0:00:01.00

[Events]
Format: Marked, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: Marked=0,0:00:01.00,0:00:02.50,Default,Ann,0,0,0,,{\\i1}Well, yes{a note}\\Nand\\hno
Comment: Marked=0,0:00:02.00,0:00:03.00,Default,,0,0,0,,not said
Dialogue: Marked=0,0:00:03.00,0:00:04.00,Default,,0,0,0,,{\\p1}m 0 0 l 9 9{\\p0}after
Dialogue: Marked=0,0:00:05.50,0:00:06.25,Signs,,0,0,0,,Bakery
"""
TEXTS = {
    "a.srt": (
        SRT,
        [
            "R&notes & a\nb c <3",
            "from 00:01:00,000 to 00:02:00,000\n9:00 --> 10:00\n1908",
            "\u6f22\u5b57",
        ],
    ),
    "a.vtt": (VTT, ["a < b c", "the year 1908", "end"]),
    "misnamed.srt": (VTT, ["a < b c", "the year 1908", "end"]),
    "a.ssa": (ASS, ["Well, yes\nand no", "after", "Bakery"]),
}
SAVED = [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")]


def times_of(document):
    return [(cue.start.seconds, cue.end.seconds) for cue in document.cues]


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(("encoding", "newline"), SAVED)
def test_every_cue_is_read_and_only_its_times_change(tmp_path, name, encoding, newline):
    text, shown = TEXTS[name]
    (path := tmp_path / name).write_text(text, encoding, newline=newline)
    document = subtitles.read(path)
    assert [cue.text for cue in document.cues] == shown
    assert times_of(document) == [(1, 2.5), (3, 4), (5.5, 6.25)]

    before, spans = path.read_bytes(), [(2, 3), (59.5, 61.5), (3600, 3601)]
    path.write_bytes(after := document.retimed(spans).encode())
    assert times_of(subtitles.read(path)) == spans
    any_time = re.compile(rb"(\d+:)?\d+:\d+(\.\d+|,\d{3})?")
    assert any_time.sub(b"", after) == any_time.sub(b"", before)
    assert text is not VTT or b"the<00:01:00.500>" in after


def test_voices_and_actors_are_speakers(tmp_path):
    for name, speakers in ("a.vtt", ["Ann Lee", "Bo"]), ("a.ssa", ["Ann"]):
        (path := tmp_path / name).write_text(TEXTS[name][0])
        assert [run.speaker for run in subtitles.read(path).cues[0].runs] == speakers


CUE = "1\n00:00:01,000 --> 00:00:02,000\nhello\n\n"


@pytest.mark.parametrize("suffix", [".srt", ".vtt"])
@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("2", "cut off"),
        ("2\n00:0", "cut off"),
        ("2\n00:00:03,000 --> 00", "cut off"),
        ("2\n00:00:03,000 --> 00:00:04,0", "cut off"),
        ("2\n00:00:03,000 --> 00:00:O4,000\nlost\n", ":6: expected a subtitle's start"),
        ("2\n00:00:03,000 - 00:00:04,000\nlost\n", ":6: expected a subtitle's start"),
    ],
)
def test_no_cue_is_lost_in_silence(tmp_path, suffix, rest, cause):
    (path := tmp_path / f"a{suffix}").write_text(CUE + rest)
    with pytest.raises(InputError, match=cause):
        subtitles.read(path)


def test_a_cut_line_of_dialogue_is_refused(tmp_path):
    (path := tmp_path / "a.ass").write_text(ASS[:-16])
    with pytest.raises(InputError, match=":9: is cut off"):
        subtitles.read(path)


@pytest.mark.parametrize("format", ["srt", "vtt", "ass"])
def test_another_reader_understands_new_files(format):
    text = subtitles.as_text([Interval(59.9996, 3661.5, "one, two\nthree")], format)
    (event,) = pysubs2.SSAFile.from_string(text, format)
    assert (event.start, event.end, event.plaintext) == (60_000, 3_661_500, "one, two\nthree")
