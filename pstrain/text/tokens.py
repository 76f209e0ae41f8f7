"""Split text into the words of a lexicon."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pstrain.formats.transcript import MARKERS, PAUSE, split_words
from pstrain.text.lexicon import PUNCTUATION, Lexicon

# Dashes, ellipses, and punctuation typed with no space after it (but not that of 1,000 or 9:30).
_BETWEEN_WORDS = re.compile(r"[\u2013-\u2015\u2026\u3001\u3002\uff0c]|--+|\.\.+|[,;:!?](?=[^\W\d])")
_HYPHEN = re.compile(r"[-\u2010\u2011]")


class Words(NamedTuple):
    spelt: tuple[str, ...]  # as in the dictionary; an unknown word keeps its place
    unknown: tuple[str, ...]


def tokenise(text: str | Sequence[str], lexicon: Lexicon, strict: bool = False) -> Words:
    """Return the dictionary's words for a text, or for its tokens, whatever their case.

    Punctuation, <s> and </s> are dropped, dashes part words, and a compound that the dictionary
    lacks is read as its parts. With `strict`, as in SphinxTrain's files, only spaces part words,
    and <s>, </s> and <sil> are looked up like any other.
    """
    spelt: list[str] = []
    unknown: list[str] = []
    for token in split_words(text) if isinstance(text, str) else text:
        if not strict and token.lower() in MARKERS:
            spelt += [PAUSE] if token.lower() == PAUSE else []
            continue
        for piece in [token] if strict or lexicon.resolve(token) else _BETWEEN_WORDS.split(token):
            words = lexicon.resolve(piece) if strict else _resolve_compound(piece, lexicon)
            if words is None:
                words = (piece if strict else piece.strip(PUNCTUATION),)
                unknown += words
            spelt += words
    return Words(tuple(spelt), tuple(unknown))


def _resolve_compound(token: str, lexicon: Lexicon) -> tuple[str, ...] | None:
    """Resolve a token, or else its hyphenated parts if the dictionary has them all."""
    words = lexicon.resolve(token)
    if words is not None or lexicon.candidates(token):
        return words
    parts = [lexicon.resolve(part) for part in _HYPHEN.split(token)]
    return None if None in parts else tuple(word for part in parts for word in part or ())
