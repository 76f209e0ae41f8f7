"""Decode a test set, and score the hypotheses against its text."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain.corpus.utterance import Utterance
from pstrain.decoding.recognizer import Hypothesis, Recognizer
from pstrain.decoding.scoring import EditAlignment, ErrorRates, ScoringStyle
from pstrain.errors import some_of
from pstrain.formats.dictionary import base_word
from pstrain.formats.transcript import MARKERS, split_words
from pstrain.text.lexicon import Lexicon
from pstrain.text.tokens import tokenise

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
    mllr: Mapping[str, Path] | None = None,
    progress: Callable[[int], object] = lambda n_done: None,
    warn: bool = True,
) -> DecodedSet:
    """Decode and score the utterances. With `warn`, name the words that cannot be recognised."""
    lexicon, words, phones = recognizer.lexicon, [], []
    references = [spoken(split_words(utterance.text), lexicon) for utterance in utterances]
    hypotheses = recognizer.transcribe_all(utterances, mllr, progress)
    for utterance, reference, hypothesis in zip(utterances, references, hypotheses, strict=True):
        texts = reference, spoken(hypothesis.words, lexicon)
        words.append(EditAlignment.of(utterance.id, *map(style.units, texts)))
        if all(word in lexicon.entries for text in texts for word in text):
            sounds = ([p for word in text for p in lexicon.entries[word].phones] for text in texts)
            phones.append(EditAlignment.of(utterance.id, *sounds))
    tokens = [word for reference in references for word in reference]
    unknown = _unknown_words(recognizer, set(tokens), warn)
    n_unknown = len(style.units(word for word in tokens if word in unknown))
    return DecodedSet(ErrorRates.of(words, phones, n_unknown), hypotheses, words, phones)


def spoken(tokens: Iterable[str], lexicon: Lexicon) -> list[str]:
    """Return the words as the dictionary spells them, without fillers or variant suffixes."""
    words = map(base_word, tokenise(list(map(base_word, tokens)), lexicon).spelt)
    silent = {*MARKERS, *lexicon.fillers}
    return [w for w in words if w not in silent and not re.fullmatch(r"\+\+.*\+\+", w)]


def _unknown_words(recognizer: Recognizer, words: set[str], warn: bool) -> set[str]:
    """Return the words that the dictionary or the language model lacks."""
    unlisted = words - recognizer.lexicon.entries.keys()
    unlikely, path = recognizer.not_in_lm(words - unlisted), recognizer.lm
    spellings = {word: {word.upper(), word.lower(), word.title()} for word in unlikely}
    absent = recognizer.not_in_lm(set().union(*spellings.values()))
    in_other_case = {word for word in unlikely if spellings[word] - absent}
    for group, cause in (
        (unlisted, "are not in the dictionary"),
        (unlikely - in_other_case, f"are not in {path}"),
        (in_other_case, f"are in {path} only in another letter case than the dictionary's"),
    ):
        if group and warn:
            names = f"({len(group)}): {some_of(sorted(group))}"
            log.warning("%s", f"test words that {cause} cannot be recognised {names}")
    return unlisted | unlikely
