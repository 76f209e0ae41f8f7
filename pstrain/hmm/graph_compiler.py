"""Convert transcripts to the arrays from which compiled code builds their phone graphs.

Each word gets a number, and a `Vocabulary` holds the pronunciations for each number.
`compile_words` takes words that already include their pronunciations. `compile_sentences` takes
transcripts, and first looks up their words in a lexicon.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pstrain.arrays import Float64, Int32
from pstrain.errors import InputError, Kind
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text.dictionary import base_word
from pstrain.formats.text.transcript import END, PAUSE, START
from pstrain.text.lexicon import GARBAGE, Lexicon, unknown_phone
from pstrain.text.search_words import Pronunciation, SearchWord, WordKind, look_up, silent_word

PAUSE_PROBABILITY = 0.2  # of a silence between two words
BARE_END_PROBABILITY = 0.1  # that a recording has no silence at its start, or at its end

# What the garbage model may put in the place of a word, or of a pause.
_GARBAGE_ALONE = Pronunciation.of_phones(GARBAGE, (GARBAGE,))
_GARBAGE_IN_SILENCE = Pronunciation.of_phones(GARBAGE, (SILENCE, GARBAGE, SILENCE))
STAND_INS = (_GARBAGE_ALONE, _GARBAGE_IN_SILENCE)

# The tokens of a sentence. A string is looked up in a lexicon, and a `SearchWord` needs none.
Transcript = Sequence[str | SearchWord]


@dataclass(frozen=True)
class GraphOptions:
    """How a recording may differ from its transcript. By default, it may not differ at all."""

    pronunciations: bool = False  # the token WORD may be any of WORD, WORD(2) and so on
    pauses: bool = False  # a silence may stand between two words
    bare_ends: bool = False  # <s> and </s> may be absent
    # Behave as SphinxTrain's aligner does: add missing sentence markers, ignore a variant's
    # number, let a pause be any filler, and give every choice the weight 1.
    aligning: bool = False
    wrong_word: float = 0  # the weight with which the garbage model may replace a word
    extra_speech: float = 0  # the weight with which it may stand between two words


NATURAL_SPEECH = GraphOptions(pronunciations=True, pauses=True, bare_ends=True)


class Markers(NamedTuple):
    """The silence words that alignment puts before, after and between a sentence's words."""

    start: SearchWord
    end: SearchWord
    pause: SearchWord

    @classmethod
    def of(cls, lexicon: Lexicon) -> Self:
        """Return <s>, </s> and <sil> as a lexicon's filler dictionary pronounces them."""
        (start,) = _words_of_token(START, lexicon, NATURAL_SPEECH)
        (end,) = _words_of_token(END, lexicon, NATURAL_SPEECH)
        return cls(start, end, _pause(lexicon, NATURAL_SPEECH))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The pronunciations of numbered words, as arrays for the code that builds phone graphs."""

    pronunciations: list[Pronunciation]  # those of all the words, word after word
    word_starts: Int32  # (n_word + 1,): the index of each word's first pronunciation
    word_skips: Float64  # (n_word,): the weight of leaving each word out
    phone_starts: Int32  # (n_pronunciation + 1,): where each pronunciation begins in `phones`
    weights: Float64  # (n_pronunciation,)
    phones: Int32  # the garbage model has the number after the model's last phone
    pause: int = -1  # the number of the word that is put between the words of a text


def compile_words(
    sentences: Iterable[Sequence[SearchWord]],
    markers: Markers,
    phones: Sequence[str],
    options: GraphOptions,
) -> tuple[Vocabulary, list[list[int]]]:
    """Number the words of `sentences`, and return a vocabulary and the numbered sentences.

    The vocabulary holds the pronunciations for each number. Each sentence gets the start and end
    silences of `markers`, and optional pauses between its words if `options` allows them.
    """
    numbering = _Numbering(markers.pause, phones, options)
    numbered = []
    for words in sentences:
        numbers = [numbering.number(word) for word in (markers.start, *words, markers.end)]
        numbered.append(numbering.with_pauses(numbers))
    return numbering.vocabulary(), numbered


def compile_sentences(
    texts: Sequence[Transcript], lexicon: Lexicon, phones: Sequence[str], options: GraphOptions
) -> tuple[Vocabulary, list[list[int]], dict[int, InputError]]:
    """Look up the words of each transcript in `lexicon`, and replace them by numbers.

    Return the vocabulary that holds the pronunciations for each number, the numbered transcripts
    with any optional pauses, and a map from a transcript's index to its error. A transcript that is
    empty or has an unknown word gets an error and an empty list of numbers.
    """
    numbering = _Numbering(_pause(lexicon, options), phones, options)
    known: dict[str | SearchWord, list[int]] = {}  # the numbers of each token's words

    def number(token: str | SearchWord) -> list[int]:
        words = _words_of_token(token, lexicon, options) if isinstance(token, str) else [token]
        known[token] = [numbering.add(word) for word in words]
        return known[token]

    sentences: list[list[int]] = []
    problems = {}
    for index, text in enumerate(texts):
        if options.aligning:
            text = [START, *(token for token in text if not _is_sentence_marker(token)), END]
        try:
            numbers = [word for token in text for word in known.get(token) or number(token)]
        except _UnknownWord as unknown:
            sentences.append([])
            cause = lexicon.explain_unknown(unknown.args[0])
            problems[index] = InputError(cause, kind=Kind.UNKNOWN_WORD, subject=unknown.args)
        else:
            sentences.append(numbering.with_pauses(numbers))
            if not numbers:
                problems[index] = InputError("its text has no words", kind=Kind.NO_WORDS)
    lexicon.report_respellings()
    return numbering.vocabulary(), sentences, problems


class _UnknownWord(Exception):
    """A word of a transcript is not in the lexicon. The exception's argument is that word."""


