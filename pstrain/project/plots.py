"""The report's figures, each as the data URL of an SVG image."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH = 9  # inches
COLOUR = "#2f6690"
_STYLE: dict[Any, object] = {
    "svg.fonttype": "none",  # the browser's fonts know more scripts than matplotlib's
    "svg.hashsalt": "pstrain",
    "text.parse_math": False,  # a phone may be called $
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def _axes(height: float, image: io.BytesIO) -> Iterator["Axes"]:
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
    """Draw each training loop after the one before."""
    with _axes(3.4, image := io.BytesIO()) as axes:
        n_before = 0
        for name, values in loops.items():
            axes.plot(range(n_before + 1, n_before + len(values) + 1), values, ".-", label=name)
            n_before += len(values)
        axes.set(xlabel="Pass", ylabel="Log likelihood per frame")
        axes.grid(axis="y", alpha=0.3)
        axes.legend(frameon=False, ncols=2, loc="lower right")
    return _data_url(image)


def bars(values: Mapping[str, float], unit: str) -> str:
    with _axes(2.8, image := io.BytesIO()) as axes:
        labels = [name.encode(errors="replace").decode() for name in values]
        is_crowded = sum(map(len, labels)) + len(labels) > 95
        axes.bar(range(len(labels)), list(values.values()), color=COLOUR)
        axes.set_xticks(range(len(labels)), labels, rotation=90 * is_crowded)
        axes.set_ylabel(unit)
        axes.margins(x=0.01)
    return _data_url(image)


def histogram(values: Sequence[float], unit: str) -> str:
    with _axes(2.4, image := io.BytesIO()) as axes:
        axes.hist(values, bins=40, color=COLOUR)
        axes.set(xlabel=unit, ylabel="Utterances")
    return _data_url(image)
