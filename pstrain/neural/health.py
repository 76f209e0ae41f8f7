"""Check an embedder after each epoch: measure its phone errors, and detect failed training."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from pstrain.arrays import Floats
from pstrain.neural.symbols import BLANK, SPECIAL, UNKNOWN, WARM_UP_EPOCHS

MIN_DIVERSITY = 0.15  # below this, the phones' embeddings are too alike; see `Head.diversity`
# An embedder has collapsed if it outputs fewer phones than this fraction of those spoken.
_MIN_EMITTED = 0.2


@dataclass(frozen=True)
class Epoch:
    """The result of one training epoch, measured on held-out speech. `str` gives its log line."""

    number: int
    loss: float
    diversity: float
    phone_error_rate: float
    by_source: dict[str, float]  # the phone error rate for each corpus, if several were mixed
    fault: str | None  # why training cannot go on

    def __str__(self) -> str:
        losses = "frame loss" if self.number <= WARM_UP_EPOCHS else "frame and CTC loss"
        by_source = ", ".join(f"{name} {rate:.1%}" for name, rate in self.by_source.items())
        detail = f" ({by_source})" if by_source else ""
        return (
            f"Epoch {self.number}: {losses} {self.loss:.3f}; phone errors "
            f"{self.phone_error_rate:.1%}{detail}; diversity {self.diversity:.2f}"
        )

    def reaches(self, phone_error_rate: float) -> bool:
        """Return whether training may stop because this epoch meets a target phone error rate.

        The first `WARM_UP_EPOCHS` epochs never count as meeting the target.
        """
        return self.number > WARM_UP_EPOCHS and self.phone_error_rate <= phone_error_rate


def recognised(log_posteriors: Floats) -> list[int]:
    """Decode greedily: take each frame's best symbol, merge repeats, and remove blanks."""
    runs = itertools.groupby(log_posteriors.argmax(axis=1).tolist())
    return [symbol for symbol, _ in runs if symbol != BLANK]


def assess(
    number: int, loss: float, diversity: float, tests: Iterable[tuple[str, Sequence[int], Floats]]
) -> Epoch:
    """Return the result of the epoch `number`, including any sign that training has failed.

    `tests` has three things for each held-out utterance: the name of its corpus, the symbols that
    were spoken, and the embedder's log posteriors.
    """
    errors = Counter[str]()
    lengths = Counter[str]()
    spoken = set[int]()
    emitted = Counter[int]()
    for source, labels, log_posteriors in tests:
        symbols = recognised(log_posteriors)
        errors[source] += Levenshtein.distance(symbols, labels)
        lengths[source] += len(labels)
        spoken.update(labels)
        emitted.update(symbols)
    has_too_few_phones = emitted.total() < _MIN_EMITTED * lengths.total()
    has_one_phone = len(emitted) < min(2, len(spoken))
    is_warm = number > WARM_UP_EPOCHS
    fault = None
    if not math.isfinite(loss):
        fault = "the loss is not a number"
    elif math.isnan(diversity) or diversity < MIN_DIVERSITY:
        fault = f"the embeddings' diversity fell under {MIN_DIVERSITY}"
    elif is_warm and emitted[UNKNOWN]:
        fault = f"the embedder emits the unknown symbol {SPECIAL[UNKNOWN]}"
    elif is_warm and (has_too_few_phones or has_one_phone):
        fault = "the embedder has collapsed, and outputs mostly blanks or only one phone"
    rates = {name: errors[name] / lengths[name] for name in sorted(lengths) if name}
    return Epoch(number, loss, diversity, errors.total() / lengths.total(), rates, fault)
