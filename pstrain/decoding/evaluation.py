"""Decode a test set, and score the hypotheses against its text."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from pstrain.corpus.utterance import Utterance
from pstrain.decoding.recognizer import FilesOf, Hypothesis, Recognizer
from pstrain.decoding.scoring import EditAlignment, ErrorRates, ScoringStyle
from pstrain.errors import some_of
from pstrain.formats.text.dictionary import base_word
from pstrain.formats.text.transcript import MARKERS, split_words
from pstrain.text import alternatives
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.tokens import tokens

log = logging.getLogger(__name__)


class DecodedSet(NamedTuple):
    """A test set's error rates, with each utterance's hypothesis and alignments."""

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
    """Decode and score the utterances. With `warn`, name the words that cannot be recognised."""
    lexicon, words, phones = recognizer.lexicon, [], []
    hypotheses, references = recognizer.transcribe_all(utterances, files_of, progress), []
    for utterance, hypothesis in zip(utterances, hypotheses, strict=True):
        heard = spoken(hypothesis.words, lexicon)
        references.append(spoken(split_words(utterance.text), lexicon, heard))
        texts = references[-1], heard
        words.append(EditAlignment.of(utterance.id, *map(style.units, texts)))
        if all(word in lexicon.entries for text in texts for word in text):
            sounds = ([p for word in text for p in lexicon.entries[word].phones] for text in texts)
            phones.append(EditAlignment.of(utterance.id, *sounds))
    said = [word for reference in references for word in reference]
    unknown = _unknown_words(recognizer, set(said), warn)
    n_unknown = len(style.units(word for word in said if word in unknown))
    return DecodedSet(ErrorRates.of(words, phones, n_unknown), hypotheses, words, phones)


def spoken(pieces: Iterable[str], lexicon: Lexicon, heard: Sequence[str] = ()) -> list[str]:
    """Return the words as the dictionary spells them, without fillers or variant suffixes.

    A token with several readings takes the longest that was `heard`, or else its likeliest.
    """
    words, silent = list[str](), {*MARKERS, REMARK, *lexicon.fillers}
    text = f" {' '.join(heard)} "
    for _, readings in tokens(list(map(base_word, pieces)), lexicon):
        found = (each for each in readings if readings[1:] and f" {' '.join(each)} " in text)
        chosen = max(found, key=len, default=readings[0])
        words += alternatives.expanded(chosen)
    return [word for word in words if word not in silent]


def _unknown_words(recognizer: Recognizer, words: set[str], warn: bool) -> set[str]:
    """Return the words that the dictionary or the language model lacks."""
    unlisted = words - recognizer.lexicon.entries.keys()
    unlikely = recognizer.not_in_lm(words - unlisted)
    for group, cause in (
        (unlisted, "are not in the dictionary"),
        (unlikely, f"are not in {recognizer.lm}"),
    ):
        if group and warn:
            names = f"({len(group)}): {some_of(sorted(group))}"
            log.warning("%s", f"test words that {cause} cannot be recognised {names}")
    return unlisted | unlikely
