"""Keep a corpus's cepstra in one temporary file, so that they need not fit in memory."""

import tempfile
import threading
from pathlib import Path
from typing import IO

import numpy as np

from pstrain.arrays import Float32
from pstrain.storage import files


class CepstrumSpool:
    """A `CepstrumSource` in an open file. One thread fills it; then many threads may read it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._seeking = threading.Lock()
        self._extents: dict[str, tuple[int, int]] = {}  # by name: first byte, number of frames

    def add(self, name: str, frames: Float32) -> None:
        self._extents[name] = self._file.tell(), len(frames)
        with files.blaming(Path(tempfile.gettempdir())):
            data = frames.tobytes()
            # The file is unbuffered, so that a full disk causes no second error when it is closed.
            # One write may therefore take only part of the data.
            while data:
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
