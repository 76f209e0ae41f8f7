"""Decide whether pstrain may replace a file or fill a folder, so that the user loses nothing.

A file belongs to pstrain if pstrain wrote it and it has not changed since. Any other file is the
user's. To tell the two apart, a `Ledger` records the digest of each file that pstrain writes.

The output of a command is always written. If a file of the user's is in its place, that file is
kept as NAME.bak, with a warning. A project's settings, dictionaries and lists are different,
because they are meant to be edited. An edit to one of them stays until pstrain has new contents for
that file.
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
from pstrain.storage import files, same_files

log = logging.getLogger(__name__)

RECORD = ".written.json"

Value = TypeVar("Value")


class Note(Generic[Value]):
    """The key and the type of a value that a command saves for its later runs.

    The value itself is stored in a `Ledger`, which is the JSON file that lists the files pstrain
    wrote. Declare each note once, as in `IDS = Note[list[str]]("ids")`. The type must be one that
    JSON can store. `key` is the name in the JSON file, so it must not change once users have such
    files.
    """

    def __init__(self, key: str) -> None:
        self.key = key

    def about(self, subject: str) -> "Note[Value]":
        """Return a note whose key is this note's key followed by `subject`.

        A note is the key of a value that is saved between runs. This method lets a command save one
        such value for each of several subjects, for example one for each corpus.
        """
        return Note(self.key + subject)


class Ledger:
    """A record of the files that pstrain wrote, with their digests, to detect a user's edits.

    A command may also save other values in it for its later runs: see `Note`. The ledger is saved
    in the JSON file `record`. It names files relative to `root`, which by default is the folder of
    `record`.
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
        """Return the value that was stored under the key of `note`, or None if there is none."""
        return cast(Value | None, self._notes.get(note.key))

    def set_note(self, note: Note[Value], value: Value) -> None:
        """Store `value` under the key of `note`, so that a later run can read it.

        The value is written to disk by the next call of `save` or `publish`.
        """
        self._notes[note.key] = value

    def remove_note(self, note: Note[Any]) -> None:
        self._notes.pop(note.key, None)

    def notes_like(self, note: Note[Value]) -> list[Note[Value]]:
        """Return a `Note` for each stored value whose key starts with the key of `note`.

        This finds the values that were stored with `note.about(subject)`, for any subject.
        """
        return [Note(key) for key in self._notes if key.startswith(note.key)]

    def name(self, path: Path) -> str:
        """Return `path` as it is recorded: relative to the root folder, if it is inside that."""
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def paths(self) -> list[Path]:
        """Return the files that pstrain wrote, whether or not they have been edited since."""
        return [self._root / name for name in self._digests | self._pending]

    def is_users(self, path: Path) -> bool:
        """Return whether a file exists and its contents are not what pstrain last wrote there."""
        name = self.name(path)
        return digest(path) not in (None, self._digests.get(name), self._pending.get(name))

    def claim(self, digests: Mapping[Path, str | None]) -> None:
        """Record that pstrain wrote these files, so that later edits can be detected.

        This is for files that were not written by this class's methods. `digests` maps each path to
        the digest of its contents. A digest of None removes the path from the record.
        """
        for path, known in digests.items():
            self._pending.pop(self.name(path), None)
            self._digests.pop(self.name(path), None)
            if known:
                self._digests[self.name(path)] = known

    def release(self, paths: Iterable[Path]) -> None:
        """Stop tracking these files, because other code is about to overwrite them.

        Any of them that the user has edited since pstrain wrote it is first renamed to NAME.bak.
        """
        ours = [path for path in paths if self.name(path) in self._digests]
        if ours:
            back_up(list(filter(self.is_users, ours)))
            self.claim(dict.fromkeys(ours))
            self.save()

    def writing(self, obsolete: Iterable[Path] = ()) -> contextlib.AbstractContextManager[None]:
        """Return a context manager whose written files all appear at its end, or not at all.

        The files are recorded as written by pstrain. Files in `obsolete` are removed, unless they
        are written again. A file of the user's is backed up before it is replaced or removed.
        """
        return files.together(functools.partial(self.publish, obsolete=obsolete, force=True))

    def publish(
        self, drafts: Mapping[Path, Path], obsolete: Iterable[Path] = (), *, force: bool = False
    ) -> None:
        """Rename finished temporary files to their final names, and record their digests.

        `drafts` maps each final path to its temporary file. Files in `obsolete` are removed, unless
        they are also in `drafts`. A file of the user's is backed up before it is replaced or
        removed.

        Without `force`, a file that the user has edited is left in place if its new contents are
        the same as those that pstrain wrote last time. Use `force` for a command's outputs, which
        must always be written.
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
        """Record the digest that `path` is about to have, before the file is written.

        If the process is killed just after writing, the file is then not mistaken for the user's.
        """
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
        """Write text files that users may later edit. `texts` maps each path to its text.

        Files in `obsolete` are removed, unless they are also in `texts`. Without `force`, a file
        that the user has edited is kept if its text is the same as pstrain wrote last time, and
        `InputError` is raised if the text is new. With `force`, such a file is backed up and
        replaced.
        """
        edited = [] if force else list(filter(self.is_users, self.changes(texts)))
        if edited:
            raise InputError(f"your own {some_of(edited)} would be replaced; --force allows that")
        with files.together(functools.partial(self.publish, obsolete=obsolete, force=force)):
            for path, text in texts.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                files.write_text(path, text)

    def is_edit_of(self, path: Path, original_digest: str | None) -> bool:
        """Return whether `path` is the user's edit of a file that had `original_digest`.

        That is true if pstrain last wrote contents with that digest there, and they have changed
        since.
        """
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
        """Return whether the JSON file is up to date, so that `save` would write nothing."""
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
    """Return the record of the files that pstrain wrote in the folder that holds `path`."""
    return Ledger(path.parent / RECORD)


def check_folder(folder: Path, marks: Iterable[str] = (), ours: str = "") -> None:
    """Raise `InputError` unless a command may fill `folder` with its output.

    It may if the folder does not exist, holds only hidden files, or was filled by an earlier run of
    the command. `marks` are names of files that such a run leaves, and one of them is enough.
    `ours` describes such a folder in the error message, as in "an earlier mix".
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
    exists = path.exists()
    for other in map(Path, filter(None, others)):
        # Comparing is slow, so skip it where possible. Only an existing file can have two names.
        if (exists or other.name == path.name) and same_files.is_same(path, other):
            raise UsageError("is named twice; give each output a name of its own", path)
    if not exists:
        path.parent.mkdir(parents=True, exist_ok=True)
        files.check_writable(path.parent)
