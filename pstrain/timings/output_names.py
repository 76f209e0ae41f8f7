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
_SAMPLE_BYTES = 2**14  # of a recording: enough to know it again after it has been moved


def of_utterances(utterances: Sequence[Utterance]) -> dict[str, str]:
    """Return the name of each utterance's output file, by id and without an extension.

    It is the recording's own name, because players and Praat scripts pair files by name. The
    segments of one recording share it. Recordings with the same name also keep their folders.
    """
    whole_uses = Counter(each.audio for each in utterances if not each.span)
    names = {}
    recordings = {}
    for each in utterances:
        if each.audio is None or (not each.span and whole_uses[each.audio] > 1):
            names[each.id] = each.id
        else:
            recordings[each.id] = _absolute(each.audio)
    own_names = _distinct_names(set(recordings.values()), list(names.values()))
    return names | {name: own_names[path] for name, path in recordings.items()}


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (this drops "..", and keeps links)


def _distinct_names(paths: set[Path], taken: Sequence[str]) -> dict[Path, str]:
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
    """Fail before the work if a file in an output folder holds the results of other recordings."""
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
    """Record in the ledger which recordings each file describes, for `check_free`."""
    noted = dict(ledger.read_note(_RECORDINGS) or {})
    for path, recordings in contents.items():
        noted[ledger.name(path)] = {
            str(_absolute(recording)): _fingerprint(recording) for recording in recordings
        }
    ledger.set_note(_RECORDINGS, noted)


def _share_a_recording(earlier: Mapping[str, str | None], recordings: Iterable[Path]) -> bool:
    """Return whether a recording is one of the earlier ones, or has taken the place of one."""
    paths = {_absolute(recording) for recording in recordings}
    if any(str(path) in earlier for path in paths):
        return True
    folders = {path.parent for path in paths}
    if all(path.parent in folders and not path.exists() for path in map(Path, earlier)):
        return True
    fingerprints = set(earlier.values()) - {None}
    return any(_fingerprint(path) in fingerprints for path in paths)


def _fingerprint(recording: Path) -> str | None:
    try:
        size = recording.stat().st_size
        with recording.open("rb") as stream:
            stream.seek(size // 2)  # many recordings begin with the same header and silence
            return f"{size} {zlib.crc32(stream.read(_SAMPLE_BYTES)):08x}"
    except OSError:
        return None  # the command itself reports a recording that it cannot read
