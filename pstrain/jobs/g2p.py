"""The function behind `pstrain g2p`, which guesses pronunciations from spelling.

It can also measure how accurate the guesses are.
"""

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
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.storage import files, ownership
from pstrain.storage.files import Place
from pstrain.text import oov, spelling
from pstrain.text.dictionaries import Dictionaries, names_of, read_lexicon
from pstrain.text.joint_sequence import JointSequenceModel
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.tokens import tokens

log = logging.getLogger(__name__)


HELD_OUT_SHARE = 0.04  # of the dictionary's words, for --evaluate
MAX_GUESSES = 100  # the largest --nbest; the search's beam grows with it


@dataclass(frozen=True)
class GuessingErrors:
    """The error rates of a G2P model, on dictionary words that were held out of its training."""

    n_word: int
    word_error_rate: float  # the share of words whose best guess is not in the dictionary
    phone_error_rate: float  # each guess is compared with the word's closest pronunciation


@dataclass(frozen=True)
class Pronunciations:
    """The pronunciations that `g2p` found or guessed."""

    words: dict[str, list[str]]  # each word's pronunciations, the likeliest first
    guessed: list[str]  # the words that the dictionary lacks
    failed: list[str]  # the words that got no pronunciation
    errors: GuessingErrors | None  # None unless `evaluate` was set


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
    """Return pronunciations for the words in the file `words`, guessing them where needed.

    A word that is in `dictionary` keeps its entries. Any other word gets up to `nbest` guesses. If
    `output` is given, the result is written there as a dictionary.

    `words` may be a word list, ordinary text, or transcripts in any format that pstrain reads.
    `ids` says where each line has its utterance id: "first", "last" or "none".

    With `evaluate`, a grapheme-to-phoneme model is trained without 4% of the dictionary's words,
    and is tested on those words. `seed` decides which words are held out.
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
    found = defaultdict(list, dictionary_file.by_word(guesser.entries(unknown, nbest, min_share=0)))
    for word in typed:
        for name in known[word]:
            found[word] += [entry.phones for entry in lexicon.pronunciations(name, every=True)]
        found[word] = list(dict.fromkeys(found[word]))
    failed = [word for word in typed if not found[word]]
    if failed:
        reason = "since they have digits or letters that the dictionary lacks"
        cause = f"these words cannot be pronounced, {reason}: {some_of(failed)}"
        if len(failed) == len(typed):
            raise InputError(cause, Path(words or ""))
        log.warning("%s", cause)
    result = Pronunciations(
        words={word: list(map(" ".join, found[word])) for word in typed if found[word]},
        guessed=[word for word in unknown if found[word]],
        failed=failed,
        errors=_evaluate(guesser.examples, seed) if evaluate else None,
    )
    if output:
        with ownership.beside(Path(output)).writing():
            files.write_text(Path(output), as_text(result))
    return result


def as_text(result: Pronunciations) -> str:
    """Return the pronunciations as the lines of a dictionary."""
    entries: list[Entry] = []
    for word, pronunciations in result.words.items():
        phones = [tuple(pronunciation.split(" ")) for pronunciation in pronunciations]
        entries += dictionary_file.variants(word, phones, Path())
    return dictionary_file.as_text(entries)


def _read_pieces(path: Path, ids: str | None, tier: Tiers | None) -> list[str]:
    """Return the distinct whitespace-separated tokens in a file of words or transcripts.

    Utterance ids and comment lines are left out. Punctuation is still attached to the tokens.
    """
    (text,) = layout_words.read([path], ids, tier_names(tier))
    text.announce()
    lines = (line.text for line in text.lines if not line.text.startswith(("#", ";;")))
    return list(dict.fromkeys(piece for line in lines for piece in transcript.split_words(line)))


def _words_of(pieces: Sequence[str], lexicon: Lexicon) -> list[str]:
    """Return the distinct words in `pieces`, the whitespace-separated tokens of a text.

    Tags such as [noise] are left out. Punctuation around a word is removed, unless the dictionary
    has the word with that punctuation, as it may have C#.
    """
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


def _evaluate(entries: Sequence[Entry], seed: int) -> GuessingErrors:
    """Return the error rates of grapheme-to-phoneme conversion on a dictionary's `entries`.

    A random sample of the words is held out for the test, and a model is trained on the rest.
    """
    from rapidfuzz.distance.Levenshtein import distance

    correct = dictionary_file.by_word(entries)
    n_word = round(HELD_OUT_SHARE * len(correct))
    if not n_word:
        raise InputError("--evaluate needs a dictionary with enough words to hold some out")
    held_out = set(random.Random(seed).sample(sorted(correct), n_word))
    training = [entry for entry in entries if base_word(entry.word) not in held_out]
    model = JointSequenceModel.train(training)
    n_wrong_word = 0
    n_wrong_phone = 0
    n_phone = 0
    for word in held_out:
        guesses = model.guess(word)
        guess = guesses[0] if guesses else ()
        n_error, length = min((distance(guess, phones), len(phones)) for phones in correct[word])
        if n_error:
            n_wrong_word += 1
        n_wrong_phone += n_error
        n_phone += length
    return GuessingErrors(n_word, n_wrong_word / n_word, n_wrong_phone / n_phone)
