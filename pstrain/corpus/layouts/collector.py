"""Collect the utterances of a corpus as it is read, check their ids, and name their speakers."""

import functools
import logging
import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from pstrain import limits
from pstrain.corpus.layouts.listing import FileIndex, bare
from pstrain.corpus.layouts.tier_choice import TierChoice
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, Kind, some_of
from pstrain.formats.audio import audio_file
from pstrain.formats.text.table import folded
from pstrain.reporting.faults import Faults
from pstrain.storage import files

log = logging.getLogger(__name__)

# In an id, these characters would break a line of a file list or a transcript.
_AWKWARD = re.compile(r"[\s()\x00-\x1f]|^#")
_GIVE_TIMES = "give each part its start and end, or its offset and duration"


class Collector:
    """Gathers the utterances of a corpus while it is read, and the faults in its files.

    Faults are stored and not raised, so that `finish` can report all of them at once. `audio` is
    the index in which recordings are looked up by name.
    """

    def __init__(self, audio: FileIndex, tiers: TierChoice | None = None) -> None:
        self.audio = audio
        self.tiers = tiers or TierChoice()
        self.sidecars_with_ids: list[Path] = []  # text files that begin with the recording's id
        self._utterances: dict[str, Utterance] = {}
        self._faults = Faults()
        self._repeats: list[str] = []
        self._named: dict[Path, str] = {}  # the name by which each recording was first found
        self._first_use: dict[tuple[Path, int | None], Utterance] = {}  # by recording and channel
        self.header = functools.cache(audio_file.readable_info)

    def fault(self, kind: Kind, cause: str, path: Path | None, line: int | None) -> None:
        """Record a fault at a line of a file. Faults of one `kind` are reported together."""
        self._faults.add(InputError(cause, path, line, kind=kind))

    def fault_of_twins(self, text: Path, audio: Path, twin: Path) -> None:
        """Record the fault that the transcript file `text` could belong to two recordings.

        The names of `audio` and `twin` differ only in their suffix, as with talk.wav and talk.mp3.
        """
        cause = f"is the text of both {audio.name} and {twin.name}; keep one of them"
        self.fault(Kind.AMBIGUOUS_AUDIO, cause, text, None)

    def audio_for(self, name: str, path: Path | None, line: int) -> Path | None:
        """Return the audio file that `name` refers to, or None if there is none.

        An ambiguous name is recorded as a fault at `line` of the file `path`.
        """
        matches = self.audio.find(name)
        if len(matches) > 1:
            cause = f"{name} matches more than one audio file: {some_of(matches, 2)}"
            self.fault(Kind.AMBIGUOUS_AUDIO, cause, path, line)
        elif matches:
            other = self._named.setdefault(matches[0], bare(name))
            if other != bare(name):
                self.fault(
                    Kind.SHARED_AUDIO, f"{other} and {name} both match {matches[0]}", path, line
                )
        return matches[0] if matches else None

    def add(self, utterance: Utterance) -> None:
        """Add an utterance, after making its id safe to use as a file name.

        An exact repeat of an earlier utterance is dropped. Any other reuse of an id is a fault.
        """
        name = _AWKWARD.sub("_", bare(utterance.id))
        place = utterance.source, utterance.line
        parts = files.encode(name).split(b"/")
        if any(part in (b"", b".", b"..") or len(part) > limits.ID_PART_BYTES for part in parts):
            cause = (
                f"the id '{name[:80]}' must be a relative path without '..', "
                f"in parts of 1 to {limits.ID_PART_BYTES} bytes"
            )
            return self.fault(Kind.UNSAFE_ID, cause, *place)
        if name != utterance.id:
            utterance = replace(utterance, id=name)
        first = self._utterances.setdefault(name, utterance)
        if first is utterance:
            return self._check_shared_audio(utterance)
        if replace(utterance, source=first.source, line=first.line) == first:
            return self._repeats.append(f"{name} (lines {first.line} and {utterance.line})")
        cause = f"the id {name} is also at {first.source}:{first.line}, with other contents"
        if utterance.audio and first.audio == utterance.audio and not utterance.span:
            cause += f"; keep one, or {_GIVE_TIMES}"
        return self.fault(Kind.REPEATED_ID, cause, *place)

    def _check_shared_audio(self, utterance: Utterance) -> None:
        """Record a fault if two utterances claim the same audio, but have different text.

        Several utterances may share a channel only if each has a start and an end time, or if
        their text is the same.
        """
        if utterance.audio is None or self._faults.has(Kind.SHARED_AUDIO, Kind.AMBIGUOUS_AUDIO):
            return
        sound = utterance.audio, utterance.channel
        first = self._first_use.setdefault(sound, utterance)
        if first.text != utterance.text and not (first.span and utterance.span):
            whole, other = (first, utterance) if utterance.span else (utterance, first)
            cause = (
                f"has no times, so it takes all of {whole.audio}, which has other text at "
                f"{other.source}:{other.line}; {_GIVE_TIMES}"
            )
            if first is whole:  # one report is enough for all the segments that follow
                self._first_use[sound] = utterance
            self.fault(Kind.NO_TIMES, cause, whole.source, whole.line)

    def keep_only_with_audio(self) -> bool:
        """Drop the utterances without audio, and return whether any is left."""
        self._utterances = {
            name: utterance for name, utterance in self._utterances.items() if utterance.audio
        }
        return bool(self._utterances)

    def has_text_for(self, audio: Path) -> bool:
        return any(utterance.audio == audio for utterance in self._utterances.values())

    def ids_as_read(self) -> list[str]:
        """Return the utterance ids in the order in which they were read from the corpus."""
        return list(self._utterances)

    def finish(self) -> list[Utterance]:
        """Return the collected utterances, sorted by id.

        If any faults were recorded, raise one error that reports all of them.
        """
        self._faults.raise_all()
        if self._repeats:
            log.warning(
                "these ids are listed more than once, and are used once: %s",
                some_of(self._repeats, 3),
            )
        if self.sidecars_with_ids:
            log.warning(
                "the first word is taken for the recording's id, and not for speech, in %s",
                some_of(self.sidecars_with_ids, 3),
            )
        names = sorted(self._utterances, key=files.encode)
        utterances = [self._utterances[name] for name in names]
        if any(utterance.speaker for utterance in utterances):
            return _with_speakers_spelt_alike(utterances)
        return _with_folders_as_speakers(utterances)


