"""List the files under a corpus folder, and find a file by its id or by its path."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter
from pathlib import Path

from pstrain.formats.audio.audio_file import AUDIO_SUFFIXES

# The most files of one name that are compared with each other. If every speaker has a 001.wav,
# comparing all of them would take quadratic time.
FEW = 8


def walk(root: Path) -> list[Path]:
    """List the files under `root`, following links. Skip hidden files and pstrain projects."""
    paths: list[Path] = []
    seen = set()
    for place, folders, names in os.walk(root, onerror=_fail, followlinks=True):
        folder = Path(place)
        real = folder.resolve()
        if real in seen or (folder != root and (folder / "etc/config.yaml").exists()):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths += (folder / name for name in sorted(names) if not name.startswith("."))
    return paths


def _fail(error: OSError) -> None:
    raise error


def bare(name: str) -> str:
    """Normalise a path or an utterance id, so that different spellings of it are equal.

    A leading "/" or "./" and an audio suffix are removed. The result has only forward slashes, and
    is in the Unicode form NFC.
    """
    name = unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./").lstrip("/")
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and f"{dot}{suffix}".lower() in AUDIO_SUFFIXES else name


class FileIndex:
    """An index that finds a file by its name, or by the last parts of its path.

    For example, both "001" and "ann/001" find wav/ann/001.wav. A look-up takes constant time. The
    function `stem` gives the name under which a file is indexed. By default, that is the file's
    name without its suffix.
    """

    def __init__(
        self, root: Path, paths: Iterable[Path], stem: Callable[[Path], str] = attrgetter("stem")
    ) -> None:
        self.root = root
        self.names: dict[Path, str] = {}  # relative to the root, without suffix
        # The keys are in lower case. One that begins with a slash is a whole path from the root.
        self._by_ending: dict[str, list[Path]] = defaultdict(list)
        n_above = len(root.parts)
        for path in paths:
            name = unicodedata.normalize("NFC", "/".join((*path.parts[n_above:-1], stem(path))))
            self.names[path] = name
            self._by_ending[f"/{name}".lower()].append(path)
            while name:
                self._by_ending[name.lower()].append(path)
                name = name.partition("/")[2]

    def find(self, typed: str) -> list[Path]:
        """Return the indexed files that best match `typed`, an utterance id or a path.

        The path may have been written on another machine, so its leading folders need not match.
        """
        # The id talk.mp4 may mean the file talk.mp4.wav, so try again with its suffix kept.
        return self._find(bare(typed), typed) or self._find(bare(f"{typed}.wav"), typed)

    def _find(self, name: str, typed: str) -> list[Path]:
        """Return the indexed files that best match `name`, a normalised id or path.

        `typed` is the same name before it was normalised. If several files match, those that have
        its suffix are preferred.
        """
        paths = self._by_ending.get(f"/{name}".lower()) if typed.startswith("/") else None
        paths = paths or self._by_ending.get(name.lower())
        while not paths and "/" in name:  # its leading folders may be the root or lie above it
            name = name.partition("/")[2]
            paths = self._by_ending.get(f"/{name}".lower())
        if not paths or len(paths) == 1:
            return paths or []
        # Prefer a match of the whole path, then of the letter case, then of the suffix.
        paths = self._by_ending.get(f"/{name}".lower(), paths) if "/" in name else paths
        if len(paths) > FEW:
            return paths
        paths = [path for path in paths if self.names[path].endswith(name)] or paths
        return [path for path in paths if typed.endswith(path.suffix)] or paths

    def twins_of(self, path: Path) -> list[Path]:
        """Return the other files in the same folder whose names differ only in their suffix."""
        namesakes = self.find(self.id_of(path))[:FEW]
        name = path.with_suffix("")
        return [other for other in namesakes if other != path and other.with_suffix("") == name]

    def id_of(self, path: Path) -> str:
        """Return a file's id: its name, or its relative path if the name is not unique."""
        name = self.names[path]
        stem = name.rpartition("/")[2]
        return stem if self.find(stem) == [path] else name
