"""Read and write MLLR transforms, which adapt a model's means to a speaker.

MLLR is maximum likelihood linear regression. The text file has one affine transform for each
regression class (a group of codebooks) and each feature stream.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pstrain import limits
from pstrain.arrays import Float64
from pstrain.errors import InputError
from pstrain.storage import files


@dataclass(frozen=True, eq=False)
class MllrTransform:
    """An MLLR transform, which replaces a Gaussian's mean by `matrix @ mean + offset`.

    Each field has one array for each feature stream.
    """

    matrices: list[Float64]  # (n_class, n_dim, n_dim)
    offsets: list[Float64]  # (n_class, n_dim)
    variance_scales: list[Float64]  # (n_class, n_dim); only decoders apply these

    @property
    def n_class(self) -> int:
        return len(self.offsets[0])

    @property
    def lengths(self) -> list[int]:
        return [offsets.shape[1] for offsets in self.offsets]


class _Numbers:
    """Reads the numbers of an MLLR file in order. `rest` holds those not yet read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        rows = [self._parse(number, line) for number, line in files.read_lines(path)]
        self.rest = np.array([value for row in rows for value in row], np.float64)

    def _parse(self, number: int, line: str) -> list[float]:
        try:
            row = [float(word) for word in line.split()]
        except ValueError:
            raise self.error("this line holds something other than numbers", number) from None
        largest = float(np.finfo(np.float32).max)
        if not all(abs(value) <= largest for value in row):
            raise self.error("this line holds a value that is not a finite number", number)
        return row

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"cannot be read as MLLR matrices: {cause}", self._path, line)

    def take(self, n_value: int) -> Float64:
        if n_value > len(self.rest):
            raise self.error("it holds fewer values than it declares")
        taken, self.rest = self.rest[:n_value], self.rest[n_value:]
        return taken

    def size(self, what: str) -> int:
        """Read the next number as a size, which must be a positive integer.

        `what` names the size in an error message.
        """
        value = float(self.take(1)[0])
        if value < 1 or not value.is_integer():
            raise self.error(f"its {what} is {value:g}")
        return int(value)

    def block(self) -> Float64:
        """Read the MLLR transform of one regression class and one feature stream.

        The result has the rows of the matrix, then a row of offsets, then a row of variance scales.
        """
        n_dim = self.size("stream length")
        return self.take((n_dim + 2) * n_dim).reshape(-1, n_dim)


def read(path: Path) -> MllrTransform:
    numbers = _Numbers(path)
    n_class = numbers.size("number of classes")
    n_stream = numbers.size("number of streams")
    if n_stream > limits.STREAMS:
        raise numbers.error(f"it declares {n_stream} streams")
    classes = [[numbers.block() for _ in range(n_stream)] for _ in range(n_class)]
    if len(numbers.rest):
        raise numbers.error("it holds more values than it declares")
    if len({tuple(block.shape for block in blocks) for blocks in classes}) > 1:
        raise numbers.error("its classes disagree about the lengths of the streams")
    streams = [np.stack(blocks) for blocks in zip(*classes, strict=True)]
    return MllrTransform(
        matrices=[stream[:, :-2] for stream in streams],
        offsets=[stream[:, -2] for stream in streams],
        variance_scales=[stream[:, -1] for stream in streams],
    )


def write(path: Path, transform: MllrTransform) -> None:
    lines = [str(transform.n_class), str(len(transform.lengths))]
    for index in range(transform.n_class):
        for matrices, offsets, scales in zip(
            transform.matrices, transform.offsets, transform.variance_scales, strict=True
        ):
            block = np.vstack([matrices[index], offsets[index], scales[index]])
            lines.append(str(block.shape[1]))
            lines += ["".join(f"{value:f} " for value in row) for row in block.tolist()]
            if (scales[index] == 1).all():
                lines[-1] = "1.0 " * block.shape[1]
    files.write_text(path, "\n".join(lines) + "\n")
