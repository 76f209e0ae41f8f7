"""Read the name of a phone as IPA, and measure how far apart two sounds are.

A segment is one IPA letter with its diacritics. Its articulatory features come from PanPhon
(Mortensen et al., 2016). A phone such as an affricate or a diphthong has several segments.
"""

import itertools
import re
import unicodedata
from functools import cache
from importlib import resources

from anyascii import anyascii

Segments = tuple[str, ...]

TABLE = "articulation.txt"  # in etc/; bin/make-articulation writes it
VOWELS = "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏ"
VOICELESS = "cfkpqstxçɕɬɸʂʃʈθχ"  # the obstruents
NASAL_ONSETS = "ᵐᶬⁿᶯᶮᵑᶰ"

# Signs that people type in place of IPA letters, and letters that PanPhon knows in another form.
_LOOK_ALIKES = str.maketrans(
    {
        "g": "ɡ",
        "!": "ǃ",
        "|": "ǀ",
        "?": "ʔ",
        "@": "ə",
        "ʻ": "ʔ",
        "ꞌ": "ʔ",
        "ʡ": "ʔ",
        "ɂ": "ʔ",
        "ʜ": "ħ",
        "ʢ": "ʕ",
        "ǝ": "ə",
        "ɐ": "ʌ",  # PanPhon gives it the features of e
        "\u032f": "",  # the glide of a diphthong sounds like the vowel
        "ε": "ɛ",
        "ɚ": "ə˞",
        "ɝ": "ɜ˞",
        "\u030a": "\u0325",  # the ring for a voiceless sound, above and below the letter
        "\u030d": "\u0329",  # the same for the stroke of a syllabic consonant
    }
)
_APOSTROPHES = ("'", "’", "ʼ", "ˀ")  # as a whole phone, each of these is a glottal stop
# What the Latin letters and their pairs stand for in practical spellings, besides their IPA values.
_OTHER_VALUES = {
    "c": ("k", "tʃ", "ts", "s"),
    "j": ("dʒ", "ʒ", "x"),
    "x": ("ks", "ʃ"),
    "y": ("j", "i"),
    "w": ("v",),
    "z": ("ts",),
    "ä": ("ɛ",),
    "å": ("o",),
    "ö": ("ø",),
    "ü": ("y",),
    "ç": ("s", "tʃ"),
    "č": ("tʃ",),
    "ć": ("tʃ",),
    "ǰ": ("dʒ",),
    "š": ("ʃ",),
    "ś": ("ʃ",),
    "ş": ("ʃ",),
    "ș": ("ʃ",),
    "ț": ("ts",),
    "ž": ("ʒ",),
    "ż": ("ʒ",),
    "ź": ("ʒ",),
    "ř": ("ʒ",),
    "ł": ("w",),
    "ch": ("tʃ", "x"),
    "kh": ("x",),
    "ng": ("ŋ",),
    "ny": ("ɲ",),
    "sh": ("ʃ",),
    "th": ("θ",),
    "zh": ("ʒ",),
}
# How a transliteration spells the sounds that have no Latin letter, in the order of replacement.
_TRANSLITERATED = {"shch": "ʃ", "sh": "ʃ", "zh": "ʒ", "ch": "tʃ", "kh": "x", "y": "j", "g": "ɡ"}
# Tones, stress, length, secondary articulations and syllable breaks, which take no time alone.
_MARKS = re.compile(
    "[-.:,_^=~‿↑-↘0-9⁰¹²³⁴-⁹\u02b0-\u02ba\u02bd\u02c1-\u036f\u1d2c-\u1d6a\u1d9b-\u1dff\u207f"
    "\ua700-\ua721\ua789]+"
)
# The IPA's own signs, but for those that many ordinary spellings have borrowed.
_SPECIAL_LETTERS = re.compile("(?![ɓɔɖɗəɛɣɨɩɲʉʋ])[\u0250-\u02b8\u02d0\u0361]")
# PanPhon gives every feature of place a low weight, which suits phonology. Voicing has a still
# lower one, but matters as much to an acoustic model.
_VOICING_WEIGHT = 0.5
_VALUES = {"+": 1, "0": 0.5, "-": 0}  # of a feature


def readings(phone: str) -> list[Segments]:
    """Return the sounds that the name of a phone may stand for, with its IPA value first.

    A letter that is not IPA is read as its Latin transliteration. The result is empty if nothing in
    the name can be read, as with a private-use character.
    """
    if phone in _APOSTROPHES:
        return [("ʔ",)]
    name = unicodedata.normalize("NFC", phone.lower())
    others = _OTHER_VALUES.get(_MARKS.sub("", name), ())
    return list(dict.fromkeys(filter(None, map(segments, (name, *others)))))


def segments(text: str) -> Segments:
    """Split IPA into segments that PanPhon knows. Marks that it does not know are dropped.

    A doubled letter, which stands for a long sound, gives one segment.
    """
    known = _features()
    found: list[str] = []
    for letter in unicodedata.normalize("NFD", text).translate(_LOOK_ALIKES):
        category = unicodedata.category(letter)
        if found and found[-1] + letter in known:
            found[-1] += letter
        elif letter in NASAL_ONSETS and not found:
            found.append(unicodedata.normalize("NFKD", letter))
        elif category[0] in "LM" and not is_mark(letter):
            spelt = letter if letter in known else _transliterated(letter)
            found += [part for part in spelt if part in known]
    return tuple(segment for segment, _ in itertools.groupby(found))


def _transliterated(letter: str) -> str:
    """Return rough IPA for an obsolete IPA letter, or for a letter of another script."""
    text = anyascii(letter).lower()
    for spelling, sound in _TRANSLITERATED.items():
        text = text.replace(spelling, sound)
    return text


def is_mark(phone: str) -> bool:
    """Return whether a phone's name has only marks, such as those of tone, stress or length."""
    return _MARKS.fullmatch(phone) is not None


def has_special_letter(phone: str) -> bool:
    """Return whether a phone's name has a sign that shows it to be IPA, and not a spelling."""
    return _SPECIAL_LETTERS.search(phone) is not None


@cache
def distance(first: str, second: str) -> float:
    """Return the total weight of the articulatory features in which two segments differ."""
    known = _features()
    features = zip(known[first], known[second], _weights(), strict=True)
    return sum(weight * abs(_VALUES[one] - _VALUES[other]) for one, other, weight in features)


@cache
def _features() -> dict[str, str]:
    """Return the features of each segment that PanPhon knows, as the signs +, 0 and -."""
    _names, _values, *rows = _table()
    return {segment: signs for signs, *alike in rows for segment in alike}


@cache
def _weights() -> list[float]:
    """Return the weight of each feature."""
    names, values, *_rows = _table()
    weights = dict(zip(names, map(float, values), strict=True))
    weights["voi"] = _VOICING_WEIGHT
    return list(weights.values())


def _table() -> list[list[str]]:
    """Return the words on each line of the table of features, without its comments."""
    lines = (resources.files("pstrain.etc") / TABLE).read_text("utf-8").splitlines()
    return [line.split() for line in lines if not line.startswith("#")]
