"""People's ratings of phones, from 0 to 2, as a column of a table of expected phones."""

import math
from collections import defaultdict
from pathlib import Path

import numpy as np

from pstrain.arrays import Float64
from pstrain.errors import InputError
from pstrain.formats.text import table
from pstrain.pronunciation import listed_phones
from pstrain.pronunciation.sentences import Sentence

BEST = 2
_COLUMNS = ("score", "rating", "accuracy")

Ratings = list[list[float]]  # of one utterance, by word and phone; NaN where there is none


def read(path: Path) -> dict[str, Ratings]:
    """Return each utterance's ratings, in the order in which `listed_phones` gives its phones."""
    header = table.find_header(path, listed_phones.is_header)
    column = next((name for name in _COLUMNS if header and name in header.names), None)
    if not (header and column):
        raise InputError("needs the columns utterance, word_index, word, phone and score", path)
    words: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for utterance, index, entry, cells in listed_phones.table_rows(path, header):
        typed = cells[column].split() or [""] * len(entry.phones)
        if len(typed) != len(entry.phones):
            cause = f"has {len(entry.phones)} phones, but {len(typed)} in the column {column}"
            raise InputError(cause, path, entry.line)
        words[utterance][index] += (_rating(text, path, entry.line) for text in typed)
    return {name: [own[index] for index in sorted(own)] for name, own in words.items()}


def _rating(text: str, path: Path, line: int) -> float:
    if text.upper() in ("", "NA", "NAN"):  # as data frames save an empty cell
        return math.nan
    try:
        if 0 <= (rating := float(text.replace(",", "."))) <= BEST:
            return rating
    except ValueError:
        pass
    raise InputError(f"a rating is a number from 0 to {BEST}, not '{text}'", path, line)


def of_sentence(sentence: Sentence, ratings: Ratings | None) -> Float64:
    """Return the rating of each of a sentence's phones, or NaN."""
    values = np.full(len(sentence.phones), np.nan)
    for index, word in enumerate(sentence.words if ratings else ()):
        is_own = sentence.owners == index
        if ratings and len(own := ratings[word.place]) == is_own.sum():  # else it lists a noise
            values[is_own] = own
    return values
