"""Search one recording for its text, although either may have parts that the other lacks.

The search has two stages. `RecordingSearch.cut` runs the coarse search, and divides the recording
into segments. `RecordingSearch.align` runs the Viterbi search in each segment. Costs are in
spreads, which `hmm/garbage.py` defines.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pstrain import parallel
from pstrain.alignment import anchors, segmentation
from pstrain.alignment.segmentation import Piece
from pstrain.arrays import Bools, Float32, Float64
from pstrain.frontend import recording
from pstrain.frontend.feature_store import FEWEST_FRAMES
from pstrain.frontend.features import VectorConfig
from pstrain.hmm import batches, search
from pstrain.hmm.batches import FramesAndWords
from pstrain.hmm.garbage import PENALTY, BaseScores
from pstrain.hmm.graph_compiler import NATURAL_SPEECH, GraphOptions, Markers
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import AlignedUtterance, Aligner
from pstrain.reporting.progress_bar import Advance, ignore
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import Lexicon

# To replace a word by the garbage model costs as much as this many frames of its penalty.
_WRONG_WORD_FRAMES = 6
# To put the garbage model between two words costs as much as this many.
_EXTRA_SPEECH_FRAMES = 20
# The limit of those two costs, as a natural logarithm. With a higher cost, the beam would prune the
# garbage model's path before that path could overtake the others.
_MAX_COST = 200
# The beam for a search with the garbage model. A wider one changed no word in our trials.
_LENIENT_SEARCH = replace(search.ALIGNMENT, beam=1e-100)
# A thread scores or aligns about this many frames at a time.
_BLOCK_FRAMES = 6000


@dataclass(eq=False)
class RecordingSearch:
    """The search for one text in one recording. Making it scores the base phones in every frame."""

    scorer: Scorer
    lexicon: Lexicon  # only says how the silences are pronounced
    text: SearchText
    cepstra: Float32
    vectors: VectorConfig
    n_threads: int = 1
    advance: Advance = ignore  # scoring reports the first half of the work, and `align` the second
    features: Float32 = field(init=False)
    scores: BaseScores = field(init=False)
    penalty: float = PENALTY  # of the garbage model, in each frame; `cut` adjusts it to the speech
    # Set by `cut`: for each word, the evidence that its passage has the right text, as
    # `verification` measures it. It is NaN for a word that the coarse search skipped.
    evidence: Float64 = field(init=False)

    def __post_init__(self) -> None:
        if len(self.cepstra) < FEWEST_FRAMES:
            raise batches.too_short(len(self.cepstra))
        if (self.cepstra == self.cepstra[0]).all():
            raise batches.digital_silence()
        self.features = recording.features(self.cepstra, self.vectors)
        self.scores = self._base_scores()

    def _base_scores(self) -> BaseScores:
        """Score the base phones, and one more phone for the words that have no pronunciation."""
        mdef = self.scorer.model.mdef
        n_frame = len(self.features)
        n_base_state = mdef.n_phone * mdef.n_state
        best = np.empty(n_frame, np.float32)
        spreads = np.empty(n_frame, np.float32)
        costs = np.full((n_frame, n_base_state + mdef.n_state), anchors.UNKNOWN_COST, np.uint8)

        def score_block(first: int) -> None:
            frames = slice(first, first + _BLOCK_FRAMES)
            block = BaseScores.of(self.scorer, self.features[frames])
            best[frames] = block.best
            spreads[frames] = block.spreads
            costs[frames, :n_base_state] = block.costs

        firsts = range(0, n_frame, _BLOCK_FRAMES)
        for _ in parallel.ordered_map(score_block, firsts, self.n_threads):
            self.advance(0.5 / len(firsts))
        return BaseScores(best, spreads, costs)

    def cut(
        self, *, keeps_misfits: bool = False, min_evidence: float = 0
    ) -> tuple[list[Piece], Bools]:
        """Return the segments in which text and speech agree, and which frames are not silent.

        The words of a passage with less than `min_evidence` count as not spoken. With
        `keeps_misfits`, a word is left out only if there is too little sound for it.
        """
        mdef = self.scorer.model.mdef
        words = [
            [mdef.phone_index.get(phone, mdef.n_phone) for phone in word.usual.phones]
            for word in self.text.words
        ]
        levels = self.cepstra[:, 0]
        rough = anchors.find_words(self.scores.costs, levels, words, mdef, min_evidence)
        self.penalty = rough.penalty
        self.evidence = rough.evidence
        return segmentation.cut(rough, keeps_misfits=keeps_misfits), rough.is_sound

    def whole(self) -> Piece:
        """Return one segment with all the words and all the frames."""
        return Piece(range(len(self.text.words)), 0, len(self.features))

    @property
    def spread(self) -> float:
        """The median spread of the recording's frames, as a log likelihood."""
        return float(np.median(self.scores.spreads))

    @property
    def wrong_word_cost(self) -> float:
        """The cost, in spreads, of putting the garbage model in the place of a word."""
        return _WRONG_WORD_FRAMES * self.penalty

    def align(self, segments: Sequence[Piece], *, is_exact: bool) -> Iterator[AlignedUtterance]:
        """Yield the alignment of each segment. Its frames count from the start of the segment.

        Unless `is_exact` is set, the garbage model may replace a word, or come between two.
        """
        options = NATURAL_SPEECH if is_exact else self._lenient_options()
        aligner = Aligner(self.scorer, search.ALIGNMENT if is_exact else _LENIENT_SEARCH)
        garbage_scores = self.scores.garbage(self.penalty)
        markers = Markers.of(self.lexicon)

        def align_group(group: Sequence[Piece]) -> list[AlignedUtterance]:
            utterances = [
                FramesAndWords(self.features[first:end], self.text.words[words.start : words.stop])
                for words, first, end in group
            ]
            scores = np.concatenate([garbage_scores[first:end] for _, first, end in group])
            return aligner.align_words(utterances, markers, options, scores)

        by_block = itertools.groupby(segments, lambda segment: segment.first // _BLOCK_FRAMES)
        groups = [list(group) for _, group in by_block]
        for aligned in parallel.ordered_map(align_group, groups, self.n_threads):
            self.advance(0.5 / len(groups))
            yield from aligned

    def _lenient_options(self) -> GraphOptions:
        spread = self.spread

        def weight(cost: float) -> float:
            return math.exp(-min(_MAX_COST, spread * cost))

        return replace(
            NATURAL_SPEECH,
            wrong_word=weight(self.wrong_word_cost),
            extra_speech=weight(_EXTRA_SPEECH_FRAMES * self.penalty),
        )
