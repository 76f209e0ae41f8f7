"""Keep what was measured, and show it as tables and a chart."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import Cost


class Result(NamedTuple):
    """One line of a table."""

    work: str
    ours: Cost
    peer_name: str = ""
    peer: Cost | None = None
    other: Cost | None = None  # of the other installation of pstrain


Tables = dict[str, dict[str, Result]]  # the results, by the table's title and then by their work


def save(tables: Tables, path: Path) -> None:
    path.write_text(json.dumps(tables, indent=1))


def load(path: Path) -> Tables:
    def result(work: str, ours: list, peer_name: str, *others: list | None) -> Result:
        return Result(work, Cost(*ours), peer_name, *(cost and Cost(*cost) for cost in others))

    return {
        title: {work: result(*fields) for work, fields in lines.items()}
        for title, lines in json.loads(path.read_text()).items()
    }


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table, without the columns that are empty."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    lines = list(zip(*columns, strict=True))
    lines.insert(1, ("---", *["---:"] * (len(columns) - 1)))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _seconds(value: float) -> str:
    return f"{value:.3f}" if value < 0.2 else f"{value:.2f}" if value < 10 else f"{value:.1f}"


def _cost(cost: Cost | None) -> str:
    return f"{_seconds(cost.wall)} ({_seconds(cost.cpu)}), {cost.megabytes:.0f} MB" if cost else ""


def _ratio(cost: Cost | None, ours: Cost) -> str:
    return f"{cost.wall / ours.wall:.2f} ({cost.cpu / ours.cpu:.2f})" if cost else ""


def cells(result: Result) -> list[str]:
    work, ours, peer_name, peer, other = result
    beside_peer = [peer_name if peer else "", _cost(peer), _ratio(peer, ours)]
    return [work, _cost(ours), *beside_peer, _cost(other), _ratio(other, ours)]


def markdown(tables: Tables) -> str:
    header = "Work", "pstrain", "Peer", "Its cost", "Ratio", "Other pstrain", "Ratio"
    return "\n\n".join(
        f"## {title}\n\n{_table(header, map(cells, results.values()))}"
        for title, results in tables.items()
    )


def stage_times(profiles: Mapping[str, Mapping[str, float]]) -> str:
    """Return a table of the seconds in each stage of some trainings."""
    stages = dict.fromkeys(stage for profile in profiles.values() for stage in profile)
    rows = [[stage, *(f"{each[stage]:.2f}" for each in profiles.values())] for stage in stages]
    return _table(["Seconds in", *profiles], rows)


def chart(results: Iterable[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    ratios = {each.work: each.peer.wall / each.ours.wall for each in results if each.peer}
    figure = Figure(figsize=(8, 1 + 0.35 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(ratios), list(ratios.values()))
    axes.bar_label(bars, fmt="%.1fx", padding=3)
    axes.set(xlabel="Times as fast as Debian's SphinxTrain (wall time)", xmargin=0.12)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)
