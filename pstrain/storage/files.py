"""Read text, and write files so that a failure leaves no partial one."""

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
    return numbered_lines(read_text(path), path)


def numbered_lines(contents: str, path: Path) -> list[tuple[int, str]]:
    """Return what `read_lines` would, from the text of a file that has been read."""
    lines = contents.split("\n")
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


def read_json(path: Path) -> Any:
    """Return one of our own records, or {} if it is gone or damaged."""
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
    """Name `path` in a failure to write, for which the system names no file, or the draft."""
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
    """Yield a name to write to, which replaces `path` if the block succeeds."""
    if str(path).startswith(_STREAMS) or (path.exists() and not path.is_file()):
        with blaming(path):
            yield path  # a pipe or a device cannot be replaced
        return
    draft = drafts.name_in(path.parent)
    try:
        with blaming(path, draft):
            yield draft
            if (held_back := _held_back.get()) is None:
                publish({path: draft})
            else:
                if earlier := held_back.get(path):
                    earlier.unlink()
                held_back[path] = draft
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def publish(finished: Mapping[Path, Path]) -> None:
    """Replace each file by its draft."""
    for path, draft in finished.items():
        draft.replace(path)
        memo.note_write(path)


@contextmanager
def together(finish: Callable[[Mapping[Path, Path]], object] = publish) -> Iterator[None]:
    """Publish the files that this thread writes in the block only if all of it succeeds.

    `finish` gets the draft of each file. The drafts that it leaves are removed.
    """
    if finish is publish and _held_back.get() is not None:
        yield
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
