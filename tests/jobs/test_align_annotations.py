"""TextGrids and subtitles, in and out."""

import errno
import re
import shutil
import tempfile
from pathlib import Path

import chapters
import pysubs2
import pytest
import webvtt
from annotation_files import short_textgrid
from chapters import words_of
from praatio import textgrid

import pstrain
from pstrain.errors import file_errors
from pstrain.formats.annotations import subtitles as subtitle_files
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.text import dictionary
from pstrain.frontend.recording import Recording
from pstrain.timings import output_names, subtitles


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
    with pytest.raises(pstrain.InputError, match="as an input and an output"):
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
    (cue,) = subtitle_files.read(path).cues
    assert cue.text.replace("\u2060", "") == text and path.read_text().count("-->") == 1


def test_retiming_keeps_all_else_and_voices_get_their_own_tiers(said, align, tmp_path):
    spans = chapters.record(tmp_path / "in/My Talk (2020).wav", said[:2])
    one, two = map(words_of, said[:2])
    text = (
        f"WEBVTT\r\n\r\nNOTE late\r\n\r\nx\r\n00:20.000 --> 00:22.000 line:0\r\n<v Zoe><i>{one}</i>"
        "\r\n\r\n00:22.100 --> 00:22.900\r\n[thunder]"
        f"\r\n\r\n00:23.000 --> 00:25.000\r\n<v Adam>(sighs) {two}\r\n"
    )
    (tmp_path / "in/My Talk (2020).eng.vtt").write_bytes(text.encode())
    for format in "vtt", "ass", "textgrid":
        align(output=tmp_path / "out", format=format)
    made = tmp_path / "out/My Talk (2020).vtt"
    times = r"\d\d:\d\d\.\d{3}"
    assert re.sub(times, "", made.read_bytes().decode()) == re.sub(times, "", text)
    first, thunder, last = pysubs2.load(made.with_suffix(".ass"))
    assert first.end <= thunder.start < thunder.end <= last.start and thunder.text == "[thunder]"
    assert first.start / 1000 < spans[0][1] <= last.start / 1000 < spans[1][1]
    grid = textgrid.openTextgrid(made.with_suffix(".TextGrid"), False)
    assert grid.tierNames[::4] == ("Zoe - words", "Adam - words")
    assert " ".join(x.label for x in grid.getTier("Adam - tokens").entries) == two


def test_speakers_keep_their_places_even_if_one_is_skipped(said, align, tmp_path):
    spans = chapters.record(tmp_path / "in/talk.wav", said[:3])
    texts = [words_of(said[0]), "zork", words_of(said[2])]
    tiers = {x: [(*spans[n], texts[n])] for x, n in (("Zoe", 2), ("Max", 1), ("Adam", 0))}
    short_textgrid(tmp_path / "in/talk.TextGrid", tiers, 0, spans[-1][1])
    align(output=tmp_path / "a.TextGrid", unknown_words="skip")
    names = textgrid.openTextgrid(tmp_path / "a.TextGrid", False).tierNames
    assert names[:12:4] == ("Zoe - words", "Max - words", "Adam - words")
    assert names[12:] == ("Zoe", "Max", "Adam")


