"""Make new subtitles from an alignment, or correct the times of existing subtitles with it."""

import bisect
import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pstrain.corpus.layouts.annotated import Subtitles
from pstrain.corpus.utterance import Utterance
from pstrain.formats.annotations import subtitles as subtitle_files
from pstrain.formats.annotations.intervals import Interval
from pstrain.timings import retiming
from pstrain.timings.timed_text import Stretch, TimedToken, TimedUtterance

_LINE_CHARACTERS = 42  # the usual limit for a line of subtitles
_MAX_CHARACTERS = 76  # in a subtitle: two lines, with room for an uneven break
_UNEVEN_CHARACTERS = 8  # by which the first of two lines may exceed half of the text
_MAX_MS = 7000  # the usual limit for the time that a subtitle is shown
_PAUSE_MS = 700  # a pause this long always starts a new subtitle
_MAX_TITLE_CHARACTERS = 4  # as in "Mrs."
# A subtitle that is too long is split at its longest pause, after these two corrections.
_CLAUSE_BONUS_MS = 300  # for a place after a comma or a similar mark
_OFF_CENTRE_PENALTY_MS = 900  # times the distance from the middle, as a share of the subtitle
_SENTENCE_END = re.compile(r"[.!?\u2026\u3002\uff01\uff1f]\W*$")
_CLAUSE_END = re.compile(r"[,;:\u2014\u3001\uff0c]\W*$")


def cues(timed: TimedUtterance, utterance: Utterance) -> Iterator[Interval]:
    """Yield new subtitles for an aligned utterance, with times from the start of its recording."""
    offset = timed.offset_ms / 1000
    for start, end, text in _CueMaker(timed, utterance).cues():
        yield Interval(offset + start, offset + end, text)


def source_of(utterance: Utterance) -> Subtitles | None:
    """Read the subtitle file that an utterance's text came from.

    Return None if there is no such file, or if its text now differs from the utterance's.
    """
    if not utterance.cues or not utterance.source or not utterance.source.exists():
        return None
    given = Subtitles.read(utterance.source)
    return given if given.text() == utterance.text else None


def retimed(timed: TimedUtterance, given: Subtitles, format: str) -> str:
    """Return the subtitles `given` as the text of a file, with times from the alignment `timed`.

    If `format` is that of `given`, only the times change. Another format loses the styling.
    """
    document = given.document
    ordered = [document.cues[index] for index in given.order]
    texts = [" ".join(run.text for run in runs) for runs in given.speech]
    heard = [_span_of(timed.tokens[first:end]) for first, end in _token_ranges(timed, texts)]
    old_spans = [(cue.start.seconds, cue.end.seconds) for cue in ordered]
    spans = retiming.new_spans(old_spans, heard)
    if format == document.format:
        in_file_order = sorted(zip(given.order, spans, strict=True))
        return document.retimed([span for _, span in in_file_order])
    shown = [Interval(*span, cue.text) for cue, span in zip(ordered, spans, strict=True)]
    return subtitle_files.as_text([cue for cue in dict.fromkeys(shown) if cue.text], format)


def turns(timed: TimedUtterance, utterance: Utterance) -> list[TimedUtterance]:
    """Divide an alignment into speaker turns, if its text came from subtitles that name speakers.

    Every turn keeps the id, the offset and the duration of the whole, so no time changes.
    """
    given = source_of(utterance)
    runs = [run for cue_runs in given.speech for run in cue_runs] if given else []
    if len({run.speaker for run in runs}) < 2:
        return [timed]
    speakers = []
    texts = []
    for speaker, turn_runs in itertools.groupby(runs, lambda run: run.speaker):
        speakers.append(speaker)
        texts.append(" ".join(run.text for run in turn_runs))
    word_bounds = [0, *itertools.accumulate(len(token.words) for token in timed.tokens)]
    result = []
    for speaker, (first, end) in zip(speakers, _token_ranges(timed, texts), strict=True):
        turn = replace(
            timed,
            speaker=speaker or timed.speaker,
            tokens=timed.tokens[first:end],
            words=timed.words[word_bounds[first] : word_bounds[end]],
            untranscribed=[],
        )
        result.append(turn)
    # Sound without text has no known speaker. It is noted once, in the first turn.
    result[0] = replace(result[0], untranscribed=timed.untranscribed)
    return result


def _token_ranges(timed: TimedUtterance, texts: Sequence[str]) -> list[tuple[int, int]]:
    """Return the range of indices in `timed.tokens` that each of `texts` covers.

    `texts` are consecutive pieces of the aligned text, and together make up all of it.
    """
    positions = _positions(timed.tokens, " ".join(filter(None, texts)))
    ends = itertools.accumulate((len(text) + 1 if text else 0 for text in texts), initial=0)
    return list(itertools.pairwise(bisect.bisect_left(positions, end) for end in ends))


