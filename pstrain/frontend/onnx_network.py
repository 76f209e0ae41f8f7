"""Run an ONNX file that has one input and one output, with ONNX Runtime."""

import os
import threading
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from pstrain import extras
from pstrain.arrays import Float32
from pstrain.errors import InputError

_KEPT = 2  # networks that stay loaded; training uses one for states and one for features
_FATAL_ONLY = 4  # ONNX Runtime's log level; its errors come as exceptions too
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
_loaded: dict[str, "OnnxNetwork"] = {}  # by checksum, with the most recently used one last
_loading = threading.Lock()


class OnnxNetwork:
    """A loaded ONNX file. Threads may share it, and each call computes on the caller's thread.

    Attributes:
        properties: The file's metadata.
        output_shape: The length of each axis of the output. A free axis has a name instead.
    """

    def __init__(self, contents: bytes, path: Path, *, saves_memory: bool = False) -> None:
        """Load `contents`. With `saves_memory` it is a tenth slower, and keeps less in memory."""
        onnxruntime = _runtime()
        options = onnxruntime.SessionOptions()
        # Callers run several utterances at once, which is faster than dividing up each product.
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # or it keeps a plan, and memory, for each input length
        options.log_severity_level = _FATAL_ONLY
        options.add_session_config_entry("session.disable_prepacking", str(int(saves_memory)))
        options.enable_cpu_mem_arena = not saves_memory
        self._path = path
        try:
            # From bytes, a network cannot name other files to read its weights from.
            self._session = onnxruntime.InferenceSession(
                contents, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
            (self._input,) = self._session.get_inputs()
            (output,) = self._session.get_outputs()
        except Exception:  # the library's exceptions have no common base class
            raise InputError("is damaged, or is not an encoder in ONNX format", path) from None
        # The library keeps the file's contents only to load them again for another device.
        self._session._model_bytes = None
        self.properties: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.output_shape: list[int | str | None] = output.shape

    def run(self, values: Float32) -> Float32:
        try:
            (output,) = self._session.run(None, {self._input.name: values})
        except Exception as error:
            cause = str(error).strip().rpartition("Status Message: ")[2].partition("\n")[0]
            raise InputError(f"could not be run: {cause[-200:]}", self._path) from None
        if not np.isfinite(output).all():
            raise InputError("gave NaN or an infinite value", self._path)
        return np.asarray(output, np.float32)


def _runtime() -> Any:
    """Import ONNX Runtime, with its telemetry turned off.

    By default it makes an identifier of the computer, and reports its use to Microsoft. It reads
    the variable that prevents this while it is imported.
    """
    extras.require("encoder-runtime", "a model with an encoder")
    was_set = _NO_TELEMETRY in os.environ
    os.environ.setdefault(_NO_TELEMETRY, "1")
    try:
        import onnxruntime
    finally:
        if not was_set:
            os.environ.pop(_NO_TELEMETRY, None)
    return onnxruntime


def checksum(contents: bytes) -> str:
    return f"{zlib.crc32(contents):08x}"


def load(path: Path, expected: str) -> OnnxNetwork:
    """Return the network in an ONNX file. A recently used one is not loaded again.

    Raise InputError if the file must be read, and does not have the checksum `expected`.
    """
    with _loading:
        network = _loaded.pop(expected, None) or OnnxNetwork(read(path, expected), path)
        _loaded[expected] = network
        if len(_loaded) > _KEPT:
            del _loaded[next(iter(_loaded))]
        return network


def read(path: Path, expected: str | None) -> bytes:
    """Return a file's contents, or raise InputError if it lacks the `expected` checksum."""
    if not path.is_file():
        raise InputError("is missing; a model with an encoder cannot work without it", path)
    contents = path.read_bytes()
    if expected not in (None, checksum(contents)):
        raise InputError("is damaged, or is not the encoder that the model was trained with", path)
    return contents
