"""Align one recording with an imperfect text, and give each word its times and a confidence.

`TextAligner.place` searches the recording segment by segment, and joins the paths. `refine` then
moves the phone boundaries, and `Placement.timed` converts frames to milliseconds.
"""

import io
import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pstrain.alignment import boundaries, expected_times, fit, segmentation, verification
from pstrain.alignment.recording_search import (
    RecordingSearch,
    SpokenWord,
    spoken_words,
    with_unspoken,
)
from pstrain.alignment.segmentation import TextSegment
from pstrain.arrays import Bools, Float32, Float64, Ints
from pstrain.errors import InputError, Kind
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.frontend.config import FeatureConfig
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.frontend.recording import Recording
from pstrain.hmm.garbage import PENALTY
from pstrain.hmm.graph_compiler import STAND_INS
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import Alignment, Span
from pstrain.reporting.progress_bar import Advance, ignore
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import GARBAGE, Lexicon
from pstrain.text.tokens import Token
from pstrain.timings.timed_text import (
    GARBAGE_LABEL,
    AlignedWord,
    Stretch,
    TimedPhone,
    TimedToken,
    TimedUtterance,
    boundaries_ms,
)

# In the fit, a word that was not found counts as this many frames for each of its phones.
_ABSENT_FRAMES_PER_PHONE = 8
# A word's odds grow by the factor e for each this many spreads by which it beats the garbage model.
_CONFIDENCE_SCALE = 1.5
# The confidence of a word with no pronunciation, about which the audio can say nothing.
_UNKNOWN_WORD_CONFIDENCE = 0.5
_MAPPED_PENALTY = 0.5  # the garbage model's, in spreads for each frame, if the phones are mapped
# A text is too short to verify if it has at most this many words, in at most this many frames.
_SHORT_TEXT_WORDS = 3
_SHORT_TEXT_FRAMES = 1000
_LONG_SOUND_FRAMES = 100  # longer than a breath


@dataclass(eq=False)
class Placement:
    """Where the words of a text lie among the frames of a recording."""

    text: SearchText
    words: list[SpokenWord]  # with those that were not found
    confidences: list[float]  # for each of `words`
    untranscribed: list[tuple[int, int]]  # the first and end frames of sound that the text lacks
    fit: float
    frame_ms: Ints  # (n_frame + 1,): when each frame begins, and when the last ends
    # The rest serves to refine the boundaries. Its phones include the pauses.
    phone_firsts: Ints  # (n_phone + 1,): the first frame of each phone, and the end of the last
    phone_labels: Ints  # (n_phone,): the index of each base phone; -1 for the garbage model
    fine_cepstra: Float32 | None = None  # for `boundaries.Phones`; None if nothing is to be refined

    def move(self, times: Float64) -> None:
        """Give the boundaries between the phones new times, in milliseconds."""
        frame_ms = np.interp(np.arange(len(self.frame_ms)), self.phone_firsts, times)
        self.frame_ms = np.rint(frame_ms).astype(int)

    def timed(self, name: str) -> TimedUtterance:
        """Convert the alignment from frames to milliseconds, as an utterance with the id `name`."""
        frame_ms = self.frame_ms.data  # which gives plain ints, without a list of all of them
        words = []
        words_of_token: list[list[AlignedWord]] = [[] for _ in self.text.tokens]
        for word, confidence in zip(self.words, self.confidences, strict=True):
            aligned = _aligned_word(word, confidence, frame_ms)
            words.append(aligned)
            words_of_token[self.text.token_indices[word.place]].append(aligned)
        tokens = list(map(_timed_token, self.text.tokens, words_of_token))
        stretches = [Stretch(frame_ms[first], frame_ms[end]) for first, end in self.untranscribed]
        return TimedUtterance(name, frame_ms[-1], round(self.fit, 3), words, tokens, stretches)


