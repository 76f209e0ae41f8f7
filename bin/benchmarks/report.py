"""Tables and a chart of what was measured."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from benchmarks.ratios import Compared
from benchmarks.scale import Measured


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) if lines[2:] else ""


def _seconds(value: float) -> str:
    return f"{value:.3f}" if value < 1 else f"{value:.1f}"


def markdown(
    compared: Sequence[Compared], scaled: Sequence[Measured], profiles: Mapping[str, Counter[str]]
) -> str:
    from benchmarks import kernel

    ratios = [
        [
            row.work,
            *(f"{cost.wall:.2f} ({cost.cpu:.2f})" for cost in (row.stock, row.ours)),
            f"{row.ratio:.1f}x",
            f"{row.ours.megabytes:.0f}",
        ]
        for row in compared
    ]
    costs = [
        [work, f"{_seconds(c.wall)} ({_seconds(c.cpu)})", f"{c.megabytes:.0f}"]
        for work, c in scaled
    ]
    stages = dict.fromkeys(stage for profile in profiles.values() for stage in profile)
    seconds = [[stage, *(f"{each[stage]:.2f}" for each in profiles.values())] for stage in stages]
    parts = (
        _table(["Work", "Stock, s (CPU s)", "pstrain, s (CPU s)", "Ratio", "pstrain, MB"], ratios),
        _table(["Work", "s (CPU s)", "MB"], costs),
        _table(["Seconds in", *profiles], seconds),
        kernel.describe(),
    )
    return "\n\n".join(filter(None, parts))


def chart(compared: Sequence[Compared], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1 + 0.35 * len(compared)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([row.work for row in compared], [row.ratio for row in compared])
    axes.bar_label(bars, fmt="%.1fx", padding=3)
    axes.set(xlabel="Times as fast as Debian's SphinxTrain (wall time)", xmargin=0.12)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)
