"""Judge whether the fields at one end of a file's lines are ids, or words of its text."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from pstrain.corpus.layouts.listing import bare, is_audio

_NAME = re.compile(r"\w[\w./\\:@+-]*")
_DIGITS = re.compile(r"\d+")
_DIGIT_OR_SLASH = re.compile(r"[\d/\\]")
_LETTER = re.compile(r"[^\W\d_]")
_NUMBER_AS_WORD = re.compile(r"\d+(-?[^\W\d_]{1,3}|(-[^\W\d_]+)+)")  # 2nd, 1990s, 10-year-old
# As in spk_a, 007, 19-198-0001, an251 and ann/1.
_NEVER_A_WORD = re.compile(r"\w_\w|^0\d+$|^\d+-\d+-\d{3,}$|[^\W\d_](-?\d{3}|/\d)")
_LONG_NUMBER = re.compile(r"\d{5,}")  # longer than a year
_NEARLY_ALL = 0.9  # a list may repeat a few ids, or have a few of another kind
_ENOUGH_LINES = 4  # for so many sentences not to begin with words like MP3 by chance
_AUDIO_FOLDERS = (".", "wav", "wavs", "audio", "clips", "../wav", "../audio")


def is_id_like(name: str) -> bool:
    """Return whether a field is more often an id than a word, as u1 and arctic_a0001 are."""
    if _is_never_a_word(name):
        return True
    if not _NAME.fullmatch(name) or _NUMBER_AS_WORD.fullmatch(name):
        return False
    if _LONG_NUMBER.fullmatch(name):
        return True
    return bool(_LETTER.search(name) and _DIGIT_OR_SLASH.search(name))


def _is_never_a_word(name: str) -> bool:
    return is_audio(Path(name)) or bool(_NAME.fullmatch(name) and _NEVER_A_WORD.search(name))


def are_distinct(names: Sequence[str]) -> bool:
    return len(set(names)) >= _NEARLY_ALL * len(names)


def look_like_ids(names: Sequence[str]) -> bool:
    """Return whether the first fields of some lines are ids, by their spelling alone."""
    if 2 * sum(map(_is_never_a_word, names)) > len(names):
        return True
    if all(map(str.isdecimal, names)) and any(map(_is_never_a_word, names)):
        return True  # of 001 to 999, only the first have leading zeros
    distinct = set(names)
    likely = [name for name in distinct if is_id_like(name)]
    if len(likely) >= max(_ENOUGH_LINES, _NEARLY_ALL * len(distinct)) and are_distinct(names):
        return True
    # u1 and u2 belong to a series, as MP3 and B52 do not.
    series = Counter(_DIGITS.sub("0", name) for name in likely)
    return 2 * sum(size for size in series.values() if size > 1) > len(names)


def name_recordings(names: Collection[str], folder: Path) -> bool:
    """Return whether most of the names are those of audio files in a folder, or close to it."""
    stems = set()
    for place in _AUDIO_FOLDERS:
        if os.access(folder / place, os.R_OK) and (folder / place).is_dir():
            stems |= {bare(path.name) for path in (folder / place).iterdir() if is_audio(path)}
    return 2 * sum(bare(name) in stems for name in names) > len(names)
