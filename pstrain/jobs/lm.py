"""The job of pstrain lm: build a language model of ordinary text."""

import itertools
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pstrain import limits
from pstrain.calls import public
from pstrain.corpus.corpus import Tiers, tier_names
from pstrain.corpus.layouts import words as layout_words
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.text import dictionary as dictionary_file
from pstrain.formats.text import transcript
from pstrain.formats.text.dictionary import base_word
from pstrain.storage import ownership
from pstrain.storage.files import Place
from pstrain.text import oov
from pstrain.text.dictionaries import Dictionaries, names_of, read_lexicon
from pstrain.text.language_model import BINARY_SUFFIX, ORDER, LanguageModel
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.tokens import tokens

log = logging.getLogger(__name__)


# A full stop ends no sentence after an initial or a short title, or in an abbreviation like e.g.
_SENTENCE_END = re.compile(
    r"""[.!?\u2026\u3002\uff01\uff1f\u061f\u0964]["')\u201d\u2019\u00bb]*$"""
)
_ABBREVIATION = re.compile(r"\W*([A-Z][a-z]{0,2}|(\w\.)+\w)\.")


@dataclass(frozen=True)
class BuiltLanguageModel:
    """What `lm` wrote."""

    output: Path
    dictionary: Path  # the entries of its words
    n_sentence: int
    n_word: int
    n_ngram: list[int]  # by order
    guessed: list[str]
    perplexity: float | None  # of the test's known words and sentence ends
    out_of_vocabulary: float | None  # the share of the test's words that the model lacks


@public
def lm(
    text: Place,
    *,
    dictionary: Dictionaries,
    output: Place,
    order: int = ORDER,
    language: str | None = None,
    test: Place | None = None,
    ids: str | None = None,
    tier: Tiers | None = None,
) -> BuiltLanguageModel:
    """Write a language model of a text, and beside it the dictionary entries that its words need.

    `output` is ARPA text, or PocketSphinx's binary form if its name ends in .bin. The texts may
    be in any layout. `ids` says where their lines have ids: first, last or none.
    """
    if not 1 <= order <= limits.DECODER_NGRAM_ORDER:
        raise UsageError(
            f"--order takes from 1 to {limits.DECODER_NGRAM_ORDER}, as PocketSphinx does"
        )
    target, inputs = Path(output), [text, test, *names_of(dictionary)]
    stem = target.with_suffix("") if target.suffix.lower() == BINARY_SUFFIX else target
    words_path = stem.with_suffix(".dict")
    if words_path.resolve() in {Path(name).resolve() for name in (*inputs, target) if name}:
        words_path = Path(f"{stem}.dict")
    for path in target, words_path:
        ownership.check_output(path, inputs)
    lines, test_lines = _read_lines(text, test, ids, tier)
    lexicon = read_lexicon(dictionary, None, language)
    oov.complete(lexicon, lines)
    guesser = oov.Guesser(lexicon)
    model = LanguageModel(_sentences(lines, lexicon, guesser), order)
    if not model.n_word:
        raise InputError("has no words", Path(text))
    words = list(model.symbols)[2:]
    if mute := [word for word in words if word not in lexicon.entries]:
        listed = f"({len(mute)}): {some_of(mute)}{oov.advice(mute, lexicon)}"
        log.warning("%s", f"words that have no pronunciation cannot be recognised {listed}")
    scores: tuple[float, float] | tuple[None, None] = None, None
    if test:
        if not any(tokens(line, lexicon) for line in test_lines):
            raise InputError("has no words", Path(test))
        scores = model.perplexity(_sentences(test_lines, lexicon, guesser))
    with ownership.beside(target).writing():
        model.write(target)
        entries = (entry for entry in lexicon.decodable() if base_word(entry.word) in model.symbols)
        dictionary_file.write(words_path, entries)
    starts = model.ngrams.order_starts.tolist()
    sizes = [end - first for first, end in itertools.pairwise(starts)]
    guessed = [word for word in words if word in lexicon.guessed]
    return BuiltLanguageModel(
        target, words_path, model.n_sentence, model.n_word, sizes, guessed, *scores
    )


def _read_lines(
    text: Place, test: Place | None, ids: str | None, tier: Tiers | None
) -> tuple[list[str], list[str]]:
    """Return the lines of the text and of the test, with only their words."""
    paths = [Path(text), Path(test)] if test else [Path(text)]
    lines = []
    for reading in layout_words.read(paths, ids, tier_names(tier)):
        reading.announce()
        lines.append([line.text for line in reading.lines])
    return lines[0], lines[1] if test else []


def _sentences(lines: list[str], lexicon: Lexicon, guesser: oov.Guesser) -> Iterator[list[str]]:
    """Yield the words of each sentence. One ends with its line, or at a full stop or the like."""
    read: dict[str, tuple[list[str], bool]] = {}  # each token's words, and whether it is an end
    for line in lines:
        sentence: list[str] = []
        for written, readings in tokens(line, lexicon):
            if written not in read:
                spoken = (word for word in readings[0] if word not in (REMARK, transcript.PAUSE))
                words = [
                    base_word(x) if x in lexicon.entries else guesser.headword(x) for x in spoken
                ]
                ends = _SENTENCE_END.search(written) and not _ABBREVIATION.fullmatch(written)
                read[written] = words, bool(ends)
            words, is_end = read[written]
            sentence += words
            if is_end:
                yield sentence
                sentence = []
        yield sentence
