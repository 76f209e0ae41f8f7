"""Place a text on one recording, though either may have parts that the other lacks."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.alignment import anchors, segmentation
from pstrain.alignment.segmentation import Piece
from pstrain.arrays import Bools, Float32, Float64
from pstrain.errors import InputError, Kind
from pstrain.frontend import recording
from pstrain.frontend.feature_store import FEWEST_FRAMES
from pstrain.frontend.features import VectorConfig
from pstrain.hmm import search
from pstrain.hmm.batches import FramesAndWords
from pstrain.hmm.garbage import PENALTY, BaseScores
from pstrain.hmm.graph_compiler import NATURAL_SPEECH, GraphOptions, Markers
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import AlignedUtterance, Aligner
from pstrain.reporting.progress_bar import Advance, ignore
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import Lexicon

_WRONG_WORD_FRAMES, _EXTRA_SPEECH_FRAMES = 6, 20  # each costs so many frames of the penalty
_LENIENT_SEARCH = replace(search.ALIGNMENT, beam=1e-100)  # a wider beam changed no word
_MAX_COST = 200  # in natural logarithms; the beam would lose a dearer path before it could gain
_BLOCK = 6000  # frames that are scored at once


class AlignedPiece(NamedTuple):
    piece: Piece
    aligned: AlignedUtterance


@dataclass(eq=False)
class RecordingSearch:
    """The search for one text in one recording's features."""

    scorer: Scorer
    lexicon: Lexicon
    text: SearchText
    cepstra: Float32
    vectors: VectorConfig
    n_threads: int = 1
    advance: Advance = ignore  # scoring is the first half of the work, and `align` the second
    features: Float32 = field(init=False)
    scores: BaseScores = field(init=False)
    penalty: float = PENALTY  # the catch-all's, which `cut` suits to the speech
    # For each word, after `cut`: the evidence that its passage has the right text. See
    # verification.py. It is NaN for a word that the search skipped.
    evidence: Float64 = field(init=False)

    def __post_init__(self) -> None:
        n_frame = len(self.cepstra)
        if n_frame < FEWEST_FRAMES:
            raise InputError(f"its audio is too short: {n_frame} frames", kind=Kind.TOO_SHORT)
        if (self.cepstra == self.cepstra[0]).all():
            raise InputError("its audio is digital silence", kind=Kind.DIGITAL_SILENCE)
        self.features = recording.features(self.cepstra, self.vectors)
        mdef, starts = self.scorer.model.mdef, range(0, n_frame, _BLOCK)
        # One more phone stands for the words that have no pronunciation.
        width = mdef.n_phone * mdef.n_state
        costs = np.full((n_frame, width + mdef.n_state), anchors.UNKNOWN_COST, np.uint8)
        best, spreads = np.empty(n_frame, np.float32), np.empty(n_frame, np.float32)
        self.scores = BaseScores(best, spreads, costs)

        def score(start: int) -> None:
            own = slice(start, start + _BLOCK)
            block = BaseScores.of(self.scorer, self.features[own])
            best[own], spreads[own], costs[own, :width] = block

        for _ in parallel.ordered_map(score, starts, self.n_threads):
            self.advance(0.5 / len(starts))

    def cut(
        self, *, keeps_misfits: bool = False, min_evidence: float = 0
    ) -> tuple[list[Piece], Bools]:
        """Return the pieces in which text and speech agree, and which frames are not silent.

        The words of a passage with less than `min_evidence` count as not spoken.
        """
        mdef = self.scorer.model.mdef
        words = [
            [mdef.phone_index.get(phone, mdef.n_phone) for phone in word.usual.phones]
            for word in self.text.words
        ]
        spotted = anchors.spot(self.scores.costs, self.cepstra[:, 0], words, mdef, min_evidence)
        self.penalty, self.evidence = spotted.penalty, spotted.evidence
        return segmentation.cut(spotted, keeps_misfits=keeps_misfits), spotted.is_sound

    def whole(self) -> Piece:
        return Piece(range(len(self.text.words)), 0, len(self.features))

    @property
    def spread(self) -> float:
        """The usual spread of the recording's frames."""
        return float(np.median(self.scores.spreads))

    @property
    def wrong_word_cost(self) -> float:
        """What it costs, in spreads, to put the catch-all in the place of a word."""
        return _WRONG_WORD_FRAMES * self.penalty

    def _lenient_options(self) -> GraphOptions:
        """Return options under which the catch-all may replace a word, or come between two."""
        costs = self.wrong_word_cost, _EXTRA_SPEECH_FRAMES * self.penalty
        wrong_word, extra_speech = (math.exp(-min(_MAX_COST, self.spread * x)) for x in costs)
        return replace(NATURAL_SPEECH, wrong_word=wrong_word, extra_speech=extra_speech)

    def align(self, parts: Sequence[Piece], *, is_exact: bool) -> Iterator[AlignedPiece]:
        options = NATURAL_SPEECH if is_exact else self._lenient_options()
        aligner = Aligner(self.scorer, search.ALIGNMENT if is_exact else _LENIENT_SEARCH)
        garbage_scores = self.scores.garbage(self.penalty)
        markers = Markers.of(self.lexicon)

        def align_group(group: Sequence[Piece]) -> list[AlignedPiece]:
            utterances = [
                FramesAndWords(self.features[first:end], self.text.words[words.start : words.stop])
                for words, first, end in group
            ]
            scores = np.concatenate([garbage_scores[first:end] for _, first, end in group])
            aligned = aligner.align_words(utterances, markers, options, scores)
            return list(map(AlignedPiece, group, aligned))

        by_block = itertools.groupby(parts, lambda part: part.first // _BLOCK)
        groups = [list(group) for _, group in by_block]
        for done in parallel.ordered_map(align_group, groups, self.n_threads):
            self.advance(0.5 / len(groups))
            yield from done
