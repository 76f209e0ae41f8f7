"""Write the timed words and phones of one recording as a TextGrid or an ELAN file.

If the text came from such a file, its tiers are kept, and ours get names that it does not use. If
that file is itself an earlier output, our tiers take the place of the earlier ones wherever that
loses nothing.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.layouts import annotated, tier_kinds
from pstrain.corpus.utterance import Utterance
from pstrain.formats.annotations import elan, textgrid
from pstrain.formats.annotations.elan_writing import ElanWriter
from pstrain.formats.annotations.intervals import Interval, Tier
from pstrain.formats.audio import audio_file
from pstrain.formats.text.table import folded
from pstrain.timings.timed_text import NOTES, TIERS, TimedUtterance

FORMATS = "textgrid", "eaf"

_OUR_TYPE = "pstrain"  # the linguistic type of our tiers in ELAN
_POINT_SECONDS = 0.04  # ELAN has no points, so each becomes an annotation of this length
_ROUNDING_SECONDS = 0.002  # our times are sums of two that were rounded to milliseconds
# Praat may save a TextGrid in Latin-1. The reader gives its letters as these surrogates.
_FROM_LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}


def as_text(
    results: Sequence[TimedUtterance],
    format: str,
    utterances: Sequence[Utterance],
    folder: Path,
    tier_names: Sequence[str] = TIERS,
) -> str:
    """Return the text of the file, in one of the `FORMATS`, that is to be saved in `folder`.

    Each speaker gets the tiers in `tier_names`. `utterances` are all those of the recording, in the
    corpus's order. Their speakers have tiers even if none of their speech was aligned, and our
    tiers of a TextGrid come first, because scripts pick tiers by number.
    """
    recording = Path(results[0].recording) if results[0].recording else None
    seconds = max(timed.offset_ms + timed.duration_ms for timed in results) / 1000
    if recording and any(utterance.span for utterance in utterances):
        # Segments may end before their recording does.
        seconds = max(seconds, audio_file.info(recording).seconds)
    source = _source_of(utterances, format)
    theirs = annotated.read_tiers(source, recording) if source else []
    speakers = [item.speaker for item in utterances if item.span or item.channel is not None]
    new_tiers = _our_tiers(results, tier_names, speakers)
    ours, replaced = _fitted_in(list(_with_exact_times(new_tiers, utterances)), theirs)
    kept = [tier for tier in theirs if tier.name not in replaced]
    if format == "textgrid":
        return _textgrid(ours, list(_converted(kept, seconds)), seconds)
    if source and _is_elan(source):
        writer = ElanWriter(recording, folder, source)
        writer.remove(replaced)
    else:
        writer = ElanWriter(recording, folder)
        writer.add(_for_elan(_converted(kept, seconds), taken=[tier.name for tier in ours]))
    writer.add(ours)
    return writer.as_text()


def _is_elan(path: Path) -> bool:
    return path.suffix.lower() == elan.SUFFIX


def _source_of(utterances: Sequence[Utterance], format: str) -> Path | None:
    """Return the file whose tiers are kept. One that has the output's format is preferred."""
    paths = [utterance.marks.source for utterance in utterances if utterance.marks]
    paths += [utterance.source for utterance in utterances if utterance.source]
    sources = [path for path in dict.fromkeys(paths) if annotated.has_tiers(path) and path.exists()]
    return max(sources, key=lambda path: _is_elan(path) == (format == "eaf"), default=None)


def _our_tiers(
    results: Sequence[TimedUtterance], tier_names: Sequence[str], speakers: Sequence[str | None]
) -> Iterator[Tier]:
    all_speakers = list(dict.fromkeys([*speakers, *(timed.speaker for timed in results)]))
    for speaker, tier in itertools.product(all_speakers, tier_names):
        intervals = sorted(
            Interval((timed.offset_ms + start_ms) / 1000, (timed.offset_ms + end_ms) / 1000, label)
            for timed in results
            if timed.speaker == speaker
            for start_ms, end_ms, label in timed.intervals(tier)
        )
        name = f"{speaker} - {tier}" if speaker and len(all_speakers) > 1 else tier
        yield from _lanes(Tier(name, intervals, speaker or "", _OUR_TYPE))


def _lanes(tier: Tier) -> Iterator[Tier]:
    """Divide a tier into as few tiers as possible, so that no intervals overlap in any of them."""
    lanes: list[list[Interval]] = [[]]
    for interval in tier.intervals:
        for lane in lanes:
            if not lane or lane[-1].end <= interval.start + textgrid.SHORTEST_GAP_SECONDS:
                lane.append(interval)
                break
        else:
            lanes.append([interval])
    for number, lane in enumerate(lanes, 1):
        name = tier.name if number == 1 else f"{tier.name} {number}"
        yield replace(tier, name=name, intervals=lane)


