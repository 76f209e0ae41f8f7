"""Segmentations of an utterance: .phseg, .wdseg, .lab, .stseg and .v8_seg."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain import files
from pstrain.arrays import Bools, Int32, Ints
from pstrain.errors import InputError
from pstrain.formats.control import ControlEntry
from pstrain.formats.s3_reader import BYTE_ORDER_MARK

_PHONE_START = 0x8000
_STSEG_POSITION = np.array([1, 2, 0, 3, 4])  # from b, e, i, s and none to this file's i, b, e, s
_STSEG_FRAME = np.dtype([("phones", "i2", 3), ("state", "u1"), ("score", "i4")])


class Segment(NamedTuple):
    first: int
    last: int
    score: int
    name: str


def locate(folder: Path, entry: ControlEntry, extension: str) -> Path:
    """Return a segmentation's file, named by the control path or, failing that, by the id."""
    by_path, by_id = (folder / f"{name}.{extension}" for name in (entry.name, entry.id))
    return by_id if by_id.exists() and not by_path.exists() else by_path


def write_phones(path: Path, segments: Sequence[Segment], *, total: bool = True) -> None:
    """Write a .phseg file. The aligner's ends with a `total`, and bw's does not."""
    _write_table(path, segments, "Phone", 9, total)


def write_words(path: Path, segments: Sequence[Segment]) -> None:
    _write_table(path, segments, "Word", 10, True)


def _write_table(
    path: Path, segments: Sequence[Segment], title: str, width: int, total: bool
) -> None:
    rows = [("SFrm", "EFrm", "SegAScr", title), *segments]
    table = "".join(f"\t{a:>5} {b:>5} {score:>{width}} {name}\n" for a, b, score, name in rows)
    files.write_text(path, table + total * f" Total score: {sum(s.score for s in segments):11d}\n")


def read_table(path: Path) -> list[Segment]:
    segments = []
    for number, line in files.read_lines(path):
        if not line.startswith(("SFrm", "Total")):
            try:
                first, last, score, name = line.split(maxsplit=3)
                segments.append(Segment(int(first), int(last), int(score), name))
            except ValueError:
                raise InputError("expected two frames, a score and a name", path, number) from None
            if not 0 <= segments[-1].first <= segments[-1].last:
                raise InputError("the frames are out of order", path, number)
    return segments


def read_phones(path: Path, phone_index: Mapping[str, int], phones: Int32) -> None:
    """Write each frame's base phone into `phones`."""
    for first, last, _, name in read_table(path):
        if (phone := phone_index.get(name.split()[0])) is None:
            raise InputError(f"the model has no phone {name.split()[0]}", path)
        if last >= len(phones):
            raise InputError(f"reaches frame {last}, but there are {len(phones)} frames", path)
        phones[first : last + 1] = phone


def hypseg_line(utterance_id: str, words: Sequence[Segment]) -> str:
    """Return a hypseg line: totals, then each word's start, acoustic and LM scores, and name."""
    total = sum(word.score for word in words)
    fields = " ".join(f"{word.first} {word.score} 0 {word.name}" for word in words)
    return f"{utterance_id} S 0 T {total} A {total} L 0 {fields} {words[-1].last + 1}\n"


def write_labels(path: Path, segments: Iterable[Segment], frame_rate: float) -> None:
    rows = (f"{segment.last / frame_rate:.6f} 125 {segment.name}\n" for segment in segments)
    files.write_text(path, "#\n" + "".join(rows))


def write_states(
    path: Path, phones: Sequence[str], triphones: Int32, states: Ints, scores: Ints
) -> None:
    """Write a .stseg file. `triphones` has each frame's base, left, right and position."""
    frames = np.empty(len(states), _STSEG_FRAME)
    frames["phones"] = triphones[:, :3]
    frames["state"] = 32 * _STSEG_POSITION[triphones[:, 3]] + states
    frames["score"] = scores.clip(-(2**31), 2**31 - 1)
    legend = "Each frame: base, left, right (int16); 32 * position + state (uint8); score (int32)"
    header = f"0.1\n{' '.join(phones)} ibesu\n{legend}\n*end_comment*\n"
    sizes = np.array([BYTE_ORDER_MARK, len(frames)], np.uint32)
    files.write_bytes(path, files.encode(header), sizes.tobytes(), frames.tobytes())


def write_v8(path: Path, labels: Ints, phone_starts: Bools) -> None:
    if labels.max(initial=0) >= (_PHONE_START if phone_starts.any() else 2 * _PHONE_START):
        raise InputError("the model has too many states for this format", path)
    values = (labels + _PHONE_START * phone_starts).astype(">u2")
    files.write_bytes(path, len(values).to_bytes(4, "big"), values.tobytes())


def read_v8(path: Path) -> tuple[Int32, Bools]:
    """Return each frame's label, phone * n_state + state, and whether it begins a phone."""
    data = path.read_bytes()
    if len(data) != 4 + 2 * int.from_bytes(data[:4], "big"):
        raise InputError("is cut short or is no state segmentation", path)
    values = np.frombuffer(data, ">u2", offset=4).astype(np.int32)
    return values & (_PHONE_START - 1), values >= _PHONE_START
