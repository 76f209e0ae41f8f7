"""Test sentences that the training text has too, and which would flatter a model."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from pstrain.formats.text.transcript import MARKERS, Line
from pstrain.text.phrase_names import expanded

Sentence = tuple[str, ...]

_COMMAND_WORDS = 3  # so short a sentence recurs in any text, and its words may occur in no other
_MIN_SENTENCES = 10  # a smaller set is closed, however long they are
_FOLD_SHARE, _MAX_FOLDS = 0.1, 10  # the share is of the training text
_NOTABLE_SHARE = 0.2


class Repeats(NamedTuple):
    folds: list[frozenset[Sentence]]  # each is tested with a language model that lacks it
    ids: list[list[str]]  # the test utterances of each fold
    note: str  # for the reader of the figure


def sentence(line: Line) -> Sentence:
    return tuple(word for word in expanded(line.words) if word not in MARKERS)


def find(training: Iterable[Line], tests: Iterable[Line]) -> Repeats:
    """Share the repeated sentences among folds, so that each leaves most of the text."""
    uses, tested = Counter(map(sentence, training)), {x.id or "": sentence(x) for x in tests}
    repeated = {name: words for name, words in tested.items() if words in uses}
    is_open = len(uses) >= _MIN_SENTENCES
    hidden = sorted({x for x in repeated.values() if is_open and len(x) > _COMMAND_WORDS})
    share = sum(map(uses.__getitem__, hidden)) / max(1, uses.total())
    n_fold = min(_MAX_FOLDS, len(hidden), math.ceil(share / _FOLD_SHARE))
    folds = [frozenset(hidden[number::n_fold]) for number in range(n_fold)]
    ids = [[name for name, words in repeated.items() if words in fold] for fold in folds]
    n_hidden, notes = sum(map(len, ids)), []
    if n_hidden:
        notes.append(
            f"{n_hidden} of the {len(tested)} test sentences are in the training text too, so "
            "they were kept out of the language model."
        )
    if (n_left := len(repeated) - n_hidden) > _NOTABLE_SHARE * len(tested):
        notes.append(
            f"{n_left} of the {len(tested)} test sentences are in the language model word for "
            "word, as in a closed set of commands. The figure does not hold for new sentences."
        )
    return Repeats(folds, ids, " ".join(notes))
