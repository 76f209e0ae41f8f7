"""Choose the tiers that hold the transcription, in all the files of a corpus."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pstrain.corpus.layouts import tier_kinds
from pstrain.corpus.layouts.tier_kinds import TierKind
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.annotations.intervals import Interval, Tier
from pstrain.formats.text.table import folded

log = logging.getLogger(__name__)

_N_LISTED = 40  # tiers in a message
_EXAMPLE_CHARACTERS = 24
# Two tiers describe the same speech if they overlap for this share of the shorter one's time.
_OVERLAP_FOR_ONE_SPEAKER = 0.2  # nobody says two things at once
_OVERLAP_FOR_ANY_SPEAKERS = 0.8  # two people seldom talk together for so long
_LEAST_COVER = 0.5  # a transcription lasts at least this share of a tier that describes it
_REPEATED_SHARE = 0.8  # of a tier's words: if so many are on another tier, it repeats that one


class TierChoice:
    """The names that the user gave with --tier, and the tiers that have been met so far."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.names = list(names)
        self.has_met_tiers = False
        self._matched: set[str] = set()
        self._taken: dict[str, None] = {}  # a set that keeps its order, as are the next two
        self._met: dict[str, None] = {}
        self._files_without: dict[Path, None] = {}

    def choose(self, tiers: Sequence[Tier], path: Path) -> list[Tier]:
        """Return a file's tiers of transcription, in its order and with only their text."""
        tiers = _tidied(tiers)
        self.has_met_tiers = True
        with_text = [tier for tier in tiers if tier.intervals]
        self._met |= dict.fromkeys(tier.name for tier in with_text)
        if self.names:
            chosen = [tier for tier in self._named(tiers) if tier.intervals]
        else:
            chosen = _transcriptions(tiers, path)
        self._taken |= dict.fromkeys(tier.name for tier in chosen)
        if not chosen:
            self._files_without[path] = None
        return chosen

    def _named(self, tiers: Sequence[Tier]) -> list[Tier]:
        wanted = set()
        for name in self.names:
            matches = [tier.name for tier in tiers if tier.name == name]
            matches = matches or [tier.name for tier in tiers if folded(name) in _aliases(tier)]
            if matches:
                self._matched.add(name)
                wanted.update(matches)
        return [tier for tier in tiers if {tier.name, tier_kinds.without_lane(tier.name)} & wanted]

    def check(self, source: Path | None) -> None:
        """Fail if a name that the user gave was in no file."""
        if self.names and not self.has_met_tiers:
            cause = "has no tiers for --tier to choose from; only TextGrids and ELAN files do"
            raise UsageError(cause, source)
        missing = [name for name in self.names if name not in self._matched]
        if missing:
            present = _listed(self._met) or "none"
            cause = f"has no tier of intervals named {_listed(missing)}"
            raise InputError(f"{cause}; the tiers with text are {present}", source)

    def report(self) -> None:
        """Say which tiers were taken, unless the user chose them."""
        if self._taken and not self.names:
            others = [name for name in self._met if name not in self._taken]
            noun = "tier" if len(self._taken) == 1 else "tiers"
            rest = f", and not from {_listed(others)}; --tier chooses others" if others else ""
            log.info("The transcription is read from the %s %s%s", noun, _listed(self._taken), rest)
        if self._files_without:
            where = f" on {_listed(self.names)}" if self.names else ""
            log.warning("files with no text%s: %s", where, some_of(list(self._files_without), 3))


def _listed(names: Iterable[str]) -> str:
    return some_of([f"'{name}'" for name in names], _N_LISTED)


def _aliases(tier: Tier) -> set[str]:
    """Return the names that choose a tier: "tx" is each speaker's, as in tx@Ann and tx@Bo."""
    name = tier.name
    return {folded(name), folded(name.partition("@")[0]), folded(name.rpartition(" - ")[2])}


def _tidied(tiers: Sequence[Tier]) -> list[Tier]:
    """Give each tier a name of its own, which Praat does not demand. Drop empty intervals."""
    tidied = []
    uses = Counter[str]()
    for number, tier in enumerate(tiers, 1):
        name = " ".join(tier.name.split()) or f"tier {number}"
        uses[name] += 1
        if uses[name] > 1:
            name = f"{name}_{uses[name]}"
        intervals = sorted(
            Interval(start, end, " ".join(text.split()))
            for start, end, text in tier.intervals
            if text.strip()
        )
        tidied.append(replace(tier, name=name, intervals=intervals))
    return tidied


@dataclass(frozen=True)
class _Candidate:
    tier: Tier
    kind: TierKind
    speaker: str  # empty unless it is stated
    words: list[str]

    @classmethod
    def of(cls, tier: Tier, stated_speakers: set[str]) -> "_Candidate":
        texts = (each.text for each in tier.intervals if each.text not in tier_kinds.PAUSE_LABELS)
        words = re.findall(r"\w+", " ".join(texts).casefold())
        speaker = folded(tier_kinds.stated_speaker(tier))
        if not speaker and folded(tier.name) in stated_speakers:  # as "Ann" beside "Ann - words"
            speaker = folded(tier.name)
        return cls(tier, tier_kinds.kind_of(tier), speaker, words)

    @property
    def top_name(self) -> str:
        return (self.tier.name, *self.tier.ancestors)[-1]

    @property
    def seconds(self) -> float:
        return sum(each.end - each.start for each in self.tier.intervals)

    def outranks(self, other: "_Candidate") -> bool:
        """Return whether the names show that this tier, and not the other, is the transcription."""
        if other.kind is TierKind.TRANSCRIPTION or self.seconds < _LEAST_COVER * other.seconds:
            return False
        has_speakers_name = folded(self.tier.name) == self.speaker and not self.tier.ancestors
        is_same_speaker = self.speaker == other.speaker or self.top_name == other.top_name
        return self.kind is TierKind.TRANSCRIPTION or (has_speakers_name and is_same_speaker)

    def repeats(self, other: "_Candidate") -> bool:
        known = set(other.words)
        return sum(word in known for word in self.words) >= _REPEATED_SHARE * len(self.words)