@pytest.mark.parametrize("format", ["textgrid", "ctm"])
def test_another_corpus_does_not_replace_results(said, align, tmp_path, format):
    out = tmp_path / "out"
    for name, sentence in zip(["ann", "bob"], said, strict=False):
        chapters.chapter(tmp_path / name / "001.wav", [sentence])
    align(audio=tmp_path / "ann", output=out, format=format)
    before = {path: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(pstrain.InputError, match=r"holds the results for .*ann/001\.wav"):
        align(audio=tmp_path / "bob", output=out, format=format)
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    align(audio=(tmp_path / "ann").rename(tmp_path / "moved"), output=out, format=format)


@pytest.mark.parametrize("is_named", [False, True])
def test_a_full_temporary_folder_stops_the_run_and_removes_no_result(
    said, align, tmp_path, monkeypatch, is_named
):
    for name, sentences in ("short", said[:1]), ("long", said):
        chapters.chapter(tmp_path / f"in/{name}.wav", sentences)
    out = tmp_path / "out"
    short_ms = min(result.duration_ms for result in align(output=out).utterances)
    before = {path: path.read_bytes() for path in out.iterdir()}
    folder = tempfile.gettempdir()

    @file_errors()  # as when a compressed recording is decoded
    def no_room():
        raise OSError(errno.ENOSPC, "No space left on device", folder if is_named else None)

    is_long = property(lambda sound: sound.seconds > short_ms / 1000 + 1)
    monkeypatch.setattr(Recording, "is_long", is_long)
    monkeypatch.setattr(tempfile, "TemporaryFile", no_room)
    with pytest.raises(pstrain.InputError, match=f"^{re.escape(folder)}: No space"):
        align(output=out)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_corpora_that_share_a_folder_share_its_table_of_fits(said, align, tmp_path):
    for name, sentence in zip(["ann/a", "bob/b", "bob/c"], said, strict=False):
        chapters.chapter(tmp_path / f"{name}.wav", [sentence])

    def ids_after(name):
        align(audio=tmp_path / name, output=tmp_path / "out")
        rows = (tmp_path / "out/fit.tsv").read_text().splitlines()[1:]
        return sorted(row.split("\t")[0] for row in rows)

    assert ids_after("ann") == ["a"] and ids_after("bob") == ["a", "b", "c"]
    (tmp_path / "bob/c.txt").unlink()
    assert ids_after("bob") == ["a", "b"]


def test_corpora_that_share_a_folder_share_its_guesses(corpora, tmp_path):
    def guessed_after(name, surname):
        (tmp_path / name).mkdir(exist_ok=True)
        shutil.copy(corpora / "slt/flac/arctic_a0001.flac", tmp_path / name / f"{name}.flac")
        text = f"author of the danger trail philip {surname} etc"
        (tmp_path / name / f"{name}.txt").write_text(text)
        pstrain.align("en-us", audio=tmp_path / name, output=tmp_path / "out", jobs=1)
        return {entry.word for entry in dictionary.read(tmp_path / "out/guessed.dict")}

    assert guessed_after("ann", "steelz") == {"steelz"}
    assert guessed_after("bob", "stealz") == {"steelz", "stealz"}
    assert guessed_after("ann", "steels") == {"stealz"}


def test_only_recordings_with_one_name_keep_their_folders_or_extensions():
    paths = ["in/a (1).wav", "in/x/b.wav", "in/y/B.wav", "in/c.wav", "in/c.mp3"]
    utterances = [pstrain.Utterance(str(n), Path(path)) for n, path in enumerate(paths)]
    names = output_names.of_utterances(utterances)
    assert list(names.values()) == ["a (1)", "x/b", "y/B", "c.wav", "c.mp3"]


def test_a_segment_ends_where_the_speaker_of_subtitles_changes(said, model, demo_corpus, tmp_path):
    spans = chapters.record(tmp_path / "in/talk.wav", said[:3])
    voices = "Zoe", "Zoe", "Adam"
    cues = (
        f"00:{start:06.3f} --> 00:{end:06.3f}\n<v {voice}>{words_of(sentence)}\n\n"
        for (start, end), voice, sentence in zip(spans, voices, said, strict=False)
    )
    (tmp_path / "in/talk.vtt").write_text("WEBVTT\n\n" + "".join(cues))
    words = demo_corpus / "etc/demo.dic"
    pstrain.segment(model, audio=tmp_path / "in", dictionary=words, output=tmp_path / "out")
    segments = pstrain.Corpus.read(tmp_path / "out")
    assert [(each.speaker, each.text) for each in segments] == [
        ("Zoe", f"{words_of(said[0])} {words_of(said[1])}"),
        ("Adam", words_of(said[2])),
    ]
