"""Cut long recordings into short utterances whose text and speech agree, for training.

Each recording is aligned first. It is then cut in its pauses, and anything near a mismatch between
the text and the speech is left out.
"""

import bisect
import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TextIO

import numpy as np

from pstrain import limits
from pstrain.alignment import corpus_alignment, segmentation, texts
from pstrain.arrays import Ints
from pstrain.corpus.layouts.times import segment_id
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats.text.dictionary import Entry
from pstrain.model import AcousticModel
from pstrain.reporting.faults import Skip
from pstrain.text.lexicon import Lexicon
from pstrain.text.oov import GUESS
from pstrain.timings import subtitles
from pstrain.timings.timed_text import Stretch, TimedUtterance

log = logging.getLogger(__name__)

MAX_MS = 15_000  # the longest segment
_MIN_PAUSE_MS = 100  # the shortest silence at which a run of segments may begin or end
_MAX_PAUSE_MS = 2000  # a longer silence always ends a segment
_MARGIN_MS = 300  # the most silence that a segment keeps at each end
# Where a word was not found, a gap shorter than this may hold that word, and so is not a pause.
_DOUBTFUL_PAUSE_MS = 300
# The fewest tokens in a run beside a mismatch. Fewer may have been found by chance.
_MIN_TOKENS = 3
# The evidence, in spreads, that gives a passage odds of about 3 to 1. Even odds are not enough,
# since a wrong segment harms a model more than a lost one does.
_MIN_EVIDENCE = 2.5
_MS_PER_HOUR = 3.6e6


@dataclass
class Cutting:
    """The segments that were cut from some recordings, and how much audio and text was lost."""

    segments: list[Utterance] = field(default_factory=list)
    hours_kept: float = 0
    hours_lost: float = 0  # this includes long pauses
    n_token_kept: int = 0
    n_token_lost: int = 0
    skipped: list[Skip] = field(default_factory=list)

    @property
    def lost_much(self) -> bool:
        """Whether over a third of the text was lost when the recordings were cut."""
        return self.n_token_lost > self.n_token_kept / 2

    def __str__(self) -> str:
        n_token = self.n_token_kept + self.n_token_lost
        return (
            f"{len(self.segments)} segments, with {self.n_token_kept} of {n_token} words: "
            f"{self.hours_kept:.2f} hours kept, and {self.hours_lost:.2f} lost"
        )


def is_long(utterance: Utterance, seconds: float = limits.TRAINING_SECONDS) -> bool:
    """Return whether an utterance lasts over `seconds`, or False if its audio is unreadable."""
    try:
        return utterance.duration() > seconds
    except InputError:
        return False


def lexicon_for(model: AcousticModel, entries: Sequence[Entry], language: str | None) -> Lexicon:
    """Return the lexicon to use when `model` aligns a user's recordings.

    The user's dictionary, `entries`, is used if at least half of its pronunciations have only the
    model's phones. Otherwise the model's own dictionary is used.
    """
    if not model.suits(entries, 0.5):
        if not model.dictionary:
            raise InputError(
                "has other phones than the dictionary, and none of its own", model.path
            )
        return model.lexicon(None, language)
    phones = set(model.phones)
    usable = (entry for entry in entries if phones.issuperset(entry.phones))
    return Lexicon(usable, model.fillers, phones, language)


def cut_for_training(
    model: AcousticModel,
    long: Sequence[Utterance],
    lexicon: Lexicon,
    jobs: int | None,
    progress: TextIO | None,
    *,
    has_others: bool,
) -> Cutting:
    """Cut the `long` recordings of a corpus into short utterances, and log how much is kept.

    `has_others` says whether the corpus has other utterances to train on. If it has none, and no
    recording can be cut, an error is raised.
    """
    try:
        result, _ = cut(model, long, lexicon, GUESS, jobs, progress)
    except InputError as error:
        if not has_others:
            raise
        ids = [utterance.id for utterance in long]
        log.warning("left out, for being too long: %s; %s", some_of(ids, 3), error)
        return Cutting(skipped=[Skip(name, "it could not be cut") for name in ids])
    log.info("Long recordings (%d) were cut into %s", len(long), result)
    if result.lost_much:
        log.warning("much of the text was lost in cutting; pstrain segment lists the mismatches")
    return result


