"""Align speech with its expected phones, and compute the posteriors that score each phone.

Each recording goes through these steps, and its audio file is read only once:

1. A fast, rough alignment divides it into segments, leaving out sound that has no text.
2. Each segment is aligned under several VTLN warps, and the likeliest alignment is kept.
3. Words that were not spoken are taken out of that alignment (omissions.py).
4. Each frame gets its posteriors (posteriors.py), and the text is checked (text_match.py).
5. The segment is cut into sentences of a few seconds, which are the unit of scoring.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np

from pstrain import parallel
from pstrain.alignment import segmentation, speech
from pstrain.alignment.recording_search import (
    RecordingSearch,
    SpokenWord,
    spoken_words,
    with_unspoken,
)
from pstrain.alignment.segmentation import TextSegment
from pstrain.alignment.texts import Texts
from pstrain.arrays import Bools, Float32, Floats, Ints, Samples
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.frontend import vtln
from pstrain.frontend.feature_store import FEWEST_FRAMES
from pstrain.frontend.recording import Recording
from pstrain.frontend.settings import AnyFrontEnd, FrontEnd
from pstrain.hmm.batches import FramesAndWords
from pstrain.hmm.graph_compiler import Markers
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import AlignedUtterance, Aligner
from pstrain.model import AcousticModel
from pstrain.pronunciation import omissions, posteriors, substitutes, text_match, voice
from pstrain.pronunciation.omissions import OmissionSearch
from pstrain.pronunciation.posteriors import FrameEvidence
from pstrain.pronunciation.text_match import TextJudge
from pstrain.pronunciation.utterance_audio import (
    NO_CLEANING,
    CleanedRecording,
    Cleaning,
    UtteranceAudio,
)
from pstrain.pronunciation.voice import Sound
from pstrain.reporting import progress_bar
from pstrain.reporting.faults import Skip
from pstrain.reporting.progress_bar import Advance, ignore
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import GARBAGE, Lexicon
from pstrain.text.search_words import SearchWord
from pstrain.timings.timed_text import Stretch, boundaries_ms

_MAX_SENTENCE_MS = 20_000  # an embedder's encoder takes a whole sentence at once
_MARGIN_MS = 1000  # the most that is kept before a segment's first word, and after its last
_MIN_CREDIT = 0.5  # about one right text in 150 has less credit, and five wrong ones in six
_MIN_RIGHT_SHARE = 1 / 3  # of the words; fewer may match a different text by chance
# Segments are aligned in batches, since each call of the search has a fixed cost. Their recordings
# are held in memory meanwhile, so a corpus is taken in groups of limited length.
_GROUP_SECONDS = 160  # of audio in a group, for each thread
_BATCHES_PER_THREAD = 2  # in a group
_MIN_BATCH_FRAMES = 4000  # a smaller batch would waste time
_MAX_BATCH_FRAMES = 16_000  # a larger batch would waste memory
_COARSE_SHARE = 0.2  # of the work, for the progress bar

_Item = TypeVar("_Item")


class Evidence(NamedTuple):
    """The times and the posteriors that one model gives to the phones of a sentence."""

    times: Ints  # (n, 2): each phone's start and end, in milliseconds from the sentence's start
    log_posteriors: Floats  # (n, n_phone): the mean over the phone's frames, for every model phone


@dataclass(frozen=True, eq=False)
class Sentence:
    """A few seconds of aligned words, whose pronunciation is scored together.

    Each array has a row for each phone of the words. Silences and noises have no row.
    """

    audio: UtteranceAudio
    stretch: Stretch  # where the sentence lies in its utterance
    words: Sequence[SpokenWord]
    owners: Ints  # the index in `words` of each phone's word
    phones: Ints  # as the acoustic model numbers them
    evidence: Evidence  # the acoustic model's
    shortfalls: Floats  # the mean, over the phone's frames, of `FrameEvidence.shortfalls`
    unknown: list[Stretch]  # the words that have no pronunciation, timed from the sentence's start
    rival_likelihoods: Floats  # (n, n_phone): see substitutes.py

    def samples(self, rate: float) -> Float32:
        """Return the sentence's audio at a sample rate, with values from -1 to 1."""
        return self.audio.on_unit_scale(self.stretch.span, rate)


