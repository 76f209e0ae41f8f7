"""Turn a user's list of phrases into PocketSphinx's keyword list."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from pstrain import limits
from pstrain.decoding import confidence
from pstrain.decoding.confidence import Verifier
from pstrain.decoding.search import Search, SearchVocabulary, warn_of_commas
from pstrain.decoding.worker import HeardSegment
from pstrain.errors import InputError
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.formats.text.fsg import Word
from pstrain.formats.text.numerals import number_or_nan
from pstrain.storage import files
from pstrain.text.lexicon import Lexicon
from pstrain.text.search_words import SearchWord
from pstrain.timings.timed_text import HeardWord

# A phrase is detected by comparing its score with that of a free loop of phones. A longer phrase
# loses more against that loop, even when it is spoken, so it needs a lower threshold.
_DECADES_PER_PHONE = 2  # powers of ten by which each phone lowers the default threshold
_MAX_DECADES = 50  # PocketSphinx's beam prunes a path that falls further behind
_MAX_FLOAT_DECADES = 300  # a threshold must stay within the range of floats
# PocketSphinx keeps scores in units of 1,024 steps of its logarithm, whose base is 1.0001. For a
# keyword's probability, it subtracts 1,500 units, and then takes the units for single steps.
_SCORE_UNIT = 1024
_SCORE_OFFSET = 1500 * math.log10(1.0001)
_WITH_THRESHOLD = re.compile(r"(?P<phrase>.*?)/(?P<threshold>[^/]*)/(?:\s*#.*)?")
# Signs of a mistyped threshold or comment, or of a grammar that was given as a keyword list.
_NOT_A_WORD = re.compile(r"[/\\|#<>\[\]{}]|\de[-+\u2212]?\d|(?<![\d.])0?\.0\d|^e-\d", re.IGNORECASE)


@dataclass(frozen=True)
class HeardKeyword(HeardWord):
    """A key phrase that the recogniser heard."""

    threshold: float  # the highest threshold at which PocketSphinx finds it


class _Keyword(NamedTuple):
    phrase: Word
    threshold: float | None


class _Line(NamedTuple):
    """One pronunciation of a key phrase, which has its own line in PocketSphinx's keyword list."""

    words: list[SearchWord]
    threshold: float
    min_confidence: float


