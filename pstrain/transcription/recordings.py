"""Transcribe audio files: cut each one into segments at its pauses, and decode the segments.

The segments of all the files are decoded together, so that even one long file uses every core.
"""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.adaptation import methods
from pstrain.alignment import speech
from pstrain.alignment.texts import Texts
from pstrain.arrays import Samples
from pstrain.corpus.utterance import Utterance
from pstrain.decoding.recognizer import FilesOf, Hypothesis, Recognizer
from pstrain.decoding.shortening import without_zeros
from pstrain.errors import InputError
from pstrain.formats.model import mllr
from pstrain.frontend.recording import BLOCK_SECONDS, Recording
from pstrain.frontend.settings import AnyFrontEnd
from pstrain.reporting import progress_bar
from pstrain.reporting.faults import Skip, report_skips
from pstrain.reporting.progress_bar import Advance
from pstrain.text import alternatives
from pstrain.timings.timed_text import Transcript
from pstrain.transcription import pauses
from pstrain.transcription.sentences import DecodedSegment, Joiner, without_pauses

# A shorter recording is decoded as one utterance. Stretches of exact zeros do not count.
_WHOLE_SECONDS = 20
# With more steady sound than this, even a short recording is cut: it would spoil the cepstral mean.
_MAX_STEADY_SECONDS = 3
# For adaptation, a longer recording is a speaker by itself. Shorter ones share their folder's.
_OWN_SPEAKER_SECONDS = 60

Hypotheses = dict[str, Hypothesis]  # by the id of the segment


class DividedRecording(NamedTuple):
    whole: Utterance
    seconds: float
    segments: list[Utterance]  # that may hold speech; a short recording is its own only segment


@dataclass(frozen=True, kw_only=True)
class _JoinedSegment(Utterance):
    """Segments that make one sentence. The ranges `silenced` are the pauses between them."""

    first_sample: int
    silenced: tuple[range, ...]

    def samples(self, rate: float) -> Samples:
        return without_pauses(super().samples(rate), self.first_sample, self.silenced)


def divide_all(
    recordings: Sequence[Utterance], front_end: AnyFrontEnd, n_threads: int, *, has_grammar: bool
) -> tuple[list[DividedRecording], list[Skip]]:
    """Cut recordings into segments at their pauses, ready for decoding.

    Return the divided recordings, and those that were skipped because they cannot be read. The
    skipped ones are also reported to the user.
    """

    def attempt(whole: Utterance) -> DividedRecording | Skip:
        try:
            return _divide(whole, front_end, has_grammar=has_grammar)
        except (InputError, OSError) as error:
            return Skip.of(whole.id, error)

    outcomes = list(parallel.ordered_map(attempt, recordings, n_threads))
    divided = [outcome for outcome in outcomes if isinstance(outcome, DividedRecording)]
    skipped = [outcome for outcome in outcomes if isinstance(outcome, Skip)]
    report_skips(skipped, len(divided), "recording")
    return divided, skipped


def _divide(whole: Utterance, front_end: AnyFrontEnd, *, has_grammar: bool) -> DividedRecording:
    """Cut one recording into segments. It is read a block at a time, so it may last for hours."""
    rate = front_end.samprate
    sound = Recording.of_utterance(whole, rate)
    cutter = pauses.PauseCutter(rate, has_grammar=has_grammar)
    ranges = []
    block: Samples = np.zeros(0, np.int16)
    for start in np.arange(0, sound.seconds - 1 / rate, BLOCK_SECONDS).tolist():
        block = sound.read((start, min(start + BLOCK_SECONDS, sound.seconds)))
        ranges += cutter.add(block)
    ranges += cutter.finish()

    # A grammar matches one sentence at a time, so several commands must stay apart.
    may_be_whole = len(ranges) == 1 if has_grammar else len(ranges) > 0
    is_one_block = sound.seconds <= BLOCK_SECONDS
    if may_be_whole and is_one_block and _is_best_whole(block, ranges, front_end):
        return DividedRecording(whole, sound.seconds, [whole])
    if sound.seconds > _OWN_SPEAKER_SECONDS:
        whole = replace(whole, speaker=f"{whole.audio} {whole.channel}")
    segments = [_segment_of(whole, samples, rate) for samples in ranges]
    return DividedRecording(whole, sound.seconds, segments)


def _segment_of(whole: Utterance, samples: range, rate: float) -> Utterance:
    """Return a range of a recording's samples as an utterance with an id of its own."""
    start = samples.start / rate
    end = samples.stop / rate
    return replace(whole, id=f"{whole.id} {start:.2f}", span=(start, end))


def _is_best_whole(samples: Samples, ranges: Sequence[range], front_end: AnyFrontEnd) -> bool:
    """Return whether a recording should be decoded whole, and not cut into the `ranges`.

    That is so if it is short, and little of it is silence or steady noise outside those ranges.
    """

    def seconds_of_sound(sound: Samples) -> float:
        shortened, _ = without_zeros(sound, front_end)
        return len(shortened) / front_end.samprate

    total = seconds_of_sound(samples)
    in_segments = sum(seconds_of_sound(samples[kept.start : kept.stop]) for kept in ranges)
    return total <= _WHOLE_SECONDS and total - in_segments <= _MAX_STEADY_SECONDS


