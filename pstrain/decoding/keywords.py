"""Turn a user's list of phrases into PocketSphinx's keyword list."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import ClassVar, NamedTuple

from pstrain import limits
from pstrain.decoding.search import Search, SearchVocabulary, warn_of_commas
from pstrain.decoding.worker import HeardSegment
from pstrain.errors import InputError
from pstrain.formats.text.dictionary import Entry, Phones, base_word
from pstrain.formats.text.fsg import Word
from pstrain.formats.text.numerals import number_or_nan
from pstrain.storage import files
from pstrain.text.lexicon import Lexicon

# A phrase is detected by comparing its score with that of a free loop of phones. A longer phrase
# loses more against that loop, even when it is spoken, so it needs a lower threshold.
_DECADES_PER_PHONE = 2  # powers of ten by which each phone lowers the default threshold
_MAX_DECADES = 50  # PocketSphinx's beam prunes a path that falls further behind
_WITH_THRESHOLD = re.compile(r"(?P<phrase>.*?)/(?P<threshold>[^/]*)/(?:\s*#.*)?")
# Signs of a mistyped threshold or comment, or of a grammar that was given as a keyword list.
_NOT_A_WORD = re.compile(r"[/\\|#<>\[\]{}]|\de[-+\u2212]?\d|(?<![\d.])0?\.0\d|^e-\d", re.IGNORECASE)


class _Keyword(NamedTuple):
    phrase: Word
    threshold: float | None


class KeywordSearch(Search):
    """Keyword spotting: finds listed phrases, in any pronunciation, and ignores other speech."""

    # With a delay, PocketSphinx never reports a keyword that ends in the last frames.
    defaults: ClassVar[Mapping[str, bool | int]] = {"kws_delay": 0}

    def __init__(self, path: Path, lexicon: Lexicon, threshold: float | None = None) -> None:
        """Read a file of keywords. `threshold` is the detection threshold for lines with none."""
        super().__init__()
        keywords = _read(path, lexicon)
        warn_of_commas((keyword.phrase for keyword in keywords), "give each phrase its own line")
        vocabulary = SearchVocabulary(lexicon, [keyword.phrase.text for keyword in keywords], path)
        self._lines: list[str] = []
        words: set[str] = set()
        for keyword in keywords:
            ways = _ways_to_say(keyword.phrase, vocabulary)
            words.update(base_word(entry.word) for way in ways for entry in way)
            meaning = " ".join(base_word(entry.word) for entry in ways[0])
            for sounds in dict.fromkeys(tuple(entry.phones for entry in way) for way in ways):
                self._add(meaning, sounds, keyword.threshold or threshold)
        self._named_entries = [
            entry
            for word in sorted(words.difference(lexicon.fillers))
            for entry in vocabulary.entries_of(word)
        ]

    @property
    def dictionary_entries(self) -> list[Entry]:
        return self._named_entries

    def _add(self, meaning: str, sounds: tuple[Phones, ...], threshold: float | None) -> None:
        """Add one pronunciation of the key phrase `meaning` to PocketSphinx's keyword list.

        PocketSphinx searches for only one pronunciation of each line of that list. So each
        pronunciation gets its own line, of made-up words. `sounds` has the phones of each word.
        """
        first = len(self.entries)
        entries = [Entry(f"w{n}", phones, Path(), 0) for n, phones in enumerate(sounds, first)]
        self.entries += entries
        name = " ".join(entry.word for entry in entries)
        self.meanings[name] = meaning
        decades = min(_MAX_DECADES, _DECADES_PER_PHONE * sum(map(len, sounds)))
        self._lines.append(f"{name} /{threshold or 10**-decades:g}/\n")

    def write(self, folder: Path) -> dict[str, Path]:
        files.write_text(folder / "kws", "".join(self._lines))
        return super().write(folder) | {"kws": folder / "kws"}

    def heard(self, segments: Iterable[HeardSegment]) -> list[HeardSegment]:
        """Return the detected keywords in order of time.

        Where detections of the same phrase overlap, only the best one is kept.
        """
        kept: dict[str, list[HeardSegment]] = {}
        for found in sorted(super().heard(segments), key=lambda segment: -segment.posterior):
            others = kept.setdefault(found.name, [])
            if not any(_overlap(found, other) for other in others):
                others.append(found)
        detections = itertools.chain(*kept.values())
        return sorted(detections, key=lambda segment: (segment.first, segment.end))


def _overlap(one: HeardSegment, other: HeardSegment) -> bool:
    # A detection starts in the last frame of the speech before it, so one shared frame is allowed.
    return min(one.end, other.end) - max(one.first, other.first) > 1


def _read(path: Path, lexicon: Lexicon) -> list[_Keyword]:
    keywords = []
    for number, line in files.read_lines(path):
        if line.startswith("#"):
            continue
        match = _WITH_THRESHOLD.fullmatch(line)
        phrase = match["phrase"].strip() if match else line
        for piece in phrase.split():
            if _NOT_A_WORD.search(piece) and not lexicon.spelt_like(piece):
                form = "a line has one phrase, and perhaps a threshold, as in: turn left /1e-20/"
                raise InputError(f"{piece} is not a word; {form}", path, number)
        threshold = _threshold(match["threshold"], path, number) if match else None
        keywords.append(_Keyword(Word(phrase, path, number), threshold))
    if not keywords:
        raise InputError("lists no keywords", path)
    return keywords


def _threshold(text: str, path: Path, line: int) -> float:
    value = number_or_nan(text)
    if not 0 < value < math.inf:
        raise InputError("a threshold is a positive number, as in /1e-20/", path, line)
    return value


def _ways_to_say(phrase: Word, vocabulary: SearchVocabulary) -> list[tuple[Entry, ...]]:
    """Return all pronunciations of a phrase, each as a sequence of dictionary entries."""
    limit = limits.KEYWORD_PRONUNCIATIONS
    ways = list(itertools.islice(vocabulary.ways_to_say(vocabulary.readings(phrase)), limit + 1))
    if not ways[0]:
        raise InputError("has no words", phrase.path, phrase.line)
    if len(ways) > limit:
        cause = f"the phrase has more than the limit of {limit:,} pronunciations; shorten it"
        raise InputError(cause, phrase.path, phrase.line)
    return [way for way in ways if way]
