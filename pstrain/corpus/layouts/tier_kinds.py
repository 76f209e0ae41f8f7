"""Infer what a tier of a TextGrid or an ELAN file holds, and who its speaker is.

A tier may hold a transcription, single words, phones, a translation or notes. Its name and the text
of its intervals show which.
"""

import enum
import itertools
import re
from collections.abc import Sequence
from statistics import fmean, median

from pstrain.formats.annotations.intervals import Interval, Tier


class TierKind(enum.Enum):
    TRANSCRIPTION = enum.auto()
    WORDS = enum.auto()  # the transcription, a word at a time
    PHONETIC = enum.auto()  # the transcription, in a phonetic alphabet
    ANALYSIS = enum.auto()  # translations, glosses, phones, notes, reference numbers and so on
    UNKNOWN = enum.auto()  # as when the tier is named after its speaker


PAUSE_LABELS = frozenset(("sil", "sp", "<sil>", "<eps>", "<p:>", "#", "_"))  # of aligners

# Words in the names of tiers. The first kind that is found decides: "word-gloss" is an analysis.
_WORDS_OF_KIND = {
    TierKind.ANALYSIS: re.compile(
        r"transla\w*|tradu\w+|(\u00fc|ue)bersetzung|vertaling|перевод|free|literal|gloss?\w*"
        r"|morph\w*|lemmas?|phones?|phonemes?|phon|syll\w*|tokens|notes?|comment\w*|kommentar\w*"
        r"|remarks?|references?|segnum|title|paragraph|tones|tobi|breaks|pitch|stress|prosody"
        r"|intonation|vowels?|consonants?|gestures?|gaze|noises?|events?|misc|silences"
    ),
    TierKind.PHONETIC: re.compile(r"ipa|x?sampa|phonetic|phonemic"),
    TierKind.WORDS: re.compile(r"words?|wrd|mots?|wort|w\u00f6rter|palabras?"),
    TierKind.TRANSCRIPTION: re.compile(
        r"tran?s[ck]ri\w*|te?xt|texte|texto|ortho?|ortho?gra\w+|utterances?|sentences?|phrases?"
        r"|speech|default"
    ),
}
# The markers of Toolbox and FLEx. In capitals and alone, they may be a speaker's initials.
_ABBREVIATIONS = {
    TierKind.ANALYSIS: re.compile(r"ref|id|ft[a-z]?|g[enl]|gls|mb|ps|pos|nt|lit|cf|hn|msa|tl"),
    TierKind.WORDS: re.compile(r"wd"),
    TierKind.TRANSCRIPTION: re.compile(r"tx|ort|utt|ipu|trs"),
}
_NAMED_SPEAKER = re.compile(
    r"(speaker|spk|spkr|participant|sprecher|locuteur|hablante)[\W_]*\w{0,3}|interview(er|ee)",
    re.IGNORECASE,
)
_NO_PARTICIPANT = re.compile(r"\W*|unknown|unspecified", re.IGNORECASE)  # as importers fill it in
# align numbers the further tiers that it needs for overlaps, as in "words 2".
_FURTHER_LANE = re.compile(r"(.*(?:words|phones|tokens|notes)) \d+", re.IGNORECASE)
# If the input already has a tier's name, align adds "(pstrain)", or "(pstrain 2)" and so on.
_EDITION = re.compile(r" \(pstrain(?: ([0-9]{1,6}))?\)$")
_ALIGNED_NAME = re.compile(r"(.* - |)(?:words|phones|tokens|notes)")
_NUMBERED_LABEL = re.compile(r"[^\s\d]*\d\S*|\S+ 0\d+")  # story_001, 120-260 or "story 001"
_LETTER = re.compile(r"[^\W\d_]")

_MOST = 0.8  # a tier is judged by what this share of its labels have in common
_LONGEST_PHONE_SECONDS = 0.15  # the median of phones is below this, and that of words is above
_LONGEST_PHONE_LABEL = 3  # characters, as in AH0
_LONGEST_WORD_SECONDS = 1.0  # the median of sentences is above this, even if they have no spaces


def kind_of(tier: Tier) -> TierKind:
    """Return what kind of text a tier holds, judging by the tier's name.

    If that name is not recognised, the name of the tier's linguistic type in ELAN is tried.
    """
    kind = _kind_of_name(tier.name.partition("@")[0])
    if kind is TierKind.UNKNOWN and not tier.linguistic_type.startswith("default"):
        kind = _kind_of_name(tier.linguistic_type)
    return kind


