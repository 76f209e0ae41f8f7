"""Describe the phones of one model: write them in IPA, and tell how alike they sound."""

from collections.abc import Sequence

from pstrain.text.phones import ipa, stress
from pstrain.text.phones.ipa import Segments
from pstrain.text.phones.similarity import ARPABET_SOUNDS

_ARPABET_SHARE = 0.8  # of a phone set; another set may share some of ARPAbet's names by chance


class PhoneSet:
    """The speech sounds of a model. They may be named in ARPAbet, in IPA, or by letters."""

    def __init__(self, phones: Sequence[str]) -> None:
        self.phones = phones
        n_known = sum(_plain(phone) in ARPABET_SOUNDS for phone in phones)
        self.is_arpabet = n_known >= _ARPABET_SHARE * len(phones)
        self.has_ipa = self.is_arpabet or any(map(ipa.has_special_letter, phones))
        self.sounds = {phone: self._sound(phone) for phone in phones}

    def in_ipa(self, word: Sequence[str]) -> Sequence[str | None]:
        """Return each phone of a word in IPA, or None for each if the phone set has no IPA."""
        if not self.is_arpabet:
            return word if self.has_ipa else [None] * len(word)
        return [_arpabet_in_ipa(phone) for phone in stress.marked(word)]

    def is_vowel(self, phone: str) -> bool:
        sound = self.sounds[phone]
        return bool(sound) and sound[0][0] in ipa.VOWELS

    def are_of_one_kind(self, first: str, second: str) -> bool:
        """Return False if one phone is a vowel, and the other is known to be a consonant."""
        is_unknown = not (self.sounds[first] and self.sounds[second])
        return is_unknown or self.is_vowel(first) == self.is_vowel(second)

    def distance(self, first: str, second: str) -> float | None:
        """Return how much two phones differ in articulation, or None if a name is unreadable.

        This is the mean of the distances between their starts and between their ends.
        """
        one, other = self.sounds[first], self.sounds[second]
        if not (one and other):
            return None
        return (ipa.distance(one[0], other[0]) + ipa.distance(one[-1], other[-1])) / 2

    def _sound(self, phone: str) -> Segments:
        """Return the usual sound of a phone. It is empty if the phone's name is unreadable."""
        if self.is_arpabet and _plain(phone) in ARPABET_SOUNDS:
            return ipa.segments(ARPABET_SOUNDS[_plain(phone)].split()[0])
        return next(iter(ipa.readings(phone)), ())


def _plain(phone: str) -> str:
    return phone.rstrip("012")


def _arpabet_in_ipa(phone: str) -> str:
    if phone in ("AH", "AH0"):
        return "ə"
    return ARPABET_SOUNDS.get(_plain(phone), phone).split()[0]
