"""The base of the decoder's three kinds of search: language model, grammar and keyword list.

A search says which word sequences PocketSphinx may recognise. Each kind writes the files that
PocketSphinx needs, and converts the names in its results back to the user's words.
"""

import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from pstrain.decoding.confidence import Verifier
from pstrain.decoding.worker import HeardSegment
from pstrain.errors import InputError, some_of
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.formats.text.fsg import Word
from pstrain.text import oov
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.spelling import PUNCTUATION
from pstrain.text.tokens import Reading, tokens

log = logging.getLogger(__name__)

Readings = list[tuple[Reading, ...]]  # for each token of a text, the ways to say it

_COMMA = re.compile(r",(?!\d)")  # not that of a number such as 1,000


class Search:
    """The base class for decoding with a language model, a grammar or a keyword list.

    It writes the files that PocketSphinx needs, and converts the word names in PocketSphinx's
    results back to the user's words.
    """

    defaults: ClassVar[Mapping[str, bool | int]] = {}  # decoder settings for this kind of search

    def __init__(self) -> None:
        self.entries: list[Entry] = []  # the decoder's dictionary, with only this search's words
        self.meanings: dict[str, str] = {}  # the words that each name in a result stands for

    @property
    def dictionary_entries(self) -> list[Entry]:
        """The pronunciations of the words of this search, under the words' own names."""
        return self.entries

    def write(self, folder: Path) -> dict[str, Path]:
        """Write the decoder's files in `folder`, and return their paths by setting, as "dict"."""
        dictionary.write(folder / "dict", self.entries)
        return {"dict": folder / "dict"}

    def heard(self, segments: Sequence[HeardSegment], verifier: Verifier) -> list[HeardSegment]:
        """Return the words of a hypothesis, without fillers, spelt as in the user's dictionary.

        `segments` are the words and fillers that PocketSphinx found, with their frames.
        Grammars and keywords check them with the `verifier`, and drop what was probably not spoken.
        """
        return [
            segment._replace(name=self.meanings[segment.name])
            for segment in segments
            if segment.name in self.meanings
        ]


def warn_of_commas(texts: Iterable[Word], advice: str) -> None:
    """Warn of the first comma in a grammar or keyword list: the user may have meant "or"."""
    for written in texts:
        if _COMMA.search(written.text):
            cause = "a comma is ignored, so the words on both sides must be spoken"
            log.warning("%s:%d: %s; %s", written.path, written.line, cause, advice)
            return


class SearchVocabulary:
    """The pronunciations for the words of a language model, a grammar or a keyword list.

    Pronunciations are guessed for any words of `texts` that the lexicon lacks, and are added to the
    lexicon. `path` is the file that the texts came from, for messages.
    """

    def __init__(self, lexicon: Lexicon, texts: Iterable[str], path: Path) -> None:
        self._lexicon = lexicon
        unlisted = [text for text in texts if text not in lexicon.entries]
        guessed_before = set(lexicon.guessed)
        oov.complete(lexicon, unlisted)
        guessed = sorted({base_word(word) for word in lexicon.guessed - guessed_before})
        if guessed:
            what = f"words that are not in the dictionary were guessed ({len(guessed)})"
            log.warning("%s: %s: %s", path, what, some_of(guessed))

    def readings(self, written: Word) -> Readings:
        """Return the ways to say each token of a text, in the dictionary's words.

        Raise an InputError if a token cannot be pronounced.
        """
        lexicon = self._lexicon
        text = written.text
        if lexicon.decodable_of(text) or text in lexicon.fillers:
            return [((text,),)]
        respelt = [word for word in lexicon.spelt_like(text) if lexicon.decodable_of(word)]
        if respelt:  # a word in capitals is that word, and is not spelt out
            return [tuple((word,) for word in respelt)]
        result = []
        for token in tokens(text, lexicon):
            usable = [words for words in token.readings if all(map(self.entries_of, words))]
            if not usable:
                word = next(word for word in token.readings[0] if not self.entries_of(word))
                cause = self._explain(token.written if word == REMARK else word)
                raise InputError(cause, written.path, written.line)
            result.append(tuple(usable))
        if not result and text.strip(f"{PUNCTUATION} "):
            raise InputError(self._explain(text), written.path, written.line)
        return result

    def entries_of(self, word: str) -> Sequence[Entry]:
        """Return a word's pronunciations. A filler, or a variant such as read(2), has just one."""
        if entries := self._lexicon.decodable_of(word):
            return entries
        if word in self._lexicon.fillers:
            return [self._lexicon.entries[word]]
        variants = self._lexicon.decodable_of(base_word(word))
        return [entry for entry in variants if entry.word == word]

    def ways_to_say(self, readings: Readings) -> Iterator[tuple[Entry, ...]]:
        """Yield every pronunciation of a text, as a sequence of entries, the usual one first.

        For each token of the text, `readings` lists the word sequences that may be spoken.
        """
        for chosen in itertools.product(*readings):
            yield from itertools.product(*map(self.entries_of, itertools.chain(*chosen)))

    def _explain(self, word: str) -> str:
        if word in self._lexicon.unusable:
            return str(self._lexicon.unusable[word])
        return self._lexicon.explain_unknown(word)
