"""How well an embedder recognises held-out speech, and whether its training has gone wrong."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from pstrain.arrays import Floats
from pstrain.neural.symbols import BLANK, SPECIAL, UNKNOWN, WARM_UP_EPOCHS

MIN_DIVERSITY = 0.15
_MIN_EMITTED = 0.2  # of the number of phones that were spoken


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float
    diversity: float
    phone_error_rate: float
    by_source: dict[str, float]  # phone error rates, if the corpus was mixed
    fault: str | None  # why training cannot go on

    def __str__(self) -> str:
        losses = "frame loss" if self.number <= WARM_UP_EPOCHS else "frame and CTC loss"
        sources = ", ".join(f"{name} {rate:.1%}" for name, rate in self.by_source.items())
        return (
            f"Epoch {self.number}: {losses} {self.loss:.3f}; phone errors "
            f"{self.phone_error_rate:.1%}{f' ({sources})' * bool(sources)}; "
            f"diversity {self.diversity:.2f}"
        )

    def reaches(self, phone_error_rate: float) -> bool:
        return self.number > WARM_UP_EPOCHS and self.phone_error_rate <= phone_error_rate


def recognised(log_posteriors: Floats) -> list[int]:
    """Return the symbols of the likeliest path."""
    runs = itertools.groupby(log_posteriors.argmax(axis=1).tolist())
    return [symbol for symbol, _ in runs if symbol != BLANK]


def assess(
    number: int, loss: float, diversity: float, tests: Iterable[tuple[str, Sequence[int], Floats]]
) -> Epoch:
    """Judge an epoch by each held-out sentence's source, symbols and posteriors."""
    errors, lengths, spoken, emitted = Counter[str](), Counter[str](), set[int](), Counter[int]()
    for source, labels, log_posteriors in tests:
        symbols = recognised(log_posteriors)
        errors[source] += Levenshtein.distance(symbols, labels)
        lengths[source] += len(labels)
        spoken.update(labels)
        emitted.update(symbols)
    has_collapsed = emitted.total() < _MIN_EMITTED * lengths.total()
    has_collapsed |= len(emitted) < min(2, len(spoken))
    faults = {
        "the loss is not a number": not math.isfinite(loss),
        f"the embeddings' diversity fell under {MIN_DIVERSITY}": not diversity >= MIN_DIVERSITY,
        f"it emits the unknown symbol {SPECIAL[UNKNOWN]}": number > WARM_UP_EPOCHS
        and emitted[UNKNOWN],
        "it has collapsed, to blanks or to one phone": number > WARM_UP_EPOCHS and has_collapsed,
    }
    rates = {name: errors[name] / lengths[name] for name in sorted(lengths) if name}
    fault = next((cause for cause, holds in faults.items() if holds), None)
    return Epoch(number, loss, diversity, errors.total() / lengths.total(), rates, fault)
