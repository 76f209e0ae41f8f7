"""Turn a text into the words of a search, among whose pronunciations the audio chooses.

A token with several readings becomes a phrase: one word, with a pronunciation for each reading.
Its name is its first reading, with PHRASE_MARK after each word. A word that has no pronunciation,
and a remark, become phrases of one phone that matches any speech.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.formats.text.transcript import PAUSE
from pstrain.text.lexicon import GARBAGE, PHRASE_MARK, REMARK, Lexicon
from pstrain.text.spelling import is_utf8
from pstrain.text.tokens import Reading, Token, tokens

_VARIANTS_OF_READING = 4


class SearchText(NamedTuple):
    """A text as a search takes it."""

    words: tuple[str, ...]  # the names of entries and of phrases
    tokens: Sequence[Token]
    owners: Sequence[int]  # the index of each word's token
    unknown: tuple[str, ...]  # the words that have no pronunciation


def search_text(text: str, lexicon: Lexicon, garbage: str = GARBAGE) -> SearchText:
    """Return the words of a text, after adding any phrases among them to the lexicon."""
    found = tokens(text, lexicon)
    words: list[str] = []
    owners: list[int] = []
    unknown: list[str] = []
    for index, token in enumerate(found):
        usual, *others = token.readings
        known = [reading for reading in others if reading and _is_known(reading, lexicon)]
        if known:  # then the first reading is known too
            words += _with_phrase([usual, *known], lexicon)
        else:
            for word in usual:
                if word in lexicon.entries or word == PAUSE:
                    words.append(word)
                    continue
                name = REMARK if word == REMARK else word + PHRASE_MARK
                lexicon.phrases[name] = [(Entry(word, (garbage,), Path(), 0),)]
                words.append(name)
                if word != REMARK:
                    unknown.append(word)
        owners += [index] * (len(words) - len(owners))
    return SearchText(tuple(words), found, owners, tuple(unknown))


def _with_phrase(readings: Sequence[Reading], lexicon: Lexicon) -> list[str]:
    """Make a phrase of only the words in which the readings differ, since it allows no pause."""
    usual = readings[0]
    n_spare = min(map(len, readings)) - 1  # each reading must leave a word in the phrase
    n_before = min(n_spare, _n_shared(readings))
    n_after = min(n_spare - n_before, _n_shared([reading[::-1] for reading in readings]))
    middles = [reading[n_before : len(reading) - n_after] for reading in readings]
    return [*usual[:n_before], _phrase(middles, lexicon), *usual[len(usual) - n_after :]]


def _n_shared(readings: Sequence[Reading]) -> int:
    """Count the words with which all the readings begin."""
    columns = zip(*readings, strict=False)
    return len(list(itertools.takewhile(lambda words: len(set(words)) == 1, columns)))


def fatal_words(unknown: Sequence[str], n_word: int, allows_garbage: bool) -> list[str]:
    """Return the unknown words for which an utterance must be skipped.

    The catch-all can stand for some, but needs known words to hold it in place. A word in the
    wrong encoding is a fault to mend.
    """
    has_anchors = allows_garbage and 2 * len(unknown) <= n_word
    return [word for word in dict.fromkeys(unknown) if not (has_anchors and is_utf8(word))]


def of_words(words: Sequence[str]) -> SearchText:
    """Return a text whose tokens are each one entry of the lexicon."""
    return SearchText(tuple(words), [Token(x, ((x,),)) for x in words], range(len(words)), ())


def _is_known(reading: Reading, lexicon: Lexicon) -> bool:
    return all(word in lexicon.entries and word not in lexicon.unusable for word in reading)


def _phrase(readings: Sequence[Reading], lexicon: Lexicon) -> str:
    by_sound: dict[tuple[str, ...], tuple[Entry, ...]] = {}
    for parts in (parts for reading in readings for parts in _variants(reading, lexicon)):
        by_sound.setdefault(tuple(phone for part in parts for phone in part.phones), parts)
    name = "".join(word + PHRASE_MARK for word in readings[0])
    ways = list(by_sound.values())
    while name in lexicon.entries or lexicon.phrases.setdefault(name, ways) != ways:
        name += PHRASE_MARK  # another token has the same first reading, but not the same others
    return name


def _variants(reading: Reading, lexicon: Lexicon) -> Iterator[tuple[Entry, ...]]:
    choices = (lexicon.pronunciations(word, every=True) for word in reading)
    return itertools.islice(itertools.product(*choices), _VARIANTS_OF_READING)


def parts_of(name: str, lexicon: Lexicon) -> tuple[Entry, ...] | None:
    """Return the entries that make up one pronunciation of a phrase, or None for another word."""
    if (ways := lexicon.phrases.get(base := base_word(name))) is None:
        return None
    return ways[int(name[len(base) + 1 : -1] or 1) - 1]


def is_phrase(word: str) -> bool:
    """Return whether a word of a transcript or a dictionary is a phrase or a remark of ours."""
    return base_word(word).endswith(PHRASE_MARK)


def expanded(words: Iterable[str]) -> Iterator[str]:
    """Yield the words of a transcript without variant numbers, and each phrase's first reading."""
    for word in map(base_word, words):
        if is_phrase(word):
            yield from filter(None, word.split(PHRASE_MARK))
        else:
            yield word
