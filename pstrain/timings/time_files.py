"""Write word and phone times as JSON Lines, CTM or TextGrid, and tables of how well they fit."""

import itertools
import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from pstrain.formats.annotations import textgrid as textgrid_file
from pstrain.formats.annotations.intervals import Interval, Tier
from pstrain.reporting.faults import Skip
from pstrain.storage import files
from pstrain.timings.timed_text import TIERS, TimedUtterance

_N_CONTEXT = 5  # tokens that show where in the text a missing one is


def json_lines(records: Iterable[Any]) -> str:
    return "".join(f"{json.dumps(each, ensure_ascii=False, default=vars)}\n" for each in records)


def ctm_line(name: str, start_ms: int, end_ms: int, label: str) -> str:
    return (
        f"{name} 1 {start_ms / 1000:.3f} {(end_ms - start_ms) / 1000:.3f} {'_'.join(label.split())}"
    )


def write_ctm(path: Path, utterances: Sequence[TimedUtterance], tier: str) -> None:
    lines = (
        ctm_line(each.id, *interval) for each in utterances for interval in each.intervals(tier)
    )
    files.write_text(path, "".join(f"{line}\n" for line in lines))


def textgrid(
    utterances: Sequence[TimedUtterance],
    seconds: float,
    names: Sequence[str] = TIERS,
    speakers: Sequence[str | None] = (),
) -> str:
    """Return the TextGrid of the utterances of one recording, which lasts at least so long.

    The `speakers` come first, in their order. They have tiers even if none of their speech was
    aligned, because scripts pick tiers by number.
    """
    speakers = list(dict.fromkeys([*speakers, *(each.speaker for each in utterances)]))
    tiers = []
    for speaker, tier in itertools.product(speakers, names):
        intervals = sorted(
            Interval((each.offset_ms + start) / 1000, (each.offset_ms + end) / 1000, label)
            for each in utterances
            if each.speaker == speaker
            for start, end, label in each.intervals(tier)
        )
        name = f"{speaker} - {tier}" if speaker and len(speakers) > 1 else tier
        for number, lane in enumerate(_lanes(intervals), 1):
            tiers.append(Tier(name if number == 1 else f"{name} {number}", lane))
    end_ms = max(each.offset_ms + each.duration_ms for each in utterances)
    return textgrid_file.as_text(tiers, max(seconds, end_ms / 1000))


def _lanes(intervals: Iterable[Interval]) -> list[list[Interval]]:
    """Deal sorted intervals out among as few tiers as can hold them without an overlap."""
    lanes: list[list[Interval]] = [[]]
    for interval in intervals:
        for lane in lanes:
            if not lane or lane[-1].end <= interval.start:
                lane.append(interval)
                break
        else:
            lanes.append([interval])
    return lanes


def write_fits(
    path: Path,
    utterances: Sequence[TimedUtterance],
    skipped: Sequence[Skip],
    kept_ids: Collection[str] = (),
) -> None:
    """List the utterances, the worst first. The file's present rows for `kept_ids` follow."""
    rows: list[Sequence[str]] = [(skip.id, "", skip.reason) for skip in skipped]
    rows += [(x.id, f"{x.fit:.3f}", "") for x in sorted(utterances, key=lambda each: each.fit)]
    _write_table(path, [("id", "fit", "problem"), *rows, *_present_rows(path, kept_ids)])


def write_mismatches(
    path: Path, utterances: Sequence[TimedUtterance], kept_ids: Collection[str] = ()
) -> None:
    """List the text that was not found, and the sound that has no text, if there is any."""
    rows: list[Sequence[str]] = [row for each in utterances for row in _mismatches(each)]
    rows += _present_rows(path, kept_ids)
    if rows:
        _write_table(path, [("id", "problem", "start", "end", "missing_text", "after"), *rows])


def _present_rows(path: Path, ids: Collection[str]) -> list[list[str]]:
    if not ids or not path.exists():
        return []
    written_ids = set(map(_as_text, ids))
    rows = [line.split("\t") for line in files.read_text(path).split("\n")[1:]]
    return [row for row in rows if row[0] in written_ids]


def _mismatches(utterance: TimedUtterance) -> Iterator[tuple[str, ...]]:
    before = ""
    pairs = zip(utterance.found_tokens(), utterance.tokens, strict=True)
    for is_found, run in itertools.groupby(pairs, lambda pair: pair[0]):
        texts = [token.text for _, token in run]
        if not is_found:
            yield utterance.id, "not found", "", "", " ".join(texts), before
        before = " ".join(texts[-_N_CONTEXT:])
    for stretch in utterance.untranscribed:
        times = (f"{(utterance.offset_ms + ms) / 1000:.3f}" for ms in astuple(stretch))
        yield utterance.id, "untranscribed", *times, "", ""


def _write_table(path: Path, rows: Iterable[Iterable[str]]) -> None:
    files.write_text(path, "".join("\t".join(map(_as_text, row)) + "\n" for row in rows))


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a name for a formula or the start of a quotation."""
    is_number = cell.lstrip("-").replace(".", "", 1).isdecimal()
    mark = "'" if cell.startswith(tuple('=+-@"')) and not is_number else ""
    return mark + " ".join(cell.split())