def words_in(name: str) -> list[str]:
    """Return the words in a tier's name, in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", without_edition(name))
    return re.findall(r"[^\W\d_]+", spaced.lower())


def _kind_of_name(name: str) -> TierKind:
    words = words_in(name)
    may_be_initials = len(name) <= 2 and not name.islower()
    for kind, pattern in _WORDS_OF_KIND.items():
        if any(map(pattern.fullmatch, words)):
            return kind
        abbreviations = _ABBREVIATIONS.get(kind)
        if abbreviations and not may_be_initials and any(map(abbreviations.fullmatch, words)):
            return kind
    return TierKind.UNKNOWN


def has_only_codes(tier: Tier) -> bool:
    """Return whether a tier's intervals hold codes, such as numbers or phones, not words."""
    texts = [interval.text for interval in tier.intervals]
    are_codes = [not _LETTER.search(text) or _is_numbered(text) for text in texts]
    if tier.has_vocabulary or fmean(are_codes) >= _MOST:
        return True
    are_short = [len(text) <= _LONGEST_PHONE_LABEL for text in texts]
    return fmean(are_short) >= _MOST and _median_seconds(tier.intervals) < _LONGEST_PHONE_SECONDS


def _is_numbered(text: str) -> bool:
    # A sentence of Chinese or Thai has no spaces either, and may have a digit.
    return text.isascii() and bool(_NUMBERED_LABEL.fullmatch(text))


def _median_seconds(intervals: Sequence[Interval]) -> float:
    return median(interval.end - interval.start for interval in intervals)


def has_single_words(tier: Tier) -> bool:
    """Return whether a tier has an interval for each word, and not for each utterance."""
    intervals = tier.intervals
    if fmean(" " not in interval.text for interval in intervals) < _MOST:
        return False
    if kind_of(tier) is TierKind.WORDS:
        return True
    touching = [one.end == other.start for one, other in itertools.pairwise(intervals)]
    is_running = 2 * sum(touching) > len(touching)
    return is_running and _median_seconds(intervals) < _LONGEST_WORD_SECONDS


def without_lane(name: str) -> str:
    """Remove the number from the name of an extra tier: "words 2" gives "words".

    `pstrain align` writes such extra tiers for words that overlap in time, since the intervals of
    one tier cannot overlap. Other names are returned unchanged.
    """
    match = _FURTHER_LANE.fullmatch(name)
    return match[1] if match else name


def edition_of(name: str) -> int:
    """Return 0 for a plain name of a tier, 1 for "words (pstrain)", 2 for "words (pstrain 2)"..."""
    match = _EDITION.search(name)
    return int(match[1] or 1) if match else 0


def with_edition(name: str, edition: int) -> str:
    return f"{name} (pstrain)" if edition == 1 else f"{name} (pstrain {edition})"


def without_edition(name: str) -> str:
    return _EDITION.sub("", name)


def tokens_beside(tier: Tier, tiers: Sequence[Tier]) -> Tier | None:
    """If `pstrain align` seems to have made `tier`, return the tier of tokens that goes with it.

    It is one of the file's `tiers`. Other aligners write words and phones too, but no tokens.
    """
    match = _ALIGNED_NAME.fullmatch(without_lane(without_edition(tier.name)))
    if not match:
        return None
    editions = [edition_of(other.name) for other in tiers if _is_namesake(other, tier)]
    if edition_of(tier.name) < max(editions, default=0):
        return None
    tokens = [other for other in tiers if without_edition(other.name) == f"{match[1]}tokens"]
    return max(tokens, key=lambda other: edition_of(other.name), default=None)


def _is_namesake(one: Tier, other: Tier) -> bool:
    return without_edition(one.name) == without_edition(other.name)


def stated_speaker(tier: Tier) -> str:
    """Return the name of a tier's speaker if the file states it clearly, or else "".

    It may be stated in ELAN's participant field, or in a tier name such as "tx@Ann".
    """
    is_stated = not _NO_PARTICIPANT.fullmatch(tier.participant)
    return tier.participant if is_stated else _speaker_in(without_edition(tier.name))


def _speaker_in(name: str) -> str:
    if "@" in name:
        return name.partition("@")[2].strip()
    speaker, _, rest = name.rpartition(" - ")
    if (
        speaker
        and _kind_of_name(speaker) is TierKind.UNKNOWN
        and _kind_of_name(rest) != TierKind.UNKNOWN
    ):
        return speaker
    return name if _NAMED_SPEAKER.fullmatch(name) else ""


def speaker_of(tier: Tier) -> str:
    """Return the name of a tier's speaker, or "" if it is unknown.

    If the file states no speaker, the tier's name is taken for the speaker's name. The exception is
    a name that only says what the tier holds, such as "words".
    """
    if stated_speaker(tier):
        return stated_speaker(tier)
    name = without_lane(without_edition(tier.ancestors[-1] if tier.ancestors else tier.name))
    if _speaker_in(name):
        return _speaker_in(name)
    if _kind_of_name(name) is TierKind.UNKNOWN or re.search(r"\d", name):
        return name
    return name if TierKind.UNKNOWN in map(_kind_of_name, words_in(name)) else ""
