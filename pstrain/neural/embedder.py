"""An embedder's folder, and the posteriors that it gives for speech."""

from dataclasses import dataclass
from pathlib import Path

import torch

from pstrain.arrays import Float32
from pstrain.errors import InputError
from pstrain.files import Place
from pstrain.formats import json_record
from pstrain.neural import runtime
from pstrain.neural.encoder import Encoder
from pstrain.neural.head import Head
from pstrain.text.dictionaries import BUILT_IN

DESCRIPTION, HEAD, TUNED_LAYERS = "embedder.json", "head.safetensors", "encoder.safetensors"


@dataclass(frozen=True)
class Description:
    encoder: str  # a name on Hugging Face, or a folder
    encoder_fingerprint: str
    layer: int
    is_fine_tuned: bool
    phones: list[str]


@dataclass(frozen=True, eq=False)
class Embedder:
    folder: Path
    encoder: Encoder
    head: Head
    phones: list[str]

    def log_posteriors(self, samples: Float32) -> Float32:
        """Return (n_frame, n_symbol) for samples at 16 kHz on the unit scale."""
        with torch.inference_mode():
            table: Float32 = self.head.log_posteriors(self.encoder.states(samples)).cpu().numpy()
        return table

    def save(self, *, is_fine_tuned: bool) -> None:
        encoder = self.encoder
        self.head.save(self.folder / HEAD)
        if is_fine_tuned:
            runtime.write(self.folder / TUNED_LAYERS, encoder.layers.state_dict())
        own = encoder.name, encoder.fingerprint, encoder.layer, is_fine_tuned, self.phones
        json_record.write(self.folder / DESCRIPTION, Description(*own))


def folder_of(name: Place, built_in: Path) -> Path:
    """Return an embedder's folder. "en-us" is `built_in`, unless one here has that name."""
    if (Path(name) / DESCRIPTION).is_file():
        return Path(name)
    if str(name) != BUILT_IN:
        cause = f"is neither {BUILT_IN} nor an embedder's folder, which has an {DESCRIPTION}"
        raise InputError(cause, Path(name))
    return built_in


def describe(folder: Path) -> Description:
    return json_record.read(folder / DESCRIPTION, Description, "the description of an embedder")


def load(folder: Path) -> Embedder:
    known, tensors = describe(folder), runtime.read(folder / HEAD)
    encoder = Encoder(known.encoder, known.layer)
    if encoder.fingerprint != known.encoder_fingerprint:
        cause = f"was trained on other weights than {known.encoder} now has; train it again"
        raise InputError(cause, folder)
    if known.is_fine_tuned:
        try:
            encoder.layers.load_state_dict(runtime.read(folder / TUNED_LAYERS))
        except RuntimeError:
            raise InputError(f"does not fit {known.encoder}", folder / TUNED_LAYERS) from None
    head = Head.of_tensors(tensors, encoder.width, len(known.phones), folder / HEAD)
    return Embedder(folder, encoder, head, known.phones)
