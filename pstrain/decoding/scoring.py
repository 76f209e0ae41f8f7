"""Align hypotheses with references, and count the errors."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, zip_longest
from typing import Any, NamedTuple, Self

import numpy as np

from pstrain.arrays import Float64, Ints
from pstrain.formats.text.dictionary import base_word
from pstrain.formats.text.transcript import MARKERS
from pstrain.text import phrase_names, spelling
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.tokens import tokens

N_RESAMPLE = 2000  # bootstrap resamples, for the confidence interval
_BLOCK_DRAWS = 100_000  # utterances that are drawn at once; so many fit in the processor's cache
_MANY_UTTERANCES = 10_000  # above this, it is faster to draw from groups of equal utterances
_N_CACHED_WORDS = 100_000
_SILENT = frozenset([*MARKERS, REMARK])
_OTHER_WIDTHS = re.compile("[\uff01-\uffef]+")  # full-width Latin and half-width kana
N_COMMONEST = 15  # errors that a result lists
Pair = tuple[str | None, str | None]  # reference and hypothesis; None for an insertion or deletion


class ScoredUnit(str):
    """A word or character, normalised for counting recognition errors: usually upper case.

    `written` holds the same unit in its original letter case, for reports.
    """

    __slots__ = ("written",)
    written: str

    @classmethod
    def of(cls, compared: str, written: str) -> Self:
        unit = cls(compared)
        unit.written = written
        return unit


def as_written(unit: str) -> str:
    """Return a word, character or phone in its original letter case."""
    return unit.written if isinstance(unit, ScoredUnit) else unit


def spoken(pieces: Sequence[str], lexicon: Lexicon, heard: Sequence[str] = ()) -> list[str]:
    """Return a text's words as the dictionary spells them, without fillers or variant numbers.

    A token such as 1984 can be said correctly as several word sequences. The longest one that
    occurs in the hypothesis `heard` is used, so that it is not counted as an error. If none occurs,
    the likeliest is used.
    """
    if ")" in "".join(pieces):
        pieces = list(map(base_word, pieces))
    heard_text = f" {' '.join(heard)} "
    words: list[str] = []
    for _, readings in tokens(pieces, lexicon):
        chosen = readings[0]
        if len(readings) > 1:
            found = [reading for reading in readings if f" {' '.join(reading)} " in heard_text]
            chosen = max(found, key=len, default=chosen)
        words += chosen
    silent = _SILENT.union(lexicon.fillers)
    return [word for word in phrase_names.expanded(words) if word not in silent]


def _resampled_rates(table: Ints) -> Float64:
    """Return the error rate of each bootstrap resample of the utterances.

    `table` has a column for each utterance, with its number of errors and the length of its
    reference, in words, characters or phones.
    """
    generator = np.random.default_rng(0)  # so that the same results give the same interval
    draw = _draw_from_groups if table.shape[1] > _MANY_UTTERANCES else _draw_utterances
    errors, totals = draw(table, generator)
    rates: Float64 = errors / totals.clip(1)
    return rates


def _draw_utterances(table: Ints, generator: np.random.Generator) -> Ints:
    """Return (2, N_RESAMPLE): the errors and the length of each resample."""
    table = np.ascontiguousarray(table)
    n_utterance = table.shape[1]
    step = max(1, _BLOCK_DRAWS // n_utterance)
    sums = []
    for first in range(0, N_RESAMPLE, step):
        drawn = generator.integers(n_utterance, size=(min(step, N_RESAMPLE - first), n_utterance))
        sums.append(table.take(drawn, axis=1).sum(axis=2))
    return np.hstack(sums)


def _draw_from_groups(table: Ints, generator: np.random.Generator) -> Ints:
    """Return sums with the same distribution as those of `_draw_utterances`.

    Utterances with equal errors and length form a group. A resample depends only on how many it
    takes from each group, and those numbers are multinomial.
    """
    groups, sizes = np.unique(table, axis=1, return_counts=True)
    n_utterance = table.shape[1]
    shares = sizes / n_utterance
    sums = [groups @ generator.multinomial(n_utterance, shares) for _ in range(N_RESAMPLE)]
    return np.column_stack(sums)


@functools.lru_cache(_N_CACHED_WORDS)
def _cased_word(written: str) -> ScoredUnit:
    return ScoredUnit.of(unicodedata.normalize("NFC", written), written)


@functools.lru_cache(_N_CACHED_WORDS)
def _uncased_word(written: str) -> ScoredUnit:
    return ScoredUnit.of(unicodedata.normalize("NFC", spelling.lower(written).upper()), written)


@functools.lru_cache(_N_CACHED_WORDS)
def _characters(written: str, cased: bool) -> list[ScoredUnit]:
    word = _cased_word(written) if cased else _uncased_word(written)
    if len(word) == len(written):
        return list(map(ScoredUnit.of, word, written))
    # Upper case changed the number of letters, as when the German sharp s becomes "SS".
    return [ScoredUnit.of(letter, letter.lower()) for letter in word]


@dataclass(frozen=True)
class ScoringStyle:
    """How errors are counted: in words or in characters, and with or without letter case."""

    cased: bool = False
    characters: bool = False  # count characters, for scripts that do not mark words

    def units(self, words: Iterable[str]) -> list[str]:
        """Split text into the words or characters to compare, in a normalised Unicode form."""
        text = " ".join(words)
        if not text.isascii():
            text = _OTHER_WIDTHS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
            text = unicodedata.normalize("NFC", spelling.plain(text))
        written = text.replace("_", " ").replace(".", " ").split()
        if self.characters:
            return [letter for word in written for letter in _characters(word, self.cased)]
        return list(map(_cased_word if self.cased else _uncased_word, written))


class EditAlignment(NamedTuple):
    """The alignment of an utterance's reference and hypothesis that has the fewest errors."""

    id: str
    pairs: list[Pair]

    @classmethod
    def of(cls, id: str, reference: list[str], hypothesis: list[str]) -> Self:
        """Align two lists of words, characters or phones, by their Levenshtein distance."""
        from rapidfuzz.distance import Levenshtein

        pairs: list[Pair] = []
        for edit in Levenshtein.opcodes(reference, hypothesis):
            said = reference[edit.src_start : edit.src_end]
            heard = hypothesis[edit.dest_start : edit.dest_end]
            pairs += zip_longest(said, heard)
        return cls(id, pairs)

    @property
    def n_reference(self) -> int:
        return len([ref for ref, _ in self.pairs if ref is not None])

    @property
    def errors(self) -> list[Pair]:
        # Equal words are usually one object, and that is much faster to test.
        return [(ref, hyp) for ref, hyp in self.pairs if ref is not hyp and ref != hyp]

    def __str__(self) -> str:
        return self.text(keep_case=True)

    def text(self, *, keep_case: bool) -> str:
        """Return the reference above the hypothesis, with "^" marks under the errors.

        Without `keep_case`, the words are shown in the form in which they were compared.
        """
        shown = as_written if keep_case else str
        refs = []
        hyps = []
        marks = []
        for ref, hyp in self.pairs:
            said = shown(ref or "")
            if ref is hyp:  # the usual case, which must be fast
                refs.append(said)
                hyps.append(said)
                marks.append(" " * len(said))
                continue
            heard = shown(hyp or "")
            width = max(len(said), len(heard))
            refs.append((said or "*" * width).ljust(width))
            hyps.append((heard or "*" * width).ljust(width))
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
        """Compute an error rate from each utterance's (number of errors, reference length)."""
        table = np.array(counts or [(0, 0)], np.int64).T  # (2, n_utterance)
        errors, total = table.sum(axis=1).tolist()
        low, high = np.quantile(_resampled_rates(table), [0.025, 0.975]).tolist()
        if total and not errors:  # no resample can have an error, so use the binomial bound
            high = 1 - 0.025 ** (1 / total)
        return cls(errors, total, errors / max(1, total), low, high)

    def __str__(self) -> str:
        interval = f"95% interval {self.low:.1%} to {self.high:.1%}"
        return f"{self.rate:.1%} ({self.errors}/{self.total}; {interval})"