def _aligned_word(word: SpokenWord, confidence: float, frame_ms: Sequence[int]) -> AlignedWord:
    phones = []
    for span in word.phones:
        label = GARBAGE_LABEL if span.name == GARBAGE else span.name
        phones.append(TimedPhone(label, frame_ms[span.first], frame_ms[span.end]))
    start_ms = phones[0].start_ms if phones else None
    end_ms = phones[-1].end_ms if phones else None
    return AlignedWord(word.word, start_ms, end_ms, phones, round(confidence, 3), word.guessed)


def _timed_token(token: Token, words: Sequence[AlignedWord]) -> TimedToken:
    return TimedToken(token.written, None, None, []).of_words(words)


@dataclass(frozen=True)
class TextAligner:
    """Aligns recordings with their texts, which may be imperfect, using one acoustic model."""

    scorer: Scorer
    config: FeatureConfig
    lexicon: Lexicon
    is_exact: bool = False  # whether to assume that every word was spoken, and nothing else
    refines: bool = True  # whether `place` computes the extra cepstra that `refine` needs
    min_evidence: float = 0  # in spreads; the words of a passage with less count as not spoken
    # Whether the model's phones are borrowed from another language. Right words then often fit
    # badly, so the garbage model is slower to replace them.
    is_mapped: bool = False
    # Whether a text that is too short to verify gets times wherever there is sound for it.
    trusts_short_texts: bool = False

    def for_checking(self, min_evidence: float = 0) -> "TextAligner":
        """Return a copy for finding the speech whose text is right. Its times are not refined."""
        return replace(self, refines=False, min_evidence=min_evidence, trusts_short_texts=False)

    def place(
        self,
        sound: Recording,
        text: SearchText,
        n_threads: int = 1,
        advance: Advance = ignore,
        fixed: Sequence[TextSegment] | None = None,
    ) -> Placement:
        """Align one recording with its text. Several threads may call this at once.

        If `fixed` segments are given, only they are aligned, and their text is taken to be exact.
        """

        def searched(cepstra: Float32, levels: Float32) -> Placement:
            search = RecordingSearch(
                self.scorer, self.lexicon, text, cepstra, levels, self.config, n_threads, advance
            )
            return self._placement(search, sound.seconds, fixed)

        front_end = self.config.front_end
        if not self.refines:
            (cepstra,), levels = sound.cepstra_and_levels([front_end], n_threads)
            return searched(cepstra, levels)
        front_ends = [front_end, boundaries.front_end(front_end)]
        (cepstra, fine_cepstra), levels = sound.cepstra_and_levels(front_ends, n_threads)
        boundaries.centre(fine_cepstra)
        # The search and the fine cepstra each need much memory, so those wait in a file.
        with tempfile.TemporaryFile() if sound.is_long else io.BytesIO() as file:
            shape = fine_cepstra.shape
            file.write(fine_cepstra.data)
            del fine_cepstra
            placement = searched(cepstra, levels)
            file.seek(0)
            placement.fine_cepstra = np.frombuffer(file.read(), np.float32).reshape(shape)
        return placement

    def _placement(
        self, search: RecordingSearch, seconds: float, fixed: Sequence[TextSegment] | None
    ) -> Placement:
        """Run the search of a recording that lasts for `seconds`, and return its result."""
        text = search.text
        n_frame = len(search.features)
        is_trusted = self.trusts_short_texts and _is_short(text, n_frame)
        segments, is_sound = search.cut(min_evidence=-math.inf if is_trusted else self.min_evidence)
        if fixed is not None:
            segments = [segment._replace(end=min(segment.end, n_frame)) for segment in fixed]
            path = _aligned(search, segments, is_exact=True)
        elif self.is_exact:  # the coarse search then only lowers a wrong text's confidence
            search.penalty = PENALTY
            path = _aligned(search, [search.whole()], is_exact=True)
        else:
            if self.is_mapped:
                search.penalty = _MAPPED_PENALTY
            path = _aligned(search, segments, is_exact=False)
            if is_trusted and path.is_empty and is_sound.any():
                path = _aligned(search, [search.whole()], is_exact=True)
        frame_ms = boundaries_ms(self.config.front_end, n_frame, seconds)
        placement = path.placement(None if self.is_exact else is_sound, frame_ms)
        mdef = self.scorer.model.mdef
        # The base phones' scores, which are at hand, are all that such a model has.
        if self.refines and len(mdef.triphones) == mdef.n_phone:
            firsts = path.expected_firsts(placement)
            placement.move(np.interp(firsts, np.arange(len(frame_ms)), frame_ms))
        return placement

    def refine(self, placements: Sequence[Placement]) -> None:
        """Move the phone boundaries of aligned recordings to where the sound changes.

        The recordings are processed together, and each of `placements` is updated in place.
        """
        refinable = []
        recordings = []
        for placement in placements:
            if placement.fine_cepstra is not None:
                times = placement.frame_ms[placement.phone_firsts].astype(float)
                phones = boundaries.Phones(placement.phone_labels, times, placement.fine_cepstra)
                refinable.append(placement)
                recordings.append(phones)
        if not recordings:
            return
        settings = boundaries.front_end(self.config.front_end)
        refined = boundaries.refined(recordings, settings, is_mapped=self.is_mapped)
        for placement, times in zip(refinable, refined, strict=True):
            placement.move(times)


