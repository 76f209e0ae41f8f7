"""Give one-word names to phrases, for a training project's dictionary and transcripts.

A phrase is a written token that is spoken as several words, such as 1984. The Baum-Welch program
`bw` reads only a dictionary and transcripts, so each phrase needs a one-word name there. The name
joins the words that are usually spoken, with `PHRASE_MARK` after each. An out-of-vocabulary word is
named by its spelling and the mark. A transcriber's remark, such as [laughs], is named by the mark
alone. Only this module knows how these names are spelt.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.text.lexicon import Lexicon
from pstrain.text.search_words import SearchWord, WordKind

PHRASE_MARK = "\u2423"  # the symbol for a space, which no word has


class PhraseNames:
    """Gives one-word names to tokens such as 1984, for training transcripts and dictionaries.

    Out-of-vocabulary words and transcriber's remarks get names too. `garbage_phone` is their phone
    in training, in place of the garbage model, which matches any speech.
    """

    def __init__(self, lexicon: Lexicon, garbage_phone: str) -> None:
        self._lexicon = lexicon
        self._garbage_phone = garbage_phone
        self._phrases: dict[str, SearchWord] = {}  # by name

    def name(self, word: SearchWord) -> str:
        """Return the name under which `word` is written in a training transcript.

        A word of the dictionary keeps its own name. Any other, such as 1984, gets a made-up name.
        """
        if word.kind in (WordKind.WORD, WordKind.FILLER):
            return word.usual.entries[0].word
        if word.kind is WordKind.REMARK:
            name = PHRASE_MARK
        else:
            name = "".join(entry.word + PHRASE_MARK for entry in word.usual.entries)
        # Two tokens may have the same usual reading, but differ in their other readings.
        while name in self._lexicon.entries or self._phrases.setdefault(name, word) != word:
            name += PHRASE_MARK
        return name

    def entries(self, names: set[str]) -> list[Entry]:
        """Return dictionary entries for those `names` that this object made up, as for 1984."""
        entries = []
        silent_remarks = []
        for name in sorted(names & self._phrases.keys()):
            word = self._phrases[name]
            if word.kind is WordKind.PHRASE:
                sounds = [pronunciation.phones for pronunciation in word.pronunciations]
            else:
                sounds = [(self._garbage_phone,)]
            entries += dictionary.variants(name, sounds, Path())
            if word.kind is WordKind.REMARK:  # it may stand for no sound at all
                silent_remarks.append(Entry(f"{name}(2)", (SILENCE,), Path(), 0))
        return entries + silent_remarks

    def words_within(self, names: set[str]) -> Iterator[str]:
        """Yield the plain words that may be spoken for the made-up names among `names`.

        The name for 1984, for example, gives "nineteen", "eighty", "four", "thousand" and more.
        """
        for name in names & self._phrases.keys():
            for pronunciation in self._phrases[name].pronunciations:
                yield from (entry.word for entry in pronunciation.entries)


def is_phrase(name: str) -> bool:
    """Return whether a transcript's word is a name that `PhraseNames` made up, as for 1984."""
    return base_word(name).endswith(PHRASE_MARK)


def expanded(names: Sequence[str]) -> list[str]:
    """Return the plain words of a project's transcript, whose tokens are `names`.

    A name that joins several words, as for a number, is split into those words. Pronunciation
    numbers such as (2) are dropped, and so are the transcriber's remarks.
    """
    text = "".join(names)
    if ")" not in text and PHRASE_MARK not in text:  # the usual case, which must be fast
        return list(names)
    words: list[str] = []
    for name in map(base_word, names):
        words += filter(None, name.split(PHRASE_MARK)) if is_phrase(name) else [name]
    return words
