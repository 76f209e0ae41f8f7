"""Read and write Sphinx's segmentation files, which say what was spoken in which frames.

.phseg and .wdseg are text tables of phones and of words, and .lab is a label file for xlabel.
.stseg and .v8_seg are binary files with the HMM state of each frame.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Int32, Ints
from pstrain.errors import InputError
from pstrain.formats.model.s3_reader import BYTE_ORDER_MARK
from pstrain.formats.text.control import ControlEntry
from pstrain.storage import files

_PHONE_START = 0x8000  # the bit that marks the first frame of a phone in a .v8_seg file
# The code in a .stseg file for each of our word positions: b, e, i, s and none.
_STSEG_POSITION = np.array([1, 2, 0, 3, 4])
_STSEG_FRAME = np.dtype([("phones", "i2", 3), ("state", "u1"), ("score", "i4")])


class Segment(NamedTuple):
    """A phone or word, with its first and last frame (inclusive) and its acoustic score."""

    first: int
    last: int
    score: int
    name: str


def locate(folder: Path, entry: ControlEntry, extension: str) -> Path:
    """Return the path of an utterance's segmentation file in `folder`.

    The file is named after the utterance's path in the control file. If only a file named after the
    utterance's id exists, that file is used.
    """
    by_path = folder / f"{entry.name}.{extension}"
    by_id = folder / f"{entry.id}.{extension}"
    return by_id if by_id.exists() and not by_path.exists() else by_path


def write_phones(path: Path, segments: Sequence[Segment], *, total: bool = True) -> None:
    """Write a .phseg file, which gives the frames and the score of each aligned phone.

    `total` adds a last line with the total score, which `sphinx3_align` writes and `bw` does not.
    """
    files.write_text(path, phones_as_text(segments, total=total))


def phones_as_text(segments: Sequence[Segment], *, total: bool = True) -> str:
    """Return the text of the file that `write_phones` writes."""
    return _table(segments, "Phone", 9, total)


def write_words(path: Path, segments: Sequence[Segment]) -> None:
    """Write a .wdseg file, which gives the frames and the score of each aligned word."""
    files.write_text(path, _table(segments, "Word", 10, True))


def _table(segments: Sequence[Segment], title: str, width: int, total: bool) -> str:
    rows = [("SFrm", "EFrm", "SegAScr", title), *segments]
    lines = [
        f"\t{first:>5} {last:>5} {score:>{width}} {name}\n" for first, last, score, name in rows
    ]
    if total:
        lines.append(f" Total score: {sum(segment.score for segment in segments):11d}\n")
    return "".join(lines)


def read_table(path: Path) -> list[Segment]:
    """Read the aligned phones of a .phseg file, or the aligned words of a .wdseg file."""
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
    """Read a .phseg file, and store the index of each frame's base phone in `phones`.

    Frames that the file does not cover keep their values.
    """
    for first, last, _, name in read_table(path):
        base_name = name.split()[0]
        phone = phone_index.get(base_name)
        if phone is None:
            raise InputError(f"the model has no phone {base_name}", path)
        if last >= len(phones):
            raise InputError(f"reaches frame {last}, but there are {len(phones)} frames", path)
        phones[first : last + 1] = phone


def hypseg_line(utterance_id: str, words: Sequence[Segment]) -> str:
    """Return an utterance's line for a hypseg file, Sphinx's list of words with their times.

    The line has the total scores, then the first frame, acoustic score, language model score and
    name of each word, and then the frame after the last word.
    """
    total = sum(word.score for word in words)
    fields = " ".join(f"{word.first} {word.score} 0 {word.name}" for word in words)
    return f"{utterance_id} S 0 T {total} A {total} L 0 {fields} {words[-1].last + 1}\n"


def write_labels(path: Path, segments: Iterable[Segment], frame_rate: float) -> None:
    """Write a .lab file, which gives the end time of each segment in seconds."""
    rows = (f"{segment.last / frame_rate:.6f} 125 {segment.name}\n" for segment in segments)
    files.write_text(path, "#\n" + "".join(rows))


def write_states(
    path: Path, phones: Sequence[str], triphones: Int32, states: Ints, scores: Ints
) -> None:
    """Write a .stseg file, which gives the triphone, HMM state and score of each frame.

    `triphones` has a row for each frame: the base phone, the left phone and the right phone as
    indices into `phones`, and then the position in the word.
    """
    frames = np.empty(len(states), _STSEG_FRAME)
    frames["phones"] = triphones[:, :3]
    frames["state"] = 32 * _STSEG_POSITION[triphones[:, 3]] + states
    frames["score"] = scores.clip(-(2**31), 2**31 - 1)
    legend = "Each frame: base, left, right (int16); 32 * position + state (uint8); score (int32)"
    header = f"0.1\n{' '.join(phones)} ibesu\n{legend}\n*end_comment*\n"
    sizes = np.array([BYTE_ORDER_MARK, len(frames)], np.uint32)
    files.write_bytes(path, files.encode(header), sizes.tobytes(), frames.tobytes())


def write_v8(path: Path, labels: Ints, phone_starts: Bools) -> None:
    """Write a .v8_seg file, which gives each frame's HMM state and marks where phones start.

    `labels` has the number of each frame's state. `phone_starts` is true for a phone's first frame.
    """
    if labels.max(initial=0) >= (_PHONE_START if phone_starts.any() else 2 * _PHONE_START):
        raise InputError("the model has too many states for this format", path)
    values = (labels + _PHONE_START * phone_starts).astype(">u2")
    files.write_bytes(path, len(values).to_bytes(4, "big"), values.tobytes())


def read_v8(path: Path) -> tuple[Int32, Bools]:
    """Read a .v8_seg file. Return each frame's label, and whether that frame begins a phone.

    A label is `phone * n_state + state`.
    """
    data = path.read_bytes()
    if len(data) != 4 + 2 * int.from_bytes(data[:4], "big"):
        raise InputError("is cut short or is not a state segmentation", path)
    values = np.frombuffer(data, ">u2", offset=4).astype(np.int32)
    return values & (_PHONE_START - 1), values >= _PHONE_START