def _is_sentence_marker(token: str | SearchWord) -> bool:
    return isinstance(token, str) and token.lower() in (START, END)


def _words_of_token(token: str, lexicon: Lexicon, options: GraphOptions) -> list[SearchWord]:
    """Return a list of the one word, with its pronunciations, for a transcript's token.

    The list is empty if the token is only punctuation.
    """
    names = lexicon.resolve(token)
    if names is None and token not in (START, END, PAUSE):
        raise _UnknownWord(token)
    words = []
    for name in (token,) if names is None else names:
        if options.aligning and base_word(name) in lexicon.entries:
            name = base_word(name)
        if names:
            word = look_up(name, lexicon, with_variants=options.pronunciations)
        else:
            word = silent_word(name)
        if options.bare_ends and name in (START, END):
            word = word.optional(BARE_END_PROBABILITY)
        words.append(word)
    return words


def _pause(lexicon: Lexicon, options: GraphOptions) -> SearchWord:
    """Return the optional silence word that may be put between two words of a transcript.

    With `options.aligning`, the word may also be pronounced as any noise in the filler dictionary.
    """
    entries = [lexicon.entries.get(PAUSE) or silent_word(PAUSE).usual.entries[0]]
    if options.aligning:
        excluded = {START, END, PAUSE, *lexicon.unusable}
        entries += [lexicon.entries[name] for name in lexicon.fillers if name not in excluded]
    return SearchWord.of_entries(entries, WordKind.FILLER).optional(1 - PAUSE_PROBABILITY)


class _Numbering:
    """Gives words their numbers, and gathers their pronunciations into a `Vocabulary`."""

    def __init__(self, pause: SearchWord, phones: Sequence[str], options: GraphOptions) -> None:
        if SILENCE not in phones:
            raise InputError(f"the model has no phone called {SILENCE}")
        self._options = options
        self._model_phones = frozenset(phones)
        self._phone_numbers = {phone: number for number, phone in enumerate((*phones, GARBAGE))}
        self._numbers: dict[SearchWord, int] = {}
        self._is_silent: list[bool] = []  # for each word; needed only to place pauses
        # These become the fields of the `Vocabulary`.
        self._pronunciations: list[Pronunciation] = []
        self._word_starts = [0]
        self._word_skips: list[float] = []
        self._phone_starts = [0]
        self._weights: list[float] = []
        self._phones: list[int] = []
        self._pause = -1
        if options.pauses:
            self._pause = self._add(pause, STAND_INS, options.extra_speech)
        self._pause_is_only_silence = len(self._pronunciations) == 1

    def number(self, word: SearchWord) -> int:
        """Return a word's number in the vocabulary, and add the word first if it is new."""
        if word not in self._numbers:
            self._numbers[word] = self.add(word)
        return self._numbers[word]

    def add(self, word: SearchWord) -> int:
        """Add a word to the vocabulary under the next free number, and return that number."""
        wrong_word = self._options.wrong_word
        if wrong_word and word.usual.phones not in ((SILENCE,), (GARBAGE,)):
            return self._add(word, [_GARBAGE_ALONE], wrong_word)
        return self._add(word, [], 0)

    def _add(
        self, word: SearchWord, stand_ins: Sequence[Pronunciation], stand_in_weight: float
    ) -> int:
        if self._options.aligning:
            weight = 1.0
            skip_weight = 1.0 if word.skip_weight else 0.0
        else:
            weight = word.spoken_weight / len(word.pronunciations)
            skip_weight = word.skip_weight
        for pronunciation in word.pronunciations:
            self._add_pronunciation(pronunciation, weight)
        if stand_in_weight:
            for pronunciation in stand_ins:
                self._add_pronunciation(pronunciation, stand_in_weight)
        self._word_starts.append(len(self._pronunciations))
        self._word_skips.append(skip_weight)
        if self._options.pauses:
            self._is_silent.append(all(way.phones == (SILENCE,) for way in word.pronunciations))
        return len(self._word_skips) - 1

    def _add_pronunciation(self, pronunciation: Pronunciation, weight: float) -> None:
        for entry in pronunciation.entries:
            try:
                self._phones += map(self._phone_numbers.__getitem__, entry.phones)
            except KeyError:
                raise unknown_phone(entry, self._model_phones) from None
        self._pronunciations.append(pronunciation)
        self._phone_starts.append(len(self._phones))
        self._weights.append(weight)

    def with_pauses(self, words: list[int]) -> list[int]:
        """Return a sentence with the optional pause between its words, if the options allow it."""
        if not self._options.pauses:
            return words
        is_silent = self._is_silent
        sentence = words[:1]
        for word in words[1:]:
            is_beside_silence = is_silent[sentence[-1]] or is_silent[word]
            if not (is_beside_silence and self._pause_is_only_silence):
                sentence.append(self._pause)
            sentence.append(word)
        return sentence

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(
            self._pronunciations,
            np.array(self._word_starts, np.int32),
            np.array(self._word_skips, np.float64),
            np.array(self._phone_starts, np.int32),
            np.array(self._weights, np.float64),
            np.array(self._phones, np.int32),
            self._pause,
        )
