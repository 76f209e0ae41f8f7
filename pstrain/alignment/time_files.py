"""Write word and phone times as JSON Lines, CTM or TextGrid, and tables of how well they fit."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from pstrain import files
from pstrain.hmm.search import Skip
from pstrain.hmm.timing import TIERS, TimedUtterance

_Interval = tuple[float, float, str]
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
    utterances: Sequence[TimedUtterance], seconds: float, names: Sequence[str] = TIERS
) -> str:
    """Return the TextGrid of the utterances of one recording, which lasts at least so long."""
    from praatio.utilities import textgrid_io

    speakers = sorted({each.speaker or "" for each in utterances})
    end_ms = max(each.offset_ms + each.duration_ms for each in utterances)
    extent, tiers = {"xmin": 0, "xmax": max(seconds, end_ms / 1000)}, []
    for speaker, tier in itertools.product(speakers, names):
        intervals = sorted(
            ((each.offset_ms + start) / 1000, (each.offset_ms + end) / 1000, label)
            for each in utterances
            if (each.speaker or "") == speaker
            for start, end, label in each.intervals(tier)
        )
        name = f"{speaker} - {tier}" if speaker and speakers[1:] else tier
        for number, lane in enumerate(_lanes(intervals), 1):
            own = name if number == 1 else f"{name} {number}"
            tiers.append({"class": "IntervalTier", "name": own, **extent, "entries": lane})
    grid = {**extent, "tiers": tiers}
    return str(textgrid_io.getTextgridAsStr(grid, "long_textgrid", True))


def _lanes(intervals: Iterable[_Interval]) -> list[list[_Interval]]:
    """Deal sorted intervals out among as few tiers as can hold them without an overlap."""
    lanes: list[list[_Interval]] = [[]]
    for interval in intervals:
        if not (free := [lane for lane in lanes if not lane or lane[-1][1] <= interval[0]]):
            lanes += (free := [[]])
        free[0].append(interval)
    return lanes


def write_fits(path: Path, utterances: Sequence[TimedUtterance], skipped: Sequence[Skip]) -> None:
    rows = [("id", "fit", "problem"), *((name, "", reason) for name, reason in skipped)]
    rows += [(x.id, f"{x.fit:.3f}", "") for x in sorted(utterances, key=lambda each: each.fit)]
    _write_table(path, rows)


def write_mismatches(path: Path, utterances: Sequence[TimedUtterance]) -> None:
    """List the text that was not found, and the sound that has no text, if there is any."""
    if rows := [row for utterance in utterances for row in _mismatches(utterance)]:
        _write_table(path, [("id", "problem", "start", "end", "missing_text", "after"), *rows])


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
