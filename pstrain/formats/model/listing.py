"""Format a model's parameters as the text that the program `printp` prints.

Each function yields lines. `style` is a Python format for the numbers, such as ".3e". The text is
only for people and scripts: pstrain never reads it back.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from pstrain.arrays import Floats, Streams
from pstrain.formats.model import mllr, parameters
from pstrain.formats.model.counts import GaussianCounts

_WEIGHTS_PER_LINE = 8


def _row(values: Iterable[float], style: str) -> str:
    return "".join([f"{value:{style}} " for value in values])


def weights(mixw: Floats, totals: Floats, first: int | None, style: str) -> Iterator[str]:
    """Yield the lines of text that list mixture weights, in the number format `style`.

    The heading of each mixture shows its value in `totals`. If `mixw` holds only a range of the
    senones, `first` is the number of the first one.
    """
    n_senone, n_stream, n_density = mixw.shape
    interval = "" if first is None else f" subinterval [{first} {first + n_senone - 1}]"
    yield f"mixw {n_senone} {n_stream} {n_density}{interval}"
    for senone, stream in np.ndindex(n_senone, n_stream):
        yield f"mixw [{senone + (first or 0)} {stream}] {totals[senone, stream]:e}\n"
        row = mixw[senone, stream].tolist()
        for start in range(0, n_density, _WEIGHTS_PER_LINE):
            yield "\t" + _row(row[start : start + _WEIGHTS_PER_LINE], style)


def transitions(tmat: Floats, style: str) -> Iterator[str]:
    """Yield the lines that list transition matrices. Zeros are left blank."""
    yield f"tmat {len(tmat)} {tmat.shape[2]}"
    for index, matrix in enumerate(tmat.tolist()):
        yield f"tmat [{index}]"
        for row in matrix:
            yield "".join(f" {value:{style}}" if value else " " * 9 for value in row)


def gaussians(streams: Streams, style: str) -> Iterator[str]:
    """Yield the lines that list means or variances."""
    full = parameters.is_full(streams)
    n_codebook, n_density = streams[0].shape[:2]
    yield f"param {n_codebook} {len(streams)} {n_density}" + (" (full)" if full else "")
    for codebook in range(n_codebook):
        yield f"mgau {codebook}"
        for index, stream in enumerate(streams):
            yield f"feat {index}"
            for density, values in enumerate(stream[codebook].tolist()):
                if full:
                    yield f"density {density:4} ({len(values)}x{len(values)})"
                    yield from (_row(row, style) for row in values)
                else:
                    yield f"density {density:4} {_row(values, style)}"


def gaussian_counts(counts: GaussianCounts, style: str) -> Iterator[str]:
    """Yield the lines of text that list the Baum-Welch statistics of each Gaussian.

    These are the occupancy and the first-order and second-order sums. Sums that are absent are
    shown as zeros. For full covariances, only the diagonal is shown.
    """

    def shown(sums: Streams | None, codebook: int, stream: int, density: int) -> Floats:
        if sums is None:
            return np.zeros(counts.lengths[stream])
        values: Floats = sums[stream][codebook, density]
        return values.diagonal() if values.ndim == 2 else values

    for codebook, streams in enumerate(counts.occupancy):
        yield f"mgau {codebook}"
        for stream, occupancies in enumerate(streams.tolist()):
            yield f"feature {stream}"
            for density, occupancy in enumerate(occupancies):
                first = shown(counts.first, codebook, stream, density).tolist()
                second = shown(counts.second, codebook, stream, density).tolist()
                pairs = (f"{a:{style}},{b:{style}} " for a, b in zip(first, second, strict=True))
                yield f"density {density}: {occupancy:{style}} {''.join(pairs)}"


def regressions(transform: mllr.MllrTransform) -> Iterator[str]:
    """Yield the lines that list an MLLR transform's matrices, offsets and variance scales."""
    for index in range(transform.n_class):
        for stream, length in enumerate(transform.lengths):
            yield str(length)
            yield from (_row(row, "f") for row in transform.matrices[stream][index].tolist())
            yield _row(transform.offsets[stream][index].tolist(), "f")
            yield _row(transform.variance_scales[stream][index].tolist(), "")


def transforms(matrices: Floats) -> Iterator[str]:
    """Yield the lines that list LDA or MLLT matrices, (n_matrix, n_output, n_input)."""
    yield "lda {} {} {}".format(*matrices.shape)
    for index, matrix in enumerate(matrices.tolist()):
        yield f"lda {index}"
        yield from (_row(row, "e") for row in matrix)
        yield ""
