"""Compile a user's JSGF or FSG grammar into a finite-state network of dictionary words."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from pstrain import limits
from pstrain.decoding import confidence
from pstrain.decoding.confidence import Verifier
from pstrain.decoding.rule_set import RuleSet
from pstrain.decoding.search import Readings, Search, SearchVocabulary, warn_of_commas
from pstrain.decoding.worker import HeardSegment
from pstrain.errors import InputError
from pstrain.formats.text import fsg
from pstrain.formats.text.dictionary import base_word
from pstrain.formats.text.fsg import FINAL, START, Arc, Network, Word
from pstrain.formats.text.jsgf import Alternatives, Expansion, Reference, Repeat, Rule, Series
from pstrain.text.lexicon import Lexicon
from pstrain.text.search_words import SearchWord

_REPEAT_PROBABILITY = 0.5  # the probability that an item with + or * is spoken again


class GrammarSearch(Search):
    """Decoding with a grammar. A hypothesis is a whole sentence of the grammar, or is empty.

    A sentence is rejected if its confidence is below `min_confidence`. None means the default.
    """

    # The bestpath pass drops a final word if no silence follows it, and may end a sentence early.
    defaults: ClassVar[Mapping[str, bool | int]] = {"bestpath": False}

    def __init__(
        self,
        path: Path,
        lexicon: Lexicon,
        language_weight: float,
        top_rule: str | None = None,
        min_confidence: float | None = None,
    ) -> None:
        super().__init__()
        self._minimum = confidence.DEFAULT_MINIMUM if min_confidence is None else min_confidence
        is_fsg = fsg.is_fsg(path)
        written = (fsg.read(path) if is_fsg else network_of(path, top_rule)).trimmed()
        # PocketSphinx applies the language weight to a finite-state file, but not to JSGF.
        self._exponent = 1 if is_fsg or language_weight <= 0 else 1 / language_weight
        self.network, vocabulary = _in_dictionary_words(written, lexicon, path)
        names = {arc.word.text for arc in self.network.arcs if arc.word}
        words = sorted(set(map(base_word, names.difference(lexicon.fillers))))
        if not words:
            raise InputError("allows no sentence that has a word", path)
        self.entries = [entry for word in words for entry in vocabulary.entries_of(word)]
        self.meanings = {entry.word: base_word(entry.word) for entry in self.entries}
        self._spoken = {entry.word: SearchWord.of_entries([entry]) for entry in self.entries}
        self._sentences = self.network
        if names != set(words):
            self._sentences = Network([self._as_reported(arc) for arc in self.network.arcs])

    def _as_reported(self, arc: Arc) -> Arc:
        """Return an arc of the grammar, with its word spelt as it would be in a hypothesis.

        A variant such as read(2) becomes read, and a filler becomes no word.
        """
        if arc.word and arc.word.text in self.meanings:
            return arc._replace(word=arc.word._replace(text=self.meanings[arc.word.text]))
        return arc._replace(word=None)

    def write(self, folder: Path) -> dict[str, Path]:
        self.write_network(folder / "fsg")
        return super().write(folder) | {"fsg": folder / "fsg"}

    def write_network(self, path: Path) -> None:
        """Write the grammar in PocketSphinx's finite-state form, in the dictionary's words."""
        fsg.write(path, self.network.simplified(), self._exponent)

    def accepts(self, words: Sequence[str]) -> bool:
        """Return whether the words, spelt as in a hypothesis, are a sentence of the grammar."""
        return self._sentences.accepts(words)

    def heard(self, segments: Sequence[HeardSegment], verifier: Verifier) -> list[HeardSegment]:
        """Return the words of a sentence, each with the confidence of the whole sentence."""
        words = super().heard(segments, verifier)
        if not words or not self.accepts([word.name for word in words]):
            return []
        spoken = [self._spoken[each.name] for each in segments if each.name in self._spoken]
        probability = confidence.COMMANDS.confidence(verifier.fit(spoken))
        if probability < self._minimum:
            return []
        return [word._replace(confidence=probability) for word in words]


def files_of(path: Path) -> list[Path]:
    """Return the path of a grammar file, and the paths of all the grammars that it imports."""
    return [path] if fsg.is_fsg(path) else [grammar.path for grammar in RuleSet(path).grammars]


def network_of(path: Path, top_rule: str | None = None) -> Network:
    """Compile a JSGF file into a finite-state network, with the words as they are written.

    The network accepts the sentences of `top_rule` if it is given, or else of all the public rules.
    """
    rules = RuleSet(path)
    return _Compiler(rules).network(rules.active(top_rule))


class _Compiler:
    """Compiles JSGF rules into a finite-state network, from the end of each rule to its start.

    All references to a rule that lead to the same state share one copy of its arcs. That keeps the
    network small, and turns a right-recursive rule into a loop.
    """

    def __init__(self, rules: RuleSet) -> None:
        self._rules = rules
        self._arcs: list[Arc] = []
        self._new_states = itertools.count(FINAL + 1)
        self._rule_starts: dict[tuple[Rule, int], int] = {}
        self._waiting: list[tuple[Rule, int]] = []  # a queue, to avoid deep recursion

    def network(self, active: Sequence[Rule]) -> Network:
        for rule in active:
            self._link(rule.expansion, START, FINAL, 1 / len(active))
        while self._waiting:
            rule, end = self._waiting.pop()
            self._link(rule.expansion, self._rule_starts[rule, end], end, 1)
        return Network(self._arcs)

    def _link(self, item: Expansion, start: int, end: int, probability: float) -> None:
        """Add arcs from state `start` to state `end` that match `item`, a part of a JSGF rule."""
        if isinstance(item, Word):
            self._add(Arc(start, end, probability, item))
        elif isinstance(item, Alternatives):
            for part, share in zip(item.items, item.probabilities, strict=True):
                self._link(part, start, end, probability * share)
        elif isinstance(item, Series) and item.items:
            for part in reversed(item.items[1:]):
                end = self._start_of(part, end)
            self._link(item.items[0], start, end, probability)
        elif isinstance(item, Series):
            self._add(Arc(start, end, probability, None))
        else:
            self._add(Arc(start, self._start_of(item, end), probability, None))

    def _start_of(self, item: Expansion, end: int) -> int:
        """Return a state from which every path matches `item` and then reaches the state `end`.

        `item` is a part of a JSGF rule. States and arcs are added to the network as needed.
        """
        if isinstance(item, Reference):
            key = self._rules.targets[item], end
            if key not in self._rule_starts:
                self._rule_starts[key] = next(self._new_states)
                self._waiting.append(key)
            return self._rule_starts[key]
        if isinstance(item, Repeat):
            after_item = next(self._new_states)
            start = self._start_of(item.item, after_item)
            self._add(Arc(after_item, start, _REPEAT_PROBABILITY, None))
            self._add(Arc(after_item, end, 1 - _REPEAT_PROBABILITY, None))
            return start
        start = next(self._new_states)
        self._link(item, start, end, 1)
        return start

    def _add(self, arc: Arc) -> None:
        self._arcs.append(arc)
        if len(self._arcs) > limits.GRAMMAR_ARCS:
            cause = f"expands past the limit of {limits.GRAMMAR_ARCS:,} arcs; use a language model"
            raise InputError(cause, self._rules.main.path)


def _in_dictionary_words(
    written: Network, lexicon: Lexicon, path: Path
) -> tuple[Network, SearchVocabulary]:
    """Replace each word of a grammar by dictionary words, such as "forty two" for 42."""
    words = sorted({arc.word for arc in written.arcs if arc.word}, key=lambda word: word.line)
    warn_of_commas(words, "write | between alternatives")
    vocabulary = SearchVocabulary(lexicon, {word.text for word in words}, path)
    readings: dict[str, Readings] = {}
    for word in words:
        if word.text not in readings:
            readings[word.text] = vocabulary.readings(word)
    new_states = itertools.count(written.n_state)
    arcs = []
    for arc in written.arcs:
        if arc.word is None or readings[arc.word.text] == [((arc.word.text,),)]:
            arcs.append(arc)
        else:
            arcs += _spelt_out(arc, arc.word, readings[arc.word.text], new_states)
    return Network(arcs), vocabulary


def _spelt_out(
    arc: Arc, written: Word, readings: Readings, new_states: Iterator[int]
) -> Iterator[Arc]:
    """Yield arcs of dictionary words to replace a grammar's `arc`, whose text may be "42".

    For each token of the arc's text, `readings` lists the word sequences that may be spoken. Each
    sequence gets a path of its own.
    """

    def steps(start: int, end: int, n_step: int) -> Iterator[tuple[int, int]]:
        return itertools.pairwise([start, *itertools.islice(new_states, n_step - 1), end])

    tokens = readings or [((),)]  # bare punctuation is passed without speech
    for (start, end), token in zip(steps(arc.source, arc.target, len(tokens)), tokens, strict=True):
        for reading in token:
            words: list[Word | None] = [written._replace(text=text) for text in reading]
            words = words or [None]
            probability = arc.probability if start == arc.source else 1
            for (source, target), word in zip(steps(start, end, len(words)), words, strict=True):
                yield Arc(source, target, probability, word)
                probability = 1
