"""Compare hypotheses with references, word by word."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from pstrain.formats.dictionary import base_word
from pstrain.formats.transcript import MARKERS
from pstrain.text.lexicon import Lexicon

Pair = tuple[str | None, str | None]  # reference and hypothesis; None for an insertion or deletion


@dataclass(frozen=True)
class Style:
    cased: bool = False
    characters: bool = False  # count characters, for scripts that do not mark words

    def units(self, words: Iterable[str]) -> list[str]:
        text = re.sub(r"[_.]", " ", " ".join(words))
        parts = (text if self.cased else text.upper()).split()
        return list("".join(parts)) if self.characters else parts


class ErrorCounts(NamedTuple):
    n_word: int
    n_substituted: int
    n_deleted: int
    n_inserted: int
    n_sentence: int
    n_wrong_sentence: int
    n_unknown: int  # reference words that the decoder could never have given

    @property
    def n_error(self) -> int:
        return self.n_substituted + self.n_deleted + self.n_inserted

    @property
    def error_rate(self) -> float:
        return self.n_error / max(1, self.n_word)

    def __str__(self) -> str:
        return (
            f"{self.error_rate:.1%} ({self.n_error}/{self.n_word}); "
            f"sentences wrong: {self.n_wrong_sentence / self.n_sentence:.1%}; "
            f"out of vocabulary: {self.n_unknown / max(1, self.n_word):.1%}"
        )


class Sentence(NamedTuple):
    id: str
    pairs: list[Pair]

    @property
    def n_word(self) -> int:
        return sum(said is not None for said, _ in self.pairs)

    @property
    def n_error(self) -> int:
        return sum(said != heard for said, heard in self.pairs)

    def __str__(self) -> str:
        said, heard, marks = [], [], []
        for pair in self.pairs:
            width = max(len(word or "") for word in pair)
            said.append((pair[0] or "*" * width).ljust(width))
            heard.append((pair[1] or "*" * width).ljust(width))
            marks.append((" " if pair[0] == pair[1] else "^") * width)
        rows = f"REF: {' '.join(said)}", f"HYP: {' '.join(heard)}", f"     {' '.join(marks)}"
        heading = f"({self.id}) Words: {self.n_word} Errors: {self.n_error}"
        return "".join(f"{row.rstrip()}\n" for row in (heading, *rows) if row.strip())


class Scored(NamedTuple):
    sentences: list[Sentence]
    totals: ErrorCounts

    def report(self) -> str:
        """The alignments, then the totals in the lines that scripts look for in stock's file."""
        totals = self.totals
        n_correct = totals.n_word - totals.n_substituted - totals.n_deleted
        ending = (
            f"TOTAL Words: {totals.n_word} Correct: {n_correct} Errors: {totals.n_error}\n"
            f"TOTAL Percent correct = {n_correct / max(1, totals.n_word):.2%} "
            f"Error = {totals.error_rate:.2%} Accuracy = {1 - totals.error_rate:.2%}\n"
            f"TOTAL Insertions: {totals.n_inserted} Deletions: {totals.n_deleted} "
            f"Substitutions: {totals.n_substituted}\n"
        )
        return "\n".join([*map(str, self.sentences), ending])


def spoken(tokens: Iterable[str], lexicon: Lexicon) -> list[str]:
    """Return the words as the dictionary spells them, without fillers or variant suffixes."""
    words: list[str] = []
    for token in map(base_word, tokens):
        resolved = lexicon.resolve(token)
        words += [token] if resolved is None else resolved
    silent = {*MARKERS, *lexicon.fillers}
    return [w for w in words if w not in silent and not re.fullmatch(r"\+\+.*\+\+", w)]


def score(
    ids: Sequence[str],
    references: Sequence[Sequence[str]],
    hypotheses: Sequence[Sequence[str]],
    style: Style,
    unknown: Collection[str] = (),
) -> Scored:
    sentences = [
        Sentence(id, _align(style.units(said), style.units(heard)))
        for id, said, heard in zip(ids, references, hypotheses, strict=True)
    ]
    wrong = [pair for sentence in sentences for pair in sentence.pairs if pair[0] != pair[1]]
    totals = ErrorCounts(
        n_word=sum(sentence.n_word for sentence in sentences),
        n_substituted=sum(None not in pair for pair in wrong),
        n_deleted=sum(heard is None for _, heard in wrong),
        n_inserted=sum(said is None for said, _ in wrong),
        n_sentence=len(sentences),
        n_wrong_sentence=sum(sentence.n_error > 0 for sentence in sentences),
        n_unknown=len(style.units(w for said in references for w in said if w in unknown)),
    )
    return Scored(sentences, totals)


def _align(said: list[str], heard: list[str]) -> list[Pair]:
    import jiwer

    if not said or not heard:
        return list(zip_longest(said, heard))
    return [
        pair
        for span in jiwer.process_words(" ".join(said), " ".join(heard)).alignments[0]
        for pair in zip_longest(
            said[span.ref_start_idx : span.ref_end_idx],
            heard[span.hyp_start_idx : span.hyp_end_idx],
        )
    ]
