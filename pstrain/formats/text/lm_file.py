"""Check a language model file, and list its words.

The file may be in the ARPA format, or in PocketSphinx's binary or older DMP format. It may be
compressed with gzip, bzip2 or xz.
"""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import math
import mmap
import re
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal

from pstrain import limits
from pstrain.errors import InputError
from pstrain.formats.text.numerals import number_or_nan
from pstrain.storage import files

ByteOrder = Literal["little", "big"]

_UNPACKERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_UNIX_COMPRESS = b"\x1f\x9d"
_BINARY = b"Trie Language Model"
_DMP = b"Darpa Trigram LM\0"
_WORD_BYTES = 256  # the most that a word is assumed to need, in a binary file's word list
_COUNT = re.compile(rb"ngram\s+(\d+)\s*=\s*(\d+)")
_END = b"\\end\\"
_MINUS_INFINITY = re.compile(rb"-[Ii](?<=\s..)(?i:nf(?:inity)?)(?=\s)")
_NEVER = b"-99"  # the usual logarithm of a probability of 0
_CUT_OFF = "the language model is damaged or cut off"


def words(path: Path) -> list[str]:
    """Return the vocabulary of a language model file.

    Raise `InputError` if the file is cut off, or if its contents do not match its header.
    """
    with _opened(path) as stream:
        start = stream.read(4 + len(_DMP))
        stream.seek(0)
        if start.startswith(_BINARY):
            found = _binary_words(stream, path)
        elif start.endswith(_DMP):
            found = _dmp_words(stream, path)
        else:
            found = _arpa_words(stream, path)
    return [word.decode(errors="surrogateescape") for word in found]


def unpack(path: Path, target: Path) -> None:
    """Provide the language model `path` at `target`, in a form that PocketSphinx can read.

    A compressed model is decompressed, and log probabilities of -inf are replaced by -99. If
    neither is needed, `target` is a symbolic link to `path`.
    """
    if _unpacker(path) is None:
        target.symlink_to(path.absolute())
    else:
        with _opened(path) as source, target.open("wb") as stream:
            shutil.copyfileobj(source, stream)
    _replace_infinities(target)


def _replace_infinities(copy: Path) -> None:
    """Replace -inf by -99 in an ARPA file, because -inf overflows PocketSphinx's scores."""
    with copy.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = data[: 4 + len(_DMP)]
        if start.startswith(_BINARY) or start.endswith(_DMP) or not _MINUS_INFINITY.search(data):
            return
        text = _MINUS_INFINITY.sub(_NEVER, data)
    copy.unlink()  # it may be a link to the user's file
    files.write_bytes(copy, text)


def _unpacker(path: Path) -> Callable[[Path], Any] | None:
    """Return the function that opens a compressed file, or None if the file is not compressed."""
    with path.open("rb") as stream:
        start = stream.read(8)
    if start.startswith(_UNIX_COMPRESS):
        raise InputError("is in the old format of compress; unpack it with gunzip", path)
    for magic, unpacker in _UNPACKERS.items():
        if start.startswith(magic):
            return unpacker
    return None


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    unpacker = _unpacker(path)
    try:
        with unpacker(path) if unpacker else path.open("rb") as stream:
            yield stream
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if getattr(error, "errno", None):  # a fault of the disk, and not of the data
            raise
        raise InputError(f"{_CUT_OFF}: {error}", path) from None


def _arpa_words(stream: IO[bytes], path: Path) -> list[bytes]:
    lines = enumerate(iter(lambda: stream.readline(limits.LINE_CHARACTERS), b""), 1)
    for _, line in lines:  # a preamble may describe the format, and so look like it
        if line.removeprefix(codecs.BOM_UTF8).strip() == b"\\data\\":
            break
    counts = {}
    for _, line in lines:
        if line.strip() == b"\\1-grams:":
            break
        match = _COUNT.match(line.strip())
        if match:
            counts[int(match[1])] = int(match[2])
    if 1 not in counts:
        cause = "is not an ARPA or PocketSphinx language model; pstrain lm makes one from a text"
        raise InputError(cause, path)
    if max(counts) > limits.DECODER_NGRAM_ORDER:
        cause = f"has order {max(counts)}; PocketSphinx's limit is {limits.DECODER_NGRAM_ORDER}"
        raise InputError(cause, path)
    found: list[bytes] = []
    for number, line in lines:
        fields = line.split()
        if line.lstrip().startswith(b"\\"):
            _check_count(len(found), 1, counts, path, number)
            _check_sections(itertools.chain([line], stream), counts, path, number)
            return found
        if len(fields) > 1 and not fields[0].startswith(b"#"):
            _check_logarithm(fields[0], path, number)
            found.append(fields[1])
    raise InputError(_CUT_OFF, path)


