"""Helpers for writing word and phone segmentations, one file for each utterance."""

import math
from pathlib import Path

from pstrain.formats.features.segments import Segment
from pstrain.formats.model.mdef import ModelDef
from pstrain.hmm.viterbi import Alignment, Span
from pstrain.storage import files


def place(folder: Path, name: str, extension: str, *, make_folders: bool = True) -> Path:
    """Return the path folder/name.extension. A name that leads out of the folder is an error."""
    path = files.inside(folder, f"{name}.{extension}")
    if make_folders:
        path.parent.mkdir(parents=True, exist_ok=True)
    return path


def phone_segments(alignment: Alignment, mdef: ModelDef, log_base: float) -> list[Segment]:
    """Return the phones of an alignment as segments, with scores as logarithms to `log_base`."""
    rows = alignment.rows
    return [_segment(span, mdef.row_name(rows[span.first]), log_base) for span in alignment.phones]


def word_segments(alignment: Alignment, log_base: float) -> list[Segment]:
    """Return the words of an alignment as segments, with scores as logarithms to `log_base`."""
    return [_segment(word, word.name, log_base) for word in alignment.words]


def _segment(span: Span, name: str, log_base: float) -> Segment:
    last_frame = span.end - 1
    score = round(span.log_likelihood / math.log(log_base))
    return Segment(span.first, last_frame, score, name)