def _with_exact_times(tiers: Iterable[Tier], utterances: Sequence[Utterance]) -> Iterator[Tier]:
    """Give the kept times, which were rounded to milliseconds, all of their digits again."""
    all_marks = [utterance.marks for utterance in utterances if utterance.marks]
    words = _by_millisecond(word for marks in all_marks for word in marks.words)
    phones = _by_millisecond(phone for marks in all_marks for phone in marks.phones)
    for tier in tiers:
        exact = words | phones if _role_of(tier) == "phones" else phones | words
        intervals = [
            Interval(exact.get(round(1000 * start), start), exact.get(round(1000 * end), end), text)
            for start, end, text in tier.intervals
        ]
        yield replace(tier, intervals=intervals)


def _by_millisecond(intervals: Iterable[Interval]) -> dict[int, float]:
    return {round(1000 * time): time for start, end, _ in intervals for time in (start, end)}


def _role_of(ours: Tier) -> str:
    """Return which of the `TIERS` one of our tiers is: "Ann - words 2" gives "words"."""
    return tier_kinds.without_lane(ours.name).rpartition(" ")[2]


def _fitted_in(ours: Sequence[Tier], theirs: Sequence[Tier]) -> tuple[list[Tier], set[str]]:
    """Name our tiers so that they can stand beside `theirs`, the tiers of the input.

    Return our tiers, and the names of the input's tiers that they replace.
    """
    newest: dict[str, Tier] = {}
    for tier in sorted(theirs, key=lambda tier: tier_kinds.edition_of(tier.name)):
        newest[folded(tier_kinds.without_edition(tier.name))] = tier
    named = []
    replaced = set()
    has_new_words = set()  # the speakers whose earlier words stay, and so do their tokens and notes
    for tier in ours:
        earlier = newest.get(folded(tier.name))
        successor = None
        if earlier and tier.participant not in has_new_words and _may_be_replaced(earlier, theirs):
            successor = _in_place_of(earlier, tier)
        if successor:
            named.append(successor)
            replaced.add(successor.name)
        elif earlier:
            edition = tier_kinds.edition_of(earlier.name) + 1
            named.append(replace(tier, name=tier_kinds.with_edition(tier.name, edition)))
            if _role_of(tier) == "words":
                has_new_words.add(tier.participant)
        else:
            named.append(tier)
    return named, replaced


def _may_be_replaced(tier: Tier, tiers: Sequence[Tier]) -> bool:
    """Return whether pstrain made `tier`, and none of the file's other `tiers` needs it."""
    if tier.has_points or tier.linguistic_type not in ("", _OUR_TYPE):
        return False
    if any(tier.name in other.ancestors for other in tiers):
        return False
    is_unique = sum(other.name == tier.name for other in tiers) == 1
    return is_unique and tier_kinds.tokens_beside(tier, tiers) is not None


def _in_place_of(earlier: Tier, new: Tier) -> Tier | None:
    """Return `new` with the name of `earlier`, or None if a correction or a note would be lost."""
    old = [interval for interval in earlier.intervals if interval.text]
    intervals = new.intervals
    if _role_of(new) == "notes":
        is_covered = all(interval.text in NOTES for interval in old)
    elif _role_of(new) == "tokens":
        # The text may have been read from the tier of words, which has no punctuation.
        is_covered = len(old) == len(intervals) or not old
        if old and is_covered:
            intervals = [
                now._replace(text=was.text) for now, was in zip(intervals, old, strict=True)
            ]
    else:
        is_covered = set(old) <= set(intervals)
    return replace(new, name=earlier.name, intervals=intervals) if is_covered else None


def _converted(tiers: Iterable[Tier], seconds: float) -> Iterator[Tier]:
    """Yield the input's tiers with finite times, with Unicode text, and without overlaps."""
    for tier in tiers:
        intervals = [
            Interval(start, seconds if end == math.inf else end, text.translate(_FROM_LATIN_1))
            for start, end, text in sorted(tier.intervals)
        ]
        yield from _lanes(
            replace(tier, name=tier.name.translate(_FROM_LATIN_1), intervals=intervals)
        )


def _textgrid(ours: Sequence[Tier], theirs: Sequence[Tier], seconds: float) -> str:
    their_times = [time for tier in theirs for item in tier.intervals for time in item[:2]]
    our_times = [time for tier in ours for item in tier.intervals for time in item[:2]]
    their_end = max(their_times, default=0)
    end = max([seconds, *our_times])
    if end < their_end + _ROUNDING_SECONDS:  # or else their tiers would gain a tiny last interval
        end = their_end
    tiers = [
        replace(tier, intervals=[item._replace(end=min(item.end, end)) for item in tier.intervals])
        for tier in ours
    ]
    return textgrid.as_text([*tiers, *theirs], end, min([0, *their_times, *our_times]))


def _for_elan(tiers: Iterable[Tier], taken: Iterable[str]) -> list[Tier]:
    """Return a TextGrid's tiers as ELAN needs them: with distinct names, and without points."""
    names = set(taken)
    result = []
    for tier in tiers:
        stem = tier.name or "tier"
        choices = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        name = next(choice for choice in choices if choice not in names)
        names.add(name)
        intervals = tier.intervals
        if tier.has_points:
            limits = [*(point.start for point in intervals[1:]), math.inf]
            intervals = [
                point._replace(end=min(point.start + _POINT_SECONDS, limit))
                for point, limit in zip(intervals, limits, strict=False)
            ]
        result.append(Tier(name, intervals))
    return result
