"""Write word and phone times as JSON Lines, CTM or TextGrid."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pstrain import files
from pstrain.hmm.timing import TIERS, TimedUtterance


def json_lines(records: Iterable[Any]) -> str:
    return "".join(f"{json.dumps(asdict(each), ensure_ascii=False)}\n" for each in records)


def write_ctm(path: Path, utterances: Sequence[TimedUtterance], tier: str) -> None:
    lines = (
        f"{utterance.id} 1 {start:.3f} {end - start:.3f} {'_'.join(label.split())}\n"
        for utterance in utterances
        for start, end, label in utterance.intervals(tier)
    )
    files.write_text(path, "".join(lines))


def write_textgrid(path: Path, utterance: TimedUtterance) -> None:
    from praatio.utilities import textgrid_io

    extent = {"xmin": 0, "xmax": utterance.duration_ms / 1000}
    tiers = [
        {"class": "IntervalTier", "name": name, **extent, "entries": utterance.intervals(name)}
        for name in TIERS
    ]
    grid = {**extent, "tiers": tiers}
    files.write_text(path, textgrid_io.getTextgridAsStr(grid, "long_textgrid", True))
