"""Train the phoneme embedder's output layer, and optionally fine-tune its encoder.

The first epochs, called the warm-up, use only the frame loss, which is the cross-entropy with each
frame's label. Later epochs add the CTC loss of the utterance's phone sequence.
"""

import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.nn import functional

from pstrain.arrays import Float32
from pstrain.neural.encoder import Encoder
from pstrain.neural.examples import Example
from pstrain.neural.head import Head
from pstrain.neural.symbols import BLANK, UNLABELLED, WARM_UP_EPOCHS
from pstrain.reporting.progress_bar import Advance, ignore

_BATCH_FRAMES = 500  # 10 seconds; a batch is full when it has at least this many frames
# A small corpus is repeated until a warm-up epoch has this many frames, to give it enough steps.
_MIN_WARM_UP_FRAMES = 100 * _BATCH_FRAMES
# The peak learning rates. Each falls in inverse proportion to the number of the epoch.
_HEAD_RATE = 2e-3
_ENCODER_RATE = 3e-5  # much lower, because the encoder is already trained
_RISING_SHARE = 0.2  # the fraction of an epoch's steps during which the learning rate rises
# The weight of the CTC loss beside the frame loss. With CTC alone, each phone would shrink to one
# frame.
_CTC_WEIGHT = 0.3
_N_STANDARDISING = 200  # utterances from which the mean and spread of the states are estimated


class Trainer:
    """Trains a new output layer, `head`, for the phoneme embedder on labelled utterances.

    Each epoch starts with its own random seed and a new optimiser. So interrupted training can
    resume from the weights alone, and still give the same result.
    """

    def __init__(self, examples: Sequence[Example], n_phone: int, tuned: Encoder | None) -> None:
        """Start with an output layer of random weights, for `n_phone` phones.

        `tuned` is the speech encoder to fine-tune after the first `WARM_UP_EPOCHS` epochs. If it is
        None, only the output layer is trained.
        """
        self._examples = examples
        self._tuned = tuned
        torch.manual_seed(0)
        sample = random.Random(0).sample(examples, min(len(examples), _N_STANDARDISING))
        states = torch.cat([example.states()[::4] for example in sample])
        self.head = Head.initial(states, n_phone)

    def train(self, epoch: int, advance: Advance = ignore) -> float:
        """Train for one epoch, and return the mean loss per frame. `epoch` counts from 1."""
        batches = list(self._batches(epoch))
        is_warm = epoch > WARM_UP_EPOCHS
        groups: list[dict[str, Any]] = [{"params": self.head.trainable(), "lr": _HEAD_RATE / epoch}]
        if self._tuned and is_warm:
            layers = self._tuned.layers.requires_grad_()
            groups.append(
                {"params": list(layers.parameters()), "lr": _ENCODER_RATE * WARM_UP_EPOCHS / epoch}
            )
        parameters = [parameter for group in groups for parameter in group["params"]]
        optimiser = torch.optim.AdamW(groups)
        total = 0.0
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: _rise_and_fall((step + 0.5) / len(batches))
        )
        for batch in batches:
            optimiser.zero_grad()
            n_frame = sum(len(example.frame_labels) for example in batch)
            for example in batch:
                loss = self._loss(example, is_warm) / n_frame
                loss.backward()
                total += loss.item()
            torch.nn.utils.clip_grad_norm_(parameters, 1)
            optimiser.step()
            schedule.step()
            advance(1 / len(batches))
        return total / len(batches)

    def log_posteriors(self, example: Example, epoch: int) -> Float32:
        """Return an utterance's log posteriors under the present weights: (n_frame, n_symbol).

        `epoch` is the number of the epoch that was trained last. It tells whether the encoder's
        cached outputs are still valid, or have been changed by fine-tuning.
        """
        with torch.no_grad():
            table: Float32 = self._forward(example, epoch > WARM_UP_EPOCHS).numpy()
        return table

    def _batches(self, epoch: int) -> Iterator[list[Example]]:
        """Yield an epoch's batches, in a random order that depends only on the epoch's number."""
        rng = random.Random(epoch)
        n_repeat = 1
        if epoch <= WARM_UP_EPOCHS:
            n_frame = sum(len(example.frame_labels) for example in self._examples)
            n_repeat = math.ceil(_MIN_WARM_UP_FRAMES / n_frame)
        batch = []
        size = 0
        for _ in range(n_repeat):
            for example in rng.sample(self._examples, len(self._examples)):
                batch.append(example)
                size += len(example.frame_labels)
                if size >= _BATCH_FRAMES:
                    yield batch
                    batch = []
                    size = 0
        if batch:
            yield batch

    def _forward(self, example: Example, is_warm: bool) -> torch.Tensor:
        tuned = self._tuned if is_warm else None
        states = tuned.states(example.samples()) if tuned else example.states()
        return self.head.log_posteriors(states).cpu()  # not every device has the CTC loss

    def _loss(self, example: Example, is_warm: bool) -> torch.Tensor:
        """Return the cross-entropy loss of one training utterance, summed over its frames.

        The CTC loss is added if the warm-up epochs are over (`is_warm`) and every frame has a
        label.
        """
        table = self._forward(example, is_warm)
        targets = torch.from_numpy(example.frame_labels)
        loss = functional.nll_loss(table, targets, ignore_index=UNLABELLED, reduction="sum")
        if not is_warm or UNLABELLED in example.frame_labels:
            return loss
        labels = torch.from_numpy(example.labels)
        n_frame = torch.tensor(len(table))
        n_label = torch.tensor(len(labels))
        ctc = functional.ctc_loss(table, labels, n_frame, n_label, BLANK, "sum", zero_infinity=True)
        return loss + _CTC_WEIGHT * ctc


def _rise_and_fall(progress: float) -> float:
    """Return the factor on the learning rate when the fraction `progress` of an epoch is done.

    It rises in a straight line from 0 to 1, and then falls back to 0.
    """
    return max(0, min(progress / _RISING_SHARE, (1 - progress) / (1 - _RISING_SHARE)))
