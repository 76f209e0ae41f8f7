"""Load, save and run an embedder: a neural network that gives phone posteriors.

An embedder is a pretrained speech encoder followed by a small trained output layer, called its
head. Its folder holds embedder.json and the head. There are three kinds of folder:

- Most also have embedder.onnx, which holds both parts, and needs only ONNX Runtime.
- The one that comes with pstrain lacks that file. It is made on first use, in the user's cache.
- One with a fine-tuned encoder, or in format 1, runs with torch.

Importing this module loads none of these libraries.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pstrain import extras
from pstrain.arrays import Float32
from pstrain.errors import InputError
from pstrain.formats.config import json_record
from pstrain.frontend import onnx_network
from pstrain.frontend.onnx_network import OnnxNetwork
from pstrain.neural.symbols import SPECIAL, count_frames
from pstrain.storage import drafts
from pstrain.storage.files import Place
from pstrain.text.dictionaries import BUILT_IN

if TYPE_CHECKING:
    from pstrain.neural.encoder import Encoder, ExportedEncoder
    from pstrain.neural.head import Head

log = logging.getLogger(__name__)

DESCRIPTION = "embedder.json"
HEAD = "head.safetensors"
TUNED_LAYERS = "encoder.safetensors"
NETWORK = "embedder.onnx"
_FORMAT = 2  # of embedder.json; format 1 has no runtime and no checksum


@dataclass(frozen=True)
class Description:
    """The contents of embedder.json: which pretrained encoder and phones an embedder uses."""

    encoder: str  # a name on Hugging Face, or a folder
    encoder_fingerprint: str  # a checksum of the pretrained weights
    layer: int  # the encoder layer whose output the head reads, counted from 1
    is_fine_tuned: bool
    phones: list[str]
    # The two give different states, so a head works only with the one that it was trained with.
    runtime: Literal["torch", "onnx"] = "torch"
    checksum: str | None = None  # of embedder.onnx, if the folder has it


@dataclass(frozen=True, eq=False)
class Embedder:
    """A loaded embedder. Threads may share it."""

    folder: Path
    phones: list[str]
    fingerprint: str  # a checksum of the head, by which a calibration names its embedder
    run: Callable[[Float32], Float32]  # from samples to log posteriors

    def log_posteriors(self, samples: Float32) -> Float32:
        """Return the log posteriors of the phones in each 20 ms frame: (n_frame, n_symbol).

        The columns are the symbols <blank> and <unk>, followed by the phones. `samples` must be at
        16 kHz, with values from -1 to 1.
        """
        return self.run(samples)[: count_frames(len(samples))]


def folder_of(name: Place, built_in: Path) -> Path:
    """Return the folder of the embedder that the user chose with `name`.

    `name` is the path of an embedder's folder, or "en-us", which selects the folder `built_in`. If
    it could be both, it is taken as a path.
    """
    if (Path(name) / DESCRIPTION).is_file():
        return Path(name)
    if str(name) != BUILT_IN:
        cause = f"is neither {BUILT_IN} nor an embedder's folder, which has an {DESCRIPTION}"
        raise InputError(cause, Path(name))
    return built_in


def describe(folder: Path) -> Description:
    """Read embedder.json from an embedder's folder, without loading any neural network."""
    noun = "the description of an embedder"
    return json_record.read(folder / DESCRIPTION, Description, noun, _FORMAT)


def save(
    folder: Path,
    encoder: "Encoder | ExportedEncoder",
    head: "Head",
    phones: list[str],
    *,
    with_encoder: bool = True,
) -> str:
    """Write a trained embedder into `folder`, and return its fingerprint.

    An `Encoder` is taken to be fine-tuned. Without `with_encoder`, embedder.onnx is left out.
    """
    from pstrain.neural import runtime
    from pstrain.neural.encoder import Encoder

    head.save(folder / HEAD)
    description = Description(encoder.name, encoder.fingerprint, encoder.layer, False, phones)
    if isinstance(encoder, Encoder):
        runtime.write(folder / TUNED_LAYERS, encoder.layers.state_dict())
        description = replace(description, is_fine_tuned=True)
        fingerprint = head.fingerprint()
    else:
        description = replace(description, runtime="onnx")
        fingerprint = _checksum(folder / HEAD)
        if with_encoder:
            _export(folder, description, folder / NETWORK)
            description = replace(description, checksum=_checksum(folder / NETWORK))
    json_record.write(folder / DESCRIPTION, description, _FORMAT)
    return fingerprint


