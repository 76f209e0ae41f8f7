"""Turn timed words and phones into plain text, JSON Lines, CTM or a TextGrid."""

import itertools
import json
from collections.abc import Iterable, Sequence
from typing import Any

from pstrain.formats.annotations import textgrid as textgrid_file
from pstrain.formats.annotations.intervals import Interval, Tier
from pstrain.timings.timed_text import TIERS, Stretch, TimedText, TimedUtterance, Transcript


def plain_text(transcripts: Iterable[Transcript], *, with_ids: bool) -> str:
    """Return a line of words for each recording. With `with_ids`, its id comes first."""
    lines = []
    for transcript in transcripts:
        line = f"{transcript.id} {transcript.text}" if with_ids else transcript.text
        lines.append(line.strip() + "\n")
    return "".join(lines)


def json_lines(records: Iterable[Any]) -> str:
    """Return a line of JSON for each dataclass object, with its fields in their order."""
    lines = [json.dumps(record, ensure_ascii=False, default=vars) for record in records]
    return "".join(f"{line}\n" for line in lines)


def ctm(results: Iterable[TimedText], tier: str) -> str:
    """Return the text of a NIST CTM file, with lines of "id channel start duration label".

    `tier` is "words" or "phones", and chooses what to list from an alignment. A recognised
    transcript always gives words, with each word's confidence at the end of its line.
    """
    lines = []
    for result in results:
        if isinstance(result, Transcript):
            for word in result.words:
                assert word.stretch
                line = _ctm_line(result.id, word.stretch, word.word)
                lines.append(f"{line} {word.confidence:.3f}")
        else:
            for start_ms, end_ms, label in result.intervals(tier):
                lines.append(_ctm_line(result.id, Stretch(start_ms, end_ms), label))
    return "".join(f"{line}\n" for line in lines)


def _ctm_line(utterance_id: str, stretch: Stretch, label: str) -> str:
    start = stretch.start_ms / 1000
    duration = stretch.duration_ms / 1000
    one_word = "_".join(label.split())
    return f"{utterance_id} 1 {start:.3f} {duration:.3f} {one_word}"


def textgrid(
    utterances: Sequence[TimedUtterance],
    seconds: float,
    tier_names: Sequence[str] = TIERS,
    speakers: Sequence[str | None] = (),
) -> str:
    """Return the TextGrid of the utterances of one recording. It lasts for at least `seconds`.

    Each speaker gets the tiers in `tier_names`. The speakers named in `speakers` come first, in
    that order. They have tiers even if none of their speech was aligned, because scripts pick tiers
    by number.
    """
    all_speakers = list(dict.fromkeys([*speakers, *(timed.speaker for timed in utterances)]))
    tiers = []
    for speaker, tier in itertools.product(all_speakers, tier_names):
        intervals = sorted(
            Interval((timed.offset_ms + start_ms) / 1000, (timed.offset_ms + end_ms) / 1000, label)
            for timed in utterances
            if timed.speaker == speaker
            for start_ms, end_ms, label in timed.intervals(tier)
        )
        name = f"{speaker} - {tier}" if speaker and len(all_speakers) > 1 else tier
        for number, group in enumerate(_without_overlaps(intervals), 1):
            tiers.append(Tier(name if number == 1 else f"{name} {number}", group))
    last_end_ms = max(timed.offset_ms + timed.duration_ms for timed in utterances)
    return textgrid_file.as_text(tiers, max(seconds, last_end_ms / 1000))


def _without_overlaps(intervals: Iterable[Interval]) -> list[list[Interval]]:
    """Divide sorted intervals into as few groups as possible, so that none overlap in a group."""
    groups: list[list[Interval]] = [[]]
    for interval in intervals:
        for group in groups:
            if not group or group[-1].end <= interval.start:
                group.append(interval)
                break
        else:
            groups.append([interval])
    return groups