def cut(
    model: AcousticModel,
    corpus: Sequence[Utterance],
    lexicon: Lexicon,
    unknown_words: str,
    jobs: int | None,
    progress: TextIO | None,
) -> tuple[Cutting, list[TimedUtterance]]:
    """Align each utterance, and cut it at pauses into segments whose text matches the speech.

    Return the segments with a count of what was lost, and the alignments of the uncut utterances.
    """
    aligner = model.text_aligner(lexicon).for_checking(_MIN_EVIDENCE)
    read = texts.read(corpus, lexicon, unknown_words)
    aligned = corpus_alignment.align_all(aligner, corpus, read, jobs, progress, upsamples=True)
    by_id = {utterance.id: utterance for utterance in corpus}
    result = Cutting(skipped=aligned.skipped)
    for timed in aligned.utterances:
        kept = list(segments(timed, _speaker_of_each_token(timed, by_id[timed.id])))
        result.segments += _as_utterances(kept, timed, by_id[timed.id])
        kept_ms = sum(segment.duration_ms for segment in kept)
        n_token_kept = sum(len(segment.tokens) for segment in kept)
        result.hours_kept += kept_ms / _MS_PER_HOUR
        result.hours_lost += (timed.duration_ms - kept_ms) / _MS_PER_HOUR
        result.n_token_kept += n_token_kept
        result.n_token_lost += len(timed.tokens) - n_token_kept
    if not result.segments:
        cause = "there is no stretch between two pauses in which the text and the speech agree"
        raise InputError(f"{cause}; {corpus_alignment.MISMATCH_ADVICE}")
    return result, aligned.utterances


@dataclass(frozen=True)
class TranscribedStretch(Stretch):
    """A stretch of an aligned utterance, with the tokens that are spoken in it."""

    tokens: Sequence[int]  # indices in `TimedUtterance.tokens`


class _Gap(NamedTuple):
    """The interval between two aligned tokens, or between a token and an end of the recording."""

    opening_silence_ms: int  # after the earlier token
    closing_silence_ms: int  # before the later token; the same silence, if no sound is between
    matches: bool  # whether it holds neither a missing word nor untranscribed sound


def matching_parts(timed: TimedUtterance, whole: Utterance) -> list[Utterance]:
    """Return the parts of the utterance `whole` in which the text and the speech agree.

    `timed` is its alignment. A short utterance that agrees throughout is not cut.
    """
    if timed.duration_ms <= MAX_MS and all(timed.found_tokens()) and not timed.untranscribed:
        return [whole]
    timed = replace(timed, offset_ms=round(1000 * whole.span[0]) if whole.span else 0)
    return list(_as_utterances(list(segments(timed)), timed, whole))


def _speaker_of_each_token(timed: TimedUtterance, whole: Utterance) -> list[str | None]:
    return [turn.speaker for turn in subtitles.turns(timed, whole) for _ in turn.tokens]


def _as_utterances(
    stretches: Sequence[TranscribedStretch], timed: TimedUtterance, whole: Utterance
) -> Iterator[Utterance]:
    """Yield a new utterance for each stretch that was cut from the utterance `whole`.

    `timed` is the alignment of `whole`. A new utterance has a speaker only if one person speaks in
    it.
    """
    speaker_of_token = _speaker_of_each_token(timed, whole)
    for stretch in stretches:
        span = stretch.shifted(timed.offset_ms).span
        text = " ".join(timed.tokens[index].text for index in stretch.tokens)
        speakers = {speaker_of_token[index] for index in stretch.tokens}
        speaker = speakers.pop() if len(speakers) == 1 else None
        name = segment_id(whole.id, span)
        yield replace(whole, id=name, text=text, speaker=speaker, span=span, cues=())


def segments(
    timed: TimedUtterance, speakers: Sequence[str | None] = ()
) -> Iterator[TranscribedStretch]:
    """Yield the stretches of an aligned utterance in which the text and the speech agree.

    Each stretch goes from one pause to another, and lasts for at most `MAX_MS`. If `speakers`
    gives each token's speaker, a stretch also ends where the speaker changes.
    """
    is_found = timed.found_tokens()
    found = [
        index
        for index, token in enumerate(timed.tokens)
        if is_found[index] and token.start_ms is not None
    ]
    # Gap n lies before found token n. The last gap lies after the last token.
    gap_starts = np.array([0, *(timed.tokens[index].end_ms for index in found)], int)
    gap_ends = np.array(
        [*(timed.tokens[index].start_ms for index in found), timed.duration_ms], int
    )
    gaps = _gaps(timed, found, is_found, gap_starts.tolist(), gap_ends.tolist())
    changes = [
        gap
        for gap in range(1, len(found))
        if speakers and speakers[found[gap - 1]] != speakers[found[gap]]
    ]
    for first, last in _divided(_runs(gaps), changes):
        # The silence of an inner gap is shared with the run on its other side.
        before_ms = gaps[first].closing_silence_ms // (2 if first > 0 else 1)
        after_ms = gaps[last].opening_silence_ms // (2 if last < len(found) else 1)
        start_ms = int(gap_ends[first]) - min(_MARGIN_MS, before_ms)
        end_ms = int(gap_starts[last]) + min(_MARGIN_MS, after_ms)
        run = TranscribedStretch(start_ms, end_ms, found[first:last])
        inner = slice(first + 1, last)
        for segment in _shortened(run, gap_starts[inner], gap_ends[inner]):
            if segment.duration_ms <= MAX_MS:
                yield segment


