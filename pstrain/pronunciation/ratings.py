"""Read people's ratings of phones, from 0 to 2, from a column of a table of expected phones."""

import math
from collections import defaultdict
from pathlib import Path

import numpy as np

from pstrain.arrays import Float64
from pstrain.errors import InputError
from pstrain.formats.text import table
from pstrain.pronunciation import listed_phones
from pstrain.pronunciation.evidence import Sentence

BEST = 2  # the rating of a perfect phone
_COLUMNS = ("score", "rating", "accuracy")  # the names that the column of ratings may have

Ratings = list[list[float]]  # of one utterance, by word and phone; NaN where there is none


def read(path: Path) -> dict[str, Ratings]:
    """Read a table of human ratings of phones, and return them by utterance id.

    Each utterance has a list for each word, in order, with a rating or NaN for each phone.
    """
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
    return {name: listed_phones.in_order(by_index) for name, by_index in words.items()}


def _rating(text: str, path: Path, line: int) -> float:
    if text.upper() in ("", "NA", "NAN"):  # as data frames save an empty cell
        return math.nan
    try:
        rating = float(text.replace(",", "."))
    except ValueError:
        rating = math.nan
    if not 0 <= rating <= BEST:
        raise InputError(f"a rating is a number from 0 to {BEST}, not '{text}'", path, line)
    return rating


def of_sentence(sentence: Sentence, ratings: Ratings | None) -> Float64:
    """Return the human rating of each phone of a sentence, or NaN where there is none.

    `ratings` are those of the whole utterance that holds the sentence.
    """
    values = np.full(len(sentence.phones), np.nan)
    if not ratings:
        return values
    for index, word in enumerate(sentence.words):
        is_in_word = sentence.owners == index
        # The counts differ if the word's listed phones include a noise, which is not scored.
        if len(ratings[word.place]) == is_in_word.sum():
            values[is_in_word] = ratings[word.place]
    return values