class AlignedSpeech(NamedTuple):
    """An aligned utterance: its sentences, and how its speech differs from its text."""

    audio: UtteranceAudio
    sentences: list[Sentence]
    unspoken: list[SpokenWord]  # the words of the text that were not found
    n_unspoken_phone: int  # in those words
    untranscribed: list[Stretch]  # sound that the text lacks
    sound: Sound
    credit: float  # the factor on the utterance's score; under 1 if the text may be wrong

    @property
    def utterance(self) -> Utterance:
        return self.audio.utterance

    @property
    def matches_text(self) -> bool:
        """Whether the speaker seems to have read the given text, or at least a part of it."""
        return self.credit >= _MIN_CREDIT

    def check_scorable(self) -> None:
        """Raise InputError if the text has only noises and words with no pronunciation."""
        if self.matches_text and not self.sentences and not self.n_unspoken_phone:
            raise InputError("the text has no word that can be scored")


@dataclass(frozen=True)
class SentenceAligner:
    """Aligns a corpus with one model, and cuts each utterance at pauses, for scoring.

    Each resulting stretch of a few seconds is called a sentence.
    """

    model: AcousticModel
    lexicon: Lexicon
    evidence: float  # the number of frames that each phone counts as: see posteriors.py
    n_threads: int
    cleaning: Cleaning = NO_CLEANING
    checks_text: bool = True  # whether to look for unspoken words, and for a wrong text

    @cached_property
    def _scorer(self) -> Scorer:
        return self.model.scorer()

    def each(
        self,
        corpus: Sequence[Utterance],
        texts: Texts,
        advance: Advance = ignore,
        *,
        keeps_audio: bool = False,
    ) -> Iterator[AlignedSpeech | Skip]:
        """Align each utterance in order, and yield the result or the reason for skipping it.

        An utterance's audio stays cached until the caller asks for the next utterance. Using the
        audio after that reads its file again. With `keeps_audio`, it stays until it is released.
        """

        def recording_of(utterance: Utterance) -> CleanedRecording:
            return UtteranceAudio(utterance, self.cleaning).recording(self.model.sample_rate)

        # The coarse search reports its progress as half of a whole.
        coarse_advance = progress_bar.part(advance, 2 * _COARSE_SHARE)
        pairs = speech.each_recording(
            corpus, texts, recording_of, self._divide, self.n_threads, coarse_advance
        )
        outcomes = (outcome for _, outcome in pairs)
        search = _SegmentSearch(self, self._scorer, Markers.of(self.lexicon))
        for group in _in_groups(outcomes, _seconds_held, _GROUP_SECONDS * self.n_threads):
            divisions = [outcome for outcome in group if not isinstance(outcome, Skip)]
            segments = [segment for division in divisions for segment in division.segments()]
            results = search.align_all(segments)
            for outcome in group:
                if isinstance(outcome, Skip):
                    yield outcome
                    continue
                of_recording = []
                for result in itertools.islice(results, len(outcome.pieces)):
                    of_recording.append(result)
                    advance((1 - _COARSE_SHARE) / len(corpus) / len(outcome.pieces))
                try:
                    joined = _joined(outcome, of_recording)
                except InputError as error:
                    yield Skip.of(outcome.recording.audio.utterance.id, error)
                else:
                    yield joined
                if not keeps_audio:
                    outcome.recording.audio.release()

    def one(self, audio: UtteranceAudio, text: SearchText) -> AlignedSpeech:
        """Align one utterance as `each` does, but raise InputError instead of skipping it."""
        recording = audio.recording(self.model.sample_rate)
        division = self._divide(recording, text, self.n_threads, ignore)
        search = _SegmentSearch(self, self._scorer, Markers.of(self.lexicon))
        return _joined(division, list(search.align_all(division.segments())))

    def align(
        self, corpus: Sequence[Utterance], texts: Texts, advance: Advance = ignore
    ) -> tuple[list[AlignedSpeech], list[Skip]]:
        """Return the utterances that were aligned, and why the others were skipped."""
        outcomes = list(self.each(corpus, texts, advance))
        aligned = [outcome for outcome in outcomes if not isinstance(outcome, Skip)]
        skipped = [outcome for outcome in outcomes if isinstance(outcome, Skip)]
        return aligned, sorted(skipped)

    def _divide(
        self,
        recording: CleanedRecording,
        text: SearchText,
        n_threads: int,
        advance: Advance,
    ) -> "_Division":
        """Align one recording roughly with its text, and divide it into segments.

        A word is left out of the segments only if there is too little sound for it.
        """
        sound = voice.sound_in(recording, self.model.sample_rate)
        if sound == Sound.NOTHING:
            return _Division(recording, text, sound, [], [], None)
        front_end = self.model.front_end
        (cepstra,), levels = recording.cepstra_and_levels([front_end], n_threads)
        search = RecordingSearch(
            self._scorer, self.lexicon, text, cepstra, levels, self.model.config, n_threads, advance
        )
        # No passage is refused here, since `TextJudge` is more tolerant of poor speech.
        pieces, is_sound = search.cut(keeps_misfits=True, min_evidence=-math.inf)
        pieces = pieces or [search.whole()]
        is_free = np.ones(len(cepstra), bool)
        for piece in pieces:
            is_free[piece.first : piece.end] = False
        frame_ms = 1000 * _frame_seconds(front_end)
        untranscribed = [
            Stretch(round(frame_ms * first), round(frame_ms * end)).shifted(recording.offset_ms)
            for first, end in segmentation.untranscribed(is_free, is_sound)
        ]
        phones = [word.usual.phones for word in text.words]
        judge = TextJudge(self._scorer, phones, search.evidence, len(cepstra), len(pieces))
        analysis = _Analysis(cepstra, omissions.loud_frames(levels), search.spread, judge)
        return _Division(recording, text, sound, pieces, untranscribed, analysis)


