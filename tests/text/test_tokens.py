"""Ordinary text as words: spellings, numbers and remarks."""

from pathlib import Path

import pytest

from pstrain.formats.dictionary import Entry
from pstrain.text import rules
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.tokens import tokenise, tokens


def lexicon(words="", language=None):
    return Lexicon([Entry(word, ("A",), Path("d"), 1) for word in words.split()], language=language)


def readings(text, words):
    return [[" ".join(reading) for reading in token.readings] for token in tokens(text, words)]


@pytest.mark.parametrize(
    ("language", "written", "first", "another"),
    [
        ("en", "1908", "nineteen oh eight", "one thousand nine hundred and eight"),
        ("en", "21st,", "twenty first", None),
        ("en", "($5)", "five dollars", "five dollar"),
        ("en", "$1.05", "one dollar and five cents", "one dollar five"),
        ("en", "\u00a32.5 million", "two point five million pounds", None),
        ("en", "3.5%", "three point five percent", "three point five per cent"),
        ("en", "1,200", "one thousand two hundred", None),
        ("en", "1990s", "nineteen nineties", None),
        ("en", "9:05", "nine zero five", "nine oh five"),
        ("en", "-4", "minus four", "four"),
        ("en", "5-6", "five six", "five to six"),
        ("en", "R&B", "R and B", None),
        ("de", "1.000,5", "eintausend Komma f\u00fcnf", None),
        ("de", "3.", "drei", "dritten"),
        ("fr", "1er", "premier", None),
        ("fr", "2\u202f000\u20ac", "deux mille euros", None),
        ("tr", "%5", "y\u00fczde be\u015f", None),
        ("hi", "\u0967", "\u090f\u0915", None),
    ],
)
def test_numbers_are_read_out(language, written, first, another):
    (found,) = readings(written, lexicon(language=language))
    assert found[0] == first and another in (None, *found[1:])


def test_odd_numbers_have_a_reading_in_every_language():
    from unicode_rbnf import RbnfEngine

    text = f"0 007 1.2.3 .5 3,25% $0.99 -1 1908 21st 5. & \u20ac 2\u00b2 {'9' * 40}.{'9' * 40}"
    for language in RbnfEngine.get_supported_languages():
        assert len(tokens(text, lexicon(language=language))) >= 12, language


@pytest.mark.parametrize(
    ("words", "text", "expected"),
    [
        ("cafe naive", "Caf\u00e9 nai\u0308ve", "cafe naive"),
        ("cote caf\u00e9 p\u00f4le", "c\u00f4te", "c\u00f4te"),
        (
            "STRASSE ilk \u0131\u015f\u0131k",
            "stra\u00dfe \u0130lk I\u015f\u0131k",
            "STRASSE ilk \u0131\u015f\u0131k",
        ),
        ("Ma\u00dfe Masse", "ma\u00dfe", "Ma\u00dfe"),
        ("l' ami and or", "L\u2019ami and/or", "l' ami and or"),
        ("hello there", "\u200ehel\u00adlo\u2060 \u266a there\u2764\ufe0f", "hello there"),
        ("well", "well-known [door slams] {ha}", "well known"),
        ("go", "go 5", "go 5"),
    ],
)
def test_spellings(words, text, expected):
    assert " ".join(tokenise(text, lexicon(words)).spelt) == expected


def test_a_token_keeps_its_written_form_and_every_entry_that_it_may_be():
    words = lexicon("Polish polish [NOISE]")
    assert [token.written for token in tokens("POLISH, [a b] \u2014 x", words)] == [
        "POLISH,",
        "[a b]",
        "x",
    ]
    assert readings("POLISH [noise] [a b]", words) == [["Polish", "polish"], ["[NOISE]"], [REMARK]]


def test_stocks_files_stay_strict():
    words = lexicon("one two three four five cafe and or")
    assert tokenise("5 caf\u00e9 and/or [x]", words, strict=True).unknown == (
        "5",
        "caf\u00e9",
        "and/or",
        "[x]",
    )
    assert tokenise("5", words).spelt == ("five",)


@pytest.mark.parametrize(
    ("word", "phones"),
    [
        ("L'E\u0301te\u0301", "l \u00e9 t \u00e9"),
        ("\u1ecd\u0300k", "\u1ecd\u0300 k"),
        ("\u0915\u093f", "\u0915 \u093f"),
        ("\ud55c", "\u1112 \u1161 \u11ab"),
        ("b52", ""),
    ],
)
def test_letters(word, phones):
    assert rules.letters(word) == tuple(phones.split())


def test_a_rare_accent_is_no_phone_of_its_own():
    words = ["caf\u00e9", "be", *(f"{x}\u00e4" for x in "abcfe")]
    assert rules.pronounce("letters", words, None)[::6] == [tuple("cafe"), ("e", "\u00e4")]
