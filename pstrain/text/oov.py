"""Give a lexicon pronunciations for the words of a text that its dictionary lacks."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry, Phones
from pstrain.formats.text.transcript import PAUSE
from pstrain.text import rules, spelling
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.tokens import Token, tokens

GUESS = "guess"
CHOICES = (GUESS, "skip")  # what may be done about an unknown word
FILE = "guessed.dict"
N_GUESS, MIN_SHARE = 3, 0.05  # a guess competes if it is this likely beside the best one
MIN_ENTRIES = 200  # a smaller dictionary cannot teach its spelling


def complete(lexicon: Lexicon, texts: Iterable[str], *, guess: bool = True) -> None:
    """Add the words that the texts need. Without `guess`, add only those that rules give."""
    if not (guess or lexicon.rules):
        return
    distinct: set[Token] = set()
    for text in texts:
        with contextlib.suppress(InputError):  # a flaw of the dictionary, which the caller reports
            distinct.update(tokens(text, lexicon))
    words = {word for token in distinct for reading in token.readings for word in reading}
    unknown = words - lexicon.entries.keys() - {REMARK, PAUSE}
    if lexicon.language:  # a number that was left alone must not get a reading from eSpeak
        unknown = {word for word in unknown if not any(map(str.isdecimal, word))}
    if unknown:
        guesser = Guesser(lexicon)
        entries = guesser.entries(sorted(set(map(guesser.headword, unknown))))
        if guesser.examples:  # with no dictionary at all, the rules are no guess
            lexicon.guessed.update(entry.word for entry in entries)
        lexicon.add(entries)


def advice(unknown: Sequence[str], lexicon: Lexicon) -> str:
    """Return the likely remedy for words that could not be guessed, to end a message with."""
    if not lexicon.language and any(letter.isdigit() for word in unknown for letter in word):
        return "; give --language to have numbers read out"
    return f"; {hint}" if (hint := lexicon.hint(unknown[0])) else ""


class Guesser:
    """Pronounces words in the manner of a lexicon. With `always`, even from very few examples."""

    def __init__(self, lexicon: Lexicon, *, always: bool = False) -> None:
        self._lexicon, self._always = lexicon, always
        others = {*lexicon.fillers, *lexicon.unusable, *lexicon.guessed}
        entries = [e for word, e in lexicon.entries.items() if word not in others and e.line]
        # The largest file alone, so that a corrected guess does not call for new training.
        paths = Counter(entry.path for entry in entries)
        main = max(paths, key=paths.__getitem__, default=None)
        self.examples = [entry for entry in entries if entry.path is main or entry.path == main]
        sample = self.examples[:: len(self.examples) // 200 + 1]
        self._is_upper = 2 * sum(entry.word.isupper() for entry in sample) > len(sample)
        n_spelt = sum(entry.phones == rules.letters(entry.word) for entry in sample)
        self._rules = lexicon.rules or (rules.LETTERS if n_spelt > 0.9 * len(sample) else None)

    def headword(self, word: str) -> str:
        """Return a word in the dictionary's letter case."""
        lower = spelling.lower(word, self._lexicon.language)
        return lower.upper() if self._is_upper else lower

    def entries(
        self, words: Sequence[str], n_best: int = N_GUESS, min_share: float = MIN_SHARE
    ) -> list[Entry]:
        """Return entries for those of the words that can be pronounced."""
        if self._rules:
            phones = self._lexicon.phones
            if phones is None and self.examples:
                phones = frozenset(phone for entry in self.examples for phone in entry.phones)
            lower = [spelling.lower(word) for word in words]
            found = [[own] * bool(own) for own in rules.pronounce(self._rules, lower, phones)]
        else:
            found = [self._guesses(word, n_best, min_share) for word in words]
        pairs = zip(words, found, strict=True)
        return [entry for pair in pairs for entry in dictionary.variants(*pair, Path(FILE))]

    def _guesses(self, word: str, n_best: int, min_share: float) -> list[Phones]:
        if any(map(str.isdigit, word)) or not spelling.is_utf8(word):
            return []
        return self._with_clitic(word)[:n_best] or self._model(word, n_best, min_share)

    @cached_property
    def _model(self) -> Callable[[str, int, float], list[Phones]]:
        from pstrain.text.joint_sequence import JointSequenceModel

        if len(self.examples) < (1 if self._always else MIN_ENTRIES):
            return lambda *_: []
        return JointSequenceModel.cached(self.examples).guess

    def _with_clitic(self, word: str) -> list[Phones]:
        """Pronounce a known word with an ending such as 's, as the dictionary's like cases are."""
        stem, _, ending = spelling.loose(word).rpartition("'")
        if not (known := stem and self._lexicon.spelt_like(stem)):
            return []
        alone = self._lexicon.spelt_like(f"'{ending}")
        usual = Counter(self._lexicon.entries[name].phones for name in alone)
        return [
            entry.phones + sound
            for entry in self._lexicon.pronunciations(known[0], every=True)
            for sound, _ in (self._clitics.get((ending, entry.phones[-1])) or usual).most_common(1)
        ]

    @cached_property
    def _clitics(self) -> dict[tuple[str, str], Counter[Phones]]:
        """Count the sounds of each ending after an apostrophe, by the phone that it follows."""
        sounds: dict[tuple[str, str], Counter[Phones]] = defaultdict(Counter)
        for entry in self.examples:
            stem, _, ending = entry.word.rpartition("'")
            if ending and (base := self._lexicon.entries.get(stem)):
                start, rest = entry.phones[: len(base.phones)], entry.phones[len(base.phones) :]
                if start == base.phones:
                    sounds[spelling.loose(ending), start[-1]][rest] += 1
        return sounds
