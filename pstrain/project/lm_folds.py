"""Keep test sentences out of the language model that is built from the training text.

In many corpora, several speakers read the same sentences. A language model that has seen a test
sentence makes the error rate too low. So the repeated sentences are divided into groups, called
folds, and each fold is decoded with a language model that was built without its sentences.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from pstrain.formats.text.transcript import MARKERS, Line
from pstrain.text.phrase_names import expanded

Sentence = tuple[str, ...]

# Sentences of at most this many words stay in the language model. They recur naturally in any
# text, and their words may occur in no other sentence.
_COMMAND_WORDS = 3
# A training text with fewer different sentences is a closed set of commands, so nothing is removed.
_MIN_SENTENCES = 10
_FOLD_SHARE = 0.1  # the fraction of the training utterances that one fold should remove
_MAX_FOLDS = 10  # each fold costs the time of building one language model
# The user is told if more than this fraction of the test sentences stays in the language model.
_NOTABLE_SHARE = 0.2


class Repeats(NamedTuple):
    """The test sentences that are also in the training text, divided into groups (folds).

    Each group is decoded with a language model that was built without that group's sentences.
    """

    folds: list[frozenset[Sentence]]  # the sentences to leave out of each language model
    ids: list[list[str]]  # the ids of the test utterances in each fold
    note: str  # an explanation to print beside the error rate; it may be empty


def sentence(line: Line) -> Sentence:
    """Return the words of a transcript line, without markers such as <s> and </s>."""
    return tuple(word for word in expanded(line.words) if word not in MARKERS)


def find(training: Iterable[Line], tests: Iterable[Line]) -> Repeats:
    """Find the test sentences that are also in the training text, and divide them into groups.

    Each group (fold) will be decoded with a language model that is built without its sentences.
    Several groups are used so that each language model still has most of the training text.
    """
    counts = Counter(map(sentence, training))
    tested = {line.id or "": sentence(line) for line in tests}
    repeated = {name: words for name, words in tested.items() if words in counts}
    hidden: list[Sentence] = []
    if len(counts) >= _MIN_SENTENCES:
        hidden = sorted({words for words in repeated.values() if len(words) > _COMMAND_WORDS})
    hidden_share = sum(counts[words] for words in hidden) / max(1, counts.total())
    n_fold = min(_MAX_FOLDS, len(hidden), math.ceil(hidden_share / _FOLD_SHARE))
    folds = [frozenset(hidden[number::n_fold]) for number in range(n_fold)]
    ids = [[name for name, words in repeated.items() if words in fold] for fold in folds]
    n_hidden = sum(map(len, ids))
    return Repeats(folds, ids, _note(len(tested), n_hidden, len(repeated) - n_hidden))


def _note(n_test: int, n_hidden: int, n_left: int) -> str:
    """Say how many test sentences were kept out of the language model, and how many are in it."""
    notes = []
    if n_hidden:
        notes.append(
            f"{n_hidden} of the {n_test} test sentences are in the training text too, so "
            "they were kept out of the language model."
        )
    if n_left > _NOTABLE_SHARE * n_test:
        notes.append(
            f"{n_left} of the {n_test} test sentences are in the language model word for "
            "word, as in a closed set of commands. The figure does not hold for new sentences."
        )
    return " ".join(notes)
