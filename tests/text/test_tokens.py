"""Ordinary text as words: spellings, numbers and remarks."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pstrain.formats.text.dictionary import Entry
from pstrain.text import alternatives, phrase_names, rules, spelling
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
        ("en", "9:05", "nine oh five", "nine zero five"),
        ("en", "-4", "minus four", "four"),
        ("en", "5-6", "five to six", "five six"),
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


ALPHABET = "a b c f i n q s u f's "


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CQF in", ["c q f", "CQF"]),
        ("FBI, in", ["f b i", "FBI"]),
        ("BQFs in", ["b q f's", "BQFs"]),
        ("US in", ["us", "u s"]),
        ("US IN", ["us"]),
        ("<s> US [noise] </s>", ["us"]),
        ("BUS in", ["bus"]),
        ("US IN uh", ["us"]),
        ("FAB IN", ["FAB"]),
        ("ABACUS in", ["ABACUS"]),
        ("Cqf in", ["Cqf"]),
        ("CQZ in", ["CQZ"]),
    ],
)
def test_capitals_may_be_said_as_letters(text, expected):
    assert readings(text, lexicon(ALPHABET + "us in bus"))[0] == expected


def test_a_guessed_word_in_capitals_may_be_said_as_letters_too():
    words = lexicon(ALPHABET + "in fab")
    words.guessed.add("fab")
    assert readings("FAB IN", words)[0] == ["fab", "f a b"]


@given(
    st.text("ma\u014b", min_size=1, max_size=4),
    st.text("\u02e5\u02e7\u02e9\u02de\ua71b", min_size=1, max_size=3),
    st.sampled_from(["{}", "{},", '"{}"', "we-{}", "{}-we."]),
)
def test_tone_letters_stay_in_their_word(syllable, tone, frame):
    for word in syllable + tone, tone + syllable:
        assert word in tokenise(frame.format(word), lexicon(f"we {syllable}")).spelt


@given(st.lists(st.sampled_from(["\u6211\u4eec", "\u6211", "\u4e0d\u4f1a", "\u5b83", "OK"])))
def test_text_without_spaces_is_cut_into_the_dictionarys_words(words):
    text = re.sub("(OK)+", "OK", "".join(words))
    found = tokenise(text + "\u3002", lexicon("\u6211\u4eec \u6211 \u4eec \u4e0d\u4f1a \u5b83 OK"))
    assert "".join(found.spelt) == text and not found.unknown
    assert "\u4eec" not in found.spelt


def test_an_abbreviation_keeps_its_last_dot():
    assert [spelling.bare(x) for x in ("(U.S.),", "end.", "3.5.")] == ["U.S.", "end", "3.5"]


def test_unknown_characters_stay_together():
    found = tokenise("\u6211\u5fd8\u8bb0\u5b83", lexicon("\u6211 \u5b83"))
    assert found.unknown == ("\u5fd8\u8bb0",) and len(found.spelt) == 3


@settings(max_examples=300)
@given(st.text(max_size=30), st.sampled_from([None, "en", "de", "zh"]))
def test_any_text_gives_words_without_spaces_whatever_was_read_before(text, language):
    words = lexicon(ALPHABET, language)
    first = tokens(text, words)
    assert all(x.split() == [x] for token in first for reading in token.readings for x in reading)
    tokens(f"{text.upper()} May {text}", words)
    assert tokens(text, words) == first


def test_a_word_that_ends_in_an_underscore_is_no_phrase():
    words = lexicon("and_ ice_cream one two three four five first")
    text = alternatives.search_text("and_ 1 ice_cream [cough] zzz", words)
    names = list(map(phrase_names.PhraseNames(words, "+SPN+").name, text.words))
    assert list(map(phrase_names.is_phrase, names)) == [False, True, False, True, True]
    assert list(phrase_names.expanded(names)) == ["and_", "one", "ice_cream", "zzz"]


def test_a_headword_with_spaces_stands_for_words_that_the_dictionary_lacks():
    words = lexicon("ad ad_hoc ice cream ice_cream")
    assert readings("Ad hoc, ice cream ad", words) == [["ad_hoc"], ["ice"], ["cream"], ["ad"]]


def test_an_entry_with_digits_is_used_as_it_is():
    assert readings("10 000 3D", lexicon("10 000 3d", "fr")) == [["10"], ["000"], ["3d"]]


@pytest.mark.parametrize(
    ("voice", "good", "bad"),
    [
        ("ja", "\u3072\u3089", "\u6f22\u5b57 \u98df\u3079\u308b"),
        ("ru", "\u043c\u0438\u0440", "hello"),
        ("en-us", "caf\u00e9", "\u4f60 \u043c\u0438\u0440"),
        ("de", "haus", "\u4f60"),
        ("cmn", "\u4f60\u597d", "hello"),
    ],
)
def test_espeaks_fallback_to_english_is_no_pronunciation(voice, good, bad):
    *failed, phones = rules.pronounce(f"espeak:{voice}", [*bad.split(), good], None)
    assert phones and "\u03b8" not in phones and not any(failed)


def test_a_phrase_holds_only_the_words_in_which_the_readings_differ():
    words = lexicon("\u6211 \u6709 \u4e8c \u4e24 \u4e2a \u597d", "zh")
    text = alternatives.search_text("\u6211\u67092\u4e2a\u3002\u597d", words)
    names = list(map(phrase_names.PhraseNames(words, "+SPN+").name, text.words))
    assert list(map(phrase_names.is_phrase, names)) == [False, False, True, False, False]
    assert "".join(phrase_names.expanded(names)) == "\u6211\u6709\u4e24\u4e2a\u597d"
    assert list(text.token_indices) == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("code", "voice", "word"), [("fr", "fr-fr", "eau"), ("zh", "cmn", "\u6211")]
)
def test_espeak_takes_a_plain_language_code(code, voice, word):
    (phones,) = rules.pronounce(f"espeak:{code}", [word], None)
    assert phones and [phones] == rules.pronounce(f"espeak:{voice}", [word], None)


def test_html_entities_are_read_as_their_characters():
    words = lexicon("let's go now and amp quot one two three four five", "en")
    text = "&quot;Let&#39;s go&nbsp;now&quot; &nbsp; &amp; let&rsquo;s"
    assert tokenise(text, words) == tokenise("\"Let's go now\" & let's", words)
    assert tokenise(text, words).spelt[:3] == ("let's", "go", "now")
