"""Decide whether pstrain may replace a file or fill a folder, so that the user loses nothing.

A file is ours if pstrain wrote it and it has not changed since. Any other file is the user's. A
ledger records the digest of each file that pstrain writes, in order to tell the two apart.

An output is always written. If a file of the user's is in its place, that file is kept as NAME.bak,
with a warning. A project's own files are different, because they are meant to be edited. An edit to
one of them stays until pstrain has new contents for that file.
"""

import contextlib
import functools
import hashlib
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from pstrain.errors import InputError, UsageError, some_of
from pstrain.storage import files

log = logging.getLogger(__name__)

RECORD = ".written.json"

Value = TypeVar("Value")


class Note(Generic[Value]):
    """The name and the type of a value that a command keeps in a ledger between its runs.

    Declare it once, as in `IDS = Note[list[str]]("ids")`. The type must be one that JSON keeps.
    `key` is the name in the saved file, so it must not change once users have such files.
    """

    def __init__(self, key: str) -> None:
        self.key = key

    def about(self, subject: str) -> "Note[Value]":
        """Return a separate note for `subject`, such as one corpus, with this key as its prefix."""
        return Note(self.key + subject)


class Ledger:
    """A record of the files that pstrain wrote, with their digests, to detect a user's edits.

    A command may also keep notes in it between runs. The ledger is saved in the JSON file `record`.
    It names files relative to `root`, which by default is the folder of `record`.
    """

    def __init__(self, record: Path, root: Path | None = None) -> None:
        self._record = record
        self._root = root or record.parent
        saved = files.read_json(record)
        self._saved: dict[str, Any] = {"digests": {}, "notes": {}} | saved
        self._digests: dict[str, str] = dict(self._saved["digests"])
        # The digests of files that were about to be written when a run was killed.
        self._pending: dict[str, str] = dict(self._saved.get("pending", {}))
        self._notes: dict[str, Any] = dict(self._saved["notes"])

    def read_note(self, note: Note[Value]) -> Value | None:
        """Return the value of a note, or None if the ledger does not have it."""
        return cast(Value | None, self._notes.get(note.key))

    def set_note(self, note: Note[Value], value: Value) -> None:
        """Set a note. It reaches the disk when the ledger is next saved or publishes files."""
        self._notes[note.key] = value

    def remove_note(self, note: Note[Any]) -> None:
        self._notes.pop(note.key, None)

    def notes_like(self, note: Note[Value]) -> list[Note[Value]]:
        """Return the notes in this ledger that were named with `note.about`."""
        return [Note(key) for key in self._notes if key.startswith(note.key)]

    def name(self, path: Path) -> str:
        """Return the name under which the ledger knows a file."""
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def paths(self) -> list[Path]:
        """Return the files that we wrote, whether or not they have been edited since."""
        return [self._root / name for name in self._digests | self._pending]

    def is_users(self, path: Path) -> bool:
        """Return whether a file exists and its contents are not what pstrain last wrote there."""
        name = self.name(path)
        return digest(path) not in (None, self._digests.get(name), self._pending.get(name))

    def claim(self, digests: Mapping[Path, str | None]) -> None:
        """Record the digests of files that pstrain wrote without this ledger's help.

        A digest of None removes the file from the ledger.
        """
        for path, known in digests.items():
            self._pending.pop(self.name(path), None)
            self._digests.pop(self.name(path), None)
            if known:
                self._digests[self.name(path)] = known

    def release(self, paths: Iterable[Path]) -> None:
        """Prepare for another program to write these files.

        Files that the user has edited are backed up, and all the files are removed from the ledger.
        """
        ours = [path for path in paths if self.name(path) in self._digests]
        if ours:
            back_up(list(filter(self.is_users, ours)))
            self.claim(dict.fromkeys(ours))
            self.save()

    def writing(self, obsolete: Iterable[Path] = ()) -> contextlib.AbstractContextManager[None]:
        """Return a context in which the files that are written appear together, or not at all.

        A file of the user's that is in the way is backed up. `obsolete` is as for `publish`.
        """
        return files.together(functools.partial(self.publish, obsolete=obsolete, force=True))

    def publish(
        self, drafts: Mapping[Path, Path], obsolete: Iterable[Path] = (), *, force: bool = False
    ) -> None:
        """Move finished drafts to their places, and record them.

        `drafts` maps each destination to its draft. Files in `obsolete` are removed, unless they
        have a draft. A file of the user's is backed up before it is replaced or removed.

        Without `force`, a file that the user has edited is left in place if its draft is the same
        as what pstrain wrote there last time. Use `force` for outputs, which must always be
        written.
        """
        new = {path: digest(draft) or "" for path, draft in drafts.items()}
        due, kept_edits = self._plan(new, force)
        old = [path for path in obsolete if path not in new]
        users = {path for path in (*due, *old) if self.is_users(path)}
        for path in due:
            self._note_pending(path, new[path])
        if due:
            self.save()
            back_up(sorted(users))
        for path in old:
            if path not in users:
                path.unlink(missing_ok=True)
        for folder in {path.parent for path in due}:
            folder.mkdir(parents=True, exist_ok=True)
        files.publish({path: drafts[path] for path in due})
        self.claim({**dict.fromkeys(old), **new})
        self.save()
        if kept_edits:
            names = some_of([self.name(path) for path in kept_edits], 3)
            log.info("Your edits stay in %s, since there is nothing new to write there.", names)

    def _note_pending(self, path: Path, new_digest: str) -> None:
        """Record a file before it is written, so that it is still ours if the run is killed."""
        name = self.name(path)
        if name in self._pending and self._pending[name] == digest(path):
            self._digests[name] = self._pending[name]  # a killed run did write this one
        self._pending[name] = new_digest

    def changes(self, texts: Mapping[Path, str], *, force: bool = False) -> list[Path]:
        """Return the files that `write` would create or replace, given the same arguments."""
        new = {path: _digest_of_text(text) for path, text in texts.items()}
        due, _ = self._plan(new, force)
        return due

    def write(
        self, texts: Mapping[Path, str], obsolete: Iterable[Path] = (), *, force: bool = False
    ) -> None:
        """Write text files that users may edit. The arguments are like those of `publish`.

        Without `force`, raise `InputError` if the user has edited a file for which there is also
        new text.
        """
        edited = [] if force else list(filter(self.is_users, self.changes(texts)))
        if edited:
            raise InputError(f"your own {some_of(edited)} would be replaced; --force allows that")
        with files.together(functools.partial(self.publish, obsolete=obsolete, force=force)):
            for path, text in texts.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                files.write_text(path, text)

    def is_edit_of(self, path: Path, original_digest: str | None) -> bool:
        """Return whether pstrain last wrote contents with this digest, and the user edited them."""
        return self._digests.get(self.name(path), "") == original_digest and self.is_users(path)

    def _plan(self, new: Mapping[Path, str], force: bool) -> tuple[list[Path], list[Path]]:
        """Return the files that must be written, and the edited files that are left in place.

        `new` has the digest of each file's new contents.
        """
        due = []
        kept_edits = []
        for path, new_digest in new.items():
            if digest(path) == new_digest:
                continue
            if not force and self.is_edit_of(path, new_digest):
                kept_edits.append(path)
            else:
                due.append(path)
        return due, kept_edits

    def is_saved(self) -> bool:
        """Return whether the ledger has no changes that `save` would write."""
        return self._state() == self._saved

    def save(self) -> None:
        if not self.is_saved():
            self._record.parent.mkdir(parents=True, exist_ok=True)
            state = self._state()
            files.write_json(self._record, state)
            self._saved = state

    def _state(self) -> dict[str, Any]:
        pending = {"pending": dict(self._pending)} if self._pending else {}
        return {
            "digests": dict(sorted(self._digests.items())),
            "notes": dict(self._notes),
            **pending,
        }


