"""Read text files, and write files so that a failure never leaves a partial one."""

import errno
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from pstrain import limits
from pstrain.errors import InputError
from pstrain.storage import drafts, memo

Place = str | os.PathLike[str]  # a path as a Python caller may give it

_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
# Inside a `together` block: the finished drafts that are waiting, by their destinations.
_held_back: ContextVar[dict[Path, Path] | None] = ContextVar("held_back", default=None)


def read_text(path: Path) -> str:
    """Return the text of a UTF-8 file, with any line ends turned into newlines.

    Bytes that are not valid UTF-8, as in legacy 8-bit text, are kept: `encode` restores them.
    """
    if path.stat().st_size > limits.TEXT_FILE_BYTES:
        raise InputError(f"larger than the limit of {limits.TEXT_FILE_BYTES:,} bytes", path)
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError("this is UTF-16 or binary data; save it as UTF-8 text", path, line)
    return text


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Return the number and the stripped text of every line that is not blank."""
    return numbered_lines(read_text(path), path)


def numbered_lines(contents: str, path: Path) -> list[tuple[int, str]]:
    """Return the number and the stripped text of every non-blank line in `contents`.

    `contents` is the text of the file `path`. The path is used only in error messages.
    """
    lines = contents.split("\n")
    longest = max(lines, key=len)
    if len(longest) > limits.LINE_CHARACTERS:
        cause = f"line is longer than the limit of {limits.LINE_CHARACTERS:,} characters"
        raise InputError(cause, path, lines.index(longest) + 1)
    return [(number, text) for number, line in enumerate(lines, 1) if (text := line.strip())]


def encode(text: str) -> bytes:
    """Encode `text` as UTF-8, restoring any invalid bytes that `read_text` kept in it.

    As a sort key, this function gives the same order of words as SphinxTrain.
    """
    return text.encode("utf-8", "surrogateescape")


def write_text(path: Path, text: str) -> None:
    write_bytes(path, encode(text))


def write_bytes(path: Path, *pieces: bytes | memoryview) -> None:
    """Write `pieces` to `path` in order, replacing the file only when all are written."""
    with writing(path) as draft, draft.open("wb") as stream:
        stream.writelines(pieces)


def read_json(path: Path) -> Any:
    """Return the data in a JSON file that pstrain wrote, or {} if it is missing or damaged."""
    import json

    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def write_json(path: Path, data: Any) -> None:
    import json

    write_text(path, json.dumps(data))


@contextmanager
def blaming(path: Path, draft: Path | None = None) -> Iterator[None]:
    """Put `path` as the file name in an `OSError` that the block raises.

    The user then sees the name of the output that could not be written. This applies to an error
    that names no file, such as a full disk. It also applies to an error that names `draft`, the
    temporary file or folder in which the output is being written.
    """
    try:
        yield
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = str(path)
        for named in error.filename, error.filename2:
            if draft and isinstance(named, str) and Path(named).is_relative_to(draft):
                error.filename = str(path / Path(named).relative_to(draft))
        raise


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. That file replaces `path` if the block succeeds.

    Inside a `together` block, the replacement waits for the end of that block.
    """
    if str(path).startswith(_STREAMS) or (path.exists() and not path.is_file()):
        with blaming(path):
            yield path  # a pipe or a device cannot be replaced
        return
    draft = drafts.name_in(path.parent)
    try:
        with blaming(path, draft):
            yield draft
            held_back = _held_back.get()
            if held_back is None:
                publish({path: draft})
            else:
                if earlier := held_back.get(path):
                    earlier.unlink()
                held_back[path] = draft
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def publish(finished: Mapping[Path, Path]) -> None:
    """Rename finished temporary files to their final names.

    `finished` maps each final path to its temporary file.
    """
    for path, draft in finished.items():
        draft.replace(path)
        memo.note_write(path)


@contextmanager
def together(finish: Callable[[Mapping[Path, Path]], object] = publish) -> Iterator[None]:
    """Make the files that this thread writes in the block appear only if the block succeeds.

    Until then, they are temporary files. At the end, `finish` gets a mapping from each final path
    to its temporary file, and should rename the files. Any temporary files that remain are removed.
    """
    if finish is publish and _held_back.get() is not None:
        yield  # the enclosing block will publish these files
        return
    held_back: dict[Path, Path] = {}
    token = _held_back.set(held_back)
    try:
        try:
            yield
        finally:
            _held_back.reset(token)
        finish(held_back)
    finally:
        for draft in held_back.values():
            draft.unlink(missing_ok=True)


def check_writable(folder: Path) -> None:
    """Raise an `OSError` if files cannot be written in `folder`. Call it before long work."""
    if not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, "no such folder for the output", str(folder))
    if not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, "cannot write in this folder", str(folder))


def inside(folder: Path, name: str) -> Path:
    """Return the path of `name` inside `folder`. Refuse a name that would lead outside it."""
    if ".." in name.split("/"):
        raise InputError(f"the name {name} leads outside {folder}; remove its '..'")
    return folder / name.lstrip("/")
