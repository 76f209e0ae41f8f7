"""Guess pronunciations for the words of a text that are out of vocabulary (OOV).

A guess comes from rules if the lexicon has them. Otherwise it comes from a known stem with an
ending such as 's, or from a G2P model that is trained on the dictionary.
"""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry, Phones
from pstrain.formats.text.transcript import PAUSE
from pstrain.text import rules, spelling
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.tokens import Token, tokens

GUESS = "guess"
CHOICES = (GUESS, "skip")  # what the user may choose to do about an unknown word
FILE = "guessed.dict"
N_GUESS = 3  # the most pronunciations that are guessed for one word
MIN_SHARE = 0.05  # a guess is kept if its probability is at least this share of the best one's
MIN_ENTRIES = 200  # a smaller dictionary has too few examples to train a G2P model
_SAMPLE_ENTRIES = 200  # enough to tell the dictionary's letter case, and if its phones are letters


def complete(lexicon: Lexicon, texts: Iterable[str], *, guess: bool = True) -> None:
    """Guess pronunciations for the words of `texts` that `lexicon` lacks, and add them.

    If `guess` is False, words are added only when the lexicon has letter-to-sound rules, such as
    eSpeak's.
    """
    if guess or lexicon.rules:
        _add_guesses(lexicon, unknown_words(lexicon, texts))


def completed_tokens(lexicon: Lexicon, texts: Sequence[str]) -> Iterator[list[Token]]:
    """Do as `complete` does, and yield the tokens of each text.

    Only a text that had an unknown word is tokenised twice.
    """
    tokenised = [tokens(text, lexicon) for text in texts]
    distinct = set(chain.from_iterable(tokenised))
    unknown = _unknown_among(distinct, lexicon)
    _add_guesses(lexicon, unknown)
    changed = {
        written for written, readings in distinct if not unknown.isdisjoint(chain(*readings))
    }
    for text, found in zip(texts, tokenised, strict=True):
        is_changed = changed and any(token.written in changed for token in found)
        yield tokens(text, lexicon) if is_changed else found


def _add_guesses(lexicon: Lexicon, unknown: set[str]) -> None:
    if unknown:
        guesser = guesser_for(lexicon)
        entries = guesser.entries(sorted(set(map(guesser.headword, unknown))))
        if guesser.examples:  # without a dictionary, words from rules are not reported as guesses
            lexicon.guessed.update(entry.word for entry in entries)
        lexicon.add(entries)


def guesser_for(lexicon: Lexicon) -> "Guesser":
    """Return a Guesser for a lexicon. All the copies of one lexicon get the same object."""
    original = lexicon.original
    if not original:
        return Guesser(lexicon)
    guesser: Guesser = original.guesser or Guesser(original)
    original.guesser = guesser
    return guesser


def unknown_words(lexicon: Lexicon, texts: Iterable[str]) -> set[str]:
    """Return the words of `texts` that `lexicon` lacks, and that may be given a pronunciation."""
    distinct: set[Token] = set()
    for text in texts:
        with contextlib.suppress(InputError):  # a fault in the dictionary; the caller reports it
            distinct.update(tokens(text, lexicon))
    return _unknown_among(distinct, lexicon)


def _unknown_among(distinct: set[Token], lexicon: Lexicon) -> set[str]:
    words = {word for token in distinct for reading in token.readings for word in reading}
    unknown = {word for word in words if word not in lexicon.entries} - {REMARK, PAUSE}
    if lexicon.language:  # a number that we could not read out must not be read by eSpeak instead
        unknown = {word for word in unknown if not any(map(str.isdecimal, word))}
    return unknown


def advice(unknown: Sequence[str], lexicon: Lexicon) -> str:
    """Return advice about words for which no pronunciation could be guessed, or else "".

    The text begins with a semicolon, so that it can be appended to a message.
    """
    if not lexicon.language and any(letter.isdigit() for word in unknown for letter in word):
        return "; give --language to have numbers read out"
    hint = lexicon.hint(unknown[0])
    return f"; {hint}" if hint else ""


