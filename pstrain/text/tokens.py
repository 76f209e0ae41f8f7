"""Split text into tokens as they were written, and read each as words of a lexicon."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pstrain.formats.transcript import MARKERS, PAUSE, split_words
from pstrain.text import numbers, spelling
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.spelling import SOFT_HYPHEN

Reading = tuple[str, ...]  # words as the lexicon spells them; an unknown one as it was written

MAX_READINGS = 16
_REMARK = r"\[[^][]{1,80}\]|\{[^{}]{1,80}\}|<[^<>\s]{1,80}>|\+\+\S{1,80}\+\+"
_REMARKS = re.compile(f"({_REMARK})")
_TOKEN = re.compile(rf"(?:{_REMARK}|{numbers.MONEY_WITH_SCALE}|\S)+")
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[\u00a0\u202f](?=\d{3}\b)")  # between thousands
_MAY_SPAN_SPACES = re.compile(f"[][{{{numbers.SIGNS}]")
# Dashes, ellipses, and punctuation typed with no space after it (but not that of 1,000 or 9:30).
_BETWEEN_WORDS = re.compile(
    r"[\u2014\u2015\u2026\u3001\u3002\uff01\uff0c\uff1f\u200b]|--+|\.\.+|[,;:!?](?=[^\W\d])"
)
_BETWEEN_PARTS = re.compile(r"[-\u2013/_.:()\"\s]+")
_SPOKEN_SIGNS = frozenset(f"{numbers.SIGNS}@+=")


class Token(NamedTuple):
    """A piece of text between spaces, or a remark, with its readings, the likeliest first."""

    written: str
    readings: tuple[Reading, ...]


class Words(NamedTuple):
    spelt: tuple[str, ...]  # as in the dictionary; an unknown word keeps its place
    unknown: tuple[str, ...]


def tokenise(text: str | Sequence[str], lexicon: Lexicon, strict: bool = False) -> Words:
    """Return the words of each token's likeliest reading, without remarks.

    With `strict`, as in SphinxTrain's files, only spaces part words, nothing is read out, and
    <s>, </s> and <sil> are looked up like any other.
    """
    if strict:
        pieces = split_words(text) if isinstance(text, str) else text
        found = ((piece, lexicon.resolve(piece)) for piece in pieces)
        spelt = [word for piece, words in found for word in ((piece,) if words is None else words)]
    else:
        spelt = [w for token in tokens(text, lexicon) for w in token.readings[0] if w != REMARK]
    known = lexicon.entries
    unknown = [word for word in spelt if word not in known and (strict or word != PAUSE)]
    return Words(tuple(spelt), tuple(unknown))


def tokens(text: str | Sequence[str], lexicon: Lexicon) -> list[Token]:
    """Return the tokens of a text, or of its pieces. Bare punctuation, <s> and </s> are dropped."""
    if isinstance(text, str) and not text.isascii():
        text = _SPACE_IN_NUMBER.sub("", text)
    pieces = split_words(text) if isinstance(text, str) else text
    if _MAY_SPAN_SPACES.search(joined := " ".join(pieces)):
        pieces = _TOKEN.findall(joined)
    cache = lexicon.tokens
    found = [
        cache.get(piece) or cache.setdefault(piece, _token(piece, lexicon)) for piece in pieces
    ]
    return [token for token in found if token.readings[0]]


def _token(written: str, lexicon: Lexicon) -> Token:
    if written.lower() in MARKERS:
        return Token(written, ((PAUSE,) if written.lower() == PAUSE else (),))
    readings = list(dict.fromkeys(_read(written, lexicon, reads_out=True)))
    readings.sort(key=lambda reading: not (reading and lexicon.entries.keys() >= set(reading)))
    return Token(written, tuple(readings))


def _read(piece: str, lexicon: Lexicon, *, reads_out: bool) -> list[Reading]:
    """Look a piece of text up, and failing that take it apart, at the plainest joints first."""

    def each(parts: Iterable[str]) -> list[Reading]:
        return _in_turn([_read(part, lexicon, reads_out=reads_out) for part in parts if part])

    if words := lexicon.matches(piece):
        return [(word,) for word in words]
    if _REMARKS.fullmatch(piece):
        return [(REMARK,)]
    for pattern in _REMARKS, _BETWEEN_WORDS:
        if pattern.search(piece):
            return each(pattern.split(piece))
    if reads_out and lexicon.language and (parts := numbers.reader(lexicon.language).parts(piece)):
        return _in_turn([_said(texts, lexicon) for texts in parts])
    if not (word := spelling.bare(piece)):
        return [(piece,) if piece in _SPOKEN_SIGNS else ()]
    if words := lexicon.matches(word):
        return [(word,) for word in words]
    if _BETWEEN_PARTS.search(word):
        return each(_BETWEEN_PARTS.split(word))
    head, apostrophe, rest = word.partition("'")
    if rest and (elided := lexicon.spelt_like(head + apostrophe)):  # as in l'ami
        return _in_turn([[(elided[0],)], each([rest])])
    syllables = [lexicon.matches(part) for part in piece.split(SOFT_HYPHEN)]
    if all(syllables):  # a dictionary may have only the parts of a long numeral
        return [tuple(words[0] for words in syllables)]
    return [(word,)]


def _said(texts: Iterable[str], lexicon: Lexicon) -> list[Reading]:
    """Return one reading for each way in which a part of a token can be said."""
    return [
        tuple(w for piece in text.split() for w in _read(piece, lexicon, reads_out=False)[0])
        for text in texts
    ]


def _in_turn(parts: Sequence[Sequence[Reading]]) -> list[Reading]:
    """Return readings of the parts one after another, the likeliest of each first."""
    combined: list[tuple[int, Reading]] = [(0, ())]
    for readings in parts:
        pairs = itertools.product(combined, enumerate(readings))
        combined = [(rank + n, (*before, *words)) for (rank, before), (n, words) in pairs]
        combined = sorted(combined, key=lambda pair: pair[0])[:MAX_READINGS]
    return [reading for _, reading in combined]
