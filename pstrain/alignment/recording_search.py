"""Search one recording for its text, although either may have parts that the other lacks.

The search has two stages. `RecordingSearch.cut` runs the coarse search, and divides the recording
into segments. `RecordingSearch.align` runs the Viterbi search in each segment. `spoken_words` then
reads the words from a segment's path. Costs are in spreads, which `hmm/garbage.py` defines.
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
from pstrain.frontend import recording
from pstrain.frontend.feature_store import FEWEST_FRAMES
from pstrain.frontend.features import VectorConfig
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
    place: int  # the index in `SearchText.words`; the words of a phrase share one
    phones: Sequence[Span]  # without silence; empty if the word was not found
    guessed: bool  # whether no dictionary gave its pronunciation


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
    ) -> tuple[list[TextSegment], Bools]:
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

    def whole(self) -> TextSegment:
        """Return one segment with all the words and all the frames."""
        return TextSegment(range(len(self.text.words)), 0, len(self.features))

    @property
    def spread(self) -> float:
        """The median spread of the recording's frames, as a log likelihood."""
        return float(np.median(self.scores.spreads))

    @property
    def wrong_word_cost(self) -> float:
        """The cost, in spreads, of putting the garbage model in the place of a word."""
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


def spoken_words(path: Alignment, places: Sequence[int], text: SearchText) -> Iterator[SpokenWord]:
    """Yield the words that lie on a path. A phrase gives the words of the reading that was chosen.

    `places` are the indices in `text.words` of the words that were searched for.
    """
    for span, number, chosen in zip(path.words, path.places, path.pronunciations, strict=True):
        is_of_text = 0 < number <= len(places)  # and so neither a sentence marker nor a pause
        if is_of_text and chosen not in STAND_INS:
            words = _words(text, places[number - 1], chosen, span.phones)
            yield from (word for word in words if word.phones)


def with_unspoken(found: Sequence[SpokenWord], text: SearchText) -> list[SpokenWord]:
    """Return the words that were found and those that were not, in the order of the text.

    A pause, a noise or a remark that was not found is left out.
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
    """Share the `spans` of a pronunciation's phones among the words that it consists of."""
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
