"""Match the words of a language model with those of a dictionary.

PocketSphinx silently leaves out a word that the two do not spell alike. So it gets a dictionary in
the model's own spellings, and its results are spelt back. The model itself is not rewritten.
"""

import contextlib
import itertools
import logging
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from weakref import WeakKeyDictionary

from pstrain.decoding.search import Search, SearchVocabulary
from pstrain.errors import InputError, some_of
from pstrain.formats.text import dictionary, lm_file
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.formats.text.fsg import Word
from pstrain.formats.text.transcript import END, START
from pstrain.storage import files
from pstrain.text.lexicon import Lexicon
from pstrain.text.spelling import loose

log = logging.getLogger(__name__)

MAX_GUESSED = 2000  # words; when more are missing, the dictionary is taken for the vocabulary
_NEGLIGIBLE_SHARE = 0.001  # of a general model's words; even en-us's own dictionary lacks one
_MAX_WAYS = 8  # pronunciations of a word that is said as several, such as 1984 or ice-cream
# Markers, noises and punctuation, such as <unk>, [noise], ++UH++, Kaldi's !SIL and #0.
_NOT_A_WORD = re.compile(r"<.*>|\[.*\]|\+\+.*\+\+|!SIL|-pau-|#\d+|\W+")
_warnings: WeakKeyDictionary[Lexicon, set[str]] = WeakKeyDictionary()


class LanguageModelSearch(Search):
    """A search for any series of a language model's words."""

    def __init__(self, path: Path, lexicon: Lexicon, *, is_general: bool = False) -> None:
        """With `is_general`, the dictionary chooses the vocabulary, and nothing is guessed."""
        super().__init__()
        self._path = path.absolute()
        self.words = set(lm_file.words(path))
        if not self.words & {END, END.upper()}:
            raise InputError(f"the language model has no {END}, which ends a sentence", path)
        spoken = self.words.difference(lexicon.fillers)
        unlisted = [word for word in spoken - lexicon.entries.keys() if _is_word(word)]
        respelt = _other_spellings(spoken, unlisted, lexicon)
        missing = sorted(word for word in unlisted if word not in respelt)
        to_guess = [] if is_general or len(missing) > MAX_GUESSED else missing
        vocabulary = SearchVocabulary(lexicon, to_guess, path)
        lost = set(missing).difference(to_guess)
        for word in sorted(spoken - lost):
            if word in respelt:
                self._add(word, _ways_of(respelt[word], vocabulary))
            elif word in vocabulary.pronunciations:
                self._add_unchanged(word, vocabulary.pronunciations[word])
            elif _is_word(word):
                self._add(word, _ways_to_say(Word(word, path, 0), vocabulary))
            if word not in self.meanings and _is_word(word):
                lost.add(word)
        if not self.entries:
            raise InputError("none of the language model's words is in the dictionary", path)
        if is_general and len(lost) < _NEGLIGIBLE_SHARE * len(spoken):
            lost.clear()
        pairs = [f"{word} as {respelt[word][0]}" for word in sorted(unlisted) if word in respelt]
        _report(lexicon, path, "words were matched without regard to letter case", pairs)
        _report(lexicon, path, "words that are not in the dictionary cannot be recognised", lost)

    def _add_unchanged(self, word: str, entries: list[Entry]) -> None:
        self.entries += entries
        for entry in entries:
            self.meanings[entry.word] = word

    def _add(self, word: str, ways: list[tuple[Entry, ...]]) -> None:
        """Give the decoder a word of the model, which is said as other entries are."""
        sounds = [tuple(phone for part in way for phone in part.phones) for way in ways]
        for entry, way in zip(dictionary.variants(word, sounds, Path()), ways, strict=True):
            self.entries.append(entry)
            self.meanings[entry.word] = " ".join(base_word(part.word) for part in way)

    def lacks(self, words: Iterable[str]) -> set[str]:
        """Return those of the dictionary's words that the model has in no spelling."""
        known = {word for meaning in self.meanings.values() for word in meaning.split()}
        return set(words) - known - self.words

    def write(self, folder: Path) -> dict[str, Path]:
        # PocketSphinx gives a name that ends in .gz or the like to a shell, so it never sees one.
        copy = folder / "lm"
        lm_file.unpack(self._path, copy)
        if END not in self.words:  # the markers were put in capitals with the words
            data = copy.read_bytes()
            for marker in map(str.encode, (START, END)):
                data = re.sub(rb"(?<=[\s\0])%s(?=[\s\0])" % marker.upper(), marker, data)
            copy.unlink()
            files.write_bytes(copy, data)
        return super().write(folder) | {"lm": copy}


def _report(lexicon: Lexicon, path: Path, what: str, words: Collection[str]) -> None:
    """Warn once, even if several models are tested with the same words."""
    message = f"{path}: {what} ({len(words)}): {some_of(sorted(words))}"
    given = _warnings.setdefault(lexicon, set())
    if words and message not in given:
        given.add(message)
        log.warning("%s", message)


def _is_word(name: str) -> bool:
    return not _NOT_A_WORD.fullmatch(name)


def _other_spellings(
    spoken: set[str], unlisted: list[str], lexicon: Lexicon
) -> dict[str, list[str]]:
    """Return the dictionary's words for each word that it has in another case or Unicode form."""
    respelt = {word: found for word in unlisted if (found := lexicon.spelt_like(word))}
    if 2 * len(respelt) > len(spoken & lexicon.entries.keys()):
        # The whole model is in another case. Its US then stands for us too, and not only for US.
        taken = spoken.union(*respelt.values())
        by_loose_spelling = {loose(word): word for word in sorted(spoken)}
        for name in lexicon.entries:
            word = by_loose_spelling.get(loose(name))
            if word and name not in taken and name not in lexicon.fillers:
                respelt[word] = [*respelt.get(word, [word]), name]
    return respelt


def _ways_of(words: list[str], vocabulary: SearchVocabulary) -> list[tuple[Entry, ...]]:
    return [(entry,) for word in words for entry in vocabulary.pronunciations.get(word, ())]


def _ways_to_say(word: Word, vocabulary: SearchVocabulary) -> list[tuple[Entry, ...]]:
    """Return the pronunciations of a word that was guessed or read out, if it has any."""
    if base_word(word.text) == word.text:  # the decoder would take x(2) for a variant
        with contextlib.suppress(InputError):
            ways = filter(None, vocabulary.ways_to_say(vocabulary.readings(word)))
            return list(itertools.islice(ways, _MAX_WAYS))
    return []
