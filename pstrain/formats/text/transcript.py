"""Read and write Sphinx transcript files, which have one line for each utterance.

A line looks like `<s> WORD WORD(2) </s> (id)`, where `(2)` selects a second pronunciation.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pstrain.storage import files

START = "<s>"
END = "</s>"
PAUSE = "<sil>"
MARKERS = (START, END, PAUSE)
_MARKER = re.compile(r"(</?s>|<sil>)", re.IGNORECASE)


class Line(NamedTuple):
    """One line of a transcript: its words, its utterance id if it has one, and its line number."""

    words: tuple[str, ...]
    id: str | None
    number: int = 0

    def __str__(self) -> str:
        return " ".join(self.words if self.id is None else (*self.words, f"({self.id})"))


def parse(text: str, number: int = 0) -> Line:
    """Split the text of one transcript line into words and utterance id."""
    words, name = split_off_id(text)
    return Line(split_words(words), name, number)


def split_off_id(text: str) -> tuple[str, str | None]:
    """Return the text of a transcript line before its utterance id, and that id if it has one."""
    words, bracket, tail = text.rpartition("(")
    # Digits in brackets directly after a word, as in READ(2), select a pronunciation. They are
    # not an id.
    is_variant = tail[:-1].isdecimal() and words[-1:].strip() not in ("", ">")
    if bracket and tail.endswith(")") and not is_variant:
        return words, tail[:-1].strip()
    return text, None


def split_words(text: str) -> tuple[str, ...]:
    """Split a transcript into words at white space.

    The markers <s>, </s> and <sil> become separate words even if no space surrounds them.
    """
    words = text.split()
    # Usually every "<" belongs to a separate <s> or </s>, and the slower split is not needed.
    if text.count("<") == words.count(START) + words.count(END):
        return tuple(words)
    return tuple(" ".join(_MARKER.split(text)).split())


def read(path: Path) -> list[Line]:
    return [parse(text, number) for number, text in files.read_lines(path)]


def write(path: Path, lines: Iterable[Line]) -> None:
    files.write_text(path, "".join(f"{line}\n" for line in lines))
