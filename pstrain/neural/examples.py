"""The labelled utterances on which the neural phoneme embedder is trained.

The embedder's pretrained speech encoder is slow, so its output for each utterance is cached in a
file.
"""

import hashlib
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import torch

from pstrain.arrays import Float32, Ints
from pstrain.neural import runtime
from pstrain.neural.encoder import Encoder, ExportedEncoder

_CACHED = re.compile(r"(checkpoint-)?[0-9a-f]{32}\.safetensors")


class Example(NamedTuple):
    """One utterance for training the embedder, with its phone sequence and frame labels."""

    samples: Callable[[], Float32]  # a function that reads the audio
    cached: Path  # the file that holds the encoder's hidden states
    frame_labels: Ints  # the symbol of each frame
    labels: Ints  # the symbols that were spoken, in order
    source: str  # which corpus the utterance came from, if several were mixed

    def states(self) -> torch.Tensor:
        """Read the encoder's cached hidden states: (n_frame, width)."""
        return runtime.read(self.cached)["states"].float()


def cache(samples: Float32, encoder: Encoder | ExportedEncoder, folder: Path) -> Path:
    """Return the file in `folder` that caches the encoder's hidden states for `samples`.

    If the file does not exist yet, run the encoder and write the file.
    """
    runner = "" if isinstance(encoder, Encoder) else "onnx "
    key = f"{runner}{encoder.fingerprint} {encoder.layer} "
    digest = hashlib.sha256(key.encode() + samples.tobytes())
    path = folder / f"{digest.hexdigest()[:32]}.safetensors"
    if not path.is_file():
        with torch.inference_mode():
            runtime.write(path, {"states": encoder.states(samples).half()})
    return path


def checkpoint_for(groups: Iterable[Iterable[Example]], fine_tunes: bool, folder: Path) -> Path:
    """Return the path in `folder` of the checkpoint for training on `groups` of examples.

    The file's name is a hash of the examples, their labels and `fine_tunes`. So training on other
    data never resumes from this checkpoint.
    """
    digest = hashlib.sha256(bytes([fine_tunes]))
    for number, examples in enumerate(groups):
        for example in examples:
            digest.update(ascii((number, example.cached.name, example.source)).encode())
            digest.update(example.labels.tobytes() + example.frame_labels.tobytes())
    return folder / f"checkpoint-{digest.hexdigest()[:32]}.safetensors"


def prune(folder: Path, wanted: Iterable[Path]) -> None:
    """Delete from `folder` the cached encoder outputs and checkpoints not in `wanted`."""
    for path in set(folder.iterdir()) - set(wanted):
        if _CACHED.fullmatch(path.name):
            path.unlink()
