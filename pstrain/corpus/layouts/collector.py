"""Turn what a layout's reader finds into recordings, and report each kind of fault once."""

import dataclasses
import logging
import os
import re
from collections import Counter, defaultdict
from pathlib import Path

from pstrain import files, limits
from pstrain.corpus.layouts.listing import FileIndex, bare
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats import audio as audio_file
from pstrain.formats.table import folded

log = logging.getLogger(__name__)

# These would break a line of a file list or a transcript.
_AWKWARD = re.compile(r"[\s()\x00-\x1f]|^#")
_GIVE_TIMES = "give each part its start and end, or its offset and duration"


class Collector:
    def __init__(self, audio: FileIndex) -> None:
        self.audio = audio
        self._recordings: dict[str, Utterance] = {}
        self._faults: dict[str, list[InputError]] = defaultdict(list)
        self._repeats: list[str] = []
        self._named: dict[Path, str] = {}
        self._first_use: dict[Path, Utterance] = {}
        self._headers: dict[Path, audio_file.Info | None] = {}

    def fault(self, kind: str, cause: str, path: Path, line: int | None) -> None:
        self._faults[kind].append(InputError(cause, path, line))

    def audio_for(self, name: str, path: Path, line: int) -> Path | None:
        found = self.audio.find(name)
        if len(found) > 1:
            cause = f"{name} matches more than one audio file: {some_of(found, 2)}"
            self.fault("ambiguous", cause, path, line)
        elif found and (other := self._named.setdefault(found[0], bare(name))) != bare(name):
            self.fault("shared", f"{other} and {name} both match {found[0]}", path, line)
        return found[0] if found else None

    def header(self, audio: Path) -> audio_file.Info | None:
        """Return a file's header, or None if it is unreadable. Reading its samples will say why."""
        if audio not in self._headers:
            try:
                self._headers[audio] = audio_file.info(audio)
            except (InputError, OSError):
                self._headers[audio] = None
        return self._headers[audio]

    def add(self, recording: Utterance) -> None:
        name = _AWKWARD.sub("_", bare(recording.id))
        place = recording.source, recording.line
        parts = files.encode(name).split(b"/")
        if any(part in (b"", b".", b"..") or len(part) > limits.ID_PART_BYTES for part in parts):
            cause = (
                f"the id '{name[:80]}' must be a relative path without '..', "
                f"in parts of 1 to {limits.ID_PART_BYTES} bytes"
            )
            return self.fault("unsafe", cause, *place)
        if name != recording.id:
            recording = dataclasses.replace(recording, id=name)
        first = self._recordings.setdefault(name, recording)
        if first is recording:
            return self._check_shared_audio(recording)
        if dataclasses.replace(recording, source=first.source, line=first.line) == first:
            return self._repeats.append(f"{name} (lines {first.line} and {recording.line})")
        cause = f"the id {name} is also at {first.source}:{first.line}, with other contents"
        if recording.audio and first.audio == recording.audio and not recording.span:
            cause += f"; keep one, or {_GIVE_TIMES}"
        return self.fault("twice", cause, *place)

    def _check_shared_audio(self, recording: Utterance) -> None:
        """A whole recording cannot be the audio of one text if it also holds another."""
        if recording.audio is None or "shared" in self._faults or "ambiguous" in self._faults:
            return
        first = self._first_use.setdefault(recording.audio, recording)
        if first.text != recording.text and not (first.span and recording.span):
            whole, other = (first, recording) if recording.span else (recording, first)
            cause = (
                f"has no times, so it takes all of {whole.audio}, which has other text at "
                f"{other.source}:{other.line}; {_GIVE_TIMES}"
            )
            if first is whole:  # one report is enough for all the segments that follow
                self._first_use[recording.audio] = recording
            self.fault("untimed", cause, whole.source, whole.line)

    def keep_only_with_audio(self) -> bool:
        """Forget the other recordings, and say whether any is left."""
        self._recordings = {name: each for name, each in self._recordings.items() if each.audio}
        return bool(self._recordings)

    def finish(self) -> list[Utterance]:
        """Return the recordings in the order of their ids, or raise one error for all faults."""
        if reports := [once(faults) for faults in self._faults.values()]:
            first, *others = reports
            raise InputError("\n".join((first.cause, *map(str, others))), first.path, first.line)
        if self._repeats:
            log.warning("listed more than once, and used once: %s", some_of(self._repeats, 3))
        names = sorted(self._recordings, key=files.encode)
        recordings = [self._recordings[name] for name in names]
        if any(recording.speaker for recording in recordings):
            return _with_speakers_spelt_alike(recordings)
        return _with_folders_as_speakers(recordings)


def once(faults: list[InputError]) -> InputError:
    """Stand for several faults of one kind."""
    first = faults[0]
    more = f" (and {len(faults) - 1} more like it)" if faults[1:] else ""
    return InputError(first.cause + more, first.path, first.line)


def _with_speakers_spelt_alike(recordings: list[Utterance]) -> list[Utterance]:
    """Otherwise Ann could be tested on a model that ann trained."""
    usual: dict[str, str] = {}
    respelt = {}
    for name, _ in Counter(each.speaker for each in recordings if each.speaker).most_common():
        if usual.setdefault(folded(name), name) != name:
            respelt[name] = usual[folded(name)]
    if respelt:
        pairs = [f"{name} and {other}" for name, other in respelt.items()]
        log.warning("taken for one speaker: %s", some_of(pairs, 3))
    return [
        dataclasses.replace(each, speaker=respelt[each.speaker])
        if each.speaker in respelt
        else each
        for each in recordings
    ]


def _with_folders_as_speakers(recordings: list[Utterance]) -> list[Utterance]:
    folders = {recording.audio.parent for recording in recordings if recording.audio}
    if len(folders) < 2:
        return recordings
    speakers = _folder_names(folders)
    return [
        dataclasses.replace(each, speaker=speakers[each.audio.parent]) if each.audio else each
        for each in recordings
    ]


def _folder_names(folders: set[Path]) -> dict[Path, str]:
    """Name each folder by the last part that tells it from others: ann/wav is ann."""
    common = Path(os.path.commonpath([folder.absolute() for folder in folders]))
    parts = {f: f.absolute().relative_to(common).parts or (common.name,) for f in folders}
    while all(each[1:] for each in parts.values()) and len({p[-1] for p in parts.values()}) == 1:
        parts = {folder: each[:-1] for folder, each in parts.items()}
    uses = Counter(each[-1] for each in parts.values())
    return {f: each[-1] if uses[each[-1]] == 1 else "/".join(each) for f, each in parts.items()}
