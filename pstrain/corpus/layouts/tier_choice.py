"""Choose the tiers of TextGrids and ELAN files that hold the transcription.

A file may also have tiers of translations, glosses, phones or notes. The user can name the right
tiers with --tier. Otherwise they are inferred from the tiers' names, labels and times.
"""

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
_LEAST_COVER = 0.5  # a transcription lasts at least this share of the time of a rival tier
_REPEATED_SHARE = 0.8  # a tier repeats another if this share of its words are there too


class TierChoice:
    """Chooses the tiers that hold the transcription in each TextGrid or ELAN file.

    It remembers the chosen tiers, so that they are reported once for the whole corpus. `names` are
    the values of --tier. If there are none, the tiers are chosen automatically.
    """

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.names = list(names)
        self.has_met_tiers = False
        self._matched: set[str] = set()
        self._taken: dict[str, None] = {}  # a set that keeps its order, as are the next two
        self._met: dict[str, None] = {}
        self._files_without: dict[Path, None] = {}

    def choose(self, tiers: Sequence[Tier], path: Path) -> list[Tier]:
        """Return the tiers that hold a file's transcription, without their empty intervals."""
        tiers = _tidied([tier for tier in tiers if not tier.has_points])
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
        """Raise an error if a tier named with --tier was in none of the files that were read.

        `source` is the path that the error names.
        """
        if self.names and not self.has_met_tiers:
            cause = "has no tiers for --tier to choose from; only TextGrids and ELAN files do"
            raise UsageError(cause, source)
        missing = [name for name in self.names if name not in self._matched]
        if missing:
            present = _listed(self._met) or "none"
            cause = f"has no tier of intervals named {_listed(missing)}"
            raise InputError(f"{cause}; the tiers with text are {present}", source)

    def report(self) -> None:
        """Log which tiers the transcription was read from, unless the user named them.

        Also warn of the files in which no tier gave any text.
        """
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
    """Return the names by which --tier selects a tier. "tx" selects both tx@Ann and tx@Bo."""
    name = tier.name
    return {folded(name), folded(name.partition("@")[0]), folded(name.rpartition(" - ")[2])}


def _tidied(tiers: Sequence[Tier]) -> list[Tier]:
    """Make the tiers' names unique, which Praat does not require, and drop empty intervals."""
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
    """A tier that may hold the transcription, with the facts by which it is judged."""

    tier: Tier
    kind: TierKind
    speaker: str  # empty unless it is stated
    words: list[str]

    @classmethod
    def of(cls, tier: Tier, stated_speakers: set[str]) -> "_Candidate":
        labels = (interval.text for interval in tier.intervals)
        texts = (label for label in labels if label not in tier_kinds.PAUSE_LABELS)
        words = re.findall(r"\w+", " ".join(texts).casefold())
        speaker = folded(tier_kinds.stated_speaker(tier))
        if not speaker and folded(tier.name) in stated_speakers:  # as "Ann" beside "Ann - words"
            speaker = folded(tier.name)
        return cls(tier, tier_kinds.kind_of(tier), speaker, words)

    @property
    def top_name(self) -> str:
        """The name of this tier's topmost ancestor in ELAN, or its own name if it has none."""
        return (self.tier.name, *self.tier.ancestors)[-1]

    @property
    def seconds(self) -> float:
        return sum(interval.end - interval.start for interval in self.tier.intervals)

    def outranks(self, other: "_Candidate") -> bool:
        """Return whether the tier names show that this tier, not `other`, is the transcription."""
        if other.kind is TierKind.TRANSCRIPTION or self.seconds < _LEAST_COVER * other.seconds:
            return False
        has_speakers_name = folded(self.tier.name) == self.speaker and not self.tier.ancestors
        is_same_speaker = self.speaker == other.speaker or self.top_name == other.top_name
        return self.kind is TierKind.TRANSCRIPTION or (has_speakers_name and is_same_speaker)

    def repeats(self, other: "_Candidate") -> bool:
        """Return whether most of this tier's words are also on the other tier."""
        known = set(other.words)
        return sum(word in known for word in self.words) >= _REPEATED_SHARE * len(self.words)


