"""Draw the plots of the training report.

Each plot is returned as the data URL of an SVG image, so that the page needs no other file.
"""

import base64
import io
import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Point = tuple[float, float]

WIDTH = 9  # inches
COLOUR = "#2f6690"
_AXIS_CHARACTERS = 95  # Labels that need more characters than this in all are turned upright.
_STYLE: dict[Any, object] = {
    "svg.fonttype": "none",  # let the browser draw text; its fonts cover more alphabets
    "svg.hashsalt": "pstrain",  # a fixed value makes the image the same in every run
    "text.parse_math": False,  # a phone may be called $
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def _axes(height: float, image: io.BytesIO) -> Iterator["Axes"]:
    """Yield axes to draw on, and then save the figure to `image` as SVG. `height` is in inches."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure((WIDTH, height), layout="constrained")
        yield figure.add_subplot()
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})


def _data_url(image: io.BytesIO) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def likelihoods(loops: Mapping[str, Sequence[float]]) -> str:
    """Plot the log likelihood per frame in every Baum-Welch pass, with a curve per stage.

    `loops` maps the name of a training stage to its log likelihoods. The curves follow one another
    on the x axis.
    """
    image = io.BytesIO()
    with _axes(3.4, image) as axes:
        n_before = 0
        for name, values in loops.items():
            axes.plot(range(n_before + 1, n_before + len(values) + 1), values, ".-", label=name)
            n_before += len(values)
        axes.set(xlabel="Pass", ylabel="Log likelihood per frame")
        axes.grid(axis="y", alpha=0.3)
        axes.legend(frameon=False, ncols=2, loc="lower right")
    return _data_url(image)


def bars(values: Mapping[str, float], unit: str) -> str:
    """Plot one labelled bar for each item of `values`. `unit` labels the y axis."""
    image = io.BytesIO()
    with _axes(2.8, image) as axes:
        labels = [name.encode(errors="replace").decode() for name in values]
        is_crowded = sum(map(len, labels)) + len(labels) > _AXIS_CHARACTERS
        axes.bar(range(len(labels)), list(values.values()), color=COLOUR)
        axes.set_xticks(range(len(labels)), labels, rotation=90 if is_crowded else 0)
        axes.set_ylabel(unit)
        axes.margins(x=0.01)
    return _data_url(image)


def histogram(values: Sequence[float], unit: str) -> str:
    """Plot a histogram of one value per utterance. `unit` labels the x axis."""
    image = io.BytesIO()
    with _axes(2.4, image) as axes:
        axes.hist(values, bins=40, color=COLOUR)
        axes.set(xlabel=unit, ylabel="Utterances")
    return _data_url(image)


def trade_off(curves: Mapping[str, Sequence[Point]], marks: Mapping[str, Point]) -> str:
    """Plot the percentage of keywords that are found, against the false alarms an hour.

    Each of the `curves` shows the range of one setting, and each of the `marks` shows one result.
    """
    image = io.BytesIO()
    with _axes(3.6, image) as axes:
        for name, points in curves.items():
            axes.plot([x for x, _ in points], [y for _, y in points], ".-", label=name)
        for (name, point), marker in zip(marks.items(), itertools.cycle("sD")):
            axes.plot(*point, marker, markersize=8, label=name)
        axes.set_xscale("symlog", linthresh=10)  # a logarithmic axis would have no place for 0
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlim(left=-0.5)
        axes.set(xlabel="False alarms an hour", ylabel="Keywords found, %")
        axes.grid(alpha=0.3)
        axes.legend(frameon=False, loc="lower right")
    return _data_url(image)