def _divided(runs: Iterable[tuple[int, int]], cuts: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Divide runs of tokens at the gaps `cuts`. A run is given by its first and its last gap."""
    for first, last in runs:
        inner = cuts[bisect.bisect_right(cuts, first) : bisect.bisect_left(cuts, last)]
        yield from itertools.pairwise([first, *inner, last])


def _shortened(
    run: TranscribedStretch, gap_starts: Ints, gap_ends: Ints
) -> Iterator[TranscribedStretch]:
    """Cut a long stretch of speech at its longer pauses, aiming at segments of up to `MAX_MS`.

    `gap_starts` and `gap_ends` have the times, in ms, of the gaps between the tokens of `run`.
    """
    pauses = gap_ends - gap_starts
    middles = gap_starts + pauses // 2
    first_token = 0
    start_ms = run.start_ms
    for gap in segmentation.cuts(middles, pauses > 0, pauses, (run.start_ms, run.end_ms), MAX_MS):
        dropped_ms = max(0, pauses[gap] // 2 - _MARGIN_MS)  # on each side of the pause's middle
        end_ms = int(middles[gap] - dropped_ms)
        yield TranscribedStretch(start_ms, end_ms, run.tokens[first_token : gap + 1])
        first_token = gap + 1
        start_ms = int(middles[gap] + dropped_ms)
    yield TranscribedStretch(start_ms, run.end_ms, run.tokens[first_token:])


def _gaps(
    timed: TimedUtterance,
    found: Sequence[int],
    is_found: Sequence[bool],
    gap_starts: Sequence[int],
    gap_ends: Sequence[int],
) -> list[_Gap]:
    """Describe the gap before each aligned token, and the gap after the last one.

    `found` has the indices of the tokens that were found in the speech.
    """
    onsets = [sound.start_ms for sound in timed.untranscribed]
    neighbours = itertools.pairwise([-1, *found, len(is_found)])
    gaps = []
    for (before, after), start_ms, end_ms in zip(neighbours, gap_starts, gap_ends, strict=True):
        in_gap = slice(bisect.bisect_left(onsets, start_ms), bisect.bisect_left(onsets, end_ms))
        if sounds := timed.untranscribed[in_gap]:
            gaps.append(_Gap(sounds[0].start_ms - start_ms, end_ms - sounds[-1].end_ms, False))
            continue
        lacks_words = not all(is_found[before + 1 : after])
        pause_ms = end_ms - start_ms
        if lacks_words and pause_ms < _DOUBTFUL_PAUSE_MS:
            pause_ms = 0
        gaps.append(_Gap(pause_ms, pause_ms, not lacks_words))
    return gaps


def _runs(gaps: Sequence[_Gap]) -> Iterator[tuple[int, int]]:
    """Find the sequences of aligned tokens in which the text and the speech agree.

    `gaps` describes the intervals between tokens. Yield the indices of the gaps before and after
    each sequence. A sequence lies between two mismatches or long pauses, and is shortened until it
    has silence at both ends.
    """
    final = len(gaps) - 1
    breaks = {
        index
        for index, gap in enumerate(gaps)
        if not gap.matches or gap.opening_silence_ms > _MAX_PAUSE_MS
    }

    def can_begin(index: int) -> bool:
        gap = gaps[index]
        return gap.closing_silence_ms >= _MIN_PAUSE_MS or (index == 0 and gap.matches)

    def can_end(index: int) -> bool:
        gap = gaps[index]
        return gap.opening_silence_ms >= _MIN_PAUSE_MS or (index == final and gap.matches)

    for low, high in itertools.pairwise(sorted({0, *breaks, final})):
        first = next(filter(can_begin, range(low, high)), high)
        last = next(filter(can_end, range(high, low, -1)), low)
        min_tokens = 1 if gaps[low].matches and gaps[high].matches else _MIN_TOKENS
        if last - first >= min_tokens:
            yield first, last
