"""Decide whether the lines of a text file have ids, or are only spoken words.

A line such as "u1 turn left" begins with an id, but "MP3 players are cheap" does not. The evidence
is how the first or last fields are spelt, whether they repeat, and whether recordings have those
names.
"""

import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from pstrain import limits
from pstrain.corpus.layouts import prompts
from pstrain.corpus.layouts.listing import FileIndex, bare
from pstrain.formats.audio.audio_file import has_audio_suffix
from pstrain.formats.text import transcript

log = logging.getLogger(__name__)

_NAME = re.compile(r"\w[\w./\\:@+-]*")
_DIGITS = re.compile(r"\d+")
_DIGIT_OR_SLASH = re.compile(r"[\d/\\]")
_LETTER = re.compile(r"[^\W\d_]")
_NUMBER_AS_WORD = re.compile(r"\d+(-?[^\W\d_]{1,3}|(-[^\W\d_]+)+)")  # 2nd, 1990s, 10-year-old
# Patterns that occur only in ids, as in spk_a, 007, 19-198-0001, an251 and ann/1.
_NEVER_A_WORD = re.compile(r"\w_\w|^0\d+$|^\d+-\d+-\d{3,}$|[^\W\d_](-?\d{3}|/\d)")
_LONG_NUMBER = re.compile(r"\d{5,}")  # longer than a year
_NEARLY_ALL = 0.9  # a list may repeat a few ids, or have a few of another kind
_ENOUGH_LINES = 4  # fewer sentences could all begin with words like MP3 by chance
_AUDIO_FOLDERS = (".", "wav", "wavs", "audio", "clips", "../wav", "../audio")
_SENTENCE_PUNCTUATION = re.compile(r"[.,;:!?\u2026\u3002]")
_MOST = 0.8  # a file has a form if this share of its lines have it


def is_id_like(name: str) -> bool:
    """Return whether `name` is spelt more like an utterance id than like a spoken word.

    For example, u1 and arctic_a0001 look like ids.
    """
    if _is_never_a_word(name):
        return True
    if not _NAME.fullmatch(name) or _NUMBER_AS_WORD.fullmatch(name):
        return False
    if _LONG_NUMBER.fullmatch(name):
        return True
    return bool(_LETTER.search(name) and _DIGIT_OR_SLASH.search(name))


def _is_never_a_word(name: str) -> bool:
    return has_audio_suffix(Path(name)) or bool(
        _NAME.fullmatch(name) and _NEVER_A_WORD.search(name)
    )


def are_distinct(names: Sequence[str]) -> bool:
    """Return whether `names` has few or no repeats, as a list of utterance ids should."""
    return len(set(names)) >= _NEARLY_ALL * len(names)


def look_like_ids(names: Sequence[str]) -> bool:
    """Return whether `names`, the first fields of a file's lines, look like utterance ids.

    Only their spelling is judged. No audio files are looked up.
    """
    if 2 * sum(map(_is_never_a_word, names)) > len(names):
        return True
    if all(map(str.isdecimal, names)) and any(map(_is_never_a_word, names)):
        return True  # of 001 to 999, only the first have leading zeros
    distinct = set(names)
    likely = [name for name in distinct if is_id_like(name)]
    if len(likely) >= max(_ENOUGH_LINES, _NEARLY_ALL * len(distinct)) and are_distinct(names):
        return True
    # u1 and u2 belong to a numbered series, but MP3 and B52 do not.
    series = Counter(_DIGITS.sub("0", name) for name in likely)
    return 2 * sum(size for size in series.values() if size > 1) > len(names)


def name_recordings(names: Collection[str], folder: Path) -> bool:
    """Return whether most `names` belong to audio files in or near `folder`."""
    stems = set()
    for place in _AUDIO_FOLDERS:
        if os.access(folder / place, os.R_OK) and (folder / place).is_dir():
            stems |= {
                bare(path.name) for path in (folder / place).iterdir() if has_audio_suffix(path)
            }
    return 2 * sum(bare(name) in stems for name in names) > len(names)


def is_list(path: Path, audio: Path) -> bool:
    """Return whether the text file `path` is a list of utterances with ids.

    If it is not, the whole file is the transcript of the one recording `audio`.
    """
    lines = [line for _, line in prompts.lines_of(path)]
    if not lines:
        return False
    if _most([bool(prompts.festival(line)) or line.startswith(transcript.START) for line in lines]):
        return True
    neighbours = FileIndex(audio.parent, filter(has_audio_suffix, audio.parent.iterdir()))
    for form in prompts.id_first, prompts.id_last:
        names = [parsed[0] if parsed else "" for parsed in map(form, lines)]
        if _are_ids(names, neighbours):
            return True
    return _is_list_of_plain_names(lines, path, audio)


def _most(flags: list[bool]) -> bool:
    return sum(flags) >= _MOST * len(flags)


def _are_ids(names: list[str], neighbours: FileIndex) -> bool:
    """Return whether `names`, the first or last field of each line, are utterance ids.

    `neighbours` has the audio files in the recording's folder. Fields that name those files are
    probably ids.
    """
    found = {bare(name).lower() for name in names if name and neighbours.find(name)}
    if len(found) > 1 and 2 * len(found) > min(len(names), len(neighbours.names)):
        return True
    are_distinct = len(set(names)) >= _MOST * len(names)
    # Plain numbers may number verses, so they count as ids only if a recording has such a name.
    are_numbers = bool(found) and _most([name.isdecimal() for name in names])
    are_like_ids = _most([_looks_like_id(name) for name in names])
    return are_distinct and (are_numbers or (are_like_ids and (len(names) > 1 or bool(found))))


def _looks_like_id(name: str) -> bool:
    if len(name) > limits.ID_PART_BYTES:  # a sentence in a script without spaces
        return False
    return is_id_like(name)


def _sets_first_word_apart(line: str) -> bool:
    """Return whether a line shows that its first word is an id, and not part of the text.

    That is so if a tab follows the word. It is also so if the word is in lower case and the next
    one begins with a capital, as in "intro Welcome back".
    """
    first, *others = line.split()
    if line.startswith(f"{first}\t"):
        return True
    return first.islower() and bool(others) and others[0][0].isupper()


def _is_list_of_plain_names(lines: list[str], path: Path, audio: Path) -> bool:
    """Return whether a file's lines begin with ids that look like words, such as "yes".

    `lines` are those of the text file `path`. One of them must begin with the name of the recording
    `audio`. If the answer is only a guess, a warning tells the user how the file is read.
    """
    index = FileIndex(audio.parent, [audio])
    if not any(index.find(line.split()[0]) for line in lines):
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
