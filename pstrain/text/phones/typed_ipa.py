"""Read IPA as people type it, with signs that are punctuation or numbers in ordinary text."""

import logging
import re
from collections.abc import Sequence

from pstrain.errors import some_of
from pstrain.text.phones import ipa

log = logging.getLogger(__name__)

_IPA_SIGN = re.compile("[\u0250-\u02b8\u02c8\u02d0\u02e5-\u02e9\u0361\u01c0-\u01c3ŋ]")
_IN_BRACKETS = re.compile(r"\[([^][]*)\]")
_ACCENTS = "\u0300-\u036f"
_ACCENTED_VOWELS = "à-åè-ïò-öù-üāăąēĕėęěĩīĭįōŏőũūŭůűųǎǐǒǔẽ"
_VOWEL = f"[{ipa.VOWELS}{_ACCENTED_VOWELS}][{_ACCENTS}]*"
_SMALL = "[a-zß-öø-ÿ\u0101-\u02ffβθχ\u1d00-\u1dbf\u1e01-\u1eff]"  # Latin letters and IPA
_CONSONANTS = {"||": "ǁ", "|": "ǀ", "!": "ǃ", "?": "ʔ"}
# No punctuation has a small letter directly after it.
_CONSONANT = re.compile(rf"(?:\|\||[|!?])(?={_SMALL})")
_LENGTH = re.compile(rf"({_SMALL}[{_ACCENTS}]*):(?=[.\d]?{_SMALL})")
_SYLLABLE_BREAK = re.compile(rf"(?<=[^\d.])\.(?={_SMALL})")
_TONED_SYLLABLE = re.compile(rf"({_VOWEL}(?:{_SMALL}|[{_ACCENTS}])*)([1-6]{{1,3}})(?!\d)")
_SUPERSCRIPTS = str.maketrans("123456", "¹²³⁴⁵⁶")
_DOUBTFUL = re.compile(rf"{_VOWEL}:(?!{_SMALL})|{_SMALL}['’]|['’]{_SMALL}")


def has_ipa(text: str) -> bool:
    """Return whether a text has a letter or a mark that is the IPA's own."""
    return _IPA_SIGN.search(text) is not None


def without_brackets(text: str) -> str:
    """Remove the square brackets around IPA. Others hold remarks, such as [laughs], and stay."""
    return _IN_BRACKETS.sub(lambda found: found[1] if has_ipa(found[1]) else found[0], text)


def respelt(word: str, *, has_tone_digits: bool) -> str:
    """Return a word with the IPA's signs in place of the keyboard's, and no syllable breaks.

    With `has_tone_digits`, the digits after a syllable, as in ma55, are raised to show a tone.
    """
    word = _CONSONANT.sub(lambda found: _CONSONANTS[found[0]], word)
    word = _LENGTH.sub(r"\1ː", word)
    if has_tone_digits:
        word = _TONED_SYLLABLE.sub(lambda found: found[1] + found[2].translate(_SUPERSCRIPTS), word)
    return _SYLLABLE_BREAK.sub("", word)


def report_doubtful(texts: Sequence[str]) -> None:
    """Warn of words with a final colon or an apostrophe, if the texts seem to be in IPA."""
    if not any(ipa.has_special_letter(text) or _LENGTH.search(text) for text in texts):
        return
    words = dict.fromkeys(word for text in texts for word in text.split())
    if doubtful := list(filter(_DOUBTFUL.search, words)):
        log.warning(
            "a final colon or an apostrophe is taken for punctuation in %s; if it is a sound, "
            "write ː for length, ʔ for a glottal stop, or ʼ for an ejective",
            some_of(doubtful, 3),
        )
