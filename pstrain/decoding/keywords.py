"""Turn a user's list of phrases into PocketSphinx's keyword list."""

import re
from pathlib import Path

from pstrain import files
from pstrain.errors import InputError, some_of
from pstrain.text import guessing
from pstrain.text.lexicon import Lexicon
from pstrain.text.tokens import tokenise

_LINE = re.compile(r"(.*?)\s*(?:/([^/]*)/)?")
# A longer phrase falls further short of the best phones when it is spoken, and so needs more room.
_DECADES_PER_PHONE, _MAX_DECADES = 2, 50


def keyword_list(path: Path, lexicon: Lexicon) -> str:
    """Return lines of `phrase /threshold/`, spelt as in the lexicon, which gains any guesses."""
    matches = ((n, _LINE.fullmatch(line)) for n, line in files.read_lines(path) if line[0] != "#")
    typed = [(number, match[1], match[2]) for number, match in matches if match]
    guessing.complete(lexicon, [text for _, text, _ in typed])
    lines = []
    for number, text, threshold in typed:
        words, unknown = tokenise(text, lexicon)
        if unknown or not words:
            cause = (
                some_of(list(map(lexicon.explain_unknown, unknown))) if words else "has no words"
            )
            raise InputError(cause, path, number)
        n_phone = sum(len(lexicon.entries[word].phones) for word in words)
        try:
            value = float(threshold or 10 ** -min(_MAX_DECADES, _DECADES_PER_PHONE * n_phone))
        except ValueError:
            value = 0
        if not value > 0:
            raise InputError("a threshold is a positive number, as in /1e-20/", path, number)
        lines.append(f"{' '.join(words)} /{value:g}/\n")
    if not lines:
        raise InputError("lists no keywords", path)
    return "".join(lines)