def _positions(tokens: Sequence[TimedToken], text: str) -> list[int]:
    """Return the index of the character at which each token starts in the text."""
    positions = []
    cursor = 0
    for token in tokens:
        # A token may be spelt differently in the text. A match far ahead would be another token.
        found = text.find(token.text, cursor, cursor + len(token.text) + _LINE_CHARACTERS)
        position = max(found, cursor)
        positions.append(position)
        cursor = position + len(token.text)
    return positions


def _span_of(tokens: Sequence[TimedToken]) -> tuple[float, float] | None:
    """Return the start and end of consecutive tokens in seconds, or None if none was aligned."""
    stretches = [token.stretch for token in tokens if token.stretch]
    if not stretches:
        return None
    return Stretch(stretches[0].start_ms, stretches[-1].end_ms).span


class _CueMaker:
    """Divides an aligned utterance into subtitles.

    In the methods, `first` and `end` select the utterance's tokens, as in `tokens[first:end]`.
    """

    def __init__(self, timed: TimedUtterance, utterance: Utterance) -> None:
        self._tokens = timed.tokens
        self._text = " ".join(utterance.transcript_line().words[1:-1])  # without <s> and </s>
        self._positions = [0, *_positions(self._tokens, self._text)[1:], len(self._text)]

    def cues(self) -> Iterator[Interval]:
        """Yield one or more subtitles for each sentence. A sentence that was not said gets none."""
        n_token = len(self._tokens)
        breaks = [index for index in range(1, n_token) if self._must_break_before(index)]
        for first, end in itertools.pairwise([0, *breaks, n_token]):
            yield from self._cues_of(first, end)

    def _cues_of(self, first: int, end: int) -> Iterator[Interval]:
        """Yield these tokens as one subtitle, or split them until each subtitle is short enough."""
        span = _span_of(self._tokens[first:end])
        if span is None:
            return
        text = self._written(first, end)
        is_brief = 1000 * (span[1] - span[0]) <= _MAX_MS
        if end - first == 1 or (len(text) <= _MAX_CHARACTERS and is_brief):
            yield Interval(*span, _in_two_lines(text))
            return
        middle = max(range(first + 1, end), key=lambda index: self._merit_ms(index, first, end))
        yield from self._cues_of(first, middle)
        yield from self._cues_of(middle, end)

    def _written(self, first: int, end: int) -> str:
        return self._text[self._positions[first] : self._positions[end]].strip()

    def _pause_ms_before(self, index: int) -> int:
        previous_end_ms = self._tokens[index - 1].end_ms
        start_ms = self._tokens[index].start_ms
        return 0 if previous_end_ms is None or start_ms is None else start_ms - previous_end_ms

    def _must_break_before(self, index: int) -> bool:
        # The full stop of a title such as "Mr." ends no sentence. The lack of a pause cannot show
        # that, because there is none after a sentence that was not spoken either.
        previous = self._tokens[index - 1].text
        is_title = len(previous) <= _MAX_TITLE_CHARACTERS and previous.istitle()
        if _SENTENCE_END.search(self._written(index - 1, index)) and not is_title:
            return True
        return self._pause_ms_before(index) >= _PAUSE_MS

    def _merit_ms(self, index: int, first: int, end: int) -> float:
        """Score the place before token `index` as a point at which to split a long subtitle.

        The score is the pause there in ms, with a bonus for punctuation, and a penalty for being
        far from the middle of the tokens `first` to `end`.
        """
        merit = self._pause_ms_before(index)
        if _CLAUSE_END.search(self._written(index - 1, index)):
            merit += _CLAUSE_BONUS_MS
        off_centre = abs((index - first) / (end - first) - 0.5)
        return merit - _OFF_CENTRE_PENALTY_MS * off_centre


def _in_two_lines(text: str) -> str:
    """Break a text into two lines of about the same length, unless it fits on one."""
    width = _LINE_CHARACTERS
    if len(text) > _LINE_CHARACTERS:
        width = min(_LINE_CHARACTERS, len(text) // 2 + _UNEVEN_CHARACTERS)
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return "\n".join([*lines[:1], " ".join(lines[1:])]).strip()


def as_text(subtitles: Sequence[Interval], format: str) -> str:
    """Return a file of new subtitles, as srt, vtt or ass. Brief ones are shown for longer."""
    spans = retiming.lengthened([(cue.start, cue.end) for cue in subtitles])
    shown = [Interval(*span, cue.text) for cue, span in zip(subtitles, spans, strict=True)]
    return subtitle_files.as_text(shown, format)