class _Analysis(NamedTuple):
    """Measurements of a whole recording, which are needed again when its segments are aligned."""

    cepstra: Float32
    is_loud: Bools  # for each frame
    spread: float  # the recording's unit of log likelihood: see hmm/garbage.py
    judge: TextJudge


class _Division(NamedTuple):
    """A recording and its text, divided into segments by a fast, rough alignment."""

    recording: CleanedRecording
    text: SearchText
    sound: Sound
    pieces: list[TextSegment]  # the words and the frames of each segment
    untranscribed: list[Stretch]
    analysis: _Analysis | None  # None if the recording has nothing like speech

    def segments(self) -> list["_Segment"]:
        if self.analysis is None:
            return []
        return [_Segment(self.recording, self.text, self.analysis, piece) for piece in self.pieces]


class _Segment(NamedTuple):
    """One segment of a recording, with all the data that is needed to align it.

    Segments of different recordings can therefore be aligned in one batch.
    """

    recording: CleanedRecording
    text: SearchText  # of the whole recording
    analysis: _Analysis
    piece: TextSegment

    @property
    def words(self) -> Sequence[SearchWord]:
        return self.text.words[self.piece.words.start : self.piece.words.stop]

    @property
    def n_frame(self) -> int:
        return self.piece.end - self.piece.first

    def span(self, front_end: AnyFrontEnd) -> tuple[float, float]:
        """Return the segment's start and end in the recording, in seconds."""
        step = _frame_seconds(front_end)
        is_last = self.piece.end == len(self.analysis.cepstra)
        return step * self.piece.first, self.recording.seconds if is_last else step * self.piece.end

    def cepstra(self, front_end: AnyFrontEnd, warps: Sequence[FrontEnd]) -> list[Float32]:
        """Return the segment's unwarped cepstra, and then its cepstra for each VTLN warp."""
        whole = self.analysis.cepstra
        if not warps:
            return [whole[self.piece.first : self.piece.end]]
        if self.n_frame == len(whole):
            return [whole, *self.recording.cepstra(warps)]
        # The warped cepstra come from the segment's samples alone. So must the unwarped ones, or
        # they would differ in length and in the estimate of noise, and could not be compared.
        start, end = self.span(front_end)

        def read(span: tuple[float, float] | None) -> Samples:
            return self.recording.read((start + span[0], start + span[1]) if span else (start, end))

        return Recording(read, end - start).cepstra([front_end, *warps])


class _SegmentResult(NamedTuple):
    sentences: list[Sentence]  # empty if the segment's text is clearly wrong
    credit: float
    n_word: int