def digest(path: Path) -> str | None:
    """Return the SHA-256 of a file, a description of a link's target, or None for anything else."""
    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _digest_of_text(text: str) -> str:
    return hashlib.sha256(files.encode(text)).hexdigest()


def back_up(paths: Sequence[Path]) -> None:
    """Rename the user's files to NAME.bak, and warn about it. Empty files are only removed."""
    backups = []
    for path in paths:
        if path.lstat().st_size:
            backups.append(path.rename(_backup_name(path)))
        else:
            path.unlink()
    if backups:
        what = (
            "a file that may be yours is"
            if len(backups) == 1
            else f"{len(backups)} files that may be yours are"
        )
        log.warning("%s", f"{what} replaced, and kept as {some_of(backups, 3)}")


def _backup_name(path: Path) -> Path:
    """Return the first unused name among NAME.bak, NAME.2.bak, NAME.3.bak and so on."""
    backup = Path(f"{path}.bak")
    number = 1
    while os.path.lexists(backup):
        number += 1
        backup = Path(f"{path}.{number}.bak")
    return backup


def beside(path: Path) -> Ledger:
    """Return the ledger of the folder that holds the file `path`."""
    return Ledger(path.parent / RECORD)


def check_folder(folder: Path, marks: Iterable[str] = (), ours: str = "") -> None:
    """Raise `InputError` unless a command may fill `folder` with its output.

    It may if the folder does not exist, if it holds only hidden files, or if it is ours. It is ours
    if it holds one of `marks`: the names of files that an earlier run of the command leaves there.
    `ours` describes such a folder in the error, as in "an earlier mix".
    """
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError("already exists as a file, which is left alone; name a folder", folder)
    if all(path.name.startswith(".") for path in folder.iterdir()):
        return
    if any((folder / mark).exists() for mark in marks):
        return
    state = f"is neither empty nor {ours}" if ours else "already exists and is not empty"
    raise InputError(f"{state}, so it is left alone; move it, or name another folder", folder)


def check_output(path: Path, others: Iterable[str | os.PathLike[str] | None] = ()) -> None:
    """Raise an error before the work starts if the output file `path` could not be written.

    `others` are the job's inputs and other outputs, and `path` must not be one of them. The folder
    of `path` is created if it is missing.
    """
    if path.is_dir():
        raise UsageError("is a folder; name a file to write", path)
    real = path.resolve()
    exists = path.exists()
    for other in map(Path, filter(None, others)):
        # Resolving is slow, so skip it where possible. Only an existing file can have two names.
        if (exists or other.name == path.name) and other.resolve() == real:
            raise UsageError("is named twice; give each output a name of its own", path)
    if not exists:
        path.parent.mkdir(parents=True, exist_ok=True)
        files.check_writable(path.parent)
