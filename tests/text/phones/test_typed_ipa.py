"""IPA as linguists type it, in texts and in word lists."""

import pytest

from pstrain.errors import InputError
from pstrain.text import oov, rules
from pstrain.text.dictionaries import dictionary_entries
from pstrain.text.lexicon import Lexicon
from pstrain.text.phones import ipa, typed_ipa
from pstrain.text.tokens import tokenise

WORDS = {"frog": "t͡ʃʰ aː m a", "moon": "p ɛ k ɲ ɛ", "sun": "ʔ i"}


def phones_by_letters(text, language=None):
    lexicon = Lexicon((), language=language, rules="letters")
    oov.complete(lexicon, [text])
    return [" ".join(rules.letters(word)) for word in tokenise(text, lexicon).spelt]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[pʰa ta] [laughs] /ka/", ["pʰ a", "t a", "k a"]),
        ("a:ta á:.ta at:a", ["aː t a", "áː t a", "a tː a"]),
        ("ˈta.ka ma˥.ma", ["t a k a", "m a m a"]),
        ("a !a ?a |a ||a ta?a", ["a", "ǃ a", "ʔ a", "ǀ a", "ǁ a", "t a ʔ a"]),
        ("ma55 man214.ta3 ma³⁵", ["m a", "m a n t a", "m a"]),
        ("ꜜma ꜛpa", ["m a", "p a"]),
        ("Said: no! So.Go | on?", ["s a i d", "n o", "s o", "g o", "o n"]),
    ],
)
def test_letters_reads_typed_ipa(text, expected):
    assert phones_by_letters(text) == expected


def test_digits_are_numbers_if_a_language_is_named():
    assert phones_by_letters("ma2", "en")[-1] == "t w o"


def test_the_glottal_stop_of_spellings_is_read():
    assert ipa.readings("ɂ") == [("ʔ",)]


def test_doubtful_signs_are_reported_only_in_ipa(caplog):
    typed_ipa.report_doubtful(["he said: it's so"])
    assert not caplog.text
    typed_ipa.report_doubtful(["ʃa ta:", "k'a ma"])
    assert "punctuation in ta:, k'a;" in caplog.text


def entries_of(tmp_path, lines, phones):
    (tmp_path / "words").write_text("\n".join(lines))
    entries = dictionary_entries(tmp_path / "words", phones)
    return {entry.word: " ".join(entry.phones) for entry in entries}


@pytest.mark.parametrize("phones", [None, ["AA"]])
@pytest.mark.parametrize("form", ["{}", "/{}/", "[{}]"])
@pytest.mark.parametrize("space", [" ", ""])
def test_a_word_list_gives_separate_phones(tmp_path, phones, form, space):
    lines = [f"{word}\t{form.format(text.replace(' ', space))}" for word, text in WORDS.items()]
    assert entries_of(tmp_path, ["word\tIPA", *lines], phones) == WORDS


@pytest.mark.parametrize("phones", [None, ["yes", "stop"]])
def test_a_model_of_whole_words_keeps_its_phones(tmp_path, phones):
    assert entries_of(tmp_path, ["yes yes", "stop stop"], phones) == {"yes": "yes", "stop": "stop"}


@pytest.mark.parametrize("space", [" ", ""])
def test_a_column_of_glosses_is_refused(tmp_path, space):
    lines = [f"w\t{text.replace(' ', space)}\tthe {word}" for word, text in WORDS.items()]
    with pytest.raises(InputError, match=r"words:1: has a column besides"):
        entries_of(tmp_path, lines, ["AA"])


def test_tabs_between_phones_are_not_columns(tmp_path):
    lines = [f"{word} {text}".replace(" ", "\t") for word, text in WORDS.items()]
    assert entries_of(tmp_path, lines, ["AA"]) == WORDS
