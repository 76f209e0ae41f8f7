"""Where an utterance's own output files go, and alignments in the form that they store."""

import math
from pathlib import Path

from pstrain import files
from pstrain.formats.mdef import ModelDef
from pstrain.formats.segments import Segment
from pstrain.hmm.alignment import Alignment, Span


def place(folder: Path, name: str, extension: str, *, make_folders: bool = True) -> Path:
    path = files.inside(folder, f"{name}.{extension}")
    if make_folders:
        path.parent.mkdir(parents=True, exist_ok=True)
    return path


def phone_segments(alignment: Alignment, mdef: ModelDef, log_base: float) -> list[Segment]:
    rows = alignment.rows
    return [_segment(span, mdef.row_name(rows[span.first]), log_base) for span in alignment.phones]


def word_segments(alignment: Alignment, log_base: float) -> list[Segment]:
    return [_segment(word, word.name, log_base) for word in alignment.words]


def _segment(span: Span, name: str, log_base: float) -> Segment:
    return Segment(span.first, span.end - 1, round(span.log_likelihood / math.log(log_base)), name)
