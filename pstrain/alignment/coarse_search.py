"""The coarse search: a fast alignment that may skip words of the text, and parts of the speech.

It uses only base phones, and each word's first pronunciation. Its costs are whole numbers. A cost
of 100 is one spread: the log likelihood by which a frame's best context-independent state beats the
median one.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Bytes, Int32, Ints
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.kernels import coarse_search as kernel

# A word that lasts longer than this for each of its phones is taken for a steady sound.
_MAX_FRAMES_PER_PHONE = 30

Words = Sequence[Sequence[int]]  # each word as the indices of its base phones
# The lowest and the highest position in the text to search at each time. Position n is the gap
# before word n.
Band = tuple[Int32, Int32]


class CoarsePath(NamedTuple):
    """The lowest-cost rough alignment of a text with speech, in which words may be skipped."""

    spans: Int32  # (n_word, 2): each word's first and end frame, or -1 twice if it was skipped
    edited: Bools  # (n_word + 1,): whether text and speech differ in the gap before each word
    word_costs: Ints  # (n_word,)
    cost: int  # of the whole path

    @property
    def is_found(self) -> Bools:
        return self.spans[:, 0] >= 0

    @property
    def n_word_frame(self) -> int:
        """The number of frames that lie in words."""
        return int(np.ptp(self.spans, axis=1).sum())


class CoarseSearch:
    """Aligns texts roughly with one stretch of speech, and may skip words or speech.

    `costs` says, for each frame, how far each base phone state scores below the best state.
    """

    def __init__(self, costs: Bytes, mdef: ModelDef) -> None:
        self._costs = costs
        self._n_state = mdef.n_state
        first = mdef.n_state * mdef.phone_index[SILENCE]
        # The cost of silence in each frame.
        self.pause_costs: Bytes = costs[:, first : first + mdef.n_state].min(axis=1)

    def best_path(
        self, words: Words, garbage_cost: int, edit_frames: int, band: Band | None = None
    ) -> CoarsePath:
        """Return the lowest-cost alignment of `words` with the speech.

        Speech that the text lacks costs `garbage_cost` in each frame. Each place where the text and
        the speech differ costs as much as `edit_frames` frames of such speech. `band` limits which
        words are tried at each frame. Without it, any word may lie at any time.
        """
        n_state = self._n_state
        n_time = len(self._costs) + 1
        phones = np.fromiter(itertools.chain.from_iterable(words), np.int32)
        columns = (n_state * phones[:, None] + np.arange(n_state)).astype(np.int32).ravel()
        word_starts = n_state * np.cumsum([0, *map(len, words)], dtype=np.int64)
        if band is None:
            band = np.zeros(n_time, np.int32), np.full(n_time, len(words), np.int32)
        found = kernel.find_words(
            self._costs,
            self.pause_costs,
            columns,
            word_starts,
            *band,
            garbage_cost,
            edit_frames * garbage_cost,
            _MAX_FRAMES_PER_PHONE // n_state,
        )
        return CoarsePath(*found)
