"""Decide whether capitals such as FBI may be said as the names of their letters."""

import re
from collections.abc import Sequence

from pstrain.text import rules
from pstrain.text.lexicon import Lexicon

_CAPITALS = re.compile(r"([^\W\d_]{2,8})(?:'?s)?")
_VOWEL = re.compile(
    "[^B-DF-HJ-NP-TV-XZ\u0411-\u0414\u0416\u0417\u041a-\u041d\u041f-\u0422\u0424-\u0429]"
)
_SHORT = 3  # a word of up to 3 capitals is usually said as letters, even if it has a vowel
_MAX_WORDLIKE = 5  # a longer word of capitals is said as a word, if it has a vowel
_SAMPLE = 8  # words that are examined to tell the letter case of a text


def is_in_capitals(pieces: Sequence[str]) -> bool:
    """Return whether most words of a text are in capitals. <s> and [noise] are not words."""
    sample = pieces[:: len(pieces) // _SAMPLE + 1]
    n_upper = sum(map(str.isupper, sample))
    if not n_upper:
        return False
    return n_upper > sum(piece[:1].isalpha() and not piece.isupper() for piece in sample)


def letter_names(letters: str, lexicon: Lexicon) -> list[tuple[str, ...]]:
    """Return the ways to say a string such as FBI letter by letter, in lexicon words."""
    readings = []
    # CMUdict's "a" is mainly the article, and its "a." is the letter.
    for form in "{}", "{}.":
        found = [lexicon.spelt_like(form.format(letter)) for letter in letters]
        if all(found):
            readings.append(tuple(words[0] for words in found))
    return readings


def with_letters(
    word: str, readings: list[tuple[str, ...]], lexicon: Lexicon, *, in_capitals: bool
) -> list[tuple[str, ...]]:
    """Return the ways to say a word, adding "letter by letter" if it may be an initialism.

    `readings` are the ways that are already known, each a sequence of words. The likeliest comes
    first in the result. `in_capitals` says that the whole text is in capitals, in which case
    capitals are weak evidence of an initialism.
    """
    match = _CAPITALS.fullmatch(word.removesuffix("s").removesuffix("'"))
    if not match or not match[1].isupper() or lexicon.rules == rules.LETTERS:
        return readings
    letters = match[1]
    first = readings[0]
    has_vowel = _VOWEL.search(letters) is not None
    if len(first) != 1 or (has_vowel and len(letters) > _MAX_WORDLIKE):
        return readings
    names = letter_names(letters, lexicon)
    if word != letters:  # a plural or a possessive, as in PDFs
        endings = lexicon.spelt_like(f"{letters[-1]}'s")[:1]
        names = [(*name[:-1], ending) for name in names for ending in endings]
    is_pronounced = first[0] in lexicon.entries
    if is_pronounced and first[0] not in lexicon.guessed:
        # US and IT may be initialisms. Longer words are usually in capitals for emphasis.
        may_be_other_word = not in_capitals and len(letters) == 2
        return [*readings, *names] if may_be_other_word else readings
    if not in_capitals and (not has_vowel or len(letters) <= _SHORT):
        return [*names, *readings]
    # A word that could not be guessed stays unknown.
    return [*readings, *names] if is_pronounced else readings
