"""Align hypotheses with references, and count the errors."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple, Self

import numpy as np

from pstrain.text import spelling

N_RESAMPLE = 2000  # of the bootstrap
_BLOCK = 50  # resamples that are drawn at a time, to bound the memory
_OTHER_WIDTHS = re.compile("[\uff01-\uffef]+")  # full-width Latin and half-width kana
N_COMMONEST = 15
Pair = tuple[str | None, str | None]  # reference and hypothesis; None for an insertion or deletion


@dataclass(frozen=True)
class ScoringStyle:
    """What counts as one unit of text, and as the same unit."""

    cased: bool = False
    characters: bool = False  # count characters, for scripts that do not mark words

    def units(self, words: Iterable[str]) -> list[str]:
        """Return the words or characters, in one form for all the ways that Unicode spells them."""
        text = _OTHER_WIDTHS.sub(lambda x: unicodedata.normalize("NFKC", x[0]), " ".join(words))
        text = re.sub(r"[_.]", " ", spelling.plain(text))
        if not self.cased:
            text = spelling.lower(text).upper()
        parts = unicodedata.normalize("NFC", text).split()
        return list("".join(parts)) if self.characters else parts


class EditAlignment(NamedTuple):
    """An utterance's reference and hypothesis, paired with the fewest errors."""

    id: str
    pairs: list[Pair]

    @classmethod
    def of(cls, id: str, reference: list[str], hypothesis: list[str]) -> Self:
        import jiwer

        if not reference or not hypothesis:
            return cls(id, list(zip_longest(reference, hypothesis)))
        pairs: list[Pair] = []
        for span in jiwer.process_words(" ".join(reference), " ".join(hypothesis)).alignments[0]:
            pairs += zip_longest(
                reference[span.ref_start_idx : span.ref_end_idx],
                hypothesis[span.hyp_start_idx : span.hyp_end_idx],
            )
        return cls(id, pairs)

    @property
    def n_reference(self) -> int:
        return sum(ref is not None for ref, _ in self.pairs)

    @property
    def errors(self) -> list[Pair]:
        return [(ref, hyp) for ref, hyp in self.pairs if ref != hyp]

    def __str__(self) -> str:
        refs, hyps, marks = [], [], []
        for ref, hyp in self.pairs:
            width = max(len(ref or ""), len(hyp or ""))
            refs.append((ref or "*" * width).ljust(width))
            hyps.append((hyp or "*" * width).ljust(width))
            marks.append((" " if ref == hyp else "^") * width)
        rows = f"REF: {' '.join(refs)}", f"HYP: {' '.join(hyps)}", f"     {' '.join(marks)}"
        heading = f"({self.id}) Words: {self.n_reference} Errors: {len(self.errors)}"
        return "".join(f"{row.rstrip()}\n" for row in (heading, *rows) if row.strip())


@dataclass(frozen=True)
class Rate:
    """An error rate. `low` and `high` bound its 95% interval, from a bootstrap over utterances."""

    errors: int
    total: int
    rate: float
    low: float
    high: float

    @classmethod
    def of(cls, counts: Sequence[tuple[int, int]]) -> Self:
        """Compute the rate from the errors and the total of each utterance."""
        table, generator = np.array(counts or [(0, 0)], np.int64).T, np.random.default_rng(0)
        n = table.shape[1]
        blocks = (generator.integers(n, size=(_BLOCK, n)) for _ in range(N_RESAMPLE // _BLOCK))
        sums = np.hstack([table.take(drawn, axis=1).sum(axis=2) for drawn in blocks])
        low, high = np.quantile(sums[0] / sums[1].clip(1), [0.025, 0.975]).tolist()
        errors, total = table.sum(axis=1).tolist()
        if total and not errors:  # no resample can then show an error: take the binomial's bound
            high = 1 - 0.025 ** (1 / total)
        return cls(errors, total, errors / max(1, total), low, high)

    def __str__(self) -> str:
        interval = f"95% interval {self.low:.1%} to {self.high:.1%}"
        return f"{self.rate:.1%} ({self.errors}/{self.total}; {interval})"


@dataclass(frozen=True)
class ErrorRates:
    """The result of a test."""

    words: Rate
    sentences: Rate
    phones: Rate
    out_of_vocabulary: float  # the share of test words that the dictionary or language model lacks
    commonest_errors: list[tuple[str, str, int]]  # reference, hypothesis (one may be ""), count

    @classmethod
    def of(
        cls, words: Sequence[EditAlignment], phones: Sequence[EditAlignment], n_unknown: int
    ) -> "ErrorRates":
        word_rate = Rate.of([(len(each.errors), each.n_reference) for each in words])
        commonest = Counter(pair for each in words for pair in each.errors).most_common(N_COMMONEST)
        return ErrorRates(
            word_rate,
            Rate.of([(bool(each.errors), 1) for each in words]),
            Rate.of([(len(each.errors), each.n_reference) for each in phones]),
            n_unknown / max(1, word_rate.total),
            [(ref or "", hyp or "", count) for (ref, hyp), count in commonest],
        )

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "ErrorRates":
        """Rebuild a result from what `dataclasses.asdict` gave for it."""
        words, sentences, phones = (Rate(**data[name]) for name in ("words", "sentences", "phones"))
        commonest = [(ref, hyp, count) for ref, hyp, count in data["commonest_errors"]]
        return ErrorRates(words, sentences, phones, data["out_of_vocabulary"], commonest)

    def __str__(self) -> str:
        return (
            f"{self.words.rate:.1%} ({self.words.errors}/{self.words.total}); "
            f"sentences wrong: {self.sentences.rate:.1%}; "
            f"out of vocabulary: {self.out_of_vocabulary:.1%}"
        )


def report(alignments: Sequence[EditAlignment]) -> str:
    """Return the alignments, then the totals in the lines that scripts seek in stock's file."""
    errors = [pair for alignment in alignments for pair in alignment.errors]
    n_word = sum(alignment.n_reference for alignment in alignments)
    n_inserted, n_deleted = (sum(pair[side] is None for pair in errors) for side in (0, 1))
    n_correct, rate = n_word - len(errors) + n_inserted, len(errors) / max(1, n_word)
    totals = (
        f"TOTAL Words: {n_word} Correct: {n_correct} Errors: {len(errors)}\n"
        f"TOTAL Percent correct = {n_correct / max(1, n_word):.2%} "
        f"Error = {rate:.2%} Accuracy = {1 - rate:.2%}\n"
        f"TOTAL Insertions: {n_inserted} Deletions: {n_deleted} "
        f"Substitutions: {len(errors) - n_inserted - n_deleted}\n"
    )
    return "\n".join([*map(str, alignments), totals])
