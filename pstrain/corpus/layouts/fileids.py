"""The .fileids beside a SphinxTrain transcription, which says where each line's audio is."""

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
from pstrain.errors import InputError
from pstrain.formats.text import control

log = logging.getLogger(__name__)

FRAMES_PER_SECOND = 100


class FileList:
    """The entries of the .fileids that has a transcription's name. Without one, there are none."""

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
                self._by_id[bare(name)][entry[:4]] = entry

    def has(self, name: str) -> bool:
        return bare(name) in self._by_id

    def add(self, utterances: Sequence[Utterance], collector: Collector) -> None:
        """Find the audio of a transcription's lines: by position if all ids agree, else by id."""
        pairs = list(zip(self.entries, utterances, strict=False))
        in_step = len(self.entries) == len(utterances) and all(
            file_lists.names(entry, utterance.id) or bare(entry.id) == bare(utterance.id)
            for entry, utterance in pairs
        )
        for place, utterance in enumerate(utterances):
            name, source, line = utterance.id, utterance.source, utterance.line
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
                collector.fault("fileids", cause, source, line)
            else:
                collector.add(replace(utterance, audio=collector.audio_for(name, source, line)))

    def _add(
        self,
        utterance: Utterance,
        entry: control.ControlEntry,
        is_shared: bool,
        collector: Collector,
    ) -> None:
        """Keep the line's own id, unless it `is_shared` with other entries."""
        name, span = utterance.id, None
        is_part = entry.first > 0 or entry.last is not None
        audio = collector.audio_for(entry.name, self.path, entry.line)
        if audio is None and not is_shared:  # the audio was moved, or has been cut already
            audio = collector.audio_for(name, utterance.source, utterance.line)
            is_part &= bare(entry.name).rpartition("/")[2] == bare(name)
        if audio and is_part:
            try:
                span = _span(entry, audio, collector)
            except InputError as error:
                return collector.fault("times", error.cause, self.path, entry.line)
        if is_shared:
            name = times.segment_id(bare(entry.name), span)
        return collector.add(replace(utterance, id=name, audio=audio, span=span))


def entry_of(utterance: Utterance, folder: Path) -> control.ControlEntry:
    """Return the line of a .fileids that names an utterance's audio, which is in `folder`."""
    path, folder = Path(utterance.audio or "").absolute(), folder.absolute()
    if not path.is_relative_to(folder):
        raise InputError(f"is outside {folder}; name a folder that holds all of the audio", path)
    name = path.relative_to(folder).with_suffix("").as_posix()
    if len(f"{name} {utterance.id}".split()) != 2 or utterance.channel is not None:
        raise utterance.error(f"{utterance.id} has a space or a channel, which no file list can")
    first, end = (round(seconds * FRAMES_PER_SECOND) for seconds in utterance.span or (0, 0))
    return control.ControlEntry(name, utterance.id, first, max(first, end - 1) if end else None)


def _span(entry: control.ControlEntry, audio: Path, collector: Collector) -> times.Span:
    last = entry.last
    start = min(entry.first, 10**12) / FRAMES_PER_SECOND  # a larger one could overflow
    end = (
        times.end_of(audio, collector)
        if last is None
        else min(last + 1, 10**12) / FRAMES_PER_SECOND
    )
    typed = f"frames {entry.first} and {-1 if last is None else last}"
    return times.checked((start, end), typed, audio, collector, "a frame is 10 ms")
