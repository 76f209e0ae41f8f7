"""Turn alignments into a CSV table with a row for each phone, for R or a spreadsheet."""

import codecs
from collections.abc import Iterable, Iterator, Mapping

from pstrain.formats.text import table
from pstrain.timings.timed_text import TimedUtterance

COLUMNS = (
    "utterance",
    "recording",
    "speaker",
    "word",
    "phone",
    "previous_phone",
    "next_phone",
    "start",
    "end",
    "duration",
    "position",
    "word_start",
    "word_end",
    "confidence",
)


def as_text(alignments: Iterable[TimedUtterance], names: Mapping[str, str]) -> str:
    """Return the text of the table. `names` has the name of each recording, by utterance id."""
    ordered = sorted(alignments, key=lambda timed: (names[timed.id], timed.offset_ms))
    rows = (row for timed in ordered for row in _rows(timed, names[timed.id]))
    # Without a byte order mark, Excel misreads every letter of the IPA.
    return codecs.BOM_UTF8.decode() + table.as_text(COLUMNS, rows)


def _rows(timed: TimedUtterance, recording: str) -> Iterator[tuple[str, ...]]:
    def seconds(time_ms: int) -> str:
        return f"{(timed.offset_ms + time_ms) / 1000:.3f}"

    # A phone's neighbours are those that touch it, so there is none across a pause.
    ending_at = {phone.end_ms: phone.phone for phone in timed.phones}
    starting_at = {phone.start_ms: phone.phone for phone in timed.phones}
    for word in timed.words:
        for position, phone in enumerate(word.phones, 1):
            assert word.stretch
            yield (
                timed.id,
                recording,
                timed.speaker or "",
                word.word,
                phone.phone,
                ending_at.get(phone.start_ms, ""),
                starting_at.get(phone.end_ms, ""),
                seconds(phone.start_ms),
                seconds(phone.end_ms),
                f"{phone.duration_ms / 1000:.3f}",
                str(position),
                seconds(word.stretch.start_ms),
                seconds(word.stretch.end_ms),
                f"{word.confidence:.3f}",
            )
