"""Load, save and run an embedder: a neural network that gives phone posteriors.

An embedder is a pretrained speech encoder followed by a small trained output layer, called its
head. Its folder holds embedder.json, the head, and the encoder's layers if they were fine-tuned.
The pretrained encoder is not stored in the folder; embedder.json gives its name.
"""

from dataclasses import dataclass
from pathlib import Path

import torch

from pstrain.arrays import Float32
from pstrain.errors import InputError
from pstrain.formats.config import json_record
from pstrain.neural import runtime
from pstrain.neural.encoder import Encoder
from pstrain.neural.head import Head
from pstrain.storage.files import Place
from pstrain.text.dictionaries import BUILT_IN

DESCRIPTION = "embedder.json"
HEAD = "head.safetensors"
TUNED_LAYERS = "encoder.safetensors"


@dataclass(frozen=True)
class Description:
    """The contents of embedder.json: which pretrained encoder and phones an embedder uses."""

    encoder: str  # a name on Hugging Face, or a folder
    encoder_fingerprint: str  # a checksum of the pretrained weights
    layer: int  # the encoder layer whose output the head reads, counted from 1
    is_fine_tuned: bool
    phones: list[str]


@dataclass(frozen=True, eq=False)
class Embedder:
    """A pretrained speech encoder and a trained output layer that give phone posteriors."""

    folder: Path
    encoder: Encoder
    head: Head
    phones: list[str]

    def log_posteriors(self, samples: Float32) -> Float32:
        """Return the log posteriors of the phones in each 20 ms frame: (n_frame, n_symbol).

        The columns are the symbols <blank> and <unk>, followed by the phones. `samples` must be at
        16 kHz, with values from -1 to 1.
        """
        with torch.inference_mode():
            table: Float32 = self.head.log_posteriors(self.encoder.states(samples)).cpu().numpy()
        return table

    def save(self, *, is_fine_tuned: bool) -> None:
        """Write the embedder into its folder, with the encoder's layers if they were fine-tuned."""
        encoder = self.encoder
        self.head.save(self.folder / HEAD)
        if is_fine_tuned:
            runtime.write(self.folder / TUNED_LAYERS, encoder.layers.state_dict())
        description = Description(
            encoder.name, encoder.fingerprint, encoder.layer, is_fine_tuned, self.phones
        )
        json_record.write(self.folder / DESCRIPTION, description)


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
    return json_record.read(folder / DESCRIPTION, Description, "the description of an embedder")


def load(folder: Path) -> Embedder:
    """Load the embedder in `folder`, with the pretrained speech encoder that it names.

    Raise InputError if the encoder's pretrained weights have changed since the embedder was
    trained.
    """
    description = describe(folder)
    tensors = runtime.read(folder / HEAD)
    encoder = Encoder(description.encoder, description.layer)
    if encoder.fingerprint != description.encoder_fingerprint:
        cause = f"was trained with other weights of {description.encoder}; train it again"
        raise InputError(cause, folder)
    if description.is_fine_tuned:
        try:
            encoder.layers.load_state_dict(runtime.read(folder / TUNED_LAYERS))
        except RuntimeError:
            raise InputError(f"does not fit {description.encoder}", folder / TUNED_LAYERS) from None
    head = Head.of_tensors(tensors, encoder.width, len(description.phones), folder / HEAD)
    return Embedder(folder, encoder, head, description.phones)
