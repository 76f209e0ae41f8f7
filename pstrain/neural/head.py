"""The embedder's head: a projection, and cosine logits against an embedding of each symbol."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch.nn import functional

from pstrain.errors import InputError
from pstrain.neural import runtime
from pstrain.neural.symbols import SPECIAL

N_DIMENSION = 256
_SCALE = 16  # of the cosines
_MIN_SPREAD = 1e-3


@dataclass(frozen=True, eq=False)
class Head:
    centres: torch.Tensor  # (width,); this and the next standardise the encoder's states
    spreads: torch.Tensor
    projection: torch.Tensor  # (N_DIMENSION, width)
    bias: torch.Tensor
    embeddings: torch.Tensor  # (n_symbol, N_DIMENSION)

    @classmethod
    def initial(cls, states: torch.Tensor, n_phone: int) -> Self:
        """Return a random head for states like these."""
        linear = torch.nn.Linear(states.shape[1], N_DIMENSION).requires_grad_(False)
        embeddings = 0.1 * torch.randn(len(SPECIAL) + n_phone, N_DIMENSION)
        spreads = states.std(dim=0, correction=0).clamp(min=_MIN_SPREAD)
        return cls._on_device(states.mean(dim=0), spreads, linear.weight, linear.bias, embeddings)

    @classmethod
    def of_tensors(cls, tensors: runtime.Tensors, width: int, n_phone: int, path: Path) -> Self:
        """Check the tensors that were read from `path`, and return their head."""
        shapes = {
            "centres": (width,),
            "spreads": (width,),
            "projection": (N_DIMENSION, width),
            "bias": (N_DIMENSION,),
            "embeddings": (len(SPECIAL) + n_phone, N_DIMENSION),
        }
        for name, shape in shapes.items():
            if (
                name not in tensors
                or tensors[name].shape != shape
                or not tensors[name].isfinite().all()
            ):
                raise InputError(f"needs {name} of the shape {shape}, with finite values", path)
        return cls._on_device(*(tensors[name] for name in shapes))

    @classmethod
    def _on_device(cls, *tensors: torch.Tensor) -> Self:
        return cls(*(x.detach().to(runtime.device(), torch.float32, copy=True) for x in tensors))

    def trainable(self) -> list[torch.Tensor]:
        return [each.requires_grad_() for each in (self.projection, self.bias, self.embeddings)]

    def log_posteriors(self, states: torch.Tensor) -> torch.Tensor:
        """Return (n_frame, n_symbol)."""
        standard = (states.to(self.centres) - self.centres) / self.spreads
        frames = functional.normalize(
            functional.linear(standard, self.projection, self.bias), dim=1
        )
        return (_SCALE * frames @ functional.normalize(self.embeddings, dim=1).T).log_softmax(dim=1)

    def diversity(self) -> float:
        """Return 1 less the mean cosine between the embeddings of two phones."""
        units = functional.normalize(self.embeddings.detach()[len(SPECIAL) :], dim=1)
        n_phone = len(units)
        return 1 - (float((units @ units.T).sum()) - n_phone) / (n_phone * (n_phone - 1))

    def fingerprint(self) -> str:
        return runtime.checksum(tensor.half() for tensor in (self.projection, self.embeddings))

    def save(self, path: Path) -> None:
        """Write the head. Half precision is enough for its large tensors."""
        halves = {name: getattr(self, name).half() for name in ("projection", "embeddings")}
        runtime.write(path, vars(self) | halves)
