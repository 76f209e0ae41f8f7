"""Read the files of a pretrained speech encoder as plain data, without torch."""

import json
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  # it teaches numpy the type bfloat16, which many checkpoints use
import safetensors

from pstrain.arrays import Float32
from pstrain.errors import InputError, UsageError
from pstrain.neural import hub
from pstrain.storage import files

_SHARD_INDEX = f"{hub.WEIGHTS}.index.json"  # lists the files, if the weights are split up
# For each kind of encoder, the setting in config.json that gives its number of layers.
_DEPTH_SETTINGS = {"wav2vec2": "num_hidden_layers", "whisper": "encoder_layers"}
# A model with an output layer has one of these before the names of its encoder's tensors.
_PREFIXES = ("", "model.", "wav2vec2.")
_LAYER_NUMBER = re.compile(r"encoder\.layers\.(\d+)\.")  # in a tensor's name; counted from 0


class EncoderCheckpoint:
    """The configuration and the weights of a Whisper or wav2vec2 model.

    Attributes:
        name: The name on Hugging Face, or the folder, by which the user asked for it.
        folder: The folder that has its files.
        config: The contents of its config.json.
        kind: "whisper" or "wav2vec2".
        depth: The number of transformer layers in its encoder.
    """

    def __init__(self, name: str, folder: Path | None = None) -> None:
        """Find the model `name`, and download it on first use, unless `folder` has its files."""
        self.name = name
        self.folder = folder or hub.folder_of(name)
        with self.loading():
            self.config: dict[str, Any] = json.loads(files.read_text(self.folder / hub.CONFIG))
            self.kind: str = self.config.get("model_type", "of no stated type")
            if self.kind not in _DEPTH_SETTINGS:
                raise InputError(f"the encoder {name} is {self.kind}, not wav2vec2 or Whisper")
            if self.config.get("quantization_config"):
                raise InputError(
                    f"the encoder {name} is quantised; use the model that it was made from"
                )
            self.depth = int(self.config[_DEPTH_SETTINGS[self.kind]])
            self._file_of = {}
            for path in self.weight_files():
                with safetensors.safe_open(path, "numpy") as weights:
                    self._file_of.update(dict.fromkeys(weights.keys(), path))

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Turn any failure in a `with` block into an InputError about this model's folder.

        A wrong setting or a wrong tensor can make a library fail anywhere, in any way.
        """
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            cause = f"cannot be loaded as an encoder: {hub.short_cause(error)}"
            raise InputError(cause, self.folder) from None

    def check_layer(self, layer: int) -> None:
        """Raise UsageError unless the encoder has this layer. Layers are counted from 1."""
        if not 1 <= layer <= self.depth:
            raise UsageError(
                f"the encoder {self.name} has the layers 1 to {self.depth}, not {layer}"
            )

    def fingerprint(self, layer: int) -> str:
        """Return a checksum of one transformer layer's weights. Layers are counted from 1."""
        self.check_layer(layer)
        names = [name for name in self._file_of if _layer_of(name) == layer]
        checksums = sorted(zlib.crc32(self.tensor(name).data) for name in names)
        return f"{zlib.crc32(str(checksums).encode()):08x}"

    def extractor(self) -> dict[str, Any]:
        """Return the settings by which samples become the network's input."""
        own, of_processor = (self.folder / name for name in hub.EXTRACTOR_FILES)
        if of_processor.is_file() and not own.is_file():
            return dict(files.read_json(of_processor)["feature_extractor"])
        return dict(files.read_json(own))

    def weight_files(self) -> list[Path]:
        if (self.folder / hub.WEIGHTS).is_file():
            return [self.folder / hub.WEIGHTS]
        index = json.loads(files.read_text(self.folder / _SHARD_INDEX))
        names = sorted(set(index["weight_map"].values()))
        return [files.inside(self.folder, name) for name in names]

    def has(self, name: str) -> bool:
        """Return whether the model has a tensor, such as "encoder.conv1.bias"."""
        return any(prefix + name in self._file_of for prefix in _PREFIXES)

    def tensor(self, name: str) -> Float32:
        """Read one tensor, such as "encoder.conv1.bias"."""
        for stored in (prefix + name for prefix in _PREFIXES):
            if stored in self._file_of:
                with safetensors.safe_open(self._file_of[stored], "numpy") as weights:
                    values: Float32 = weights.get_tensor(stored).astype("float32")
                return values
        raise InputError(f"cannot be loaded as an encoder: it lacks {name}", self.folder)


@contextmanager
def lower_layers(name: str, n_layer: int) -> Iterator[EncoderCheckpoint]:
    """Yield the model `name`, in which only the encoder's first `n_layer` layers may be used.

    If the model is not on this computer, only those weights are downloaded, and they are deleted
    when the `with` block ends. Most of Whisper's file is its decoder.
    """

    def is_needed(tensor: str) -> bool:
        return "decoder." not in tensor and _layer_of(tensor) <= n_layer

    with tempfile.TemporaryDirectory(prefix="pstrain-") as temporary:
        yield EncoderCheckpoint(name, hub.folder_of(name, hub.Part(is_needed, Path(temporary))))


def _layer_of(tensor: str) -> int:
    """Return the encoder's transformer layer that has this tensor, from 1, or 0 if none has."""
    match = _LAYER_NUMBER.search(tensor)
    return int(match[1]) + 1 if match else 0
