"""Decide whether a file is ours to replace: we wrote it, and it is unchanged since.

Any other file is the user's. An output is always written, so a user's file in its place is kept
as NAME.bak, with a warning. A project's own files are meant to be edited: an edit stays there,
with a notice, until we have something new to put in that file.
"""

import contextlib
import functools
import hashlib
import itertools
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
        """Return the note for one subject, where a command keeps such a note for each of many."""
        return Note(self.key + subject)


class Ledger:
    """The digests of the files that we wrote, and a command's own notes on them."""

    def __init__(self, record: Path, root: Path | None = None) -> None:
        """Open a record. It names files relative to `root`, by default its own folder."""
        self._record, self._root = record, root or record.parent
        saved = files.read_json(record)
        self._saved: dict[str, Any] = {"digests": {}, "notes": {}} | saved
        self._digests: dict[str, str] = dict(self._saved["digests"])
        # These were about to be written when a run was killed.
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
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def paths(self) -> list[Path]:
        """Return the files that we wrote, whether or not they have been edited since."""
        return [self._root / name for name in self._digests | self._pending]

    def is_users(self, path: Path) -> bool:
        name = self.name(path)
        return digest(path) not in (None, self._digests.get(name), self._pending.get(name))

    def claim(self, digests: Mapping[Path, str | None]) -> None:
        """Note what we have put in these files by other means. None forgets a file."""
        for path, known in digests.items():
            self._pending.pop(self.name(path), None)
            self._digests.pop(self.name(path), None)
            if known:
                self._digests[self.name(path)] = known

    def release(self, paths: Iterable[Path]) -> None:
        """Clear the way for a program that writes these files: back up edits, and forget them."""
        if ours := [path for path in paths if self.name(path) in self._digests]:
            back_up(list(filter(self.is_users, ours)))
            self.claim(dict.fromkeys(ours))
            self.save()

    def writing(self, obsolete: Iterable[Path] = ()) -> contextlib.AbstractContextManager[None]:
        """Publish the outputs that the block writes, all or none. Edited ones are backed up."""
        return files.together(functools.partial(self.publish, obsolete=obsolete, force=True))

    def publish(
        self, drafts: Mapping[Path, Path], obsolete: Iterable[Path] = (), *, force: bool = False
    ) -> None:
        """Move drafts to their places, and take away the `obsolete` files that got none.

        Outputs need `force`. Without it, an edit stays if its draft is what we wrote last time.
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
        name = self.name(path)
        if name in self._pending and self._pending[name] == digest(path):
            self._digests[name] = self._pending[name]  # a killed run did write this one
        self._pending[name] = new_digest

    def changes(self, texts: Mapping[Path, str], *, force: bool = False) -> list[Path]:
        """Return the files that `write` would make or replace."""
        new = {path: _digest_of_text(text) for path, text in texts.items()}
        due, _ = self._plan(new, force)
        return due

    def write(
        self, texts: Mapping[Path, str], obsolete: Iterable[Path] = (), *, force: bool = False
    ) -> None:
        """Write files that users are invited to edit. If both sides have changed one, refuse."""
        if not force and (edited := list(filter(self.is_users, self.changes(texts)))):
            raise InputError(f"your own {some_of(edited)} would be replaced; --force allows that")
        with files.together(functools.partial(self.publish, obsolete=obsolete, force=force)):
            for path, text in texts.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                files.write_text(path, text)

    def is_edit_of(self, path: Path, original_digest: str | None) -> bool:
        """Return whether the user has edited a file since we wrote these contents in it."""
        return self._digests.get(self.name(path), "") == original_digest and self.is_users(path)

    def _plan(self, new: Mapping[Path, str], force: bool) -> tuple[list[Path], list[Path]]:
        """Return the files that must be written, and those in which an edit stays."""
        due, kept_edits = [], []
        for path, new_digest in new.items():
            if digest(path) == new_digest:
                continue
            if not force and self.is_edit_of(path, new_digest):
                kept_edits.append(path)
            else:
                due.append(path)
        return due, kept_edits

    def is_saved(self) -> bool:
        return self._state() == self._saved

    def save(self) -> None:
        if not self.is_saved():
            self._record.parent.mkdir(parents=True, exist_ok=True)
            files.write_json(self._record, state := self._state())
            self._saved = state

    def _state(self) -> dict[str, Any]:
        pending = {"pending": dict(self._pending)} if self._pending else {}
        return {
            "digests": dict(sorted(self._digests.items())),
            "notes": dict(self._notes),
            **pending,
        }


def digest(path: Path) -> str | None:
    """Return a file's SHA-256, the target of a link, or None if there is neither."""
    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _digest_of_text(text: str) -> str:
    return hashlib.sha256(files.encode(text)).hexdigest()


def back_up(paths: Sequence[Path]) -> None:
    """Move the user's files out of the way, and say where they are."""
    backups = []
    for path in paths:
        if path.lstat().st_size:
            names = (Path(f"{path}{f'.{n}' if n > 1 else ''}.bak") for n in itertools.count(1))
            backups.append(path.rename(next(itertools.filterfalse(os.path.lexists, names))))
        else:
            path.unlink()
    if backups:
        what = (
            "a file that may be yours is"
            if len(backups) == 1
            else f"{len(backups)} files that may be yours are"
        )
        log.warning("%s", f"{what} replaced, and kept as {some_of(backups, 3)}")


def beside(path: Path) -> Ledger:
    """Return the ledger for an output that the user named."""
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
    """Fail before the work if a file cannot be written, or is among the job's `others`."""
    if path.is_dir():
        raise UsageError("is a folder; name a file to write", path)
    real, exists = path.resolve(), path.exists()
    for other in map(Path, filter(None, others)):
        # Only a file that exists can be known by another name, and resolving is slow.
        if (exists or other.name == path.name) and other.resolve() == real:
            raise UsageError("is named twice; give each output a name of its own", path)
    if not exists:
        path.parent.mkdir(parents=True, exist_ok=True)
        files.check_writable(path.parent)