def _check_logarithm(field: bytes, path: Path, line: int) -> None:
    """Raise `InputError` if a log probability in an ARPA file is not a valid number.

    PocketSphinx would silently read "-1,5" as -1, and other text as 0.
    """
    if math.isnan(number_or_nan(field)):
        text = field.decode(errors="replace")[:40]
        raise InputError(f"{text} is not a log probability, such as -1.5", path, line)


def _check_sections(
    lines: Iterable[bytes], counts: dict[int, int], path: Path, first_line: int
) -> None:
    """Check the number of n-grams of each order above 1 against the `counts` in the header.

    PocketSphinx trusts the header, and may crash if it is wrong.
    """
    order = 1
    n_found = counts[1]
    for number, line in enumerate(lines, first_line):
        start = line.lstrip()[:1]
        if start == b"\\":
            _check_count(n_found, order, counts, path, number)
            order += 1
            n_found = 0
            if line.strip() == _END:
                for missing in range(order, max(counts) + 1):
                    _check_count(0, missing, counts, path, number)
                return
        elif start and start != b"#":
            n_found += 1
    raise InputError(f"{_CUT_OFF}: it does not end with {_END.decode()}", path)


def _check_count(n_found: int, order: int, counts: dict[int, int], path: Path, line: int) -> None:
    n_stated = counts.get(order, 0)
    if n_found != n_stated:
        name = "unigrams" if order == 1 else f"{order}-grams"
        raise InputError(f"has {n_found} {name}, but its header says {n_stated}", path, line)


def _binary_words(stream: IO[bytes], path: Path) -> list[bytes]:
    stream.seek(len(_BINARY) + 1)  # one byte gives the order, and the counts follow
    return _final_words(stream, _integer(stream, "little"), "little", path)


def _dmp_words(stream: IO[bytes], path: Path) -> list[bytes]:
    order: ByteOrder = "little" if _integer(stream, "little") == len(_DMP) else "big"
    stream.seek(len(_DMP), io.SEEK_CUR)
    stream.seek(max(0, _integer(stream, order)), io.SEEK_CUR)  # the name of the ARPA file
    n_word = _integer(stream, order)
    if n_word <= 0:  # this was a version number; a time and lines of text precede the count
        _integer(stream, order)
        while (length := _integer(stream, order)) > 0:
            stream.seek(length, io.SEEK_CUR)
        n_word = _integer(stream, order)
    return _final_words(stream, n_word, order, path)


def _integer(stream: IO[bytes], order: ByteOrder) -> int:
    return int.from_bytes(stream.read(4), order, signed=True)


def _final_words(stream: IO[bytes], n_word: int, order: ByteOrder, path: Path) -> list[bytes]:
    """Read the vocabulary of `n_word` words at the end of a binary language model.

    The list starts with its size in bytes, and each word is followed by a null byte. `order` is the
    file's byte order.
    """
    size = stream.seek(0, io.SEEK_END)
    stream.seek(max(0, size - _WORD_BYTES * max(1, n_word)))
    tail = stream.read()
    head, *later_words = tail.rsplit(b"\0", n_word)
    # No null byte marks the start of the first word. The size before it does.
    for start in reversed(range(max(4, len(head) - _WORD_BYTES), len(head))):
        if int.from_bytes(head[start - 4 : start], order) == len(tail) - start:
            return [head[start:], *later_words[:-1]]
    raise InputError(_CUT_OFF, path)
