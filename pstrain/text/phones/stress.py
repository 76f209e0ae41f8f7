"""Tell which AH of an English word is stressed, if the dictionary has no stress digits.

ARPAbet's AH is both vowels of "above", but IPA writes them as ə and ʌ. A rule decides between
them, and a table lists the pronunciations of CMUdict for which the rule is wrong.
"""

import functools
from collections.abc import Sequence
from importlib import resources

TABLE = "stress.txt"  # in etc/; bin/make-stress writes it

_WEAK_VOWELS = {"AH", "ER", "IH", "IY"}  # these are the usual vowels of unstressed syllables
_STRONG_VOWELS = {"AA", "AE", "AO", "AW", "AY", "EH", "EY", "OW", "OY", "UH", "UW"}


def marked(word: Sequence[str]) -> Sequence[str]:
    """Return the ARPAbet phones of a word, with AH1 in place of each stressed AH."""
    if "AH" not in word:
        return word
    listed = _exceptions().get(" ".join(word))
    return listed.split() if listed else by_rule(word)


def by_rule(word: Sequence[str]) -> Sequence[str]:
    """Mark AH as stressed if it is the first vowel of a word with no strong vowel, as in "mother".

    AH is never stressed at the end of a word.
    """
    vowels = [phone for phone in word if phone in _WEAK_VOWELS]
    has_stress = any(phone in _STRONG_VOWELS or phone.endswith("1") for phone in word)
    if has_stress or vowels[:1] != ["AH"] or "AH" not in word[:-1]:
        return word
    place = word.index("AH")
    return [*word[:place], "AH1", *word[place + 1 :]]


@functools.cache
def _exceptions() -> dict[str, str]:
    """Return the table's pronunciations, by their phones without stress digits."""
    lines = (resources.files("pstrain.etc") / TABLE).read_text("utf-8").splitlines()
    return {line.replace("1", ""): line for line in lines if not line.startswith("#")}
