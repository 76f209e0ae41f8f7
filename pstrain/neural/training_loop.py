"""Run the epochs of training, with a checkpoint after each, until the embedder is good enough."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TextIO

import torch

from pstrain import progress_bar
from pstrain.errors import InputError
from pstrain.neural import health, runtime
from pstrain.neural.encoder import Encoder
from pstrain.neural.examples import Example
from pstrain.neural.head import Head
from pstrain.neural.health import Epoch
from pstrain.neural.trainer import Trainer

log = logging.getLogger(__name__)

_LAYERS = "layers."  # starts the names of a tuned encoder's tensors


@dataclass(frozen=True)
class TrainingLoop:
    encoder: Encoder
    n_phone: int
    fine_tunes: bool
    n_epoch: int
    target_error_rate: float
    checkpoint: Path

    def run(
        self, training: Sequence[Example], held_out: Sequence[Example], progress: TextIO | None
    ) -> tuple[Trainer, list[Epoch]]:
        trainer = Trainer(training, self.n_phone, self.encoder if self.fine_tunes else None)
        epochs = self._resume(trainer)
        while not self._is_over(epochs):
            with progress_bar.shown(progress) as advance:
                loss = trainer.train(number := len(epochs) + 1, advance)
            tests = (
                (each.source, each.labels.tolist(), trainer.log_posteriors(each, number))
                for each in held_out
            )
            epochs.append(epoch := health.assess(number, loss, trainer.head.diversity(), tests))
            log.info("%s", epoch)
            if epoch.fault:
                advice = (
                    "check that the text fits the speech, or try more speech or another encoder"
                )
                raise InputError(f"training stopped in epoch {number}: {epoch.fault}; {advice}")
            self._save(trainer.head, epochs)
        return trainer, epochs

    def _is_over(self, epochs: Sequence[Epoch]) -> bool:
        return len(epochs) >= self.n_epoch or any(x.reaches(self.target_error_rate) for x in epochs)

    def _save(self, head: Head, epochs: Sequence[Epoch]) -> None:
        record = json.dumps([asdict(epoch) for epoch in epochs]).encode()
        layers = self.encoder.layers.state_dict(prefix=_LAYERS) if self.fine_tunes else {}
        history = {"epochs": torch.tensor(list(record), dtype=torch.uint8)}
        runtime.write(self.checkpoint, vars(head) | layers | history)

    def _resume(self, trainer: Trainer) -> list[Epoch]:
        """Go on from the checkpoint, unless it lies past where this run would have ended."""
        if not self.checkpoint.is_file():
            return []
        tensors = runtime.read(self.checkpoint)
        epochs = [Epoch(**each) for each in json.loads(bytes(tensors["epochs"].tolist()))]
        if self._is_over(epochs[:-1]):
            return []
        trainer.head = Head.of_tensors(tensors, self.encoder.width, self.n_phone, self.checkpoint)
        if self.fine_tunes:
            own = {name: x for name, x in tensors.items() if name.startswith(_LAYERS)}
            self.encoder.layers.load_state_dict(
                {k.removeprefix(_LAYERS): x for k, x in own.items()}
            )
        log.info("Resuming after epoch %d", len(epochs))
        return epochs