class _SegmentSearch:
    """Aligns segments with their words, and cuts them at pauses into short sentences."""

    def __init__(self, settings: SentenceAligner, scorer: Scorer, markers: Markers) -> None:
        self._settings = settings
        self._model = settings.model
        self._scorer = scorer
        self._markers = markers
        self._warps = vtln.alternatives(settings.model.front_end)

    def align_all(self, segments: Sequence[_Segment]) -> Iterator[_SegmentResult | InputError]:
        """Yield the sentences of each segment, or why it could not be aligned."""
        n_threads = self._settings.n_threads
        size = sum(segment.n_frame for segment in segments) / (_BATCHES_PER_THREAD * n_threads)
        size = min(max(size, _MIN_BATCH_FRAMES), _MAX_BATCH_FRAMES)
        batches = _in_groups(segments, lambda segment: segment.n_frame, size)
        for results in parallel.ordered_map(self._align_batch, batches, n_threads):
            yield from results

    def _align_batch(self, segments: Sequence[_Segment]) -> list[_SegmentResult | InputError]:
        alignments = self._likeliest(segments)
        if self._settings.checks_text:
            alignments = list(map(self._without_unspoken, segments, alignments))
        found = [aligned for aligned in alignments if not aligned.result.problem]
        tables = iter(posteriors.of_frames(found, self._scorer, self._settings.evidence))
        return [
            aligned.result.problem or self._result(segment, aligned, next(tables))
            for segment, aligned in zip(segments, alignments, strict=True)
        ]

    def _likeliest(self, segments: Sequence[_Segment]) -> list[AlignedUtterance]:
        """Align each segment unwarped and with each VTLN warp, and keep its best alignment."""
        aligner = Aligner(self._scorer)
        vectors = self._model.config.vectors

        def align(cepstra: Sequence[Float32]) -> list[AlignedUtterance]:
            utterances = [
                FramesAndWords(vectors.compute(frames), segment.words)
                for segment, frames in zip(segments, cepstra, strict=True)
            ]
            return aligner.align_words(utterances, self._markers)

        def log_likelihood(aligned: AlignedUtterance) -> float:
            return aligned.result.log_likelihood if aligned.alignment else -math.inf

        by_segment = [segment.cepstra(self._model.front_end, self._warps) for segment in segments]
        unwarped, *warped = zip(*by_segment, strict=True)
        best = align(unwarped)
        for cepstra in warped:
            best = [
                max(pair, key=log_likelihood) for pair in zip(best, align(cepstra), strict=True)
            ]
        return best

    def _without_unspoken(self, segment: _Segment, forced: AlignedUtterance) -> AlignedUtterance:
        if len(forced.features) < FEWEST_FRAMES:
            return forced
        # The segment's cepstra may reach one frame past the end of the recording's.
        frames = segment.piece.first + np.arange(len(forced.features))
        is_loud = segment.analysis.is_loud.take(frames, mode="clip")
        search = OmissionSearch(
            self._scorer, self._markers, segment.words, forced, is_loud, segment.analysis.spread
        )
        return search.without_unspoken()

    def _result(
        self, segment: _Segment, aligned: AlignedUtterance, frames: FrameEvidence
    ) -> _SegmentResult:
        """Judge whether a segment's speech matches its text, and cut it into sentences."""
        assert aligned.alignment
        places = segment.piece.words
        match = text_match.RIGHT
        if self._settings.checks_text:
            match = segment.analysis.judge.judge(aligned, frames, places)
        spoken = list(spoken_words(aligned.alignment, places, segment.text))
        if match.is_clearly_wrong or not spoken:
            return _SegmentResult([], match.credit, len(places))
        front_end = self._model.front_end
        start, end = segment.span(front_end)
        ms = boundaries_ms(front_end, len(aligned.features), end - start)
        ms += segment.recording.offset_ms + round(1000 * start)
        rivals = partial(
            substitutes.rival_likelihoods, self._scorer, frames.features, aligned.alignment
        )
        sentences = [
            _sentence(segment.recording.audio, stretch, words, ms, frames, self._model.mdef, rivals)
            for stretch, words in _cut_at_pauses(spoken, ms)
        ]
        return _SegmentResult(sentences, match.credit, len(places))


def _frame_seconds(front_end: AnyFrontEnd) -> float:
    return front_end.shift / front_end.samprate


def _seconds_held(outcome: _Division | Skip) -> float:
    return 0 if isinstance(outcome, Skip) else outcome.recording.audio.seconds


def _in_groups(
    items: Iterable[_Item], size_of: Callable[[_Item], float], size: float
) -> Iterator[list[_Item]]:
    """Yield consecutive items in groups. A group ends when its sum of `size_of` reaches `size`."""
    group: list[_Item] = []
    total = 0.0
    for item in items:
        group.append(item)
        total += size_of(item)
        if total >= size:
            yield group
            group = []
            total = 0
    if group:
        yield group


