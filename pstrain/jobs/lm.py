"""The function behind `pstrain lm`, which builds an n-gram language model from text."""

import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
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
from pstrain.text.ngrams import FIRST_SYMBOL
from pstrain.text.tokens import Token, tokens

log = logging.getLogger(__name__)


_SENTENCE_END = re.compile(
    r"""[.!?\u2026\u3002\uff01\uff1f\u061f\u0964]["')\u201d\u2019\u00bb]*$"""
)
# A full stop does not end a sentence after an initial, a short title such as Dr., or as in e.g.
_ABBREVIATION = re.compile(r"\W*([A-Z][a-z]{0,2}|(\w\.)+\w)\.")


@dataclass(frozen=True)
class BuiltLanguageModel:
    """The files that `lm` wrote, and statistics of the text and the model."""

    output: Path
    dictionary: Path  # the file with the pronunciations of the model's words
    n_sentence: int
    n_word: int  # in the text, counting repeats
    n_ngram: list[int]  # the number of unigrams, of bigrams, and so on
    guessed: list[str]  # the words whose pronunciations were guessed
    perplexity: float | None  # on the test text, without its unknown words; None if there is none
    out_of_vocabulary: float | None  # the share of the test text's words that the model lacks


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
    """Build an n-gram language model from the file `text`, and write it to `output`.

    The format is ARPA, or PocketSphinx's binary format if the name ends in .bin. A pronunciation
    dictionary of the model's words is written in the same folder.

    `test` is another text file, on which the perplexity is measured. Both files may hold ordinary
    text, or transcripts in any format that pstrain reads. `ids` says where each line has its
    utterance id: "first", "last" or "none".
    """
    if not 1 <= order <= limits.DECODER_NGRAM_ORDER:
        raise UsageError(
            f"--order takes from 1 to {limits.DECODER_NGRAM_ORDER}, as PocketSphinx does"
        )
    target = Path(output)
    inputs = [text, test, *names_of(dictionary)]
    words_path = _dictionary_path(target, inputs)
    for path in target, words_path:
        ownership.check_output(path, inputs)
    lines, test_lines = _read_lines(text, test, ids, tier)
    lexicon = read_lexicon(dictionary, None, language)
    guesser = oov.Guesser(lexicon)
    model = LanguageModel(_sentences(oov.completed_tokens(lexicon, lines), lexicon, guesser), order)
    if not model.n_word:
        raise InputError("has no words", Path(text))
    words = list(model.symbols)[FIRST_SYMBOL:]
    _warn_of_unpronounced(words, lexicon)
    perplexity = None
    out_of_vocabulary = None
    if test:
        test_tokens = [tokens(line, lexicon) for line in test_lines]
        if not any(test_tokens):
            raise InputError("has no words", Path(test))
        perplexity, out_of_vocabulary = model.perplexity(_sentences(test_tokens, lexicon, guesser))
    with ownership.beside(target).writing():
        model.write(target)
        dictionary_file.write(words_path, lexicon.decodable(model.symbols))
    starts = model.ngrams.order_starts.tolist()
    return BuiltLanguageModel(
        output=target,
        dictionary=words_path,
        n_sentence=model.n_sentence,
        n_word=model.n_word,
        n_ngram=[end - start for start, end in itertools.pairwise(starts)],
        guessed=[word for word in words if word in lexicon.guessed],
        perplexity=perplexity,
        out_of_vocabulary=out_of_vocabulary,
    )


def _dictionary_path(model: Path, inputs: Sequence[Place | None]) -> Path:
    """Return the path of the dictionary to write beside the language model `model`.

    For NAME.lm or NAME.lm.bin, this is NAME.dict. But if NAME.dict is one of the input files, the
    result is NAME.lm.dict.
    """
    stem = model.with_suffix("") if model.suffix.lower() == BINARY_SUFFIX else model
    path = stem.with_suffix(".dict")
    in_use = {Path(name).resolve() for name in (*inputs, model) if name}
    return Path(f"{stem}.dict") if path.resolve() in in_use else path


def _warn_of_unpronounced(words: Sequence[str], lexicon: Lexicon) -> None:
    unknown = [word for word in words if word not in lexicon.entries]
    if unknown:
        listed = f"({len(unknown)}): {some_of(unknown)}{oov.advice(unknown, lexicon)}"
        log.warning("%s", f"words that have no pronunciation cannot be recognised {listed}")


def _read_lines(
    text: Place, test: Place | None, ids: str | None, tier: Tiers | None
) -> tuple[list[str], list[str]]:
    """Return the lines of the training text and of the test text, without ids or times."""
    paths = [Path(text), Path(test)] if test else [Path(text)]
    lines = []
    for reading in layout_words.read(paths, ids, tier_names(tier)):
        reading.announce()
        lines.append([line.text for line in reading.lines])
    return lines[0], lines[1] if test else []


def _sentences(
    lines: Iterable[list[Token]], lexicon: Lexicon, guesser: oov.Guesser
) -> Iterator[list[str]]:
    """Yield the words of each sentence. A sentence ends at final punctuation or a line's end."""
    # The key is the whole token, because context can change its words, as in "May 5".
    cache: dict[Token, tuple[list[str], bool]] = {}  # its words, and if it ends a sentence
    for line in lines:
        sentence: list[str] = []
        for token in line:
            known = cache.get(token)
            if known is None:
                words = [
                    base_word(word) if word in lexicon.entries else guesser.headword(word)
                    for word in token.readings[0]
                    if word not in (REMARK, transcript.PAUSE)
                ]
                known = cache[token] = words, _ends_sentence(token.written)
            words, is_end = known
            sentence += words
            if is_end:
                yield sentence
                sentence = []
        yield sentence


def _ends_sentence(token: str) -> bool:
    return bool(_SENTENCE_END.search(token)) and not _ABBREVIATION.fullmatch(token)
