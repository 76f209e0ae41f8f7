"""Cut aligned recordings in their pauses, into segments whose text and speech agree."""

import bisect
import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TextIO

import numpy as np

from pstrain import limits
from pstrain.alignment import corpus_alignment, segmentation, texts
from pstrain.alignment.text_aligner import TextAligner
from pstrain.corpus.layouts.times import segment_id
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats.text.dictionary import Entry
from pstrain.model import AcousticModel
from pstrain.reporting.faults import Skip
from pstrain.text.lexicon import Lexicon
from pstrain.text.oov import GUESS
from pstrain.timings import subtitles
from pstrain.timings.timed_text import TimedUtterance

log = logging.getLogger(__name__)

MAX_MS = 15_000
_MIN_PAUSE_MS, _MAX_PAUSE_MS, _MARGIN_MS = 100, 2000, 300
_DOUBTFUL_PAUSE_MS = 300  # a shorter one could hold a word that was not found
_MIN_TOKENS = 3  # beside a mismatch, fewer may have been found by chance
# A wrong segment harms a model more than a lost one does, so a text must be 3 to 1 likely here.
_MIN_EVIDENCE = 2.5  # in spreads


@dataclass
class Cutting:
    """The segments that some recordings gave, and what was lost."""

    segments: list[Utterance] = field(default_factory=list)
    hours_kept: float = 0
    hours_lost: float = 0  # with long pauses
    n_token_kept: int = 0
    n_token_lost: int = 0
    skipped: list[Skip] = field(default_factory=list)

    @property
    def lost_much(self) -> bool:
        """Whether over a third of the text is in no segment."""
        return self.n_token_lost > self.n_token_kept / 2

    def __str__(self) -> str:
        n_token = self.n_token_kept + self.n_token_lost
        return (
            f"{len(self.segments)} segments, with {self.n_token_kept} of {n_token} words: "
            f"{self.hours_kept:.2f} hours kept, and {self.hours_lost:.2f} lost"
        )


def is_long(utterance: Utterance, seconds: float = limits.TRAINING_SECONDS) -> bool:
    """Return whether an utterance needs cutting. One that cannot be read is reported elsewhere."""
    try:
        return utterance.duration() > seconds
    except InputError:
        return False


def lexicon_for(model: AcousticModel, entries: Sequence[Entry], language: str | None) -> Lexicon:
    """Return the words with which a model cuts: the user's if they suit it, or else its own."""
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
    """Cut recordings, and say what is kept. If the corpus has others, these may all be lost."""
    try:
        result, _ = cut(model, long, lexicon, GUESS, jobs, progress)
    except InputError as error:
        if not has_others:
            raise
        log.warning("left out, for being too long: %s; %s", some_of([x.id for x in long], 3), error)
        return Cutting(skipped=[Skip(each.id, "it could not be cut") for each in long])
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
    """Align and cut every utterance. Return the alignments too."""
    aligner = TextAligner(
        model.scorer(), model.config, lexicon, refines=False, min_evidence=_MIN_EVIDENCE
    )
    read, by_id = texts.read(corpus, lexicon, unknown_words), {each.id: each for each in corpus}
    aligned = corpus_alignment.align_all(aligner, corpus, read, jobs, progress, upsamples=True)
    result = Cutting(skipped=aligned.skipped)
    for timed in aligned.utterances:
        own, whole = list(segments(timed)), by_id[timed.id]
        speakers = [turn.speaker for turn in subtitles.turns(timed, whole) for _ in turn.tokens]
        for tokens, start_ms, end_ms in own:
            span = (timed.offset_ms + start_ms) / 1000, (timed.offset_ms + end_ms) / 1000
            text = " ".join(timed.tokens[index].text for index in tokens)
            name = segment_id(whole.id, span)
            voices = {speakers[index] for index in tokens}
            speaker = voices.pop() if len(voices) == 1 else None
            segment = replace(whole, id=name, text=text, speaker=speaker, span=span, cues=())
            result.segments.append(segment)
        kept_ms, n_kept = sum(x.end_ms - x.start_ms for x in own), sum(len(x.tokens) for x in own)
        result.hours_kept += kept_ms / 3.6e6
        result.hours_lost += (timed.duration_ms - kept_ms) / 3.6e6
        result.n_token_kept += n_kept
        result.n_token_lost += len(timed.tokens) - n_kept
    if not result.segments:
        cause = "the text and the speech agree between no two pauses"
        raise InputError(f"{cause}; {corpus_alignment.MISMATCH_ADVICE}")
    return result, aligned.utterances


