"""Run the epochs of training, with a checkpoint after each, until the embedder is good enough."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TextIO

import torch

from pstrain.errors import InputError
from pstrain.neural import health, runtime
from pstrain.neural.encoder import Encoder
from pstrain.neural.examples import Example
from pstrain.neural.head import Head
from pstrain.neural.health import Epoch
from pstrain.neural.trainer import Trainer
from pstrain.reporting import progress_bar

log = logging.getLogger(__name__)

_LAYERS = "layers."  # the prefix of a fine-tuned encoder's tensors in a checkpoint


@dataclass(frozen=True)
class TrainingLoop:
    """Trains for `n_epoch` epochs, or until the phone error rate reaches `target_error_rate`.

    Progress is saved in the file `checkpoint`, from which an interrupted run resumes.
    """

    tuned: Encoder | None  # the encoder, if it is to be fine-tuned
    n_phone: int
    n_epoch: int
    target_error_rate: float
    checkpoint: Path

    def run(
        self, training: Sequence[Example], held_out: Sequence[Example], progress: TextIO | None
    ) -> tuple[Trainer, list[Epoch]]:
        """Train the embedder, and return the `Trainer` and the result of each epoch.

        The trained output layer is `Trainer.head`. Phone errors are measured on `held_out`. A
        progress bar is shown on the text stream `progress`.
        """
        trainer = Trainer(training, self.n_phone, self.tuned)
        epochs = self._resume(trainer)
        while not self._is_over(epochs):
            number = len(epochs) + 1
            with progress_bar.shown(progress) as advance:
                loss = trainer.train(number, advance)
            tests = (
                (example.source, example.labels.tolist(), trainer.log_posteriors(example, number))
                for example in held_out
            )
            epoch = health.assess(number, loss, trainer.head.diversity(), tests)
            epochs.append(epoch)
            log.info("%s", epoch)
            if epoch.fault:
                advice = (
                    "check that the text fits the speech, or try more speech or another encoder"
                )
                raise InputError(f"training stopped in epoch {number}: {epoch.fault}; {advice}")
            self._save(trainer.head, epochs)
        return trainer, epochs

    def _is_over(self, epochs: Sequence[Epoch]) -> bool:
        if len(epochs) >= self.n_epoch:
            return True
        return any(epoch.reaches(self.target_error_rate) for epoch in epochs)

    def _save(self, head: Head, epochs: Sequence[Epoch]) -> None:
        """Write the checkpoint. The epochs' results are stored as a tensor of JSON bytes."""
        record = json.dumps([asdict(epoch) for epoch in epochs]).encode()
        layers = self.tuned.layers.state_dict(prefix=_LAYERS) if self.tuned else {}
        history = {"epochs": torch.tensor(list(record), dtype=torch.uint8)}
        runtime.write(self.checkpoint, vars(head) | layers | history)

    def _resume(self, trainer: Trainer) -> list[Epoch]:
        """Load the checkpoint's weights, and return the results of the epochs that it covers.

        Nothing is loaded, and the list is empty, if there is no checkpoint. The same holds if the
        present `n_epoch` or `target_error_rate` would have stopped training before the checkpoint's
        last epoch.
        """
        if not self.checkpoint.is_file():
            return []
        tensors = runtime.read(self.checkpoint)
        epochs = [Epoch(**fields) for fields in json.loads(bytes(tensors["epochs"].tolist()))]
        if self._is_over(epochs[:-1]):
            return []
        width = len(trainer.head.centres)
        trainer.head = Head.of_tensors(tensors, width, self.n_phone, self.checkpoint)
        if self.tuned:
            layers = {
                name.removeprefix(_LAYERS): tensor
                for name, tensor in tensors.items()
                if name.startswith(_LAYERS)
            }
            self.tuned.layers.load_state_dict(layers)
        log.info("Resuming after epoch %d", len(epochs))
        return epochs
