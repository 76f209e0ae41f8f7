"""Words that carry their own pronunciations, as the input of forced alignment.

The search, which aligns the words with audio, needs no dictionary for them. So the same spelling
may have different phones at two places of a text, and one such word may stand for several spoken
words, as 1905 does.
"""

from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, Self

from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text.dictionary import Entry, Phones
from pstrain.text.lexicon import Lexicon


class Pronunciation(NamedTuple):
    """One way to say a word in forced alignment, as a sequence of dictionary entries.

    There is usually one entry. A token such as 21 has one for each word that is spoken.
    """

    entries: tuple[Entry, ...]

    @classmethod
    def of_phones(cls, word: str, phones: Phones) -> Self:
        """Return a pronunciation that comes from no dictionary."""
        return cls((Entry(word, phones, Path(), 0),))

    @property
    def phones(self) -> Phones:
        if len(self.entries) == 1:  # the usual case, which must be fast
            return self.entries[0].phones
        return tuple(phone for entry in self.entries for phone in entry.phones)

    @property
    def label(self) -> str:
        """The text to show for this pronunciation, such as READ(2) or TWENTY ONE."""
        return " ".join(entry.word for entry in self.entries)


class WordKind(Enum):
    """The kinds of word in a text to align, such as ordinary, filler or out of vocabulary."""

    WORD = auto()  # an ordinary word
    FILLER = auto()  # a sentence marker, a pause, or a noise of the filler dictionary
    PHRASE = auto()  # a token with several readings, such as 1905
    UNKNOWN = auto()  # an out-of-vocabulary word, which matches any speech
    REMARK = auto()  # a remark in brackets, such as [laughs], which matches any speech or none


class SearchWord(NamedTuple):
    """One word of a text to align, with the pronunciations that the aligner may choose from."""

    pronunciations: tuple[Pronunciation, ...]  # the usual one is first
    kind: WordKind = WordKind.WORD
    guessed: frozenset[str] = frozenset()  # the names of its entries that no dictionary gave
    spoken_weight: float = 1.0  # the pronunciations share this weight equally
    skip_weight: float = 0.0  # the weight of a path that leaves the word out

    @classmethod
    def of_entries(cls, entries: Iterable[Entry], kind: WordKind = WordKind.WORD) -> Self:
        """Build a word from its dictionary entries. Each entry becomes one pronunciation."""
        return cls(tuple([Pronunciation((entry,)) for entry in entries]), kind)

    @property
    def usual(self) -> Pronunciation:
        return self.pronunciations[0]

    @property
    def is_speech(self) -> bool:
        """Whether this is a spoken word, and not a pause, a noise or a note such as [laughs]."""
        return self.kind not in (WordKind.FILLER, WordKind.REMARK)

    def optional(self, absence: float) -> Self:
        """Return a copy of this word that the aligner may skip, with probability `absence`."""
        return self._replace(spoken_weight=1 - absence, skip_weight=absence)


def look_up(name: str, lexicon: Lexicon, *, with_variants: bool = True) -> SearchWord:
    """Return the lexicon's word `name` with its pronunciations, ready for forced alignment.

    Variants such as name(2) are included if `with_variants` is set.
    """
    entries = lexicon.with_variants(name) if with_variants else [lexicon.entries[name]]
    kind = WordKind.FILLER if name in lexicon.fillers else WordKind.WORD
    word = SearchWord.of_entries(entries, kind)
    if not lexicon.guessed:
        return word
    guessed = lexicon.guessed.intersection(entry.word for entry in entries)
    return word._replace(guessed=frozenset(guessed))


def silent_word(marker: str) -> SearchWord:
    """Return <s>, </s> or <sil> as a word that is pronounced as silence.

    This is for a lexicon that has no entry for the `marker`.
    """
    return SearchWord((Pronunciation.of_phones(marker, (SILENCE,)),), WordKind.FILLER)
