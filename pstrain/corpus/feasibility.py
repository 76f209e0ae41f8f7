"""Checks, shared by both drivers, that a corpus can give a model that PocketSphinx can use."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pstrain import files, limits
from pstrain.errors import InputError
from pstrain.formats.mdef import POSITIONS, SILENCE
from pstrain.frontend.feature_store import FEWEST_FRAMES
from pstrain.text.lexicon import Lexicon
from pstrain.trees import inventory

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class ModelSize:
    """What is to be trained. `n_senone` is 0 for a model without triphones."""

    n_state: int
    n_senone: int
    n_density: int
    continuous: bool = True
    skips: bool = False  # whether a path may jump over a state


def decoder_faults(
    size: ModelSize, n_phone: int, fewer_senones: str = "use fewer"
) -> list[InputError]:
    """Return an error for each of PocketSphinx's limits that the model would pass.

    Its limit on senone sequences depends on the trees, so tying keeps within that one.
    """
    n_senone = size.n_senone + n_phone * size.n_state
    checks = (
        (n_phone, "phones", limits.DECODER_PHONES, "merge or remove some"),
        (size.n_state, "states in a phone", limits.DECODER_STATES_PER_PHONE, "use fewer"),
        (n_senone, "senones in all", limits.DECODER_SENONES, fewer_senones),
    )
    return [
        InputError(
            f"the model would have {n:,} {what}, and PocketSphinx loads at most {most:,}; {remedy}"
        )
        for n, what, most, remedy in checks
        if n > most
    ]


def may_have_too_many_triphones(n_phone: int, n_state: int) -> bool:
    return (n_phone + n_phone**3 * len(POSITIONS)) * n_state > limits.SENONES


def triphone_faults(
    lexicon: Lexicon, phones: Sequence[str], n_state: int, path: Path, without_triphones: str
) -> list[InputError]:
    """Return an error if the dictionary at `path` forms more triphones than a model can list."""
    if not may_have_too_many_triphones(len(phones), n_state):
        return []
    if len(phones) > limits.DECODER_PHONES or SILENCE not in phones:
        return []  # these are faults in themselves, and the count could exhaust memory
    unusable = lexicon.unusable
    words = [e.phones for e in lexicon.entries.values() if e.phones and e.word not in unusable]
    n_triphone = len(inventory.possible_triphones(inventory.from_list(phones, path), words))
    if n_triphone <= (most := limits.SENONES // n_state - len(phones)):
        return []
    cause = (
        f"its words can form {n_triphone:,} triphones, and a model can list at most {most:,}; "
        f"use fewer phones or fewer one-phone words, or {without_triphones}"
    )
    return [InputError(cause, path)]


def length_faults(
    recordings: Iterable[tuple[str, int, Sequence[str]]], lexicon: Lexicon, size: ModelSize
) -> list[InputError]:
    """Return an error if no recording is long enough. Each is a name, its frames and its words."""
    frames_per_phone = (size.n_state + 1) // 2 if size.skips else size.n_state
    short = []
    for name, n_frame, words in recordings:
        n_phone = sum(_fewest_phones(word, lexicon) for word in words)
        if n_frame >= (n_needed := max(FEWEST_FRAMES, n_phone * frames_per_phone)):
            return []
        short.append((n_frame, n_needed, name))
    if not short:
        return []
    n_frame, n_needed, name = max(short)
    if n_frame:
        cause = f"too short for its text; {name} has {n_frame} of the {n_needed} frames needed"
    else:
        cause = f"empty; {name}, for one, has no samples"
    advice = "check how the audio was converted or cut"
    return [InputError(f"each of the {len(short)} recordings is {cause}; {advice}")]


def _fewest_phones(word: str, lexicon: Lexicon) -> int:
    try:
        return min(len(entry.phones) for entry in lexicon.pronunciations(word, every=True))
    except (KeyError, InputError):  # other checks report such a word
        return 0


def encoding_faults(words: Iterable[tuple[str, Path, int]]) -> list[InputError]:
    """Return one error for all the words that are not UTF-8. Each comes with its file and line."""
    places: dict[str, tuple[Path, int]] = {}
    for word, path, line in words:
        if not is_utf8(word):
            places[word] = min(places.get(word, (path, line)), (path, line))
    if not places:
        return []
    first = min(places, key=places.__getitem__)
    shown = files.encode(first).decode(errors="backslashreplace")
    subject = f"{shown} is" if len(places) == 1 else f"{len(places)} words, such as {shown}, are"
    cause = (
        f"{subject} not UTF-8, which PocketSphinx needs to return a word to Python; "
        "save the dictionary, the transcripts and any language model as UTF-8"
    )
    return [InputError(cause, *places[first])]


def is_utf8(word: str) -> bool:
    """Return whether a word that `files.read_text` gave was UTF-8 in its file."""
    return word.isascii() or not _UNDECODED_BYTE.search(word)
