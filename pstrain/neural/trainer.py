"""Train a head, and perhaps its encoder: by frame loss, and after a warm-up by CTC too."""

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
from pstrain.progress_bar import Advance, ignore

_BATCH_FRAMES = 500
_MIN_WARM_UP_FRAMES = 100 * _BATCH_FRAMES  # in an epoch; a small corpus is repeated
_HEAD_RATE, _ENCODER_RATE = 2e-3, 3e-5  # the peaks of the first epoch
_RISING_SHARE = 0.2  # of an epoch's steps
_CTC_WEIGHT = 0.3  # the frame loss stays, or each phone would shrink to one frame
_N_STANDARDISING = 200  # sentences


class Trainer:
    """Each epoch has a seed and an optimiser of its own, so the weights are all that it needs."""

    def __init__(self, examples: Sequence[Example], n_phone: int, tuned: Encoder | None) -> None:
        """`tuned` is an encoder to train as well, once the warm-up is over."""
        self._examples, self._tuned = examples, tuned
        torch.manual_seed(0)
        some = random.Random(0).sample(examples, min(len(examples), _N_STANDARDISING))
        self.head = Head.initial(torch.cat([each.states()[::4] for each in some]), n_phone)

    def train(self, epoch: int, advance: Advance = ignore) -> float:
        """Run an epoch, counted from 1, and return its mean loss for a frame."""
        batches, is_warm = list(self._batches(epoch)), epoch > WARM_UP_EPOCHS
        groups: list[dict[str, Any]] = [{"params": self.head.trainable(), "lr": _HEAD_RATE / epoch}]
        if self._tuned and is_warm:
            layers = self._tuned.layers.requires_grad_()
            groups.append(
                {"params": list(layers.parameters()), "lr": _ENCODER_RATE * WARM_UP_EPOCHS / epoch}
            )
        optimiser, total = torch.optim.AdamW(groups), 0.0
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: _rise_and_fall((step + 0.5) / len(batches))
        )
        for batch in batches:
            optimiser.zero_grad()
            n_frame = sum(len(each.frame_labels) for each in batch)
            for each in batch:
                (loss := self._loss(each, is_warm) / n_frame).backward()
                total += loss.item()
            torch.nn.utils.clip_grad_norm_([x for own in groups for x in own["params"]], 1)
            optimiser.step()
            schedule.step()
            advance(1 / len(batches))
        return total / len(batches)

    def log_posteriors(self, example: Example, epoch: int) -> Float32:
        """Return (n_frame, n_symbol) as they are after an epoch."""
        with torch.no_grad():
            table: Float32 = self._forward(example, epoch > WARM_UP_EPOCHS).numpy()
        return table

    def _batches(self, epoch: int) -> Iterator[list[Example]]:
        rng, n_frame = random.Random(epoch), sum(len(x.frame_labels) for x in self._examples)
        batch, size = [], 0
        for _ in range(-(-_MIN_WARM_UP_FRAMES // n_frame) if epoch <= WARM_UP_EPOCHS else 1):
            for each in rng.sample(self._examples, len(self._examples)):
                batch.append(each)
                if (size := size + len(each.frame_labels)) >= _BATCH_FRAMES:
                    yield batch
                    batch, size = [], 0
        if batch:
            yield batch

    def _forward(self, example: Example, is_warm: bool) -> torch.Tensor:
        tuned = self._tuned if is_warm else None
        states = tuned.states(example.samples()) if tuned else example.states()
        return self.head.log_posteriors(states).cpu()  # not every device has the CTC loss

    def _loss(self, example: Example, is_warm: bool) -> torch.Tensor:
        table, targets = self._forward(example, is_warm), torch.from_numpy(example.frame_labels)
        loss = functional.nll_loss(table, targets, ignore_index=UNLABELLED, reduction="sum")
        if not is_warm or UNLABELLED in example.frame_labels:
            return loss
        labels = torch.from_numpy(example.labels)
        lengths = torch.tensor(len(table)), torch.tensor(len(labels))
        ctc = functional.ctc_loss(table, labels, *lengths, BLANK, "sum", zero_infinity=True)
        return loss + _CTC_WEIGHT * ctc


def _rise_and_fall(progress: float) -> float:
    return max(0, min(progress / _RISING_SHARE, (1 - progress) / (1 - _RISING_SHARE)))
