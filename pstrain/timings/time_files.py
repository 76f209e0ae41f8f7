"""Turn timed words and phones into plain text, JSON Lines or CTM."""

import json
from collections.abc import Iterable
from typing import Any

from pstrain.timings.timed_text import Stretch, TimedText, Transcript


def plain_text(transcripts: Iterable[Transcript], *, with_ids: bool) -> str:
    """Return a line of words for each recording. With `with_ids`, its id comes first."""
    lines = []
    for transcript in transcripts:
        line = f"{transcript.id} {transcript.text}" if with_ids else transcript.text
        lines.append(line.strip() + "\n")
    return "".join(lines)


def json_lines(records: Iterable[Any]) -> str:
    """Return a line of JSON for each dataclass object, with its fields in their order."""
    lines = [json.dumps(record, ensure_ascii=False, default=vars) for record in records]
    return "".join(f"{line}\n" for line in lines)


def ctm(results: Iterable[TimedText], tier: str) -> str:
    """Return the text of a NIST CTM file, with lines of "id channel start duration label".

    `tier` is "words" or "phones", and chooses what to list from an alignment. A recognised
    transcript always gives words, with each word's confidence at the end of its line.
    """
    lines = []
    for result in results:
        if isinstance(result, Transcript):
            for word in result.words:
                assert word.stretch
                line = _ctm_line(result.id, word.stretch, word.word)
                lines.append(f"{line} {word.confidence:.3f}")
        else:
            for start_ms, end_ms, label in result.intervals(tier):
                lines.append(_ctm_line(result.id, Stretch(start_ms, end_ms), label))
    return "".join(f"{line}\n" for line in lines)


def _ctm_line(utterance_id: str, stretch: Stretch, label: str) -> str:
    start = stretch.start_ms / 1000
    duration = stretch.duration_ms / 1000
    one_word = "_".join(label.split())
    return f"{utterance_id} 1 {start:.3f} {duration:.3f} {one_word}"
