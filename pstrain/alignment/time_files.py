"""Word and phone times, and the files that other programs read them from."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pstrain import files


@dataclass(frozen=True)
class TimedPhone:
    phone: str
    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class TimedWord:
    word: str
    start_ms: int
    end_ms: int
    phones: list[TimedPhone]


@dataclass(frozen=True)
class TimedUtterance:
    id: str
    duration_ms: int
    fit: float  # how well the text explains the speech; the lower, the worse
    words: list[TimedWord]

    def intervals(self, tier: str) -> list[tuple[float, float, str]]:
        """Return the start and end, in seconds, and the label of the `words` or the `phones`."""
        if tier == "words":
            return [(w.start_ms / 1000, w.end_ms / 1000, w.word) for w in self.words]
        phones = (phone for word in self.words for phone in word.phones)
        return [(p.start_ms / 1000, p.end_ms / 1000, p.phone) for p in phones]


def json_lines(records: Iterable[Any]) -> str:
    return "".join(f"{json.dumps(asdict(each), ensure_ascii=False)}\n" for each in records)


def write_ctm(path: Path, utterances: Sequence[TimedUtterance], tier: str) -> None:
    lines = (
        f"{each.id} 1 {start:.3f} {end - start:.3f} {label}\n"
        for each in utterances
        for start, end, label in each.intervals(tier)
    )
    files.write_text(path, "".join(lines))


def write_textgrid(path: Path, utterance: TimedUtterance) -> None:
    from praatio.utilities import textgrid_io

    extent = {"xmin": 0, "xmax": utterance.duration_ms / 1000}
    tiers = [
        {"class": "IntervalTier", "name": name, **extent, "entries": utterance.intervals(name)}
        for name in ("words", "phones")
    ]
    grid = {**extent, "tiers": tiers}
    files.write_text(path, textgrid_io.getTextgridAsStr(grid, "long_textgrid", True))
