"""Read SphinxTrain's two lists of a corpus: the control file and the transcription.

The control file (.fileids) names the audio of one utterance on each line. This module pairs each of
those lines with its transcript, and selects the utterances that one job is to process.
"""

import itertools
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pstrain.errors import InputError, some_of
from pstrain.formats.text import control, transcript
from pstrain.storage import files
from pstrain.storage.memo import remembered

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CorpusFiles:
    """The five text files that describe a corpus to SphinxTrain."""

    fileids: Path
    transcription: Path
    dictionary: Path
    fillers: Path
    phones: Path


class ListedUtterance(NamedTuple):
    """A line of a control file, with the words of its transcript."""

    entry: control.ControlEntry
    words: tuple[str, ...]  # as they were typed; empty if no transcription was read
    line: int = 0  # the line number in the transcription


class Selection(NamedTuple):
    """The part of a list of utterances that one job processes, given by SphinxTrain's flags.

    -nskip and -runlen select a range directly. Without them, the list is divided into -npart equal
    parts, and -part chooses one, counting from 1.
    """

    n_skip: int = 0
    run_length: int = -1
    part: int = 1
    n_part: int = 1

    def of(self, n_item: int) -> range:
        """Return the selected indices in a list of `n_item` items."""
        if self.n_skip or self.run_length > 0:
            end = self.n_skip + self.run_length if self.run_length > 0 else n_item
            return range(n_item)[self.n_skip : end]
        share = n_item // self.n_part
        end = n_item if self.part == self.n_part else self.part * share
        return range((self.part - 1) * share, end)


@remembered(4)
def read(control_path: Path, transcript_path: Path | None) -> tuple[ListedUtterance, ...]:
    """Return the utterances that a control file (.fileids) lists, each with its words.

    The words come from the transcription at `transcript_path`. If that is None, they are empty.
    """
    entries = control.read(control_path)
    _warn_of_repeats(entries, control_path)
    if transcript_path is None:
        return tuple(ListedUtterance(entry, ()) for entry in entries)
    lines = pair(entries, control_path, transcript.read(transcript_path), transcript_path)
    for line in lines:
        if not line.words:
            raise InputError(f"({line.id}) has no words", transcript_path, line.number)
    return tuple(
        ListedUtterance(entry, line.words, line.number)
        for entry, line in zip(entries, lines, strict=True)
    )


def with_sentence_file(utterance: ListedUtterance, folder: Path, extension: str) -> ListedUtterance:
    """Return the utterance with its words read from the first line of FOLDER/NAME.EXTENSION."""
    path = folder / f"{utterance.entry.name}.{extension}"
    lines = files.read_lines(path)
    words = transcript.parse(lines[0][1]).words if lines else ()
    if not words:
        raise InputError("has no words", path, 1)
    return ListedUtterance(utterance.entry, words, lines[0][0])


def names(entry: control.ControlEntry, line_id: str) -> bool:
    """Return whether `line_id`, the id on a transcript line, refers to a .fileids `entry`.

    It does if it equals the entry's id, the entry's path, or the last parts of that path.
    """
    return line_id == entry.id or f"/{entry.name}".lower().endswith(f"/{line_id}".lower())


def pair(
    entries: Sequence[control.ControlEntry],
    control_path: Path,
    lines: Sequence[transcript.Line],
    transcript_path: Path,
) -> Sequence[transcript.Line]:
    """Return the line of the transcription for each entry of a control file (.fileids).

    Line n belongs to entry n, unless the ids disagree in some such pair. In that case lines are
    matched to entries by id, and each line must match exactly one entry. The two paths are for
    error messages.
    """
    mismatch = next(
        (
            (entry, line)
            for entry, line in zip(entries, lines, strict=False)
            if line.id is not None and not names(entry, line.id)
        ),
        None,
    )
    if mismatch is None:
        _check_positions(entries, control_path, lines, transcript_path)
        return lines[: len(entries)]
    by_id = {line.id: line for line in lines}
    paired = [by_id.get(entry.name) or by_id.get(entry.id) for entry in entries]
    matched = [line for line in paired if line]
    if len(entries) == len(lines) == len(set(matched)):
        return matched
    entry, line = mismatch
    textless = [entry.id for entry, text in zip(entries, paired, strict=True) if not text]
    if textless:
        detail = f"there is no text for {some_of(textless)}"
    else:
        detail = "the ids do not pair one to one"
    cause = f"the id is ({line.id}), but {control_path}:{entry.line} has {entry.name}, and {detail}"
    raise InputError(cause, transcript_path, line.number)


def _check_positions(
    entries: Sequence[control.ControlEntry],
    control_path: Path,
    lines: Sequence[transcript.Line],
    transcript_path: Path,
) -> None:
    """Check that line n of the transcription can safely be paired with line n of the file list.

    Raise InputError if a transcript is missing, or if lines without ids may be out of step.
    """
    if len(lines) < len(entries):
        entry = entries[len(lines)]
        raise InputError(f"{entry.id} has no text in {transcript_path}", control_path, entry.line)
    if all(line.id is not None for line in lines[: len(entries)]):
        if len(lines) > len(entries):
            log.warning(
                "%s has more lines than %s; the rest are unused", transcript_path, control_path
            )
        return
    if len(lines) > len(entries):
        cause = f"has {len(lines)} lines without ids for the {len(entries)} of {control_path}"
        raise InputError(cause, transcript_path)
    for before, line in itertools.pairwise(lines):
        if line.number != before.number + 1:
            cause = "a blank line is ambiguous where lines do not end in (id)"
            raise InputError(cause, transcript_path, before.number + 1)


def _warn_of_repeats(entries: Sequence[control.ControlEntry], path: Path) -> None:
    """Warn if the control file lists the same utterance more than once."""
    lines = defaultdict(list)
    for entry in entries:
        lines[entry.name, entry.id, entry.first, entry.last].append(entry.line)
    repeats = [
        f"{utterance_id} (lines {numbers[0]} and {numbers[1]})"
        for (_, utterance_id, _, _), numbers in lines.items()
        if len(numbers) > 1
    ]
    if repeats:
        log.warning(
            "%s: listed more than once, and counted each time: %s", path, some_of(repeats, 3)
        )
