"""The job of pstrain g2p: pronounce a list of words, and measure how well that is done."""

import logging
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pstrain.calls import public
from pstrain.corpus.corpus import Tiers, tier_names
from pstrain.corpus.layouts import words as layout_words
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.text import dictionary as dictionary_file
from pstrain.formats.text import transcript
from pstrain.formats.text.dictionary import Entry, Phones, base_word
from pstrain.storage import files, ownership
from pstrain.storage.files import Place
from pstrain.text import oov, spelling
from pstrain.text.dictionaries import Dictionaries, names_of, read_lexicon
from pstrain.text.joint_sequence import JointSequenceModel
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.tokens import tokens

log = logging.getLogger(__name__)


HELD_OUT_SHARE = 0.04  # of the dictionary's words, for --evaluate
MAX_GUESSES = 100


@dataclass(frozen=True)
class GuessingErrors:
    """How a model that was trained without some words pronounces them."""

    n_word: int
    word_error_rate: float  # the share whose best guess is none of their pronunciations
    phone_error_rate: float  # against the nearest of those


@dataclass(frozen=True)
class Pronunciations:
    """What `g2p` found."""

    words: dict[str, list[str]]  # each word's pronunciations, the likeliest first
    guessed: list[str]  # the words that the dictionary lacks
    failed: list[str]  # those that have no pronunciation
    errors: GuessingErrors | None


@public
def g2p(
    words: Place | None = None,
    *,
    dictionary: Dictionaries,
    output: Place | None = None,
    nbest: int = 1,
    evaluate: bool = False,
    seed: int = 0,
    ids: str | None = None,
    tier: Tiers | None = None,
) -> Pronunciations:
    """Pronounce the words of a file, and write them to `output` as a dictionary.

    A word that `dictionary` has keeps its entries, and another gets up to `nbest` guesses.
    With `evaluate`, words chosen by `seed` are held out of a new model, which is tested on them.
    The file may be in any layout. `ids` says where its lines have ids: first, last or none.
    """
    if not 1 <= nbest <= MAX_GUESSES:
        raise UsageError(f"--nbest takes a whole number from 1 to {MAX_GUESSES}")
    if not words and (output or not evaluate):
        raise UsageError("name a file of words, or give only --dictionary and --evaluate")
    if output:
        ownership.check_output(Path(output), [words, *names_of(dictionary)])
    pieces = _read_pieces(Path(words), ids, tier) if words else []
    lexicon = read_lexicon(dictionary)
    typed = _words_of(pieces, lexicon)
    if words and not typed:
        raise InputError("has no words", Path(words))
    guesser = oov.Guesser(lexicon, always=True)
    known = {word: lexicon.matches(word) for word in typed}
    unknown = [word for word in typed if not known[word]]
    found = _by_word(guesser.entries(unknown, nbest, 0))
    for word in typed:
        entries = (e for name in known[word] for e in lexicon.pronunciations(name, every=True))
        found[word] = list(dict.fromkeys([*found[word], *(entry.phones for entry in entries)]))
    if failed := [word for word in typed if not found[word]]:
        cause = (
            f"no pronunciation, for digits or letters that the dictionary lacks: {some_of(failed)}"
        )
        if len(failed) == len(typed):
            raise InputError(cause, Path(words or ""))
        log.warning("%s", cause)
    result = Pronunciations(
        {word: list(map(" ".join, found[word])) for word in typed if found[word]},
        [word for word in unknown if found[word]],
        failed,
        _evaluate(guesser.examples, seed) if evaluate else None,
    )
    if output:
        with ownership.beside(Path(output)).writing():
            files.write_text(Path(output), as_text(result))
    return result


def as_text(result: Pronunciations) -> str:
    """Return the pronunciations as the lines of a dictionary."""
    pairs = ((word, [(phones,) for phones in each]) for word, each in result.words.items())
    return "".join(dictionary_file.as_text(dictionary_file.variants(*x, Path())) for x in pairs)


def _read_pieces(path: Path, ids: str | None, tier: Tiers | None) -> list[str]:
    """Return the distinct pieces between the spaces of a list or a text."""
    (text,) = layout_words.read([path], ids, tier_names(tier))
    text.announce()
    lines = (line.text for line in text.lines if not line.text.startswith(("#", ";;")))
    return list(dict.fromkeys(piece for line in lines for piece in transcript.split_words(line)))


def _words_of(pieces: Sequence[str], lexicon: Lexicon) -> list[str]:
    """Return the distinct words. Signs around one are dropped, unless its entry has them, as C#."""
    no_words = Lexicon(())
    words = []
    for piece in pieces:
        for token in tokens([piece], no_words):
            if token.readings[0] in ((REMARK,), (transcript.PAUSE,)):
                continue
            word = base_word(token.written)
            is_listed = lexicon.has_loose(spelling.loose(word))
            words.append(word if is_listed else spelling.bare(word))
    return list(dict.fromkeys(filter(None, words)))


def _by_word(entries: Sequence[Entry]) -> dict[str, list[Phones]]:
    by_word = defaultdict(list)
    for entry in entries:
        by_word[base_word(entry.word)].append(entry.phones)
    return by_word


def _evaluate(entries: Sequence[Entry], seed: int) -> GuessingErrors:
    from rapidfuzz.distance.Levenshtein import distance

    right = _by_word(entries)
    if not (n_word := round(HELD_OUT_SHARE * len(right))):
        raise InputError("--evaluate needs a dictionary with enough words to hold some out")
    held_out = set(random.Random(seed).sample(sorted(right), n_word))
    model = JointSequenceModel.train([e for e in entries if base_word(e.word) not in held_out])
    nearest = []
    for word in held_out:
        guess, *_ = *model.guess(word), ()
        nearest.append(min((distance(guess, phones), len(phones)) for phones in right[word]))
    errors, lengths = zip(*nearest, strict=True)
    return GuessingErrors(n_word, sum(map(bool, errors)) / n_word, sum(errors) / sum(lengths))