def _joined(division: _Division, outcomes: Sequence[_SegmentResult | InputError]) -> AlignedSpeech:
    """Combine the results of a recording's segments into one aligned utterance.

    A word of the text that no segment found counts as unspoken. If every segment failed, the first
    one's error is raised.
    """
    audio = division.recording.audio
    text = division.text
    results = [outcome for outcome in outcomes if isinstance(outcome, _SegmentResult)]
    problems = [outcome for outcome in outcomes if isinstance(outcome, InputError)]
    if problems and not results:
        raise problems[0]
    sentences = [sentence for result in results for sentence in result.sentences]
    spoken = [word for sentence in sentences for word in sentence.words]
    unspoken = [word for word in with_unspoken(spoken, text) if not word.phones]
    places = {word.place for word in unspoken}
    phones = [phone for place in places for phone in text.words[place].usual.phones]
    scorable = [sentence for sentence in sentences if len(sentence.phones)]
    # A remark matches any speech, so it cannot show by itself that the text was read.
    is_found = bool(scorable or (spoken and not unspoken))
    return AlignedSpeech(
        audio,
        scorable,
        unspoken,
        n_unspoken_phone=len(phones) - phones.count(SILENCE),
        untranscribed=division.untranscribed,
        sound=division.sound,
        credit=_credit(results) if is_found else 0,
    )


def _credit(results: Sequence[_SegmentResult]) -> float:
    """Return the confidence, from 0 to 1, that the speaker read the given text.

    Each word takes the confidence (`credit`) of its segment. The result is the highest value that
    at least a third of the words reach.
    """
    by_word = [result.credit for result in results for _ in range(result.n_word)]
    by_word.sort(reverse=True)
    return by_word[math.ceil(_MIN_RIGHT_SHARE * len(by_word)) - 1]


def _cut_at_pauses(
    words: Sequence[SpokenWord], ms: Ints
) -> Iterator[tuple[Stretch, Sequence[SpokenWord]]]:
    """Cut a segment's words into sentences at long pauses, and yield each one's times and words.

    `ms` has the time at which each of the segment's frames begins, and at which the last one ends.
    """
    starts = ms[[word.phones[0].first for word in words]]
    ends = ms[[word.phones[-1].end for word in words]]
    pauses = starts[1:] - ends[:-1]
    middles = (starts[1:] + ends[:-1]) // 2
    start_ms = max(ms[0], starts[0] - _MARGIN_MS)
    end_ms = min(ms[-1], ends[-1] + _MARGIN_MS)
    extent = start_ms, end_ms
    gaps = list(segmentation.cuts(middles, pauses >= 0, pauses, extent, _MAX_SENTENCE_MS))
    indices = itertools.pairwise([0, *(gap + 1 for gap in gaps), len(words)])
    times = itertools.pairwise(map(int, [start_ms, *middles[gaps], end_ms]))
    for (first, end), span in zip(indices, times, strict=True):
        yield Stretch(*span), words[first:end]


def _sentence(
    audio: UtteranceAudio,
    stretch: Stretch,
    words: Sequence[SpokenWord],
    ms: Ints,
    frames: FrameEvidence,
    mdef: ModelDef,
    rivals: Callable[[int, Floats], Floats],
) -> Sentence:
    """Build a `Sentence` from some aligned words, averaging the frame scores over each phone.

    `frames` has the posteriors of each frame of the segment that holds the words, and `ms` has the
    times of those frames. Silences and noises are left out. `rivals` gives the likelihoods of a
    phone's rivals, from its first frame and its log posteriors.
    """
    ms = ms - stretch.start_ms
    owners = []
    phones = []
    extents = []
    unknown = []
    for index, word in enumerate(words):
        for span in word.phones:
            if span.name == GARBAGE:
                unknown.append(Stretch(int(ms[span.first]), int(ms[span.end])))
            elif not mdef.is_filler[mdef.phone_index[span.name]]:
                owners.append(index)
                phones.append(mdef.phone_index[span.name])
                extents.append((span.first, span.end))
    spans = np.array(extents, int).reshape(-1, 2)
    log_posteriors = means_over(frames.log_posteriors, spans)
    likelihoods = list(map(rivals, spans[:, 0].tolist(), log_posteriors))
    return Sentence(
        audio,
        stretch,
        words,
        owners=np.array(owners, int),
        phones=np.array(phones, int),
        evidence=Evidence(ms[spans], log_posteriors),
        shortfalls=means_over(frames.shortfalls, spans),
        unknown=unknown,
        rival_likelihoods=np.reshape(likelihoods, log_posteriors.shape),
    )


def means_over(values: Floats, spans: Ints) -> Float32:
    """Average the per-frame `values` over each span, given as (first frame, last frame + 1)."""
    means = [values[first:end].mean(axis=0) for first, end in spans.tolist()]
    return np.array(means, np.float32).reshape(len(spans), *values.shape[1:])
