"""Match the words of a language model with the words of a dictionary.

PocketSphinx silently ignores any word that the two do not spell exactly alike. So the decoder is
given a dictionary with the language model's spellings, and its results are converted back to the
user's. The language model is not rewritten.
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

MAX_GUESSED = 2000  # words; if more are missing from the dictionary, none is guessed
_NEGLIGIBLE_SHARE = 0.001  # of a general model's words may be missing without a warning
_MAX_WAYS = 8  # pronunciations of a word that is spoken as several, such as 1984 or ice-cream
# Markers, noises and punctuation, such as <unk>, [noise], ++UH++, Kaldi's !SIL and #0.
_NOT_A_WORD = re.compile(r"<.*>|\[.*\]|\+\+.*\+\+|!SIL|-pau-|#\d+|\W+")
_warnings: WeakKeyDictionary[Lexicon, set[str]] = WeakKeyDictionary()


class LanguageModelSearch(Search):
    """Decoding with an n-gram language model, whose words are matched with a lexicon's."""

    def __init__(self, path: Path, lexicon: Lexicon, *, is_general: bool = False) -> None:
        """Read the vocabulary of a language model, and find pronunciations for its words.

        `is_general` marks a large model of the whole language. In such a model, a word that the
        dictionary lacks is left out, and no pronunciation is guessed for it.
        """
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
                self._add(word, _ways_of(respelt[word], lexicon))
            elif entries := lexicon.decodable_of(word):
                self._add_unchanged(word, entries)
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
        """Add a word of the language model to the dictionary that the decoder will load.

        Each of the `ways` is a sequence of dictionary entries. Their phones are joined to make one
        pronunciation of the word.
        """
        sounds = [tuple(phone for part in way for phone in part.phones) for way in ways]
        for entry, way in zip(dictionary.variants(word, sounds, Path()), ways, strict=True):
            self.entries.append(entry)
            self.meanings[entry.word] = " ".join(base_word(part.word) for part in way)

    def lacks(self, words: Iterable[str]) -> set[str]:
        """Return those of the `words` that the language model does not have, in any spelling."""
        known = {word for meaning in self.meanings.values() for word in meaning.split()}
        return set(words) - known - self.words

    def write(self, folder: Path) -> dict[str, Path]:
        # PocketSphinx would pass a name that ends in .gz to a shell, so give it an unpacked copy.
        copy = folder / "lm"
        lm_file.unpack(self._path, copy)
        if END not in self.words:  # the whole model is in capitals, including <S> and </S>
            data = copy.read_bytes()
            for marker in map(str.encode, (START, END)):
                data = re.sub(rb"(?<=[\s\0])%s(?=[\s\0])" % marker.upper(), marker, data)
            copy.unlink()
            files.write_bytes(copy, data)
        return super().write(folder) | {"lm": copy}


def _report(lexicon: Lexicon, path: Path, what: str, words: Collection[str]) -> None:
    """Warn that `words` of the language model at `path` have the problem `what`.

    The same warning is given only once for each lexicon.
    """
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
    """Map words of the language model to dictionary words that differ in case or Unicode form.

    `spoken` is the model's words, and `unlisted` is those that the dictionary lacks as they are
    spelt.
    """
    respelt = {}
    for spelt in unlisted:
        found = lexicon.spelt_like(spelt)
        if found:
            respelt[spelt] = found
    if 2 * len(respelt) > len(spoken & lexicon.entries.keys()):
        # The whole model is in another letter case. Its word US then means both "US" and "us".
        taken = spoken.union(*respelt.values())
        by_loose_spelling = {loose(word): word for word in sorted(spoken)}
        for name in lexicon.entries:
            word = by_loose_spelling.get(loose(name))
            if word and name not in taken and name not in lexicon.fillers:
                respelt[word] = [*respelt.get(word, [word]), name]
    return respelt


def _ways_of(words: list[str], lexicon: Lexicon) -> list[tuple[Entry, ...]]:
    return [(entry,) for word in words for entry in lexicon.decodable_of(word)]


def _ways_to_say(word: Word, vocabulary: SearchVocabulary) -> list[tuple[Entry, ...]]:
    """Return the pronunciations of a language model's word that the dictionary lacked.

    Each is a sequence of entries, for a guessed word or for the words of a number such as 1984. The
    list is empty if the word cannot be pronounced.
    """
    if base_word(word.text) == word.text:  # the decoder would take x(2) for a variant
        with contextlib.suppress(InputError):
            ways = filter(None, vocabulary.ways_to_say(vocabulary.readings(word)))
            return list(itertools.islice(ways, _MAX_WAYS))
    return []
