"""The step that turns the user's marked times into phone segmentations, which bw must follow."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pstrain.alignment import forced_phones
from pstrain.corpus import file_lists, marks_table
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.corpus.utterance import Utterance
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.features import segments
from pstrain.formats.features.segments import Segment
from pstrain.formats.text import phone_list
from pstrain.formats.text.transcript import END, START
from pstrain.frontend import zeros
from pstrain.frontend.feature_store import CepstrumFiles
from pstrain.frontend.settings import AnyFrontEnd
from pstrain.runner import Run, Step
from pstrain.steps.options import AudioOptions, TrainingData
from pstrain.text import alternatives, lexicon

_ROUNDING_FRAMES = 3  # by which an augmented copy may differ from its expected length


def write(
    run: Run,
    data: TrainingData,
    table: Path,
    audio: AudioOptions,
    speeds: Mapping[str, float],
    folder: Path,
) -> None:
    """Write a .phseg file in `folder` for each utterance of `data`, from the marks in `table`.

    The file is empty if the utterance has no marks. `speeds` has the speed of each augmented copy
    in `data`, by the name of its subfolder.
    """
    corpus = data.corpus
    front_end = data.features.config.front_end
    source = CepstrumFiles(Path(data.features.folder), f".{data.features.extension}")

    def n_frame_of(name: str) -> int:
        return source.count_frames(name, data.features.config.vectors.ceplen)

    def work(step: Step) -> None:
        marks_of = marks_table.read(table)
        words = lexicon.load(corpus.dictionary, corpus.fillers, phone_list.read(corpus.phones))
        made: set[Path] = set()
        originals: dict[str, _MarkedRecording] = {}
        for utterance in file_lists.read(corpus.fileids, corpus.transcription):
            name = utterance.entry.name
            subfolder, _, rest = name.partition("/")
            # The originals are listed before their copies. An id may lack its recording's folders.
            original = rest if subfolder in speeds else name
            marks = marks_of.get(original) or marks_of.get(Path(original).name)
            if marks and original == name:
                text = alternatives.of_words(_spoken(utterance), words)
                path = Path(audio.folder, f"{name}.{audio.extension}")
                forced = forced_phones.of_marks(marks, text)
                originals[name] = _MarkedRecording.of(path, forced, front_end, n_frame_of(name))
            rows = []
            if original in originals:
                rows = originals[original].in_frames(speeds.get(subfolder, 1), n_frame_of(name))
            target = folder / f"{name}.phseg"
            if target.parent not in made:
                made.add(target.parent)
                step.mkdir(target.parent)
            step.write(target, segments.phones_as_text(rows, total=False))

    uses = data.corpus, data.features, table  # the list's subfolders are named after the speeds
    run.step("follow the marked times", work, uses=uses, makes=[folder])


def _spoken(utterance: ListedUtterance) -> list[str]:
    return [word for word in utterance.words if word not in (START, END)]


@dataclass(frozen=True)
class _MarkedRecording:
    """The phones that marks fix in a recording, whose features may lack some digital silence."""

    forced: list[Interval]
    front_end: AnyFrontEnd
    n_frame: int  # of its features
    n_whole_frame: int  # with those that were trimmed
    n_trimmed_first: int  # frames that were trimmed at the start

    @classmethod
    def of(
        cls, path: Path, forced: list[Interval], front_end: AnyFrontEnd, n_frame: int
    ) -> "_MarkedRecording":
        samples = Utterance(path.stem, path).samples(front_end.samprate)
        n_whole_frame = front_end.count_frames(len(samples))
        n_trimmed_first = 0
        if n_frame < n_whole_frame:
            remaining, places = zeros.cut_out(samples, front_end)
            kept = zeros.trimmed(places, remaining, front_end)
            n_trimmed_first = int(np.sum(places == 0) - np.sum(kept == 0))
        return cls(forced, front_end, n_frame, n_whole_frame, n_trimmed_first)

    def in_frames(self, speed: float, n_frame: int) -> list[Segment]:
        """Return the segments for a copy at `speed` that has `n_frame` frames.

        Added noise may keep a copy from being trimmed. There are no segments if its length shows
        neither that nor the original's trimming, because its frames' times are then unknown.
        """
        for length, n_trimmed in (self.n_frame, self.n_trimmed_first), (self.n_whole_frame, 0):
            if abs(n_frame - length / speed) <= _ROUNDING_FRAMES:
                lost = n_trimmed / self.front_end.frate
                moved = [
                    Interval((start - lost) / speed, (end - lost) / speed, phone)
                    for start, end, phone in self.forced
                ]
                return forced_phones.in_frames(moved, self.front_end, n_frame)
        return []
