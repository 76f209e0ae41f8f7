"""Name each recording's output file, and keep two corpora from taking the same name."""

import os
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pstrain.corpus.utterance import Utterance
from pstrain.errors import UsageError, some_of
from pstrain.formats.text.table import folded
from pstrain.storage.ownership import Ledger, Note

Contents = Mapping[Path, Iterable[Path]]  # for each output file, the recordings that it describes

# For each output file: the fingerprint of each of its recordings, by the recording's path.
_RECORDINGS = Note[dict[str, dict[str, str | None]]]("recordings")
_FINGERPRINT_BYTES = 2**14  # enough to recognise a recording after it has been moved


def of_utterances(utterances: Sequence[Utterance]) -> dict[str, str]:
    """Return the name of each utterance's output file, by id and without an extension.

    The file is named after the recording, because players and Praat scripts pair files by name. So
    the segments and the channels of one recording share a file. If two recordings have the same
    name, their folders become part of it. If several utterances each use all of one recording,
    their ids are used.
    """
    whole_uses = Counter((item.audio, item.channel) for item in utterances if not item.span)
    names = {}
    recordings = {}
    for utterance in utterances:
        is_repeated = not utterance.span and whole_uses[utterance.audio, utterance.channel] > 1
        if utterance.audio is None or is_repeated:
            names[utterance.id] = utterance.id
        else:
            recordings[utterance.id] = _absolute(utterance.audio)
    name_of_path = _distinct_names(set(recordings.values()), list(names.values()))
    return names | {utterance_id: name_of_path[path] for utterance_id, path in recordings.items()}


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (this drops "..", and keeps links)


def _distinct_names(paths: set[Path], taken: Sequence[str]) -> dict[Path, str]:
    """Return a different name for each path, which is normally its file name's stem.

    If names clash with each other or with `taken`, the folders are added, and then the extension.
    """
    if not paths:
        return {}
    root = os.path.commonpath([path.parent for path in paths])
    names = {path: path.stem for path in paths}
    for path in _clashing(names, taken):
        names[path] = str(path.relative_to(root).with_suffix(""))
    for path in _clashing(names, taken):
        names[path] = str(path.relative_to(root))
    return names


def _clashing(names: Mapping[Path, str], taken: Sequence[str]) -> list[Path]:
    uses = Counter(map(folded, [*names.values(), *taken]))  # some file systems ignore case
    return [path for path, name in names.items() if uses[folded(name)] > 1]


def check_free(ledger: Ledger, contents: Contents) -> None:
    """Raise an error if an output file already holds the results of other recordings.

    `contents` has the recordings for each file that is about to be written. `ledger` is the output
    folder's record of what was written earlier.
    """
    noted = ledger.read_note(_RECORDINGS) or {}
    taken = []
    for path, recordings in contents.items():
        earlier = noted.get(ledger.name(path))
        if earlier and path.exists() and not _share_a_recording(earlier, recordings):
            taken.append(path)
    if taken:
        first, *others = sorted(taken)
        owners = some_of(list(noted[ledger.name(first)]), 1)
        also = f" (likewise {some_of([path.name for path in others], 3)})" if others else ""
        cause = f"holds the results for {owners}, of another corpus{also}"
        raise UsageError(f"{cause}; name another --output, or remove what is there", first)


def note(ledger: Ledger, contents: Contents) -> None:
    """Store which recordings each output file describes in `ledger`, the output folder's record.

    `check_free` reads this later, so that one corpus cannot overwrite the results of another.
    """
    noted = dict(ledger.read_note(_RECORDINGS) or {})
    for path, recordings in contents.items():
        noted[ledger.name(path)] = {
            str(_absolute(recording)): _fingerprint(recording) for recording in sorted(recordings)
        }
    ledger.set_note(_RECORDINGS, noted)


def _share_a_recording(earlier: Mapping[str, str | None], recordings: Iterable[Path]) -> bool:
    """Return whether an existing output file was written for any of `recordings`.

    `earlier` maps the path of each recording that the file was written for to its size and
    checksum. So a recording that has been moved is still recognised. The result is also True if all
    the earlier recordings are gone, and `recordings` are in their folders.
    """
    paths = {_absolute(recording) for recording in recordings}
    if any(str(path) in earlier for path in paths):
        return True
    folders = {path.parent for path in paths}
    if all(path.parent in folders and not path.exists() for path in map(Path, earlier)):
        return True
    fingerprints = set(earlier.values()) - {None}
    return any(_fingerprint(path) in fingerprints for path in paths)


def _fingerprint(recording: Path) -> str | None:
    """Return a file's size with a checksum of its middle, which is quick even for long audio."""
    try:
        size = recording.stat().st_size
        with recording.open("rb") as stream:
            stream.seek(size // 2)  # many recordings begin with the same header and silence
            return f"{size} {zlib.crc32(stream.read(_FINGERPRINT_BYTES)):08x}"
    except OSError:
        return None  # the command itself reports a recording that it cannot read
