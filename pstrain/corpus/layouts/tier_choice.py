"""Choose the tiers that hold the transcription, in all the files of a corpus."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pstrain.corpus.layouts import tier_kinds
from pstrain.corpus.layouts.tier_kinds import Kind
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.annotations import Interval, Tier
from pstrain.formats.table import folded

log = logging.getLogger(__name__)

_N_LISTED = 40  # tiers in a message
_EXAMPLE_CHARACTERS = 24
# Two tiers describe the same speech if they overlap for this share of the shorter one's time.
_OVERLAP_FOR_ONE_SPEAKER = 0.2  # nobody says two things at once
_OVERLAP_FOR_ANY_SPEAKERS = 0.8  # two people seldom talk together for so long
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
            chosen = _transcriptions(with_text, path)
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
        spaced = (each._replace(text=" ".join(each.text.split())) for each in tier.intervals)
        intervals = sorted(each for each in spaced if each.text)
        tidied.append(replace(tier, name=name, intervals=intervals))
    return tidied


@dataclass(frozen=True)
class _Candidate:
    tier: Tier
    kind: Kind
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
    def is_transcription(self) -> bool:
        """Whether its name says so. A top tier that is named after its speaker counts too."""
        has_speakers_name = folded(self.tier.name) == self.speaker and not self.tier.ancestors
        return self.kind is Kind.TRANSCRIPTION or has_speakers_name

    def repeats(self, other: "_Candidate") -> bool:
        known = set(other.words)
        return sum(word in known for word in self.words) >= _REPEATED_SHARE * len(self.words)


def _transcriptions(tiers: Sequence[Tier], path: Path) -> list[Tier]:
    """Return a tier for each speaker, or fail if names and labels leave the choice unclear."""
    speakers = {folded(tier_kinds.stated_speaker(tier)) for tier in tiers}
    possible = [tier for tier in tiers if tier_kinds.kind_of(tier) is not Kind.ANALYSIS]
    candidates = [_Candidate.of(tier, speakers) for tier in possible]
    with_words = [each for each in candidates if not tier_kinds.has_only_codes(each.tier)]
    if not with_words and len(tiers) > 1:
        # Digits may be what was said, but only the tier's name can show that.
        candidates = [each for each in candidates if each.kind in (Kind.TRANSCRIPTION, Kind.WORDS)]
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
    if tiers and (not chosen or is_tied or _has_doubtful_speaker(chosen)):
        examples = some_of(list(map(_with_example, tiers)), _N_LISTED)
        cause = "does not show which tier holds the transcription; name it with --tier"
        raise InputError(f"{cause}, once for each speaker. Its tiers are {examples}", path)
    return [each.tier for each in chosen]


def _with_example(tier: Tier) -> str:
    text = tier.intervals[0].text
    dots = "..." if len(text) > _EXAMPLE_CHARACTERS else ""
    return f"'{tier.name}' ({text[:_EXAMPLE_CHARACTERS]}{dots})"


def _has_doubtful_speaker(chosen: Sequence[_Candidate]) -> bool:
    """Return whether a tier of unknown kind stands beside one named only "text" or the like."""
    has_general_tier = any(not tier_kinds.speaker_of(each.tier) for each in chosen)
    has_unknown_tier = any(each.kind is Kind.UNKNOWN and not each.speaker for each in chosen)
    return len(chosen) > 1 and has_general_tier and has_unknown_tier


def _describe_same_speech(one: _Candidate, other: _Candidate) -> bool:
    if tier_kinds.without_lane(one.tier.name) == tier_kinds.without_lane(other.tier.name):
        return False
    if one.top_name == other.top_name or (one.speaker and one.speaker == other.speaker):
        enough = _OVERLAP_FOR_ONE_SPEAKER
    elif one.speaker and other.speaker:
        return False
    else:
        enough = _OVERLAP_FOR_ANY_SPEAKERS
    intervals = one.tier.intervals, other.tier.intervals
    shorter = min(sum(each.end - each.start for each in own) for own in intervals)
    return _overlap_seconds(*intervals) >= enough * shorter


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
        has_words = worse.kind is Kind.WORDS or tier_kinds.has_single_words(worse.tier)
        if has_words and worse.repeats(better):
            return worse
        if worse.kind is Kind.PHONETIC and better.kind is Kind.WORDS:
            return worse
        if better.is_transcription and not worse.is_transcription:
            return worse
    return None
