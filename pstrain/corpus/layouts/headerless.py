"""Read a table of utterances that has no header line to name its columns.

The columns are separated by "|", as for LJSpeech, Piper, Coqui and VITS, or by tabs. The first
column names the recording. The meaning of the others is inferred from their contents.
"""

import logging
import re
from pathlib import Path
from statistics import mean, mode

from pstrain.corpus.layouts import tables
from pstrain.corpus.layouts.collector import Collector
from pstrain.errors import InputError, Kind
from pstrain.formats.audio.audio_file import has_audio_suffix
from pstrain.formats.text import table
from pstrain.storage import files

log = logging.getLogger(__name__)

# The orders of columns that are recognised.
_PLAIN = ("path", "text")
_NORMALISED = ("path", "written", "text")
_SPEAKER_FIRST = ("path", "speaker", "text")
_SPEAKER_LAST = ("path", "text", "speaker")
_MEANINGS: dict[tuple[str, ...], str] = {
    _NORMALISED: "id, written text and normalised text, which is used",
    _SPEAKER_FIRST: "id, speaker and text",
    _SPEAKER_LAST: "id, text and speaker",
}
_WORDS_IN_A_NAME = 3  # a column with more words on average is text, not speakers' names


def delimiter_of(path: Path, collector: Collector) -> str | None:
    """Return "|" or a tab, whichever separates the columns in a table without a header.

    A file is such a table if at least half of its lines begin with a recording's name, followed by
    that character. Return None for any other file.
    """
    lines = [line for _, line in files.read_lines(path) if line.strip("|") and line[0] != "#"]
    sample = lines[:: len(lines) // 200 + 1]
    # Outside a .tsv file, a single tab may just be the space in a line of "id words".
    tabbed = sample if path.suffix.lower() == ".tsv" else list(filter(_has_tab_columns, sample))
    for mark, candidates in ("|", sample), ("\t", tabbed):
        names = [line.partition(mark)[0].strip('" \t') for line in candidates if mark in line]
        n_named = sum(
            has_audio_suffix(Path(name))
            or bool(collector.audio.find(name))
            or (mark == "|" and len(name.split()) == 1)
            for name in names
        )
        if n_named and 2 * n_named >= len(sample):
            return mark
    return None


def _has_tab_columns(line: str) -> bool:
    cells = [cell.strip() for cell in line.split("\t") if cell.strip()]
    return len(cells) > 2 and any(" " in cell for cell in cells)


def read(path: Path, delimiter: str, collector: Collector) -> None:
    """Add the utterances of a list without a header to `collector`."""
    records = table.records(path, table.Header([], delimiter, 0))
    records = [(line, cells) for line, cells in records if not cells[0].startswith("#")]
    columns = _columns([cells for _, cells in records], path) if records else _PLAIN
    for line, cells in records:
        if len(cells) < 2 or any(cells[len(columns) :]):
            cause = f"expected {len(columns)} cells with {delimiter!r} between them, like the rest"
            collector.fault(Kind.BAD_FORM, cause, path, line)
            continue
        row = dict(zip(columns if cells[2:] else _PLAIN, cells, strict=False))
        written = row.pop("written", "")
        tables.add(table.Row(row | {"text": row["text"] or written}, line), path, collector)


def _columns(rows: list[list[str]], path: Path) -> tuple[str, ...]:
    """Infer what each column holds in a table of utterances that has no header.

    Return names such as ("path", "speaker", "text"). Raise an InputError if the rows do not show
    what the columns hold.
    """
    widths = [max(n for n, cell in enumerate(cells, 1) if cell) for cells in rows]
    width = mode(sorted(widths, reverse=True))
    if width <= 2:
        return _PLAIN
    if width == 3:
        pairs = [(cells[1], cells[2]) for cells in rows if cells[2:] and cells[2]]
        columns = _three_columns(pairs[:: len(pairs) // 1000 + 1])
        if columns:
            log.info("%s has no header; its columns are read as %s", path, _MEANINGS[columns])
            return columns
    cause = "does not show which column is which; add a first line that names them: path, text, ..."
    raise InputError(cause, path)


def _three_columns(pairs: list[tuple[str, str]]) -> tuple[str, ...] | None:
    """Infer what the columns hold in a table of utterances with three unnamed columns.

    The first column names the recording. `pairs` has the second and third cells of some rows.
    Return names such as ("path", "speaker", "text"), or None if the cells leave this unclear.
    """
    second, third = zip(*pairs, strict=True)
    if mean(not written or _are_alike(written, spoken) for written, spoken in pairs) >= 0.5:
        return _NORMALISED
    if mean(cell.isdecimal() for cell in third) > 0.5:
        return _SPEAKER_LAST
    if mean(len(cell.split()) for cell in second) > _WORDS_IN_A_NAME:
        return _SPEAKER_LAST if mean(" " in cell for cell in third) < 0.5 else _NORMALISED
    are_labels = mean(cell.isascii() and " " not in cell for cell in second) > 0.5
    is_shorter = len("".join(second)) <= len("".join(third))
    return _SPEAKER_FIRST if are_labels or is_shorter else None


def _are_alike(one: str, other: str) -> bool:
    """Return whether two texts share most of their words."""
    words, other_words = (set(re.findall(r"\w+", text.casefold())) for text in (one, other))
    return 2 * len(words & other_words) > max(len(words), len(other_words))
