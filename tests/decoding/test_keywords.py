import pytest

from pstrain.decoding.keywords import KeywordSearch
from pstrain.decoding.recognizer import Recognizer
from pstrain.errors import InputError
from pstrain.model import AcousticModel


@pytest.fixture
def keywords(tmp_path):
    return tmp_path / "keywords"


def test_a_keyword_that_ends_the_recording_is_found(package, speech, keywords):
    samples, rate = speech
    keywords.write_text("five please\n")
    with Recognizer(package, keywords=keywords) as recognizer:
        (found,) = recognizer.transcribe(samples, rate).times
        end = round((found.end_ms + 20) * rate / 1000)
        assert recognizer.transcribe(samples[:end], rate).text == "FIVE PLEASE"


@pytest.mark.parametrize(
    "entries",
    [
        "PLEASE D AY AH L\nPLEASE(2) P L IY Z\n",
        "PLEASE P L IY Z\nPLEASE(2) P L IY S\nPLEASE(3) L IY Z\n",
    ],
    ids=["only the second fits", "all fit"],
)
def test_a_keyword_is_found_once_by_any_pronunciation(package, speech, keywords, entries):
    keywords.write_text("please\nPlease! /1e-10/ # again\n")
    keywords.with_name("dict").write_text(entries)
    with Recognizer(package, keywords.with_name("dict"), keywords=keywords) as recognizer:
        found = recognizer.transcribe(*speech).times
    late = [each.word for each in found if each.start_ms > 1000]
    assert late == ["PLEASE"]


def test_a_keyword_that_is_said_twice_is_found_twice(package, speech, keywords):
    keywords.write_text("zero\n")
    for threshold, expected in (1e-30, "ZERO ZERO"), (1e300, ""):
        with Recognizer(
            package, keywords=keywords, options={"kws_threshold": threshold}
        ) as spotter:
            assert spotter.transcribe(*speech).text == expected


@pytest.mark.parametrize(
    "line",
    [
        *("one /1e-20", "one 1e-20/", "one 1e-20", "one\t0.001", "one /1e-20/ five", "/1e-20/"),
        *("one //", "one /0/", "one /-1/", "one /inf/", "one /1,5/", "one /1/ /2/", "one/five"),
        *("one | five", "[one] five", "one # five", "...", "xyzzy"),
    ],
)
def test_a_malformed_line_is_refused(package, keywords, line):
    keywords.write_text(f"# a comment\nzero /1e-5/\n{line}\n")
    with pytest.raises(InputError, match="keywords:3: "):
        KeywordSearch(keywords, AcousticModel.load(package).lexicon())


def test_a_list_on_one_line_is_reported(package, keywords, caplog):
    keywords.write_text("zero\none, five\n")
    KeywordSearch(keywords, AcousticModel.load(package).lexicon())
    assert "keywords:2: a comma is ignored" in caplog.text