def transcribe_all(
    recognizer: Recognizer,
    recordings: Sequence[DividedRecording],
    n_threads: int,
    advance: Advance,
    *,
    adapt: bool,
) -> list[Transcript]:
    """Decode the segments of the recordings, and return a transcript of each recording.

    With `adapt`, the acoustic model is then adapted to each speaker by MLLR, and the recordings are
    decoded again. `advance` reports progress.
    """
    advance_pass = progress_bar.part(advance, 1 / 2 if adapt else 1)
    hypotheses = _decode(recognizer, _all_segments(recordings), advance_pass)
    if recognizer.has_grammar:
        recordings = [
            _with_whole_sentences(recognizer, recording, hypotheses) for recording in recordings
        ]
    if adapt:
        segments = _all_segments(recordings)
        with tempfile.TemporaryDirectory(prefix="pstrain-") as folder:
            files_of = _fit_speakers(recognizer, segments, hypotheses, Path(folder), n_threads)
            hypotheses = _decode(recognizer, segments, advance_pass, files_of)
    return [_transcript(recording, hypotheses) for recording in recordings]


def _all_segments(recordings: Sequence[DividedRecording]) -> list[Utterance]:
    return [segment for recording in recordings for segment in recording.segments]


def _decode(
    recognizer: Recognizer,
    segments: Sequence[Utterance],
    advance: Advance,
    files_of: FilesOf = lambda segment: {},
) -> Hypotheses:
    results = recognizer.transcribe_all(segments, files_of, lambda _: advance(1 / len(segments)))
    return {segment.id: result for segment, result in zip(segments, results, strict=True)}


def _with_whole_sentences(
    recognizer: Recognizer, recording: DividedRecording, hypotheses: Hypotheses
) -> DividedRecording:
    """Return a recording with its segments joined where they make one sentence of the grammar.

    The hypothesis of each joined segment is stored in `hypotheses`.
    """
    if len(recording.segments) < 2:
        return recording
    rate = recognizer.model.front_end.samprate

    def joined(samples: range, silenced: Sequence[range]) -> Utterance:
        segment = _segment_of(recording.whole, samples, rate)
        return _JoinedSegment(**vars(segment), first_sample=samples.start, silenced=tuple(silenced))

    def decode(samples: range, silenced: Sequence[range]) -> Hypothesis:
        return recognizer.transcribe_all([joined(samples, silenced)])[0]

    joiner = Joiner(decode, rate)
    results = []
    for segment in recording.segments:
        assert segment.span
        start, end = segment.span
        samples = range(round(start * rate), round(end * rate))
        results += joiner.add(DecodedSegment(samples, hypotheses[segment.id]))
    results += joiner.release()

    segments = []
    for result in results:
        segment = joined(result.samples, result.pauses)
        hypotheses[segment.id] = result.hypothesis
        segments.append(segment)
    return recording._replace(segments=segments)


def _transcript(recording: DividedRecording, hypotheses: Hypotheses) -> Transcript:
    whole = recording.whole
    transcript = Transcript(whole.id, str(whole.audio), round(1000 * recording.seconds))
    for segment in recording.segments:
        hypothesis = hypotheses[segment.id]
        offset_ms = round(1000 * segment.span[0]) if segment.span else 0
        transcript.add(hypothesis.text, hypothesis.times, offset_ms)
    return transcript


def _fit_speakers(
    recognizer: Recognizer,
    segments: Sequence[Utterance],
    hypotheses: Hypotheses,
    folder: Path,
    n_threads: int,
) -> FilesOf:
    """Estimate an MLLR transform for each speaker, and write the transforms in `folder`.

    Return a function that gives {"mllr": path} for a segment, or {} if its speaker has no
    transform. The adaptation is unsupervised: the `hypotheses` of the first pass serve as
    transcripts.
    """
    model = recognizer.model
    texts = Texts()
    by_speaker = defaultdict(list)
    for segment in segments:
        words = hypotheses[segment.id].words
        if words:
            texts[segment.id] = alternatives.of_words(words, recognizer.lexicon)
            by_speaker[segment.speaker].append(segment)
    hmm = model.hmm()
    paths = {}
    for number, (speaker, spoken) in enumerate(by_speaker.items()):
        with speech.prepared(model, spoken, recognizer.lexicon, texts, n_threads) as ready:
            summary, totals = methods.search(hmm, ready.usable, counts=True)
        if summary.n_used:
            path = folder / str(number)
            paths[speaker] = {"mllr": path}
            mllr.write(path, methods.mllr_transform(hmm, totals.counts(two_pass=False)))
    return lambda segment: paths.get(segment.speaker, {})
