"""The head of the phoneme embedder: the output layer that gives phone posteriors.

Each hidden state of the speech encoder is standardised and projected to a short vector. The logit
of a phone, or of another output symbol, is the scaled cosine between that vector and the symbol's
embedding.
"""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import torch
from torch.nn import functional

from pstrain.neural import runtime
from pstrain.neural.symbols import HEAD_SCALE, SPECIAL, check_head

N_DIMENSION = 64  # the length of an embedding in a new head
_MIN_SPREAD = 1e-3  # a floor on standard deviations, to avoid dividing by zero


@dataclass(frozen=True, eq=False)
class Head:
    """The output layer that turns a speech encoder's hidden states into phone posteriors.

    In the shapes of its tensors, `width` is the length of one hidden state.
    """

    centres: torch.Tensor  # (width,): the mean of the encoder's states
    spreads: torch.Tensor  # (width,): their standard deviation
    projection: torch.Tensor  # (N_DIMENSION, width)
    bias: torch.Tensor
    embeddings: torch.Tensor  # (n_symbol, N_DIMENSION)

    @classmethod
    def initial(cls, states: torch.Tensor, n_phone: int) -> Self:
        """Return an output layer with random weights, for `n_phone` phones.

        `states`, (n_frame, width), is a sample of the encoder's hidden states. The layer
        standardises its inputs with their mean and standard deviation.
        """
        linear = torch.nn.Linear(states.shape[1], N_DIMENSION).requires_grad_(False)
        embeddings = 0.1 * torch.randn(len(SPECIAL) + n_phone, N_DIMENSION)
        spreads = states.std(dim=0, correction=0).clamp(min=_MIN_SPREAD)
        return cls._on_device(states.mean(dim=0), spreads, linear.weight, linear.bias, embeddings)

    @classmethod
    def of_tensors(cls, tensors: runtime.Tensors, width: int, n_phone: int, path: Path) -> Self:
        """Make an output layer from saved tensors, after checking their shapes and values.

        `path` is the file that held the tensors. It is used only in error messages.
        """
        arrays = {name: tensor.float().numpy() for name, tensor in tensors.items()}
        check_head(arrays, width, n_phone, path)
        return cls._on_device(*(tensors[field.name] for field in fields(cls)))

    @classmethod
    def _on_device(cls, *tensors: torch.Tensor) -> Self:
        device = runtime.device()
        return cls(*(tensor.detach().to(device, torch.float32, copy=True) for tensor in tensors))

    def trainable(self) -> list[torch.Tensor]:
        """Turn on gradients for the tensors that training changes, and return those tensors."""
        return [tensor.requires_grad_() for tensor in (self.projection, self.bias, self.embeddings)]

    def log_posteriors(self, states: torch.Tensor) -> torch.Tensor:
        """Return the log posteriors, (n_frame, n_symbol), for the encoder's hidden states."""
        standard = (states.to(self.centres) - self.centres) / self.spreads
        frames = functional.normalize(
            functional.linear(standard, self.projection, self.bias), dim=1
        )
        cosines = frames @ functional.normalize(self.embeddings, dim=1).T
        return (HEAD_SCALE * cosines).log_softmax(dim=1)

    def diversity(self) -> float:
        """Return 1 minus the mean cosine between the embeddings of different phones.

        A value near 0 means that all phones have nearly the same embedding.
        """
        units = functional.normalize(self.embeddings.detach()[len(SPECIAL) :], dim=1)
        n_phone = len(units)
        return 1 - (float((units @ units.T).sum()) - n_phone) / (n_phone * (n_phone - 1))

    def fingerprint(self) -> str:
        """Return a checksum of this layer's weights, which saving and loading do not change."""
        return runtime.checksum(tensor.half() for tensor in (self.projection, self.embeddings))

    def save(self, path: Path) -> None:
        """Write this layer's tensors to `path`, with the two large ones in half precision."""
        halves = {name: getattr(self, name).half() for name in ("projection", "embeddings")}
        runtime.write(path, vars(self) | halves)
