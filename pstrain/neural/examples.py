"""Labelled sentences to train on, with the encoder's states cached on disk."""

import hashlib
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import torch

from pstrain.arrays import Float32, Ints
from pstrain.neural import runtime
from pstrain.neural.encoder import Encoder

_CACHED = re.compile(r"(checkpoint-)?[0-9a-f]{32}\.safetensors")


class Example(NamedTuple):
    samples: Callable[[], Float32]
    cached: Path
    frame_labels: Ints  # a symbol for each frame
    labels: Ints  # the expected symbols in order
    source: str  # in a mixed corpus

    def states(self) -> torch.Tensor:
        return runtime.read(self.cached)["states"].float()


def cache(samples: Float32, encoder: Encoder, folder: Path) -> Path:
    """Return the file with a sound's states, and compute them unless it exists."""
    digest = hashlib.sha256(f"{encoder.fingerprint} {encoder.layer} ".encode() + samples.tobytes())
    path = folder / f"{digest.hexdigest()[:32]}.safetensors"
    if not path.is_file():
        with torch.inference_mode():
            runtime.write(path, {"states": encoder.states(samples).half()})
    return path


def checkpoint_for(groups: Iterable[Iterable[Example]], fine_tunes: bool, folder: Path) -> Path:
    """Return a name that changes with anything that would change the course of training."""
    digest = hashlib.sha256(bytes([fine_tunes]))
    for number, examples in enumerate(groups):
        for each in examples:
            digest.update(ascii((number, each.cached.name, each.source)).encode())
            digest.update(each.labels.tobytes() + each.frame_labels.tobytes())
    return folder / f"checkpoint-{digest.hexdigest()[:32]}.safetensors"


def prune(folder: Path, wanted: Iterable[Path]) -> None:
    """Remove the states and checkpoints of other runs."""
    for path in set(folder.iterdir()) - set(wanted):
        if _CACHED.fullmatch(path.name):
            path.unlink()