def load(folder: Path) -> Embedder:
    """Load the embedder in `folder`, with the pretrained speech encoder that it names.

    Raise InputError if the encoder's pretrained weights have changed since the embedder was
    trained.
    """
    description = describe(folder)
    if description.runtime == "torch":
        return _load_with_torch(folder, description)
    path = folder / NETWORK if description.checksum else _exported_once(folder, description)
    extras.require("encoder-runtime", "an embedder")
    contents = path.read_bytes()
    if description.checksum not in (None, onnx_network.checksum(contents)):
        raise InputError("is damaged, or belongs to another embedder", path)
    network = OnnxNetwork(contents, path, saves_memory=True)
    if network.output_shape[1:] != [len(SPECIAL) + len(description.phones)]:
        raise InputError(f"does not have the phones that {DESCRIPTION} lists", path)
    return Embedder(folder, description.phones, _checksum(folder / HEAD), network.run)


def _checksum(path: Path) -> str:
    return onnx_network.checksum(path.read_bytes())


def _exported_once(folder: Path, description: Description) -> Path:
    """Return the embedder's ONNX file in the user's cache, and make it if it is not there whole.

    The file's name ends in its own checksum.
    """
    import platformdirs

    cache = platformdirs.user_cache_path("pstrain") / "embedders"
    key = _checksum(folder / DESCRIPTION) + _checksum(folder / HEAD)
    for path in cache.glob(f"{key}-*.onnx"):
        if path.stem == f"{key}-{_checksum(path)}":
            return path
    extras.require("encoder", "the first use of an embedder")
    with drafts.folder_in(cache) as draft:
        _export(folder, description, draft / NETWORK)
        path = (draft / NETWORK).replace(cache / f"{key}-{_checksum(draft / NETWORK)}.onnx")
    log.info("The embedder is kept in %s", path)
    return path


def _export(folder: Path, description: Description, path: Path) -> None:
    """Write the pretrained encoder and the head in `folder` as one ONNX file."""
    from pstrain.neural import checkpoint
    from pstrain.neural.export import Export

    with checkpoint.lower_layers(description.encoder, description.layer) as encoder:
        _check_weights(encoder.fingerprint(description.layer), description, folder)
        export = Export(encoder, [description.layer])
        export.write_posteriors(folder / HEAD, len(description.phones), path)


def _check_weights(fingerprint: str, description: Description, folder: Path) -> None:
    if fingerprint != description.encoder_fingerprint:
        cause = f"was trained with other weights of {description.encoder}; train it again"
        raise InputError(cause, folder)


def _load_with_torch(folder: Path, description: Description) -> Embedder:
    extras.require("neural", "this embedder")
    import torch

    from pstrain.neural import runtime
    from pstrain.neural.encoder import Encoder
    from pstrain.neural.head import Head

    tensors = runtime.read(folder / HEAD)
    with runtime.using(torch.get_num_threads()):
        encoder = Encoder(description.encoder, description.layer)
    _check_weights(encoder.fingerprint, description, folder)
    if description.is_fine_tuned:
        try:
            encoder.layers.load_state_dict(runtime.read(folder / TUNED_LAYERS))
        except RuntimeError:
            raise InputError(f"does not fit {description.encoder}", folder / TUNED_LAYERS) from None
    head = Head.of_tensors(tensors, encoder.width, len(description.phones), folder / HEAD)

    def run(samples: Float32) -> Float32:
        with torch.inference_mode():
            table: Float32 = head.log_posteriors(encoder.states(samples)).cpu().numpy()
        return table

    return Embedder(folder, description.phones, head.fingerprint(), run)