def _transcriptions(all_tiers: Sequence[Tier], path: Path) -> list[Tier]:
    """Return the tiers of one annotation file that hold the speakers' transcriptions.

    Where two tiers annotate the same speech, the one that is less likely to be the transcription is
    dropped. If the choice is unclear, an InputError asks the user for --tier.
    """
    tiers = [tier for tier in all_tiers if tier.intervals]
    speakers = {folded(tier_kinds.stated_speaker(tier)) for tier in tiers}
    possible = [tier for tier in tiers if tier_kinds.kind_of(tier) is not TierKind.ANALYSIS]
    candidates = [_Candidate.of(tier, speakers) for tier in possible]
    candidates = [one for one in candidates if not _was_aligned_from(one, candidates, tiers)]
    with_words = [
        candidate for candidate in candidates if not tier_kinds.has_only_codes(candidate.tier)
    ]
    if not with_words and len(tiers) > 1:
        # Digits may be what was said, but only the tier's name can show that.
        candidates = [
            candidate
            for candidate in candidates
            if candidate.kind in (TierKind.TRANSCRIPTION, TierKind.WORDS)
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
    chosen = [candidate for candidate in candidates if candidate.tier.name not in beaten]
    is_tied = any(beaten.isdisjoint(pair) for pair in ties)
    empty = [
        tier for tier in all_tiers if any(_may_translate(candidate, tier) for candidate in chosen)
    ]
    if tiers and (not chosen or is_tied or empty or _has_doubtful_speaker(chosen, all_tiers)):
        examples = some_of(list(map(_with_example, [*empty, *tiers])), _N_LISTED)
        cause = "does not show which tier holds the transcription; name it with --tier"
        raise InputError(f"{cause}, once for each speaker. Its tiers are {examples}", path)
    return [candidate.tier for candidate in chosen]


def _was_aligned_from(
    candidate: _Candidate, candidates: Sequence[_Candidate], tiers: Sequence[Tier]
) -> bool:
    """Return whether `candidate` has the words that pstrain found for another tier's text.

    That text is then the transcription. It is whole, and has its numbers and punctuation.
    """
    tokens = tier_kinds.tokens_beside(candidate.tier, tiers)
    if tokens is None:
        return tier_kinds.edition_of(candidate.tier.name) > 0
    as_written = _Candidate.of(tokens, set())
    return any(
        as_written.repeats(other)
        and _overlap_seconds(tokens.intervals, other.tier.intervals)
        >= _OVERLAP_FOR_ANY_SPEAKERS * as_written.seconds
        for other in candidates
        if not tier_kinds.tokens_beside(other.tier, tiers)
    )


def _with_example(tier: Tier) -> str:
    text = tier.intervals[0].text if tier.intervals else "no text"
    dots = "..." if len(text) > _EXAMPLE_CHARACTERS else ""
    return f"'{tier.name}' ({text[:_EXAMPLE_CHARACTERS]}{dots})"


def _has_doubtful_speaker(chosen: Sequence[_Candidate], all_tiers: Sequence[Tier]) -> bool:
    """Return whether a `chosen` tier may have been mistaken for a speaker's transcription.

    A tier whose name is not recognised is usually named after its speaker. That is doubtful if the
    file also has a general transcription tier that names no speaker, such as "text". The general
    tier counts even if it is empty, since a recording may be translated before it is transcribed.
    """
    if not any(
        candidate.kind is TierKind.UNKNOWN and not candidate.speaker for candidate in chosen
    ):
        return False
    general = [candidate.tier for candidate in chosen if candidate.kind is not TierKind.UNKNOWN]
    for tier in all_tiers:
        is_unused = not tier.intervals and tier.name != "default"  # every new ELAN file has that
        if is_unused and tier_kinds.kind_of(tier) is TierKind.TRANSCRIPTION:
            general.append(tier)
    return any(not tier_kinds.speaker_of(tier) for tier in general)


def _may_translate(candidate: _Candidate, tier: Tier) -> bool:
    """Return whether the tier `candidate` may be a translation, and not the transcription.

    That is suspected if `tier` is empty, and seems to be meant for the transcription of the same
    speech. In linguistic fieldwork, a recording is often translated before it is transcribed.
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
    """Return whether two tiers overlap so much that they must annotate the same speech."""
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
    """Of two tiers for the same speech, return the one to drop, or None if that is unclear."""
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