def _is_short(text: SearchText, n_frame: int) -> bool:
    """Return whether a text and its recording are like an item of a word list."""
    n_word = sum(word.is_speech for word in text.words)
    return n_word <= _SHORT_TEXT_WORDS and n_frame <= _SHORT_TEXT_FRAMES


def _aligned(
    search: RecordingSearch, segments: Sequence[TextSegment], *, is_exact: bool
) -> "_JoinedPath":
    """Align each segment, and join the paths. With `is_exact`, it is an error if one has none."""
    path = _JoinedPath(search)
    for segment, aligned in zip(segments, search.align(segments, is_exact=is_exact), strict=True):
        if is_exact and aligned.result.problem:
            raise aligned.result.problem
        if aligned.alignment:
            path.add(segment, aligned.alignment)
    return path


class _JoinedPath:
    """Joins the alignments of a recording's segments into one alignment of the whole recording.

    Frames that are in no segment get the score of the garbage model.
    """

    def __init__(self, search: RecordingSearch) -> None:
        n_frame = len(search.features)
        self._search = search
        self._mdef = search.scorer.model.mdef
        self._garbage_scores = search.scores.garbage(search.penalty)
        # These four have a value for each frame.
        self._scores = self._garbage_scores.astype(np.float64)
        self._is_unexplained = np.ones(n_frame, bool)  # by the text
        self._is_filler = np.ones(n_frame, bool)
        self._is_pause = np.zeros(n_frame, bool)
        self._phones = {0: SILENCE, n_frame: SILENCE}  # by their first frames
        self._found: list[SpokenWord] = []

    @property
    def is_empty(self) -> bool:
        """Whether no word of the text was found."""
        return not self._found

    def add(self, segment: TextSegment, path: Alignment) -> None:
        """Append `path`, which is the alignment of the recording's next segment."""
        offset = segment.first
        frames = slice(segment.first, segment.end)
        self._scores[frames] = path.scores
        self._is_filler[frames] = fit.filler_frames(path, self._mdef)
        for span, chosen in zip(path.words, path.pronunciations, strict=True):
            self._is_unexplained[offset + span.first : offset + span.end] = chosen in STAND_INS
        for span in path.phones:
            self._phones[offset + span.first] = span.name
            self._is_pause[offset + span.first : offset + span.end] = span.name == SILENCE
        self._phones[segment.end] = SILENCE  # unless the next segment begins there
        for word in spoken_words(path, segment.words, self._search.text):
            spans = [
                Span(span.name, offset + span.first, offset + span.end, 0) for span in word.phones
            ]
            self._found.append(word._replace(phones=spans))

    def placement(self, is_sound: Bools | None, frame_ms: Ints) -> Placement:
        """Return the whole recording's alignment, with a confidence for each word.

        Sound that the text lacks is marked only if `is_sound`, a flag for each frame, is given.
        """
        text = self._search.text
        words = with_unspoken(self._found, text)
        absent = {word.place for word in words if not word.phones}
        n_absent_phone = sum(len(text.words[place].usual.phones) for place in absent)
        if not self._found and len(frame_ms) <= n_absent_phone * self._mdef.n_state:
            raise InputError("its audio is too short for its text", kind=Kind.TOO_SHORT)
        untranscribed = []
        if is_sound is not None:
            untranscribed = segmentation.untranscribed(self._unexplained(is_sound), is_sound)
        firsts = sorted(self._phones)
        labels = [self._mdef.phone_index.get(self._phones[first], -1) for first in firsts[:-1]]
        return Placement(
            text,
            words,
            self._confidences(words),
            untranscribed,
            self._fit(n_absent_phone),
            frame_ms,
            np.array(firsts),
            np.array(labels),
        )

    def _unexplained(self, is_sound: Bools) -> Bools:
        """Return whether each frame is left unexplained by the text.

        An encoder may give music the features of silence. So for such a model, a pause does not
        explain a long sound.
        """
        result = self._is_unexplained.copy()
        if isinstance(self._search.config.front_end, EncoderFrontEnd):
            for first, end in segmentation.untranscribed(self._is_pause, is_sound):
                if is_sound[first:end].sum() >= _LONG_SOUND_FRAMES:
                    result[first:end] = True
        return result

    def expected_firsts(self, placement: Placement) -> Float64:
        """Return the mean frame of each boundary between phones, over the paths near this one."""
        firsts = placement.phone_firsts
        # No phone may grow into sound that the text does not explain.
        is_unmodelled = self._is_unexplained[firsts[:-1]] | (placement.phone_labels < 0)
        is_fixed = np.append(True, is_unmodelled) | np.append(is_unmodelled, True)
        return expected_times.expected_firsts(
            self._search.scores, self._mdef.n_state, placement.phone_labels, firsts, is_fixed
        )

    def _confidences(self, words: Sequence[SpokenWord]) -> list[float]:
        """Return each word's confidence, from 0 to 1.

        It is the word's posterior against the garbage model, times the probability that the text
        around the word matches the speech.
        """
        search = self._search
        margins = np.concatenate([[0], np.cumsum(self._scores - self._garbage_scores)])
        margins /= search.spread
        evidence = verification.interpolated(search.evidence, range(len(search.evidence)))
        passage_is_right = verification.probability(evidence)
        return [
            _confidence(word.phones, margins, search.wrong_word_cost)
            * float(passage_is_right[word.place])
            for word in words
        ]

    def _fit(self, n_absent_phone: int) -> float:
        """Return how well the text fits the whole recording. A lower value is worse.

        `n_absent_phone` counts the phones of the words that were not found. Each of them is scored
        as a few frames of the garbage model.
        """
        search = self._search
        return fit.measure(
            self._scores - search.scores.best,
            self._is_filler,
            search.scores.costs.argmin(axis=1),
            self._mdef,
            n_absent_frame=_ABSENT_FRAMES_PER_PHONE * n_absent_phone,
            absent_gain=-search.penalty * search.spread,
        )


def _confidence(phones: Sequence[Span], margins: Float64, wrong_word_cost: float) -> float:
    """Return a word's posterior probability against the garbage model in the same frames.

    `phones` are the word's aligned phones. `margins` is the cumulative sum, over frames, of the
    scaled log likelihood by which the alignment beats the garbage model. `wrong_word_cost` is the
    cost of replacing the word by that model.
    """
    if not phones:
        return 0.0
    if phones[0].name == GARBAGE:
        return _UNKNOWN_WORD_CONFIDENCE
    margin = margins[phones[-1].end] - margins[phones[0].first] + wrong_word_cost
    return (1 + math.tanh(margin / _CONFIDENCE_SCALE / 2)) / 2  # the logistic function