class Cut(NamedTuple):
    tokens: Sequence[int]  # indices in the utterance's
    start_ms: int
    end_ms: int


class _Gap(NamedTuple):
    """What lies between two tokens that were found, or between one and an end of the recording."""

    after_ms: int  # of silence after the first
    before_ms: int  # and before the second
    matches: bool  # whether it lacks nothing of the text or of the speech


def segments(timed: TimedUtterance) -> Iterator[Cut]:
    """Yield the parts that run from one pause to another with no mismatch between."""
    is_found = timed.found_tokens()
    found = [n for n, x in enumerate(timed.tokens) if is_found[n] and x.start_ms is not None]
    starts = np.array([*(timed.tokens[n].start_ms for n in found), timed.duration_ms], int)
    ends = np.array([0, *(timed.tokens[n].end_ms for n in found)], int)
    gaps = _gaps(timed, found, is_found, starts.tolist(), ends.tolist())
    for first, end in _runs(gaps):
        low = starts[first] - min(_MARGIN_MS, gaps[first].before_ms // (1 + (first > 0)))
        high = ends[end] + min(_MARGIN_MS, gaps[end].after_ms // (1 + (end < len(found))))
        pauses = starts[first + 1 : end] - ends[first + 1 : end]
        middles, bounds = ends[first + 1 : end] + pauses // 2, [(first, low, low)]
        for n in segmentation.cuts(middles, pauses > 0, pauses, (low, high), MAX_MS):
            spare = max(0, pauses[n] // 2 - _MARGIN_MS)
            bounds.append((first + 1 + n, middles[n] - spare, middles[n] + spare))
        for (a, _, start), (b, stop, _) in itertools.pairwise([*bounds, (end, high, high)]):
            if stop - start <= MAX_MS:
                yield Cut(found[a:b], int(start), int(stop))


def _gaps(
    timed: TimedUtterance,
    found: Sequence[int],
    is_found: Sequence[bool],
    starts: Sequence[int],
    ends: Sequence[int],
) -> list[_Gap]:
    sounds, gaps = timed.untranscribed, []
    onsets, places = [each.start_ms for each in sounds], [-1, *found, len(is_found)]
    for (before, after), end, start in zip(itertools.pairwise(places), ends, starts, strict=True):
        extra = sounds[bisect.bisect_left(onsets, end) : bisect.bisect_left(onsets, start)]
        lacks_words, pause = not all(is_found[before + 1 : after]), start - end
        if extra:
            gaps.append(_Gap(extra[0].start_ms - end, start - extra[-1].end_ms, False))
        else:
            pause = 0 if lacks_words and pause < _DOUBTFUL_PAUSE_MS else pause
            gaps.append(_Gap(pause, pause, not lacks_words))
    return gaps


def _runs(gaps: Sequence[_Gap]) -> Iterator[tuple[int, int]]:
    """Yield the gaps that begin and end each stretch of agreement, drawn back to pauses."""
    last = len(gaps) - 1
    breaks = (n for n, gap in enumerate(gaps) if not gap.matches or gap.after_ms > _MAX_PAUSE_MS)
    for low, high in itertools.pairwise(sorted({0, *breaks, last})):
        opens = (n for n in range(low, high) if _is_clear(gaps[n], gaps[n].before_ms, n == 0))
        closes = (
            n for n in range(high, low, -1) if _is_clear(gaps[n], gaps[n].after_ms, n == last)
        )
        first, end = next(opens, high), next(closes, low)
        if end - first >= (1 if gaps[low].matches and gaps[high].matches else _MIN_TOKENS):
            yield first, end


def _is_clear(gap: _Gap, silence_ms: int, is_edge: bool) -> bool:
    return silence_ms >= _MIN_PAUSE_MS or (is_edge and gap.matches)