def _transcriptions(all_tiers: Sequence[Tier], path: Path) -> list[Tier]:
    """Return a tier for each speaker, or fail if names and labels leave the choice unclear."""
    tiers = [tier for tier in all_tiers if tier.intervals]
    speakers = {folded(tier_kinds.stated_speaker(tier)) for tier in tiers}
    possible = [tier for tier in tiers if tier_kinds.kind_of(tier) is not TierKind.ANALYSIS]
    candidates = [_Candidate.of(tier, speakers) for tier in possible]
    with_words = [each for each in candidates if not tier_kinds.has_only_codes(each.tier)]
    if not with_words and len(tiers) > 1:
        # Digits may be what was said, but only the tier's name can show that.
        candidates = [
            each for each in candidates if each.kind in (TierKind.TRANSCRIPTION, TierKind.WORDS)
        ]
    candidates = with_words or candidates
    beaten = set()
    ties = []
    for one, other in itertools.combinations(candidates, 2):
        if _describe_same_speech(one, other):
            worse = _worse_of(one, other)
            if worse:
                beaten.add(worse.tier.name)
            else:
                ties.append({one.tier.name, other.tier.name})
    chosen = [each for each in candidates if each.tier.name not in beaten]
    is_tied = any(beaten.isdisjoint(pair) for pair in ties)
    empty = [tier for tier in all_tiers if any(_may_translate(each, tier) for each in chosen)]
    if tiers and (not chosen or is_tied or empty or _has_doubtful_speaker(chosen, all_tiers)):
        examples = some_of(list(map(_with_example, [*empty, *tiers])), _N_LISTED)
        cause = "does not show which tier holds the transcription; name it with --tier"
        raise InputError(f"{cause}, once for each speaker. Its tiers are {examples}", path)
    return [each.tier for each in chosen]


def _with_example(tier: Tier) -> str:
    text = tier.intervals[0].text if tier.intervals else "no text"
    dots = "..." if len(text) > _EXAMPLE_CHARACTERS else ""
    return f"'{tier.name}' ({text[:_EXAMPLE_CHARACTERS]}{dots})"


def _has_doubtful_speaker(chosen: Sequence[_Candidate], all_tiers: Sequence[Tier]) -> bool:
    """Return whether a tier of unknown kind stands beside one named only "text" or the like.

    That one may still be empty, in a file that so far has only its translation.
    """
    if not any(each.kind is TierKind.UNKNOWN and not each.speaker for each in chosen):
        return False
    general = [each.tier for each in chosen if each.kind is not TierKind.UNKNOWN]
    for tier in all_tiers:
        is_unused = not tier.intervals and tier.name != "default"  # every new ELAN file has that
        if is_unused and tier_kinds.kind_of(tier) is TierKind.TRANSCRIPTION:
            general.append(tier)
    return any(not tier_kinds.speaker_of(tier) for tier in general)


def _may_translate(candidate: _Candidate, tier: Tier) -> bool:
    """Return whether a tier is empty, and may be the transcription that the candidate translates.

    In the field, a recording is often translated before it is transcribed.
    """
    if tier.intervals or tier.name == "default":
        return False
    if candidate.kind is not TierKind.UNKNOWN or folded(candidate.tier.name) == candidate.speaker:
        return False
    kind = tier_kinds.kind_of(tier)
    if tier.name in candidate.tier.ancestors:
        return kind is not TierKind.ANALYSIS
    speaker = folded(tier_kinds.stated_speaker(tier))
    return kind is TierKind.TRANSCRIPTION and bool(speaker) and speaker == candidate.speaker


def _describe_same_speech(one: _Candidate, other: _Candidate) -> bool:
    if tier_kinds.without_lane(one.tier.name) == tier_kinds.without_lane(other.tier.name):
        return False
    if one.top_name == other.top_name or (one.speaker and one.speaker == other.speaker):
        enough = _OVERLAP_FOR_ONE_SPEAKER
    elif one.speaker and other.speaker:
        return False
    else:
        enough = _OVERLAP_FOR_ANY_SPEAKERS
    overlap = _overlap_seconds(one.tier.intervals, other.tier.intervals)
    return overlap >= enough * min(one.seconds, other.seconds)


def _overlap_seconds(one: Sequence[Interval], other: Sequence[Interval]) -> float:
    total = 0.0
    i = j = 0
    while i < len(one) and j < len(other):
        total += max(0, min(one[i].end, other[j].end) - max(one[i].start, other[j].start))
        if one[i].end < other[j].end:
            i += 1
        else:
            j += 1
    return total


def _worse_of(one: _Candidate, other: _Candidate) -> _Candidate | None:
    """Return which of two tiers for the same speech is not to be read, or None if unclear."""
    if one.repeats(other) and other.repeats(one):  # the tier of sentences beats that of words
        return one if len(one.tier.intervals) > len(other.tier.intervals) else other
    for better, worse in (one, other), (other, one):
        has_words = worse.kind is TierKind.WORDS or tier_kinds.has_single_words(worse.tier)
        if has_words and worse.repeats(better):
            return worse
        if worse.kind is TierKind.PHONETIC and better.kind is TierKind.WORDS:
            return worse
        if better.outranks(worse):
            return worse
    return None
