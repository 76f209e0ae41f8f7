"""Transcripts: `<s> WORD WORD(2) </s> (id)` for each utterance."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pstrain import files

START, END, PAUSE = "<s>", "</s>", "<sil>"
MARKERS = (START, END, PAUSE)
_MARKER = re.compile(r"(</?s>|<sil>)", re.IGNORECASE)


class Line(NamedTuple):
    words: tuple[str, ...]
    id: str | None
    number: int = 0

    def __str__(self) -> str:
        return " ".join(self.words if self.id is None else (*self.words, f"({self.id})"))


def parse(text: str, number: int = 0) -> Line:
    words, bracket, tail = text.rpartition("(")
    # Digits glued to a word are its pronunciation, as in READ(2), and no id.
    is_variant = tail[:-1].isdecimal() and words[-1:].strip() not in ("", ">")
    if bracket and tail.endswith(")") and not is_variant:
        return Line(split_words(words), tail[:-1].strip(), number)
    return Line(split_words(text), None, number)


def split_words(text: str) -> tuple[str, ...]:
    """Split at any kind of space, and free a marker that was typed against a word."""
    words = text.split()
    is_tidy = text.count("<") == words.count(START) + words.count(END)  # as most are; it is quicker
    return tuple(words if is_tidy else " ".join(_MARKER.split(text)).split())


def read(path: Path) -> list[Line]:
    return [parse(text, number) for number, text in files.read_lines(path)]


def write(path: Path, lines: Iterable[Line]) -> None:
    files.write_text(path, "".join(f"{line}\n" for line in lines))
