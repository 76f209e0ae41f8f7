"""Which recording a text file belongs to, and whether it repeats that recording's name."""

import shutil

import chapters
import pytest
from annotation_files import Elan

from pstrain import Corpus, InputError


def record(path):
    chapters.record(path, [chapters.quiet(2)])


def write_hello(path):
    if path.suffix == ".srt":
        chapters.subtitles(path, [(0, 1)], ["hello"])
        return
    document = Elan()
    document.tier("tx")
    document.timed(0, 1000, "hello")
    document.save(path)


@pytest.mark.parametrize(
    ("recording", "text"),
    [
        ("talk.wav", "talk.wav.srt"),
        ("talk.wav", "talk.wav.en.srt"),
        ("talk.wav", "talk.wav.annotations.eaf"),
        ("talk.mp4.wav", "talk.mp4.srt"),
        ("talk.mp4.wav", "talk.mp4.en.srt"),
        ("talk.mp4.wav", "talk.mp4.wav.annotations.eaf"),
    ],
)
def test_an_annotation_may_have_the_whole_name_of_its_recording(tmp_path, recording, text):
    record(tmp_path / recording)
    write_hello(tmp_path / text)
    for audio in tmp_path, tmp_path / recording:
        assert [each.text for each in Corpus.read(audio)] == ["hello"]


def test_annotations_that_match_no_recording_are_named(tmp_path):
    record(tmp_path / "talk.wav")
    write_hello(tmp_path / "talk final.eaf")
    with pytest.raises(InputError, match=r"no recording has the name of .*talk final\.eaf"):
        Corpus.read(tmp_path)


def test_tiers_belong_to_the_wav_file_and_not_to_its_video(tmp_path):
    record(tmp_path / "talk.wav")
    shutil.copy(tmp_path / "talk.wav", tmp_path / "talk.mp4")
    write_hello(tmp_path / "talk.eaf")
    corpus = Corpus.read(tmp_path)
    assert [each.audio.name for each in corpus] == ["talk.wav"]
    assert corpus.untranscribed == [tmp_path / "talk.mp4"]


def test_subtitles_for_two_recordings_are_refused_with_both_names(tmp_path):
    record(tmp_path / "talk.wav")
    shutil.copy(tmp_path / "talk.wav", tmp_path / "talk.mp4")
    write_hello(tmp_path / "talk.srt")
    with pytest.raises(InputError, match=r"text of both talk\.mp4 and talk\.wav"):
        Corpus.read(tmp_path)


@pytest.mark.parametrize(
    ("name", "typed", "said"),
    [
        ("u1", "u1 hello there", "hello there"),
        ("007", "007 hello", "hello"),
        ("story", "story\thello", "hello"),
        ("yes", "yes please", "yes please"),
        ("1984", "1984 was a year", "1984 was a year"),
        ("b12", "b12", "b12"),
        ("b1", "b12 is a vitamin", "b12 is a vitamin"),
    ],
)
def test_an_id_before_the_words_is_not_speech(tmp_path, caplog, name, typed, said):
    record(tmp_path / f"{name}.wav")
    (tmp_path / f"{name}.txt").write_text(f"{typed}\n")
    assert Corpus.read(tmp_path)[0].text == said
    assert ("taken for the recording's id" in caplog.text) == (said != typed)


def test_a_recording_with_two_extensions_finds_its_text(tmp_path):
    record(tmp_path / "talk.mp4.wav")
    (tmp_path / "talk.mp4.txt").write_text("hello\n")
    for audio in tmp_path, tmp_path / "talk.mp4.wav":
        assert [each.text for each in Corpus.read(audio)] == ["hello"]


@pytest.mark.parametrize(
    "typed",
    [
        "0:00\nhello\n0:03\nthere\n",
        "0:00:00.000,0:00:01.500\nhello\nyou\n\n0:00:01.500,0:00:02.000\nthere\n",
        "00:00:01 hello\n00:00:02 there\n",
        "tx\tAnn\t00:00:00.000\t0.0\thello\ntx\tAnn\t00:00:01.000\t1.0\tthere\n",
    ],
)
def test_a_transcript_with_clocks_is_refused(tmp_path, typed):
    record(tmp_path / "talk.wav")
    (tmp_path / "talk.txt").write_text(typed)
    with pytest.raises(InputError, match="has times such as 0:00"):
        Corpus.read(tmp_path)


@pytest.mark.parametrize(
    "typed", ["9:00 is early\n10:30 is late", "[00:00] hello\n[00:01] there", "0:15 was the score"]
)
def test_spoken_or_bracketed_times_are_not_refused(tmp_path, typed):
    record(tmp_path / "talk.wav")
    (tmp_path / "talk.txt").write_text(typed)
    assert Corpus.read(tmp_path)[0].text == typed.replace("\n", " ")


def test_an_annotation_has_no_line_in_a_message(tmp_path):
    record(tmp_path / "talk.wav")
    write_hello(tmp_path / "talk.eaf")
    assert str(Corpus.read(tmp_path)[0].error("is wrong")).endswith("talk.eaf: is wrong")
