"""Read the .fileids file beside a SphinxTrain transcription, which names each line's audio."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus import file_lists
from pstrain.corpus.layouts import times
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.listing import bare
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, Kind
from pstrain.formats.text import control

log = logging.getLogger(__name__)

FRAMES_PER_SECOND = 100  # a .fileids gives times in frames of 10 ms
_MAX_FRAME = 10**12  # a larger frame number is clipped, since it could overflow a float


class FileList:
    """The entries of the .fileids file that lies beside a SphinxTrain transcription.

    Each entry names the audio of one utterance. There are no entries if the file is missing.
    """

    def __init__(self, transcription: Path) -> None:
        self.path = transcription.with_suffix(".fileids")
        self.entries: list[control.ControlEntry] = []
        if self.path != transcription and self.path.is_file():
            try:
                self.entries = control.read(self.path)
            except InputError as error:
                log.warning("%s; the transcription's own ids are used", error)
        self._by_id: dict[str, dict[object, control.ControlEntry]] = defaultdict(dict)
        for entry in self.entries:
            for name in entry.id, entry.name:
                without_line_number = entry[:4]  # so that a repeated line counts once
                self._by_id[bare(name)][without_line_number] = entry

    def has(self, name: str) -> bool:
        return bare(name) in self._by_id

    def add(self, utterances: Sequence[Utterance], collector: Collector) -> None:
        """Find the audio of a transcription's utterances, and add them to `collector`.

        Utterance n is paired with entry n of the .fileids file, if the ids agree in every such
        pair. Otherwise each utterance's entry is looked up by its id.
        """
        pairs = list(zip(self.entries, utterances, strict=False))
        in_step = len(self.entries) == len(utterances) and all(
            file_lists.names(entry, utterance.id) or bare(entry.id) == bare(utterance.id)
            for entry, utterance in pairs
        )
        for place, utterance in enumerate(utterances):
            name = utterance.id
            source = utterance.source
            line = utterance.line
            namesakes = self._by_id.get(bare(name), {}).values()
            if in_step:
                self._add(utterance, self.entries[place], len(namesakes) > 1, collector)
            elif len(namesakes) == 1:
                self._add(utterance, next(iter(namesakes)), False, collector)
            elif namesakes:
                cause = (
                    f"{name} is in {self.path} more than once, and the two files do not agree line "
                    f"for line ({len(utterances)} lines here, {len(self.entries)} there)"
                )
                collector.fault(Kind.UNPAIRED, cause, source, line)
            else:
                collector.add(replace(utterance, audio=collector.audio_for(name, source, line)))

    def _add(
        self,
        utterance: Utterance,
        entry: control.ControlEntry,
        is_shared: bool,
        collector: Collector,
    ) -> None:
        """Add an utterance to `collector`, with the audio and times of its .fileids `entry`.

        `is_shared` says that several entries have the utterance's id. The utterance then gets a new
        id, made of its recording's name and its start time.
        """
        name = utterance.id
        span = None
        is_part = entry.first > 0 or entry.last is not None
        audio = collector.audio_for(entry.name, self.path, entry.line)
        if audio is None and not is_shared:  # the audio was moved, or has been cut already
            audio = collector.audio_for(name, utterance.source, utterance.line)
            is_part &= bare(entry.name).rpartition("/")[2] == bare(name)
        if audio and is_part:
            try:
                span = _span(entry, audio, collector)
            except InputError as error:
                return collector.fault(Kind.BAD_TIMES, error.cause, self.path, entry.line)
        if is_shared:
            name = times.segment_id(bare(entry.name), span)
        return collector.add(replace(utterance, id=name, audio=audio, span=span))


def entry_of(utterance: Utterance, folder: Path) -> control.ControlEntry:
    """Return the line of a .fileids that names an utterance's audio, which is in `folder`."""
    path = Path(utterance.audio or "").absolute()
    folder = folder.absolute()
    if not path.is_relative_to(folder):
        raise InputError(f"is outside {folder}; name a folder that holds all of the audio", path)
    name = path.relative_to(folder).with_suffix("").as_posix()
    if len(f"{name} {utterance.id}".split()) != 2 or utterance.channel is not None:
        cause = "has a space or a channel, which a .fileids file cannot express"
        raise utterance.error(f"{utterance.id} {cause}")
    start_seconds, end_seconds = utterance.span or (0, 0)
    first = round(start_seconds * FRAMES_PER_SECOND)
    end = round(end_seconds * FRAMES_PER_SECOND)
    last = max(first, end - 1) if end else None
    return control.ControlEntry(name, utterance.id, first, last)


def _span(entry: control.ControlEntry, audio: Path, collector: Collector) -> times.Span:
    """Convert the range of frames in a .fileids entry to a start and an end in seconds."""
    last = entry.last
    start = min(entry.first, _MAX_FRAME) / FRAMES_PER_SECOND
    if last is None:
        end = times.end_of(audio, collector)
    else:
        end = min(last + 1, _MAX_FRAME) / FRAMES_PER_SECOND
    typed = f"frames {entry.first} and {-1 if last is None else last}"
    return times.checked((start, end), typed, audio, collector, "a frame is 10 ms")
