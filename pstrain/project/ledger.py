"""Tell the files that we wrote from those that the user supplied or edited."""

import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pstrain import files
from pstrain.errors import InputError, some_of
from pstrain.recipe.fingerprints import read_json, write_json

log = logging.getLogger(__name__)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._path = folder / ".written.json"
        self._saved = read_json(self._path) or {"digests": {}, "notes": {}}
        self._digests: dict[str, str] = dict(self._saved["digests"])
        self.notes: dict[str, Any] = dict(self._saved["notes"])  # saved with the digests

    def is_users(self, path: Path) -> bool:
        return path.exists() and _digest(path.read_bytes()) != self._digests.get(str(path))

    def write(self, texts: Mapping[Path, str], *, force: bool = False) -> None:
        """Write all or none. An edited file is kept if our text for it is what it was before.

        If both have changed it is an error. `force` replaces edited files, and keeps them as .bak.
        """
        new = {path: files.encode(text) for path, text in texts.items()}
        due = [path for path in new if not path.exists() or path.read_bytes() != new[path]]
        if not force:
            due = [p for p in due if not p.exists() or _digest(new[p]) != self._digests.get(str(p))]
        edited = [path for path in due if self.is_users(path)]
        if edited and not force:
            raise InputError(f"your own {some_of(edited)} would be replaced; --force allows that")
        with files.together():
            for path in edited:
                files.write_bytes(backup := _backup_name(path), path.read_bytes())
                log.warning("your %s is replaced, and kept as %s", path, backup)
            for path in due:
                path.parent.mkdir(parents=True, exist_ok=True)
                files.write_bytes(path, new[path])
            self._digests |= {str(path): _digest(data) for path, data in new.items()}
            self.save()

    def save(self) -> None:
        if (state := {"digests": dict(self._digests), "notes": dict(self.notes)}) != self._saved:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_json(self._path, state)
            self._saved = state


def _backup_name(path: Path) -> Path:
    while path.exists():
        path = path.with_name(f"{path.name}.bak")
    return path
