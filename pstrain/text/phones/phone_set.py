"""Describe the phones of one model: write them in IPA, and tell how alike they sound."""

import itertools
from collections.abc import Sequence

from pstrain.text.phones import ipa
from pstrain.text.phones.ipa import Segments
from pstrain.text.phones.similarity import ARPABET_SOUNDS

_ARPABET_SHARE = 0.8  # of a phone set; another set may share some of ARPAbet's names by chance


class PhoneSet:
    """The speech sounds of a model. They may be named in ARPAbet, in IPA, or by letters."""

    def __init__(self, phones: Sequence[str]) -> None:
        n_known = sum(_plain(phone) in ARPABET_SOUNDS for phone in phones)
        self._is_arpabet = n_known >= _ARPABET_SHARE * len(phones)
        self.has_ipa = self._is_arpabet or any(map(ipa.has_special_letter, phones))

    def in_ipa(self, word: Sequence[str]) -> Sequence[str | None]:
        """Return each phone of a word in IPA, or None for each if the phone set has no IPA."""
        if not self._is_arpabet:
            return word if self.has_ipa else [None] * len(word)
        written = [_arpabet_in_ipa(phone) for phone in word]
        # AH is both vowels of "above". If no digit marks the stress, then only a word such as "cup"
        # is sure to have the stressed one.
        if "AH" in word[:-1] and sum(map(self.is_vowel, word)) == 1:
            written[word.index("AH")] = "ʌ"
        return written

    def is_vowel(self, phone: str) -> bool:
        sounds = self._sounds(phone)
        return bool(sounds) and sounds[0][0][0] in ipa.VOWELS

    def distance(self, first: str, second: str) -> float | None:
        """Return how much two phones differ in articulation, or None if a name is unreadable."""
        pairs = itertools.product(self._sounds(first)[:1], self._sounds(second)[:1])
        return min((_distance(*pair) for pair in pairs), default=None)

    def _sounds(self, phone: str) -> list[Segments]:
        if self._is_arpabet and _plain(phone) in ARPABET_SOUNDS:
            return [ipa.segments(ARPABET_SOUNDS[_plain(phone)].split()[0])]
        return ipa.readings(phone)


def _plain(phone: str) -> str:
    return phone.rstrip("012")


def _arpabet_in_ipa(phone: str) -> str:
    if phone in ("AH", "AH0"):
        return "ə"
    return ARPABET_SOUNDS.get(_plain(phone), phone).split()[0]


def _distance(first: Segments, second: Segments) -> float:
    """Return the mean distance between the starts of two sounds and between their ends."""
    return (ipa.distance(first[0], second[0]) + ipa.distance(first[-1], second[-1])) / 2
