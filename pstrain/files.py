"""Read text, and write files so that a failure leaves no partial one."""

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from pstrain import limits, memo
from pstrain.errors import InputError

_held_back: ContextVar[dict[Path, Path] | None] = ContextVar("held_back", default=None)


def read_text(path: Path) -> str:
    """Return a file's text with "\\n" line ends. Legacy 8-bit text passes through unchanged."""
    if path.stat().st_size > limits.TEXT_FILE_BYTES:
        raise InputError(f"larger than the limit of {limits.TEXT_FILE_BYTES:,} bytes", path)
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError("this is UTF-16 or binary data; save it as UTF-8 text", path, line)
    return text


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Return the number and the stripped text of every line that is not blank."""
    lines = read_text(path).split("\n")
    longest = max(lines, key=len)
    if len(longest) > limits.LINE_CHARACTERS:
        cause = f"line is longer than the limit of {limits.LINE_CHARACTERS:,} characters"
        raise InputError(cause, path, lines.index(longest) + 1)
    return [(number, text) for number, line in enumerate(lines, 1) if (text := line.strip())]


def encode(text: str) -> bytes:
    """Return the bytes that `text` has in a file. It is also the sort key for stock's order."""
    return text.encode("utf-8", "surrogateescape")


def write_text(path: Path, text: str) -> None:
    write_bytes(path, encode(text))


def write_bytes(path: Path, *pieces: bytes | memoryview) -> None:
    with writing(path) as draft, draft.open("wb") as stream:
        stream.writelines(pieces)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which replaces `path` if the block succeeds."""
    if path.exists() and not path.is_file():  # /dev/stdout or a pipe cannot be replaced
        yield path
        return
    draft = path.with_name(f".{os.getpid()}-{threading.get_native_id()}-{path.name[-60:]}.tmp")
    try:
        yield draft
        if (held_back := _held_back.get()) is None:
            _publish(draft, path)
        else:
            held_back[draft] = path
    except BaseException as error:
        draft.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.filename in (None, str(draft)):
            error.filename = str(path)
        raise


@contextmanager
def together() -> Iterator[None]:
    """Publish the files that this thread writes in the block only if all of it succeeds."""
    if _held_back.get() is not None:
        yield
        return
    held_back: dict[Path, Path] = {}
    token = _held_back.set(held_back)
    try:
        yield
        for draft, path in held_back.items():
            _publish(draft, path)
    except BaseException:
        for draft in held_back:
            draft.unlink(missing_ok=True)
        raise
    finally:
        _held_back.reset(token)


def _publish(draft: Path, path: Path) -> None:
    draft.replace(path)
    memo.note_write(path)


def check_writable(folder: Path) -> None:
    """Fail now, not after the work, if results cannot be put in `folder`."""
    if not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, "no such folder for the output", str(folder))
    if not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, "cannot write in this folder", str(folder))


def inside(folder: Path, name: str) -> Path:
    """Return the place in `folder` for a name from a corpus file, which may not lead out."""
    if ".." in name.split("/"):
        raise InputError(f"the name {name} leads outside {folder}; remove its '..'")
    return folder / name.lstrip("/")
