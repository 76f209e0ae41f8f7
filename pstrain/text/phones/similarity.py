"""Find the phones of an acoustic model that are most like a phone of another language."""

from collections.abc import Sequence
from typing import NamedTuple

from pstrain.formats.text.dictionary import Phones
from pstrain.text.phones import ipa
from pstrain.text.phones.ipa import Segments

# What each ARPAbet phone sounds like: first usually, and then in some contexts or in loanwords.
ARPABET_SOUNDS = {
    "AA": "ɑ a ɒ",
    "AE": "æ a",
    "AH": "ʌ ə",
    "AO": "ɔ o",
    "AW": "aʊ",
    "AX": "ə",
    "AXR": "ɚ",
    "AY": "aɪ",
    "EH": "ɛ e",
    "ER": "ɚ ɝ ɹ̩ r̩",
    "EY": "eɪ e",
    "IH": "ɪ ɨ",
    "IX": "ɨ",
    "IY": "i",
    "OW": "oʊ o",
    "OY": "ɔɪ",
    "UH": "ʊ",
    "UW": "u ʉ",
    "UX": "ʉ",
    "B": "b p",
    "CH": "tʃ c",
    "D": "d ɾ t",
    "DH": "ð",
    "DX": "ɾ",
    "F": "f",
    "G": "ɡ k ɣ",
    "HH": "h ɦ x ç ʔ",
    "JH": "dʒ ɟ",
    "K": "k kʰ",
    "L": "l ɫ l̩ ɭ",
    "M": "m m̩",
    "N": "n ɲ n̩",
    "NG": "ŋ",
    "P": "p pʰ",
    "R": "ɹ ɻ r ʁ ʀ",
    "S": "s",
    "SH": "ʃ",
    "T": "t tʰ ʔ",
    "TH": "θ",
    "V": "v ʋ",
    "W": "w",
    "Y": "j ʎ",
    "Z": "z",
    "ZH": "ʒ",
}
# Distances are sums of the weights of articulatory features. A feature of place weighs about 0.25.
_LESS_USUAL = 0.1  # is added for any sound of a model's phone but the first
# These are added if a letter is not given its IPA value: in a spelling, and among IPA symbols.
_OTHER_READING = 0.1
_OTHER_READING_IN_IPA = 0.6
_SEQUENCE = 0.3  # is added if a phone is matched with several
_PART_ONLY = 0.5  # is added if a phone is matched with only one of its segments
_PLAUSIBLE = 0.7  # a candidate is at most this much farther away than the nearest
_MAX_CANDIDATES = 6


class Candidate(NamedTuple):
    """One of a model's phones, or a sequence of them, that could stand for a foreign phone."""

    phones: Phones
    distance: float


class SimilarPhones:
    """Compares foreign phones with `phones`, the speech sounds of one model.

    Those may be named in ARPAbet, in IPA, or by letters.
    """

    def __init__(self, phones: Sequence[str]) -> None:
        self._sounds = {phone: _sounds(phone) for phone in phones}

    def candidates(self, phone: str, *, is_spelling: bool = False) -> tuple[Candidate, ...]:
        """Return the plausible stand-ins for a phone, the nearest first.

        `is_spelling` says that the phone is probably a letter of an ordinary spelling, and not IPA.
        If its name cannot be read, every phone of the model is as plausible as any other.
        """
        if phone in self._sounds:
            return (Candidate((phone,), 0),)
        penalty = _OTHER_READING if is_spelling else _OTHER_READING_IN_IPA
        found = [
            Candidate(phones, distance + penalty * (rank > 0))
            for rank, sound in enumerate(_sounds(phone))
            for phones, distance in self._matches(sound)
        ]
        if not found:
            return tuple(Candidate((name,), 0) for name in self._sounds)
        found.sort(key=lambda candidate: candidate.distance)
        plausible: dict[Phones, Candidate] = {}
        for candidate in found:
            if candidate.distance <= found[0].distance + _PLAUSIBLE:
                plausible.setdefault(candidate.phones, candidate)
        return tuple(plausible.values())[:_MAX_CANDIDATES]

    def _matches(self, sound: Segments) -> list[Candidate]:
        """Return the ways to match a sound: as a whole, segment by segment, or in part."""
        matches = self._whole_matches(sound)
        if len(sound) > 1:
            by_segment = [self._whole_matches((segment,)) for segment in sound]
            parts = [min(found, key=lambda match: match.distance) for found in by_segment if found]
            if parts:
                sequence = tuple(dict.fromkeys(part.phones[0] for part in parts))
                distance = sum(part.distance for part in parts) / len(parts)
                matches.append(Candidate(sequence, distance + _SEQUENCE))
            matches += [Candidate(part.phones, part.distance + _PART_ONLY) for part in parts]
        return matches

    def _whole_matches(self, sound: Segments) -> list[Candidate]:
        """Return the distance from a sound to each of the model's that has as many segments."""
        return [
            Candidate((phone,), sum(map(ipa.distance, sound, own)) + _LESS_USUAL * (rank > 0))
            for phone, sounds in self._sounds.items()
            for rank, own in enumerate(sounds)
            if len(own) == len(sound)
        ]


def _sounds(phone: str) -> list[Segments]:
    """Return the sounds that the name of a phone may stand for, the likeliest first."""
    if described := ARPABET_SOUNDS.get(phone.rstrip("012")):
        return list(map(ipa.segments, described.split()))
    return ipa.readings(phone)
