"""Normalise spellings, so that words match despite letter case, invisible marks or accents."""

import re
import unicodedata
from collections.abc import Container

PUNCTUATION = (
    ".,;:!?\"'()*-/\u2026\u2013\u2014\u00a1\u00bf\u00ab\u00bb\u201c\u201d\u201e\u2018"
    "\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f\u060c\u061b\u061f\u0964\u0965"
    "\u2019\u201a\u2039\u203a\u2010\u2011\u2015\u300c\u300d\u300e\u300f\u06d4\u0589\u1362"
)
SOFT_HYPHEN = "\u00ad"
_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011", "''\"\"--")
# Joiners, marks of direction, variation selectors, and Arabic's stroke that only stretches a word.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u0640\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
)
# Unicode classes tone letters and the IPA's other modifiers, such as the rhotic hook, as symbols.
_TONE = re.compile("[\u02c2-\u02c5\u02d2-\u02df\u02e5-\u02ff\ua700-\ua721\ua789\ua78a]")
_DOTTED = re.compile(r"(?:[^\W\d]\.)+[^\W\d]")
_NOT_UTF_8 = re.compile("[\udc80-\udcff]")  # files.read_text keeps invalid bytes as these
# Unicode does not take these apart into a letter and an accent.
_BASE_LETTERS = {
    "\u00f8": "o",
    "\u0142": "l",
    "\u0111": "d",
    "\u0131": "i",
    "\u02bc": "'",
    "\u00e6": "ae",
    "\u0153": "oe",
    "\u00f0": "d",
    "\u00fe": "th",
}


def plain(spelling: str) -> str:
    """Return a word with straight quotes and ordinary hyphens, and no invisible characters."""
    return spelling if spelling.isascii() else _INVISIBLE.sub("", spelling.translate(_PLAIN_MARKS))


def lower(spelling: str, language: str | None = None) -> str:
    """Return a word in lower case, with straight quotes and with composed accents (NFC).

    In Turkish and Azerbaijani, the lower case of I is the dotless i.
    """
    if language and language.partition("_")[0] in ("tr", "az"):
        spelling = unicodedata.normalize("NFC", spelling).replace("I", "\u0131")
    return unicodedata.normalize("NFC", plain(spelling).lower().replace("i\u0307", "i"))


def loose(spelling: str) -> str:
    """Return a spelling with its case folded, for look-ups when no word matches exactly."""
    if spelling.isascii():
        return spelling.lower()
    return unicodedata.normalize("NFC", lower(spelling).casefold())


def within(spelling: str, alphabet: Container[str]) -> str:
    """Return a spelling in which every letter that is not in `alphabet` has lost its accents."""
    return "".join(letter if letter in alphabet else _unaccented(letter) for letter in spelling)


def _unaccented(letter: str) -> str:
    parts = unicodedata.normalize("NFKD", letter)
    base = "".join(part for part in parts if not unicodedata.combining(part))
    return _BASE_LETTERS.get(base) or unicodedata.normalize("NFC", base)


def bare(token: str) -> str:
    """Return a token without the punctuation and the symbols at its ends.

    Tone letters are kept, and so is the final dot of an abbreviation such as "U.S.".
    """
    text = plain(token)
    kept = [n for n, letter in enumerate(text) if unicodedata.category(letter)[0] not in "PS"]
    if not kept:
        return ""
    start = kept[0]
    end = kept[-1] + 1
    while start > 0 and _TONE.match(text[start - 1]):
        start -= 1
    while end < len(text) and _TONE.match(text[end]):
        end += 1
    if text[end : end + 1] == "." and _DOTTED.fullmatch(text, start, end):
        end += 1
    return text[start:end]


def is_utf8(word: str) -> bool:
    """Return whether a word was valid UTF-8 in the file from which `files.read_text` read it."""
    return word.isascii() or not _NOT_UTF_8.search(word)
