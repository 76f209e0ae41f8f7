"""Make subtitles of aligned text, or give new times to the subtitles that it came from."""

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
from pstrain.timings.timed_text import TimedToken, TimedUtterance

_LINE, _MAX_CHARACTERS = 42, 76  # two lines, with room for an uneven break
_MAX_MS, _PAUSE_MS = 7000, 700
_SENTENCE_END = re.compile(r"[.!?\u2026\u3002\uff01\uff1f]\W*$")
_CLAUSE_END = re.compile(r"[,;:\u2014\u3001\uff0c]\W*$")


def cues(timed: TimedUtterance, utterance: Utterance) -> Iterator[Interval]:
    """Yield new subtitles, with their times in the recording."""
    offset = timed.offset_ms / 1000
    for start, end, text in _divided(timed, utterance):
        yield Interval(offset + start, offset + end, text)


def source_of(utterance: Utterance) -> Subtitles | None:
    """Return the subtitles that are an utterance's text, unless either has been changed."""
    if not utterance.cues or not utterance.source or not utterance.source.exists():
        return None
    given = Subtitles.read(utterance.source)
    return given if given.text() == utterance.text else None


def retimed(timed: TimedUtterance, given: Subtitles, format: str) -> str:
    """Return the file with new times. In another format it keeps its text, but not its styling."""
    document = given.document
    ordered = [document.cues[index] for index in given.order]
    texts = [" ".join(run.text for run in runs) for runs in given.speech]
    heard = [_extent(timed.tokens[first:end]) for first, end in _token_ranges(timed, texts)]
    spans = retiming.new_spans([(cue.start.seconds, cue.end.seconds) for cue in ordered], heard)
    if format == document.format:
        in_file_order = sorted(zip(given.order, spans, strict=True))
        return document.retimed([span for _, span in in_file_order])
    shown = [Interval(*span, cue.text) for cue, span in zip(ordered, spans, strict=True)]
    return subtitle_files.as_text([cue for cue in dict.fromkeys(shown) if cue.text], format)


def turns(timed: TimedUtterance, utterance: Utterance) -> list[TimedUtterance]:
    """Divide an alignment wherever its subtitles name another speaker. The times stay the same."""
    given = source_of(utterance)
    runs = [run for own in given.speech for run in own] if given else []
    if len({run.speaker for run in runs}) < 2:
        return [timed]
    groups = [(name, list(own)) for name, own in itertools.groupby(runs, lambda run: run.speaker)]
    texts = [" ".join(run.text for run in own) for _, own in groups]
    word_bounds = [0, *itertools.accumulate(len(token.words) for token in timed.tokens)]
    parts = []
    for (speaker, _), (first, end) in zip(groups, _token_ranges(timed, texts), strict=True):
        part = replace(
            timed,
            speaker=speaker or timed.speaker,
            tokens=timed.tokens[first:end],
            words=timed.words[word_bounds[first] : word_bounds[end]],
            untranscribed=[],
        )
        parts.append(part)
    # Sound without text is nobody's. It is noted once, with the first speaker.
    parts[0] = replace(parts[0], untranscribed=timed.untranscribed)
    return parts


def _token_ranges(timed: TimedUtterance, texts: Sequence[str]) -> list[tuple[int, int]]:
    """Return the first and the end of the tokens of each text. Together they are the whole."""
    positions = _positions(timed.tokens, " ".join(filter(None, texts)))
    ends = itertools.accumulate((len(text) + 1 if text else 0 for text in texts), initial=0)
    return list(itertools.pairwise(bisect.bisect_left(positions, end) for end in ends))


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
    """Return a file of new subtitles, as srt, vtt or ass."""
    spans = retiming.lengthened([(cue.start, cue.end) for cue in subtitles])
    shown = [Interval(*span, cue.text) for cue, span in zip(subtitles, spans, strict=True)]
    return subtitle_files.as_text(shown, format)
