"""Align one recording with its text, although either may have parts that the other lacks.

The search has two stages. `RecordingSearch.cut` aligns roughly, and divides the recording into
segments. `RecordingSearch.align` runs the Viterbi search in each segment. `spoken_words` then reads
the words from a segment's path.

Costs are in spreads. A spread is the log likelihood by which a frame's best context-independent
state beats the median one.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.alignment import anchors, segmentation
from pstrain.alignment.segmentation import TextSegment
from pstrain.arrays import Bools, Float32, Float64
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text.dictionary import base_word
from pstrain.frontend.config import FeatureConfig
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.frontend.feature_store import FEWEST_FRAMES
from pstrain.frontend.recording import RecordingFeatures
from pstrain.hmm import batches, search
from pstrain.hmm.batches import FramesAndWords
from pstrain.hmm.garbage import PENALTY, BaseScores
from pstrain.hmm.graph_compiler import NATURAL_SPEECH, STAND_INS, GraphOptions, Markers
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import AlignedUtterance, Aligner, Alignment, Span
from pstrain.reporting.progress_bar import Advance, ignore
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import Lexicon
from pstrain.text.search_words import Pronunciation, WordKind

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


class SpokenWord(NamedTuple):
    """One word of a text, with the frames of its phones."""

    word: str
    place: int  # the index in `SearchText.words`; several words, as of a number, may share one
    phones: Sequence[Span]  # without silence; empty if the word was not found
    guessed: bool  # whether no dictionary gave its pronunciation


@dataclass(eq=False)
class RecordingSearch:
    """Aligns one text with one recording: first roughly, and then segment by segment.

    The constructor scores the base phones in every frame.
    """

    scorer: Scorer
    lexicon: Lexicon  # only says how the silences are pronounced
    text: SearchText
    cepstra: Float32
    levels: Float32  # the c0 of each frame
    config: FeatureConfig
    n_threads: int = 1
    advance: Advance = ignore  # scoring reports the first half of the work, and `align` the second
    features: RecordingFeatures = field(init=False)
    scores: BaseScores = field(init=False)
    penalty: float = PENALTY  # of the garbage model, in each frame; `cut` adjusts it to the speech
    # Set by `cut`: for each word, the evidence that its passage has the right text, as
    # `verification` measures it. It is NaN for a word that the coarse search skipped.
    evidence: Float64 = field(init=False)

    def __post_init__(self) -> None:
        if len(self.cepstra) < FEWEST_FRAMES:
            raise batches.too_short(len(self.cepstra))
        if (self.levels == self.levels[0]).all():
            raise batches.digital_silence()
        self.features = RecordingFeatures(self.cepstra, self.levels, self.config.vectors)
        self.scores = self._base_scores()

    def _base_scores(self) -> BaseScores:
        """Score the states of every base phone in each frame of the recording.

        An extra phone with a fixed cost is added. It stands for words that have no pronunciation.
        """
        mdef = self.scorer.model.mdef
        n_frame = len(self.features)
        n_base_state = mdef.n_phone * mdef.n_state
        best = np.empty(n_frame, np.float32)
        spreads = np.empty(n_frame, np.float32)
        costs = np.full((n_frame, n_base_state + mdef.n_state), anchors.UNKNOWN_COST, np.uint8)

        def score_block(first: int) -> None:
            frames = slice(first, first + _BLOCK_FRAMES)
            block = BaseScores.of(self.scorer, self.features.between(frames.start, frames.stop))
            best[frames] = block.best
            spreads[frames] = block.spreads
            costs[frames, :n_base_state] = block.costs

        firsts = range(0, n_frame, _BLOCK_FRAMES)
        for _ in parallel.ordered_map(score_block, firsts, self.n_threads):
            self.advance(0.5 / len(firsts))
        return BaseScores(best, spreads, costs)

    def cut(
        self, *, keeps_misfits: bool = False, min_evidence: float = 0
    ) -> tuple[list[TextSegment], Bools]:
        """Align roughly, and return the segments in which the text and the speech agree.

        Also return which frames are not silent. The text is checked in passages of about ten
        seconds. A passage's words count as not spoken unless they fit better than random phones by
        at least `min_evidence`. With `keeps_misfits`, even words that fit badly are kept, unless
        there is too little sound for them.
        """
        mdef = self.scorer.model.mdef
        words = [
            [mdef.phone_index.get(phone, mdef.n_phone) for phone in word.usual.phones]
            for word in self.text.words
        ]
        has_encoder = isinstance(self.config.front_end, EncoderFrontEnd)
        rule = anchors.FOR_ENCODER if has_encoder else anchors.FOR_CEPSTRA
        rough = anchors.find_words(self.scores.costs, self.levels, words, mdef, rule, min_evidence)
        self.penalty = rough.penalty
        self.evidence = rough.evidence
        return segmentation.cut(rough, keeps_misfits=keeps_misfits), rough.is_sound

    def whole(self) -> TextSegment:
        """Return one segment with all the words and all the frames."""
        return TextSegment(range(len(self.text.words)), 0, len(self.features))

    @property
    def spread(self) -> float:
        """The log likelihood by which a frame's best base phone state beats its median one.

        This is the median over the recording's frames. It is the unit of the search's costs.
        """
        return float(np.median(self.scores.spreads))

    @property
    def wrong_word_cost(self) -> float:
        """The cost of replacing a word by the garbage model, as a multiple of `self.spread`."""
        return _WRONG_WORD_FRAMES * self.penalty

    def align(
        self, segments: Sequence[TextSegment], *, is_exact: bool
    ) -> Iterator[AlignedUtterance]:
        """Yield the alignment of each segment. Its frames count from the start of the segment.

        Unless `is_exact` is set, the garbage model may replace a word, or come between two.
        """
        options = NATURAL_SPEECH if is_exact else self._lenient_options()
        aligner = Aligner(self.scorer, search.ALIGNMENT if is_exact else _LENIENT_SEARCH)
        garbage_scores = self.scores.garbage(self.penalty)
        markers = Markers.of(self.lexicon)

        def align_group(group: Sequence[TextSegment]) -> list[AlignedUtterance]:
            utterances = [
                FramesAndWords(
                    self.features.between(first, end), self.text.words[words.start : words.stop]
                )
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


def spoken_words(path: Alignment, places: Sequence[int], text: SearchText) -> Iterator[SpokenWord]:
    """Yield the words of the text that the alignment `path` holds, with their phones' frames.

    `places` are the indices in `text.words` of the words that were searched for. An item with
    several spoken forms, such as a number, gives the words of the form that the search chose.
    """
    for span, number, chosen in zip(path.words, path.places, path.pronunciations, strict=True):
        is_of_text = 0 < number <= len(places)  # and so neither a sentence marker nor a pause
        if is_of_text and chosen not in STAND_INS:
            words = _words(text, places[number - 1], chosen, span.phones)
            yield from (word for word in words if word.phones)


def with_unspoken(found: Sequence[SpokenWord], text: SearchText) -> list[SpokenWord]:
    """Return the aligned words `found` and the text's remaining words, in the text's order.

    The remaining words get no phones. Marks for pauses or noises, and comments in the text, are
    left out if they were not found.
    """
    found_places = {word.place for word in found}
    words = list(found)
    for place, word in enumerate(text.words):
        if word.is_speech and place not in found_places:
            words += _words(text, place, word.usual, ())
    return sorted(words, key=lambda word: word.place)


def _words(
    text: SearchText, place: int, chosen: Pronunciation, spans: Sequence[Span]
) -> Iterator[SpokenWord]:
    """Split the aligned pronunciation `chosen` into its words, and yield each with its phones.

    `place` is its index in `text.words`, where one item, such as a number, may be several spoken
    words. `spans` has the frames of each of its phones.
    """
    search_word = text.words[place]
    remaining = iter(spans)
    for entry in chosen.entries:
        entry_spans = itertools.islice(remaining, len(entry.phones))
        phones = [span for span in entry_spans if span.name != SILENCE]
        if search_word.kind is WordKind.REMARK:
            spelling = text.tokens[text.token_indices[place]].written
        else:
            spelling = base_word(entry.word)
        yield SpokenWord(spelling, place, phones, entry.word in search_word.guessed)