class Guesser:
    """Guesses pronunciations of new words, in the phone set and the style of a lexicon.

    A G2P model is trained only if the dictionary has at least MIN_ENTRIES entries, or if `always`
    is set.
    """

    def __init__(self, lexicon: Lexicon, *, always: bool = False) -> None:
        self._lexicon = lexicon
        self._always = always
        excluded = {*lexicon.fillers, *lexicon.unusable, *lexicon.guessed}
        entries = [
            entry for word, entry in lexicon.entries.items() if word not in excluded and entry.line
        ]
        # Train on the largest file alone. The cached model then stays valid when the user adds a
        # small file of corrections.
        sizes = Counter(entry.path for entry in entries)
        main = max(sizes, key=sizes.__getitem__, default=None)
        self.examples = [entry for entry in entries if entry.path is main or entry.path == main]
        sample = self.examples[:: len(self.examples) // _SAMPLE_ENTRIES + 1]
        self._is_upper = 2 * sum(entry.word.isupper() for entry in sample) > len(sample)
        n_graphemic = sum(rules.is_spelling(entry.phones, entry.word) for entry in sample)
        is_graphemic = n_graphemic > 0.9 * len(sample)
        self.rules = lexicon.rules or (rules.LETTERS if is_graphemic else None)

    def headword(self, word: str) -> str:
        """Return a word in the dictionary's letter case."""
        lower = spelling.lower(word, self._lexicon.language)
        return lower.upper() if self._is_upper else lower

    def entries(
        self, words: Sequence[str], n_best: int = N_GUESS, min_share: float = MIN_SHARE
    ) -> list[Entry]:
        """Return dictionary entries for the words, leaving out any word that cannot be guessed.

        A word gets up to `n_best` entries, each at least `min_share` times as likely as the first.
        """
        if self.rules:
            phones = self._lexicon.phones
            if phones is None and self.examples:
                phones = frozenset(phone for entry in self.examples for phone in entry.phones)
            lower = [spelling.lower(word) for word in words]
            pronounced = rules.pronounce(self.rules, lower, phones)
            found = [[pronunciation] if pronunciation else [] for pronunciation in pronounced]
        else:
            found = [self._guesses(word, n_best, min_share) for word in words]
        entries: list[Entry] = []
        for word, pronunciations in zip(words, found, strict=True):
            entries += dictionary.variants(word, pronunciations, Path(FILE))
        return entries

    def _guesses(self, word: str, n_best: int, min_share: float) -> list[Phones]:
        if any(map(str.isdigit, word)) or not spelling.is_utf8(word):
            return []
        return self._with_clitic(word)[:n_best] or self._model(word, n_best, min_share)

    @cached_property
    def _model(self) -> Callable[[str, int, float], list[Phones]]:
        """The G2P model's `guess` method. The model is loaded or trained at its first use."""
        from pstrain.text.joint_sequence import JointSequenceModel

        if len(self.examples) < (1 if self._always else MIN_ENTRIES):
            return lambda *_: []
        return JointSequenceModel.cached(self.examples).guess

    def _with_clitic(self, word: str) -> list[Phones]:
        """Pronounce a word that is a known stem with a clitic, such as the 's of "Mary's".

        The clitic gets the phones that it most often has in the dictionary after the stem's last
        phone. If there is no such example, the dictionary's entry for the clitic alone is used.
        """
        stem, _, ending = spelling.loose(word).rpartition("'")
        headwords = self._lexicon.spelt_like(stem) if stem else []
        if not headwords:
            return []
        clitic_headwords = self._lexicon.spelt_like(f"'{ending}")
        alone = Counter(self._lexicon.entries[name].phones for name in clitic_headwords)
        pronunciations = []
        for entry in self._lexicon.pronunciations(headwords[0], every=True):
            counts = self._clitics.get((ending, entry.phones[-1])) or alone
            for clitic_phones, _ in counts.most_common(1):
                pronunciations.append(entry.phones + clitic_phones)
        return pronunciations

    @cached_property
    def _clitics(self) -> dict[tuple[str, str], Counter[Phones]]:
        """Counts of the dictionary's pronunciations of clitics, by clitic and preceding phone."""
        counts: dict[tuple[str, str], Counter[Phones]] = defaultdict(Counter)
        for entry in self.examples:
            stem, _, ending = entry.word.rpartition("'")
            stem_entry = self._lexicon.entries.get(stem)
            if not ending or not stem_entry:
                continue
            n_phone = len(stem_entry.phones)
            if entry.phones[:n_phone] == stem_entry.phones:
                key = (spelling.loose(ending), stem_entry.phones[-1])
                counts[key][entry.phones[n_phone:]] += 1
        return counts