def _with_speakers_spelt_alike(utterances: list[Utterance]) -> list[Utterance]:
    """Merge speakers whose names differ only in letter case or Unicode form.

    Otherwise one person could end up in both the training set and the test set.
    """
    usual: dict[str, str] = {}
    respelt = {}
    uses = Counter(utterance.speaker for utterance in utterances if utterance.speaker)
    for name, _ in uses.most_common():
        if usual.setdefault(folded(name), name) != name:
            respelt[name] = usual[folded(name)]
    if respelt:
        pairs = [f"{name} and {other}" for name, other in respelt.items()]
        log.warning("these spellings are taken for one speaker: %s", some_of(pairs, 3))
    return [
        replace(utterance, speaker=respelt[utterance.speaker])
        if utterance.speaker in respelt
        else utterance
        for utterance in utterances
    ]


def _with_folders_as_speakers(utterances: list[Utterance]) -> list[Utterance]:
    """Name each utterance's speaker after the folder that holds its audio.

    If all the audio is in one folder, the utterances are returned unchanged.
    """
    folders = {utterance.audio.parent for utterance in utterances if utterance.audio}
    if len(folders) < 2:
        return utterances
    speakers = _folder_names(folders)
    return [
        replace(utterance, speaker=speakers[utterance.audio.parent])
        if utterance.audio
        else utterance
        for utterance in utterances
    ]


def _folder_names(folders: set[Path]) -> dict[Path, str]:
    """Return a short, distinct name for each folder, such as ann and bo for ann/wav and bo/wav."""
    common = Path(os.path.commonpath([folder.absolute() for folder in folders]))
    paths = {
        folder: folder.absolute().relative_to(common).parts or (common.name,) for folder in folders
    }
    # Drop the last part of every path, while it is the same in all of them.
    while all(len(parts) > 1 for parts in paths.values()):
        if len({parts[-1] for parts in paths.values()}) > 1:
            break
        paths = {folder: parts[:-1] for folder, parts in paths.items()}
    uses = Counter(parts[-1] for parts in paths.values())
    return {
        folder: parts[-1] if uses[parts[-1]] == 1 else "/".join(parts)
        for folder, parts in paths.items()
    }
