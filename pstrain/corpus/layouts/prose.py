"""Decide whether the text that is given for one recording is its prose, or a list with ids."""

import logging
import re
from pathlib import Path

from pstrain import limits
from pstrain.corpus.layouts import line_ids, prompts
from pstrain.corpus.layouts.listing import FileIndex, bare, is_audio
from pstrain.formats.text import transcript
from pstrain.storage import files

log = logging.getLogger(__name__)

_SENTENCE_PUNCTUATION = re.compile(r"[.,;:!?\u2026\u3002]")
_MOST = 0.8  # the share of lines that shows a file's form


def is_list(path: Path, audio: Path) -> bool:
    """Return whether each line has an id, and is not a sentence that begins with some word."""
    lines = [line for _, line in files.read_lines(path) if not line.startswith(("#", ";"))]
    if not lines:
        return False
    if _most([bool(prompts.festival(x)) or x.startswith(transcript.START) for x in lines]):
        return True
    neighbours = FileIndex(audio.parent, filter(is_audio, audio.parent.iterdir()))
    for form in prompts.id_first, prompts.id_last:
        names = [parsed[0] if parsed else "" for parsed in map(form, lines)]
        if _are_ids(names, neighbours):
            return True
    return _is_list_of_plain_names(lines, path, audio)


def _most(flags: list[bool]) -> bool:
    return sum(flags) >= _MOST * len(flags)


def _are_ids(names: list[str], neighbours: FileIndex) -> bool:
    found = {bare(name).lower() for name in names if name and neighbours.find(name)}
    if len(found) > 1 and 2 * len(found) > min(len(names), len(neighbours.names)):
        return True
    are_distinct = len(set(names)) >= _MOST * len(names)
    # Numbers alone may be those of verses, so the recording must have one of them for its name.
    are_numbers = bool(found) and _most([name.isdecimal() for name in names])
    are_like_ids = _most([_looks_like_id(name) for name in names])
    return are_distinct and (are_numbers or (are_like_ids and (len(names) > 1 or bool(found))))


def _looks_like_id(name: str) -> bool:
    if len(name) > limits.ID_PART_BYTES:  # a sentence in a script without spaces
        return False
    return line_ids.is_id_like(name)


def _sets_first_word_apart(line: str) -> bool:
    """Return whether a tab follows the first word, or a sentence starts only after it."""
    first, *others = line.split()
    if line.startswith(f"{first}\t"):
        return True
    return first.islower() and bool(others) and others[0][0].isupper()


def _is_list_of_plain_names(lines: list[str], path: Path, audio: Path) -> bool:
    """Decide where a line begins with the recording's name, and say which reading is taken."""
    own = FileIndex(audio.parent, [audio])
    if not any(own.find(line.split()[0]) for line in lines):
        return False
    if _most([_sets_first_word_apart(line) for line in lines]):
        return True
    if len(lines) == 1 and not _SENTENCE_PUNCTUATION.search(lines[0]):
        log.warning(
            "%s is read as a list, so its first word is the recording's id. If that word is "
            "spoken, name the file %s.txt",
            path,
            audio.stem,
        )
        return True
    log.warning(
        "all of %s is read as the words of %s, although a line begins with that name. If it is a "
        "list, put a tab after each id",
        path,
        audio.name,
    )
    return False
