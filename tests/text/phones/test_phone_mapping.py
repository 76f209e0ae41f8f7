"""Reading IPA and letters, finding similar phones, and the file of a phone map."""

import unicodedata
from collections import Counter

import pytest

from pstrain.errors import InputError
from pstrain.text import rules
from pstrain.text.phones import ipa, mapping
from pstrain.text.phones.similarity import ARPABET_SOUNDS, SimilarPhones

ENGLISH = sorted(ARPABET_SOUNDS.keys() - {"AX", "AXR", "DX", "IX", "UX"})
SIMILAR = SimilarPhones(ENGLISH)


def candidates(phone, **options):
    return [" ".join(found.phones) for found in SIMILAR.candidates(phone, **options)]


@pytest.mark.parametrize(
    ("phones", "nearest"),
    [
        ("b ɓ bʱ bː bb b̤", "B"),
        ("k kʼ k' kʷ q ˈk k̚", "K"),
        ("g ɡ ɠ ɢ", "G"),
        ("t͡ʃ tʃ t͜ʃ ʧ t͡ʃʼ t͡ɕ", "CH"),
        ("t͡s ts ʦ", "T S"),
        ("ᵐb m͡b mb", "M B"),
        ("i iː i: í ĩ i˥˩ i⁵⁵ i1 ḭ", "IY"),
        ("ɛ ε έ", "EH"),
        ("aɪ aɪ̯ a͡ɪ ai", "AY"),
        ("ǃ ! ǀ", "T"),
        ("ш ʃ ʂ ɕ", "SH"),
        ("r̩ ɚ", "ER"),
    ],
)
def test_the_nearest_english_phone(phones, nearest):
    for form in "NFC", "NFD":
        names = unicodedata.normalize(form, phones).split()
        assert {name: candidates(name)[0] for name in names} == dict.fromkeys(names, nearest)


def test_no_symbol_lacks_a_candidate():
    blocks = range(0x21, 0x530), range(0x1D00, 0x1F00), range(0xA700, 0xA800), range(0xF170, 0xF180)
    for letter in (chr(code) for block in blocks for code in block):
        assert SIMILAR.candidates(letter)


def test_every_ipa_letter_can_be_read():
    letters = "".join(map(chr, range(0x250, 0x2A9))) + "æçðøħŋœǀǁǂǃβθχⱱ"
    assert [letter for letter in letters if not ipa.readings(letter)] == []


def test_a_letter_of_a_spelling_may_have_other_values_than_in_ipa():
    assert {"Y", "JH", "ZH", "HH"} <= set(candidates("j", is_spelling=True))
    assert "K" in candidates("c", is_spelling=True)[:2] and "S" not in candidates("c")[:3]
    assert ipa.has_special_letter("ʃ") and not ipa.has_special_letter("ɛ")


@pytest.mark.parametrize(
    ("phones", "is_foreign"),
    [
        ("ɛ s ɛ a t a", True),
        ("m b o s i", True),
        ("HH AH L OW W ER L DD", False),
        ("hh ah l ow", False),
        ("hh ah0 l ow1", False),
        ("HH AH0 L OW3", False),
        ("tS E s k i: S", False),
    ],
)
def test_a_wrong_dictionary_is_not_foreign(phones, is_foreign):
    assert mapping.is_foreign(Counter(phones.split()), ENGLISH) == is_foreign


def test_a_phone_map_is_read_as_it_was_written_or_saved_again(tmp_path):
    chosen = {"ã": ("AA",), "t͡s": ("T", "S")}
    text = mapping.PhoneMapping(chosen, {"ã": [("AA",), ("AE",)], "t͡s": []}).as_text()
    assert "ã\tAA\t# or AE\n" in text
    for saved in text, unicodedata.normalize("NFD", "\ufeff" + text.replace("\n", "\r\n")):
        (tmp_path / "map").write_text(saved)
        assert mapping.read(tmp_path / "map", [*chosen, "b"], ENGLISH) == chosen


def test_a_phone_map_may_be_typed_on_an_ordinary_keyboard(tmp_path):
    (tmp_path / "map").write_text("g k\na: aa r\n")
    assert mapping.read(tmp_path / "map", ["ɡ", "aː"], ENGLISH) == {"ɡ": ("K",), "aː": ("AA", "R")}
    assert mapping.read(tmp_path / "map", ["ɡ", "g", "aː"], ENGLISH).keys() == {"g", "aː"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a AA\nb\n", ":2: expected"),
        ("a A\n", ":1: the model has no phone A;"),
        ("a AA\na AE\n", ":2: a is mapped twice"),
    ],
)
def test_a_faulty_phone_map_is_refused(tmp_path, text, cause):
    (tmp_path / "map").write_text(text)
    with pytest.raises(InputError, match=cause):
        mapping.read(tmp_path / "map", "ab", ENGLISH)


@pytest.mark.parametrize(
    "phones", ["pʰ aː", "t͡ʃʼ ã kʷʰ", "ᵐb a ⁿd a", "a tⁿ", "ʰt a", "a ʼ a", "ʻ o", "क ि"]
)
def test_marks_belong_to_their_letter(phones):
    assert rules.letters(phones.replace(" ", "")) == tuple(phones.split())


def test_stress_and_tone_letters_are_no_phones():
    assert rules.letters("ˈmaˌna˥˩") == tuple("mana")


@pytest.mark.parametrize(
    ("known", "expected"), [("pʰ p a", "pʰ a"), ("p h a", "p a"), ("p ʰ ː a", "p ʰ a ː")]
)
def test_letters_keep_the_marks_that_a_model_has(known, expected):
    assert rules.pronounce("letters", ["pʰaː"], known.split()) == [tuple(expected.split())]
