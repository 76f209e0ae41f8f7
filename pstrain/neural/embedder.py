"""Load and save an embedder, and compute its phone posteriors for speech.

An embedder's folder holds a description, the head, and the encoder's layers if they were
fine-tuned. The pretrained encoder itself is only named there.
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
    """The contents of embedder.json: the encoder that the head needs, and the phone set."""

    encoder: str  # a name on Hugging Face, or a folder
    encoder_fingerprint: str  # a checksum of the pretrained weights
    layer: int  # the encoder layer whose output the head reads, counted from 1
    is_fine_tuned: bool
    phones: list[str]


@dataclass(frozen=True, eq=False)
class Embedder:
    """A pretrained encoder with a trained head, which together turn speech into posteriors."""

    folder: Path
    encoder: Encoder
    head: Head
    phones: list[str]

    def log_posteriors(self, samples: Float32) -> Float32:
        """Return the log posterior of each symbol in each 20 ms frame: (n_frame, n_symbol).

        `samples` must be at 16 kHz, with values from -1 to 1.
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
    """Return the folder of the embedder that the user calls `name`.

    The name "en-us" means the folder `built_in`, unless it is also the path of an embedder.
    """
    if (Path(name) / DESCRIPTION).is_file():
        return Path(name)
    if str(name) != BUILT_IN:
        cause = f"is neither {BUILT_IN} nor an embedder's folder, which has an {DESCRIPTION}"
        raise InputError(cause, Path(name))
    return built_in


def describe(folder: Path) -> Description:
    """Read an embedder's description, without loading its networks."""
    return json_record.read(folder / DESCRIPTION, Description, "the description of an embedder")


def load(folder: Path) -> Embedder:
    """Load an embedder, and check that its encoder still has the weights it was trained with."""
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
