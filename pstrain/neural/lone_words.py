"""Cut words out of aligned sentences, as examples of those words when they are spoken alone.

Each hidden state of an encoder depends on the whole utterance, and so shows whether a word stands
alone. If only a few words stand alone in the training set, a network learns to hear one of those
in every short utterance. Examples of other lone words teach it to go by their sounds.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Int32, Ints, Samples
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.model.mdef_table import NONE, POSITIONS, SILENCE

_MOST_PHONES = 6  # longer words are seldom misheard
_LONGEST_PAUSE = 40  # frames
_SHARE_WITH_PAUSES = 0.5


class LoneWord(NamedTuple):
    """A short utterance that is made of some frames of a recording."""

    frames: Ints
    labels: Int32  # the senone of each of those frames
    n_recorded: int  # the number of frames in the whole recording

    def cut_from(self, samples: Samples) -> Samples:
        """Return the word's samples, given those of the whole recording."""
        edges = np.linspace(0, len(samples), self.n_recorded + 1).astype(int)
        return np.concatenate([samples[edges[frame] : edges[frame + 1]] for frame in self.frames])


class WordCutter:
    """Makes lone words from alignments by the model whose definition is `definition`."""

    def __init__(self, definition: ModelDef) -> None:
        self._definition = definition
        self._state_of = np.zeros(definition.n_senone, np.int32)
        self._state_of[definition.senones] = np.arange(definition.n_state)

    def cut(self, labels: Int32, n_word: int, rng: np.random.Generator) -> Iterator[LoneWord]:
        """Yield up to `n_word` words of a recording, chosen at random.

        `labels` has the senone of each frame.
        A word gets the senones that the decoder expects between two pauses. Some words also get
        some of the recording's first and last pause around them.
        """
        definition = self._definition
        phone_of_frame = definition.senone_phone[labels]
        states = self._state_of[labels]
        is_start = (np.diff(phone_of_frame, prepend=NONE) != 0) | (np.diff(states, prepend=0) < 0)
        edges = np.append(np.flatnonzero(is_start), len(labels))
        words = self._words(phone_of_frame[is_start])
        spoken = np.flatnonzero(~definition.is_filler[phone_of_frame])
        for index in rng.permutation(len(words))[:n_word]:
            first, rows = words[index]
            phone_edges = edges[first : first + len(rows) + 1]
            frames = np.arange(phone_edges[0], phone_edges[-1])
            row_of_frame = np.repeat(rows, np.diff(phone_edges))
            senones = definition.senones[row_of_frame, states[frames]]
            n_before, n_after = rng.integers(_LONGEST_PAUSE, size=2)
            if rng.random() >= _SHARE_WITH_PAUSES:
                n_before = n_after = 0
            before = np.arange(min(n_before, spoken[0]))
            after = np.arange(max(len(labels) - n_after, spoken[-1] + 1), len(labels))
            yield LoneWord(
                np.concatenate([before, frames, after]),
                np.concatenate([labels[before], senones, labels[after]]),
                len(labels),
            )

    def _words(self, phones: Int32) -> list[tuple[int, Int32]]:
        """Return the runs of phones that could be a word: the start and the triphones of each.

        An alignment of states does not show where words begin. But a model has the triphones for
        the start, the middle and the end of a word only if its dictionary needs them.
        """
        definition = self._definition
        pause = np.full_like(phones, definition.phone_index.get(SILENCE, NONE))
        left = np.append(pause[0], phones[:-1])
        right = np.append(phones[1:], pause[0])

        def rows(left: Int32, right: Int32, position: str) -> Int32:
            positions = np.full_like(phones, POSITIONS.index(position))
            return definition.find(np.column_stack([phones, left, right, positions]))

        starts = rows(pause, right, "b")
        middles = rows(left, right, "i")
        ends = rows(left, pause, "e")
        words = []
        for first in np.flatnonzero(starts != NONE).tolist():
            for last in range(first + 1, min(first + _MOST_PHONES, len(phones))):
                word = np.array([starts[first], *middles[first + 1 : last], ends[last]], np.int32)
                if NONE not in word:
                    words.append((first, word))
        return words