class KeywordSearch(Search):
    """Keyword spotting: finds listed phrases, in any pronunciation, and ignores other speech.

    `threshold` is the detection threshold for the lines of the file that have none. Without it,
    such a phrase gets a low threshold, and its confidence decides. `sharpness` says how many times
    larger the model's log likelihoods are than an ordinary model's.

    A detection is dropped if its confidence is below `min_confidence`. If that is None, the default
    applies, but only to phrases for which the user chose no threshold.
    """

    # With a delay, PocketSphinx never reports a keyword that ends in the last frames.
    defaults: ClassVar[Mapping[str, bool | int]] = {"kws_delay": 0}

    def __init__(
        self,
        path: Path,
        lexicon: Lexicon,
        threshold: float | None = None,
        sharpness: float = 1,
        min_confidence: float | None = None,
    ) -> None:
        super().__init__()
        keywords = _read(path, lexicon)
        warn_of_commas((keyword.phrase for keyword in keywords), "give each phrase its own line")
        vocabulary = SearchVocabulary(lexicon, [keyword.phrase.text for keyword in keywords], path)
        self._sharpness = sharpness
        self._min_confidence = min_confidence
        self._lines: dict[str, _Line] = {}  # by the name that the decoder reports
        # The pronunciations of each phrase, by its spelling in a hypothesis.
        self.phrases: dict[str, list[tuple[Entry, ...]]] = {}
        self.given_thresholds: dict[str, float] = {}  # of the phrases that have one in the file
        words: set[str] = set()
        added = set()
        for keyword in keywords:
            ways = _ways_to_say(keyword.phrase, vocabulary)
            words.update(base_word(entry.word) for way in ways for entry in way)
            meaning = " ".join(base_word(entry.word) for entry in ways[0])
            self.phrases[meaning] = list(dict.fromkeys([*self.phrases.get(meaning, ()), *ways]))
            if keyword.threshold:
                self.given_thresholds[meaning] = keyword.threshold
            for way in ways:
                sounds = tuple(entry.phones for entry in way)
                if (meaning, sounds, keyword.threshold) not in added:
                    added.add((meaning, sounds, keyword.threshold))
                    self._add(meaning, way, keyword.threshold or threshold)
        self._named_entries = [
            entry
            for word in sorted(words.difference(lexicon.fillers))
            for entry in vocabulary.entries_of(word)
        ]

    @property
    def dictionary_entries(self) -> list[Entry]:
        return self._named_entries

    def low_threshold(self, way: Sequence[Entry]) -> float:
        """Return a low threshold for one pronunciation of a phrase, which misses little."""
        decades = min(_MAX_DECADES, _DECADES_PER_PHONE * sum(len(entry.phones) for entry in way))
        return 10.0 ** -min(_MAX_FLOAT_DECADES, round(self._sharpness * decades))

    def _add(self, meaning: str, way: tuple[Entry, ...], threshold: float | None) -> None:
        """Add one pronunciation of the key phrase `meaning` to PocketSphinx's keyword list.

        PocketSphinx searches for only one pronunciation of each line of that list. So each
        pronunciation gets its own line, of made-up words.
        """
        first = len(self.entries)
        entries = [Entry(f"w{n}", word.phones, Path(), 0) for n, word in enumerate(way, first)]
        self.entries += entries
        name = " ".join(entry.word for entry in entries)
        self.meanings[name] = meaning
        minimum = self._min_confidence
        if minimum is None:
            minimum = 0 if threshold else confidence.DEFAULT_MINIMUM
        words = [SearchWord.of_entries([entry]) for entry in way]
        self._lines[name] = _Line(words, threshold or self.low_threshold(way), minimum)

    def write(self, folder: Path) -> dict[str, Path]:
        self.write_list(folder / "kws", {})
        return super().write(folder) | {"kws": folder / "kws"}

    def write_list(self, path: Path, thresholds: Mapping[str, float]) -> None:
        """Write the list for our decoder. `thresholds` replaces those of some phrases."""
        lines = [
            f"{name} /{thresholds.get(self.meanings[name], line.threshold):g}/\n"
            for name, line in self._lines.items()
        ]
        files.write_text(path, "".join(lines))

    def plain_list(self, thresholds: Mapping[str, float]) -> str:
        """Return the text of a keyword list for PocketSphinx, with a threshold for each phrase.

        Its words are spelt as in `dictionary_entries`, and each pronunciation has its own line.
        """
        return "".join(
            f"{' '.join(entry.word for entry in way)} /{thresholds[phrase]:g}/\n"
            for phrase, ways in self.phrases.items()
            for way in ways
        )

    def heard(self, segments: Sequence[HeardSegment], verifier: Verifier) -> list[HeardSegment]:
        """Return the detected keywords in order of time.

        Where detections of the same phrase overlap, only the best one is kept.
        """
        kept: dict[str, list[HeardSegment]] = {}
        for found in sorted(segments, key=lambda segment: -segment.confidence):
            line = self._lines[found.name]
            phrase = self.meanings[found.name]
            others = kept.setdefault(phrase, [])
            if any(_overlap(found, other) for other in others):
                continue
            threshold = _highest_threshold(found.confidence)
            fit = verifier.fit(line.words, slice(found.first, found.end), threshold)
            probability = confidence.KEYWORDS.confidence(fit)
            if probability >= line.min_confidence:
                others.append(HeardSegment(phrase, found.first, found.end, probability, threshold))
        detections = itertools.chain(*kept.values())
        return sorted(detections, key=lambda segment: (segment.first, segment.end))


def _highest_threshold(probability: float) -> float:
    """Convert PocketSphinx's probability of a detection to the highest threshold that it passes."""
    decades = _SCORE_UNIT * (math.log10(probability) + _SCORE_OFFSET)
    # One unit is a step of 11%, so three digits are enough.
    return float(f"{10 ** max(-_MAX_FLOAT_DECADES, min(_MAX_FLOAT_DECADES, decades)):.3g}")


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
