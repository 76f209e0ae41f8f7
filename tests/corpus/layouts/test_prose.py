"""One recording's text: its prose, or a list that has a line for it."""

import chapters
import pytest

from pstrain import Corpus, InputError


def read(tmp_path, names, text, *, whole_folder=False, file="chapter.txt"):
    for name in names:
        chapters.record(tmp_path / f"in/{name}.wav", [chapters.quiet(1)])
    (tmp_path / file).write_text(text)
    audio = tmp_path / "in" if whole_folder else tmp_path / f"in/{names[0]}.wav"
    return [each.text for each in Corpus.read(audio, tmp_path / file)]


@pytest.mark.parametrize("whole_folder", [False, True])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("alice", "She fell.\nAlice was not hurt.\nShe got up."),
        ("alice", "she fell\nalice was not hurt"),
        ("alice", "She fell.\nWho was it? (Alice)\nShe got up."),
        ("1984", "It was cold.\n1984 had begun.\nHe went in."),
    ],
)
def test_prose_stays_prose(tmp_path, name, text, whole_folder):
    assert read(tmp_path, [name], text, whole_folder=whole_folder) == [" ".join(text.split())]


@pytest.mark.parametrize(
    ("names", "text"),
    [
        (["u2"], "u1 no\nu2 Go on.\nu3 no"),
        (["002"], "001 no\n002 Go on."),
        (["u2"], "no (u1)\nGo on. (u2)"),
        (["intro", "outro"], "intro Go on.\noutro no"),
        (["intro"], "intro\tGo on.\noutro\tno"),
        (["intro"], "intro Go on.\noutro No."),
        (["intro"], "intro|Go on.\noutro|no"),
    ],
)
def test_a_list_gives_the_recordings_line(tmp_path, names, text):
    assert read(tmp_path, names, text) == ["Go on."]


def test_the_reading_is_stated_where_both_are_possible(tmp_path, caplog):
    assert read(tmp_path, ["alice"], "Alice fell.") == ["Alice fell."]
    assert "is read as the words of alice.wav" in caplog.text
    assert read(tmp_path, ["alice"], "alice she fell") == ["she fell"]
    assert "is read as a list" in caplog.text


def test_a_list_without_the_recording_is_not_its_prose(tmp_path):
    with pytest.raises(InputError, match=r"has no line for u9\.wav"):
        read(tmp_path, ["u9"], "u1 one\nu2 two")


@pytest.mark.parametrize(
    "text",
    [
        "1\n00:00:01,000 --> 00:00:02,000\nhello",
        'File type = "ooTextFile"\nObject class = "TextGrid"',
        "0.000000\t1.500000\thello there",
        "0 1200 sil\n1200 46797 hello",
    ],
)
def test_times_and_markup_are_not_taken_for_words(tmp_path, text):
    with pytest.raises(InputError, match=r"a\.txt: (is not plain text|has a start and an end)"):
        read(tmp_path, ["a"], text, file="a.txt")
    assert read(tmp_path, ["a"], "1 2 go", file="a.txt") == ["1 2 go"]
