"""Make subtitles of aligned text, and write them as SRT or WebVTT."""

import bisect
import html
import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence

from pstrain.corpus.utterance import Utterance
from pstrain.formats.annotations import Interval
from pstrain.hmm.timing import TimedToken, TimedUtterance

_LINE, _MAX_CHARACTERS = 42, 76  # two lines, with room for an uneven break
_MAX_MS, _PAUSE_MS = 7000, 700
_MIN_SECONDS = 1.0  # for which a subtitle stays, if the next leaves room
_SENTENCE_END = re.compile(r"[.!?\u2026\u3002\uff01\uff1f]\W*$")
_CLAUSE_END = re.compile(r"[,;:\u2014\u3001\uff0c]\W*$")


def cues(timed: TimedUtterance, utterance: Utterance) -> Iterator[Interval]:
    """Yield subtitles with times in the recording. Text that came as subtitles keeps its own."""
    made = _retimed(timed, utterance.cues) if utterance.cues else _divided(timed, utterance)
    offset = timed.offset_ms / 1000
    return (Interval(offset + start, offset + end, text) for start, end, text in made)


def _positions(tokens: Sequence[TimedToken], text: str) -> list[int]:
    """Return where each token starts in the text that it came from."""
    positions, cursor = [], 0
    for token in tokens:
        found = text.find(token.text, cursor, cursor + len(token.text) + _LINE)
        positions.append(max(found, cursor))
        cursor = max(found, cursor) + len(token.text)
    return positions


def _extent(tokens: Sequence[TimedToken]) -> tuple[float, float] | None:
    times = [ms for x in tokens for ms in (x.start_ms, x.end_ms) if ms is not None]
    return (times[0] / 1000, times[-1] / 1000) if times else None


def _retimed(timed: TimedUtterance, given: Sequence[Interval]) -> Iterator[Interval]:
    """Yield the same subtitles. One that was not heard moves as the one before it did."""
    text = " ".join(cue.text for cue in given).replace("\n", " ")
    positions = _positions(timed.tokens, text)
    ends = itertools.accumulate((len(cue.text) + 1 for cue in given), initial=0)
    bounds = [bisect.bisect_left(positions, end) for end in ends]
    extents = [_extent(timed.tokens[first:end]) for first, end in itertools.pairwise(bounds)]
    pairs = list(zip(given, extents, strict=True))
    shift = next((extent[0] - cue.start for cue, extent in pairs if extent), 0)
    for cue, extent in pairs:
        shift = extent[0] - cue.start if extent else shift
        yield Interval(*extent or (max(0, cue.start + shift), max(0, cue.end + shift)), cue.text)


def _divided(timed: TimedUtterance, utterance: Utterance) -> Iterator[Interval]:
    """Yield a subtitle for each short sentence, or part of one. Unspoken sentences get none."""
    tokens, text = timed.tokens, " ".join(utterance.transcript_line().words[1:-1])
    positions = [0, *_positions(tokens, text)[1:], len(text)]

    def written(first: int, end: int) -> str:
        return text[positions[first] : positions[end]].strip()

    def pause(before: int) -> int:
        end, start = tokens[before - 1].end_ms, tokens[before].start_ms
        return 0 if end is None or start is None else start - end

    def must_break(before: int) -> bool:
        # A title such as Mr. has no pause after it, but nor has a sentence that was left out.
        is_title = len(tokens[before - 1].text) <= 4 and tokens[before - 1].text.istitle()
        is_end = _SENTENCE_END.search(written(before - 1, before)) and not is_title
        return bool(is_end) or pause(before) >= _PAUSE_MS

    def parts(first: int, end: int) -> Iterator[Interval]:
        if not (extent := _extent(tokens[first:end])):
            return
        line, is_brief = written(first, end), 1000 * (extent[1] - extent[0]) <= _MAX_MS
        if end - first == 1 or (len(line) <= _MAX_CHARACTERS and is_brief):
            width = _LINE if len(line) <= _LINE else min(_LINE, len(line) // 2 + 8)
            lines = textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
            yield Interval(*extent, "\n".join([*lines[:1], " ".join(lines[1:])]).strip())
            return

        def merit(before: int) -> float:  # in milliseconds of pause
            is_clause = bool(_CLAUSE_END.search(written(before - 1, before)))
            return (
                pause(before) + 300 * is_clause - 900 * abs((before - first) / (end - first) - 0.5)
            )

        middle = max(range(first + 1, end), key=merit)
        yield from itertools.chain(parts(first, middle), parts(middle, end))

    bounds = [0, *filter(must_break, range(1, len(tokens))), len(tokens)]
    for first, end in itertools.pairwise(bounds):
        yield from parts(first, end)


def as_text(subtitles: Sequence[Interval], format: str) -> str:
    import pysubs2

    document, starts = pysubs2.SSAFile(), [cue.start for cue in subtitles[1:]]
    for (start, end, text), following in itertools.zip_longest(subtitles, starts):
        end = max(end, min(start + _MIN_SECONDS, following or end))
        document.append(
            pysubs2.SSAEvent(round(1000 * start), round(1000 * end), _inert(text, format))
        )
    return document.to_string(format, keep_ssa_tags=True)


def _inert(text: str, format: str) -> str:
    """Keep text from being taken for markup. SRT has no escapes, so it gets a word joiner."""
    text = html.escape(text, quote=False) if format == "vtt" else text
    return re.sub(r"<(?=[\w/])|\\(?=\w)|\{(?=\\)|--(?=>)", "\\g<0>\u2060", text)
