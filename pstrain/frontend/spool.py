"""Keep a corpus's cepstra in one temporary file, so that they need not fit in memory."""

import tempfile
import threading
from pathlib import Path
from typing import IO

import numpy as np

from pstrain.arrays import Float32
from pstrain.storage import files


class CepstrumSpool:
    """A `CepstrumSource` that one thread fills, and that any number may then read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._seeking = file, threading.Lock()
        self._extents: dict[str, tuple[int, int]] = {}  # first byte, and number of frames

    def add(self, name: str, frames: Float32) -> None:
        self._extents[name] = self._file.tell(), len(frames)
        with files.blaming(Path(tempfile.gettempdir())):
            data = frames.tobytes()
            while data:  # the file has no buffer, which would fail again as it was closed
                data = data[self._file.write(data) :]

    def place(self, name: str) -> str:
        return name

    def count_frames(self, name: str, n_cep: int) -> int:
        return self._extents[name][1]

    def read(self, name: str, n_cep: int) -> Float32:
        start, n_frame = self._extents[name]
        with self._seeking:
            self._file.seek(start)
            data = self._file.read(4 * n_frame * n_cep)
        return np.frombuffer(data, np.float32).reshape(n_frame, n_cep)
