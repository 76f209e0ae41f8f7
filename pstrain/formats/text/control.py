"""Read control files (.fileids), which list the utterances of a corpus.

Each line is `path [first last [id]]`, where `first` and `last` select a range of frames.
"""

from pathlib import Path
from typing import NamedTuple

from pstrain.errors import InputError
from pstrain.storage import files


class ControlEntry(NamedTuple):
    """One utterance in a control file (.fileids): its path, id and range of frames.

    `str(entry)` gives the line as the file has it.
    """

    name: str  # the path inside the audio folder or feature folder, without the extension
    id: str
    first: int = 0
    last: int | None = None  # the last frame used; None for the file's last
    line: int = 0  # the line number in the control file

    def __str__(self) -> str:
        if (self.first, self.last, self.id) == (0, None, self.name.rpartition("/")[2]):
            return self.name
        return f"{self.name} {self.first} {-1 if self.last is None else self.last} {self.id}"


def read(path: Path) -> list[ControlEntry]:
    entries = [
        _parse(line, path, number) for number, line in files.read_lines(path) if line[0] != "#"
    ]
    if not entries:
        raise InputError("the file list is empty", path)
    return entries


def _parse(line: str, path: Path, number: int) -> ControlEntry:
    name, *rest = line.split()
    base_name = name.rpartition("/")[2]
    if not rest:
        return ControlEntry(name, base_name, 0, None, number)
    try:
        first, last = map(int, rest[:2])
    except ValueError:
        cause = "expected 'path' or 'path first last [id]'; a path cannot hold spaces"
        raise InputError(cause, path, number) from None
    if len(rest) > 3 or first < 0 or (last < first and last != -1):
        raise InputError("expected 'path first last [id]' with 0 <= first <= last", path, number)
    utterance_id = rest[2] if len(rest) == 3 else base_name
    return ControlEntry(name, utterance_id, first, None if last == -1 else last, number)