@dataclass(frozen=True)
class ErrorRates:
    """The word, sentence and phone error rates of a test set, and its commonest errors."""

    words: Rate
    sentences: Rate
    phones: Rate
    out_of_vocabulary: float  # the share of test words that the dictionary or language model lacks
    commonest_errors: list[tuple[str, str, int]]  # reference, hypothesis (one may be ""), count

    @classmethod
    def of(
        cls, words: Sequence[EditAlignment], phones: Sequence[EditAlignment], n_unknown: int
    ) -> "ErrorRates":
        """Compute the error rates from each utterance's word and phone edit alignments.

        `n_unknown` counts the out-of-vocabulary reference words.
        """
        word_errors = [alignment.errors for alignment in words]
        n_references = [alignment.n_reference for alignment in words]
        word_counts = list(zip(map(len, word_errors), n_references, strict=True))
        phone_counts = [(len(alignment.errors), alignment.n_reference) for alignment in phones]
        sentence_counts = [(1 if n_error else 0, 1) for n_error, _ in word_counts]
        word_rate = Rate.of(word_counts)
        errors = Counter(chain.from_iterable(word_errors))
        commonest = errors.most_common(N_COMMONEST)
        return ErrorRates(
            words=word_rate,
            sentences=Rate.of(sentence_counts),
            phones=Rate.of(phone_counts),
            out_of_vocabulary=n_unknown / max(1, word_rate.total),
            commonest_errors=[(ref or "", hyp or "", count) for (ref, hyp), count in commonest],
        )

    def commonest_as_written(self) -> list[tuple[str, str, int]]:
        """Return `commonest_errors`, with the words in their original letter case."""
        errors = self.commonest_errors
        return [(as_written(ref), as_written(hyp), count) for ref, hyp, count in errors]

    def to_json(self) -> dict[str, Any]:
        """Return the error rates as data for JSON, from which `from_json` rebuilds them."""
        return asdict(self) | {"commonest_as_written": self.commonest_as_written()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "ErrorRates":
        """Rebuild the error rates from the data that `to_json` returned."""
        words, sentences, phones = (Rate(**data[name]) for name in ("words", "sentences", "phones"))
        compared = data["commonest_errors"]
        written = data.get("commonest_as_written", compared)  # older records lack it
        commonest: list[tuple[str, str, int]] = [
            (ScoredUnit.of(ref, said), ScoredUnit.of(hyp, heard), count)
            for (ref, hyp, count), (said, heard, _) in zip(compared, written, strict=True)
        ]
        return ErrorRates(words, sentences, phones, data["out_of_vocabulary"], commonest)

    def __str__(self) -> str:
        return (
            f"{self.words.rate:.1%} ({self.words.errors}/{self.words.total}); "
            f"sentences wrong: {self.sentences.rate:.1%}; "
            f"out of vocabulary: {self.out_of_vocabulary:.1%}"
        )


def report(alignments: Sequence[EditAlignment], *, keep_case: bool = True) -> str:
    """Return a report like SphinxTrain's .align file: each edit alignment, then the totals.

    Without `keep_case`, the words are shown as they were compared, which is usually in upper case.
    """
    errors = [pair for alignment in alignments for pair in alignment.errors]
    n_word = sum(alignment.n_reference for alignment in alignments)
    n_inserted = sum(ref is None for ref, _ in errors)
    n_deleted = sum(hyp is None for _, hyp in errors)
    n_correct = n_word - len(errors) + n_inserted
    rate = len(errors) / max(1, n_word)
    totals = (
        f"TOTAL Words: {n_word} Correct: {n_correct} Errors: {len(errors)}\n"
        f"TOTAL Percent correct = {n_correct / max(1, n_word):.2%} "
        f"Error = {rate:.2%} Accuracy = {1 - rate:.2%}\n"
        f"TOTAL Insertions: {n_inserted} Deletions: {n_deleted} "
        f"Substitutions: {len(errors) - n_inserted - n_deleted}\n"
    )
    texts = [alignment.text(keep_case=keep_case) for alignment in alignments]
    return "\n".join([*texts, totals])
