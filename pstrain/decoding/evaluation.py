"""Decode a test set, and score the hypotheses against the reference transcripts."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from pstrain.corpus.utterance import Utterance
from pstrain.decoding.recognizer import FilesOf, Hypothesis, Recognizer
from pstrain.decoding.scoring import EditAlignment, ErrorRates, ScoringStyle, spoken
from pstrain.errors import some_of
from pstrain.formats.text.transcript import split_words
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)


class DecodedSet(NamedTuple):
    """A test set's error rates, and each utterance's hypothesis aligned with its reference."""

    rates: ErrorRates
    hypotheses: list[Hypothesis]
    words: list[EditAlignment]
    phones: list[EditAlignment]  # only of the utterances whose words all have a pronunciation


def evaluate(
    recognizer: Recognizer,
    utterances: Sequence[Utterance],
    style: ScoringStyle = ScoringStyle(),  # noqa: B008 (it is frozen)
    *,
    files_of: FilesOf = lambda utterance: {},
    progress: Callable[[int], object] = lambda n_done: None,
    warn: bool = True,
) -> DecodedSet:
    """Decode the utterances, and count the errors in words and in phones.

    `files_of` and `progress` are passed to `Recognizer.transcribe_all`. If `warn` is set, a warning
    lists the reference words that the dictionary or the language model lacks.
    """
    lexicon = recognizer.lexicon
    hypotheses = recognizer.transcribe_all(utterances, files_of, progress)
    words = []
    phones = []
    reference_words = []
    for utterance, hypothesis in zip(utterances, hypotheses, strict=True):
        heard = spoken(hypothesis.words, lexicon)
        said = spoken(split_words(utterance.text), lexicon, heard)
        reference_words += said
        words.append(EditAlignment.of(utterance.id, style.units(said), style.units(heard)))
        if all(word in lexicon.entries for word in (*said, *heard)):
            said_phones = _phones(said, lexicon)
            heard_phones = _phones(heard, lexicon)
            phones.append(EditAlignment.of(utterance.id, said_phones, heard_phones))
    unknown = _unknown_words(recognizer, set(reference_words), warn)
    n_unknown = len(style.units(word for word in reference_words if word in unknown))
    return DecodedSet(ErrorRates.of(words, phones, n_unknown), hypotheses, words, phones)


def _phones(words: Iterable[str], lexicon: Lexicon) -> list[str]:
    """Return the phones of the words, by each word's first pronunciation."""
    return [phone for word in words for phone in lexicon.entries[word].phones]


def _unknown_words(recognizer: Recognizer, words: set[str], warn: bool) -> set[str]:
    """Return the words that the dictionary or the language model lacks."""
    not_in_dictionary = words - recognizer.lexicon.entries.keys()
    not_in_lm = recognizer.not_in_lm(words - not_in_dictionary)
    for group, cause in (
        (not_in_dictionary, "are not in the dictionary"),
        (not_in_lm, f"are not in {recognizer.lm}"),
    ):
        if group and warn:
            names = f"({len(group)}): {some_of(sorted(group))}"
            log.warning("%s", f"test words that {cause} cannot be recognised {names}")
    return not_in_dictionary | not_in_lm
