"""Turn transcripts into numbered words, each with the pronunciations that it may have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pstrain.arrays import Float64, Int32
from pstrain.errors import InputError
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text.dictionary import Entry, Phones, base_word
from pstrain.formats.text.transcript import END, PAUSE, START
from pstrain.text.lexicon import GARBAGE, REMARK, Lexicon


@dataclass(frozen=True)
class GraphOptions:
    """How a recording may depart from its transcript. The default is not at all."""

    pronunciations: bool = False  # WORD may be any of WORD, WORD(2) and so on
    pauses: bool = False  # a silence may stand between two words
    bare_ends: bool = False  # <s> and </s> may be absent
    # As stock's aligner: add missing sentence markers, disregard a variant's suffix, let a
    # pause be any filler, and charge nothing for any choice.
    aligning: bool = False
    # The weight with which the catch-all may take a word's place, and a pause's.
    wrong_word: float = 0
    extra_speech: float = 0


PAUSE_PROBABILITY = 0.2
BARE_END_PROBABILITY = 0.1
_UNHEARD_REMARK = 0.5


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The arrays that the graph kernel takes."""

    names: list[str]  # of each pronunciation
    word_starts: Int32
    word_skips: Float64
    phone_starts: Int32
    weights: Float64
    phones: Int32  # the catch-all has the number after the model's last
    pause: int = -1  # the word that is put between those of a text


def compile_sentences(
    texts: Sequence[Sequence[str]], lexicon: Lexicon, phones: Sequence[str], options: GraphOptions
) -> tuple[Vocabulary, list[list[int]], dict[int, str]]:
    """Return the vocabulary, each text's words in it, and by index why some texts have none."""
    if SILENCE not in phones:
        raise InputError(f"the model has no phone called {SILENCE}")
    numbering = _Numbering(lexicon, options)
    words, problems = [], {}
    for index, text in enumerate(texts):
        try:
            words.append(numbering.sentence(text))
        except _UnknownWord as unknown:
            words.append([])
            problems[index] = lexicon.explain_unknown(unknown.args[0])
        else:
            if not words[-1]:
                problems[index] = "its text has no words"
    lexicon.report_respellings()
    return numbering.vocabulary(phones), words, problems


class _UnknownWord(Exception):
    pass


class _Numbering:
    def __init__(self, lexicon: Lexicon, options: GraphOptions) -> None:
        self._lexicon, self._options = lexicon, options
        self._of_token: dict[str, list[int]] = {}
        # Each word's pronunciations with their weights, and the probability that it is absent.
        self._words: list[tuple[list[tuple[Entry, float]], float]] = []
        self._is_silent: list[bool] = []
        self._pause = -1
        if options.pauses:
            extra = (GARBAGE,), (SILENCE, GARBAGE, SILENCE)
            others = dict.fromkeys(extra, options.extra_speech)
            self._pause = self._add(self._pause_entries(), 1 - PAUSE_PROBABILITY, others)

    def _pause_entries(self) -> list[Entry]:
        names = self._lexicon.fillers if self._options.aligning else ()
        fillers = [
            name for name in names if name not in (START, END, PAUSE, *self._lexicon.unusable)
        ]
        return [self._silence(PAUSE), *(self._lexicon.entries[name] for name in fillers)]

    def _silence(self, marker: str) -> Entry:
        if marker in self._lexicon.entries:
            return self._lexicon.pronunciations(marker, every=False)[0]
        return Entry(marker, (SILENCE,), Path(), 0)

    def _add(self, entries: list[Entry], absence: float, others: Mapping[Phones, float]) -> int:
        """Add a word. `others` has the weights of what may be heard in its place."""
        weight = 1.0 if self._options.aligning else (1 - absence) / len(entries)
        rivals = [(Entry(GARBAGE, phones, Path(), 0), x) for phones, x in others.items() if x]
        self._words.append(([(entry, weight) for entry in entries] + rivals, absence))
        self._is_silent.append(all(entry.phones == (SILENCE,) for entry in entries))
        return len(self._words) - 1

    def _number(self, token: str) -> list[int]:
        options = self._options
        names = self._lexicon.resolve(token)
        if names is None and token not in (START, END, PAUSE):
            raise _UnknownWord(token)
        numbers = []
        for name in (token,) if names is None else names:
            if options.aligning and base_word(name) in self._lexicon.entries:
                name = base_word(name)
            entries = (
                self._lexicon.pronunciations(name, every=options.pronunciations)
                if names
                else [self._silence(name)]
            )
            optional = options.bare_ends and name in (START, END)
            is_remark = name == REMARK and name in self._lexicon.phrases
            absence = _UNHEARD_REMARK if is_remark else BARE_END_PROBABILITY * optional
            is_spoken = entries[0].phones not in ((SILENCE,), (GARBAGE,))
            numbers.append(
                self._add(entries, absence, {(GARBAGE,): is_spoken * options.wrong_word})
            )
        self._of_token[token] = numbers
        return numbers

    def sentence(self, text: Sequence[str]) -> list[int]:
        if self._options.aligning:
            text = [START, *(token for token in text if token.lower() not in (START, END)), END]
        known = self._of_token
        words = [word for token in text for word in known.get(token) or self._number(token)]
        if not self._options.pauses:
            return words
        paused = words[:1]
        for word in words[1:]:
            beside_silence = self._is_silent[paused[-1]] or self._is_silent[word]
            if not beside_silence or len(self._words[self._pause][0]) > 1:
                paused.append(self._pause)
            paused.append(word)
        return paused

    def vocabulary(self, phones: Sequence[str]) -> Vocabulary:
        index = {phone: number for number, phone in enumerate((*phones, GARBAGE))}
        free = self._options.aligning
        entries = [entry for alternatives, _ in self._words for entry, _ in alternatives]
        weights = [weight for alternatives, _ in self._words for _, weight in alternatives]
        return Vocabulary(
            [entry.word for entry in entries],
            np.cumsum([0, *(len(alternatives) for alternatives, _ in self._words)], dtype=np.int32),
            np.array([absence > 0 if free else absence for _, absence in self._words], np.float64),
            np.cumsum([0, *(len(entry.phones) for entry in entries)], dtype=np.int32),
            np.array(weights, np.float64),
            np.array([index[phone] for entry in entries for phone in entry.phones], np.int32),
            self._pause,
        )
