"""Check that a model of some size suits a corpus, and that PocketSphinx can load it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pstrain import limits
from pstrain.errors import InputError, some_of
from pstrain.formats.mdef_table import POSITIONS, SILENCE
from pstrain.frontend.feature_store import FEWEST_FRAMES
from pstrain.text.lexicon import Lexicon
from pstrain.trees import inventory

MINUTES_FOR_TRIPHONES = 30
FRAMES_PER_GAUSSIAN = 20


@dataclass(frozen=True)
class ModelSize:
    """The size of the model to be trained. `n_senone` is 0 for one without triphones."""

    n_state: int
    n_senone: int
    n_density: int
    continuous: bool = True
    skips: bool = False  # whether a path may jump over a state


class Advice(NamedTuple):
    """Remedies in the terms of a driver's settings. The defaults are those of a YAML project."""

    senones: str = "training.senones"
    densities: str = "training.densities"
    without_triphones: str = "build a ci target"
    unknown_words: str = "add each to the dictionary"
    smaller_model: str | None = None  # None if the driver fits the senones to the speech itself


def decoder_faults(size: ModelSize, n_phone: int, fewer_senones: str) -> list[InputError]:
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
            f"the model would have {n:,} {what}, and PocketSphinx loads at most {limit:,}; {remedy}"
        )
        for n, what, limit, remedy in checks
        if n > limit
    ]


def may_have_too_many_triphones(n_phone: int, n_state: int) -> bool:
    return (n_phone + n_phone**3 * len(POSITIONS)) * n_state > limits.SENONES


def triphone_faults(
    lexicon: Lexicon, phones: Sequence[str], n_state: int, path: Path, advice: Advice
) -> list[InputError]:
    """Return an error if the dictionary at `path` forms more triphones than a model can list."""
    if not may_have_too_many_triphones(len(phones), n_state):
        return []
    if len(phones) > limits.DECODER_PHONES or SILENCE not in phones:
        return []  # these are faults in themselves, and the count could exhaust memory
    unusable = lexicon.unusable
    words = [e.phones for e in lexicon.entries.values() if e.phones and e.word not in unusable]
    n_triphone = len(inventory.possible_triphones(inventory.from_list(phones, path), words))
    if n_triphone <= (limit := limits.SENONES // n_state - len(phones)):
        return []
    cause = (
        f"its words can form {n_triphone:,} triphones, and a model can list at most {limit:,}; "
        f"use fewer phones or fewer one-phone words, or {advice.without_triphones}"
    )
    return [InputError(cause, path)]


def tree_name_faults(phones: Sequence[str], path: Path) -> list[InputError]:
    """Return an error if phones differ only in case, and the file system of `path` ignores it."""
    spellings = defaultdict(list)
    for phone in phones:
        spellings[phone.lower()].append(phone)
    twins = [" and ".join(group) for group in spellings.values() if len(group) > 1]
    swapped = path.with_name(path.name.swapcase())
    if not (twins and swapped != path and swapped.exists() and swapped.samefile(path)):
        return []
    cause = f"this file system ignores case, so the trees of {some_of(twins)} would collide"
    return [InputError(f"{cause}; rename one of each pair", path)]


def length_faults(
    utterances: Iterable[tuple[str, int, Sequence[str]]], lexicon: Lexicon, size: ModelSize
) -> list[InputError]:
    """Return an error if no utterance is long enough. Each is an id, its frames and its words."""
    frames_per_phone = (size.n_state + 1) // 2 if size.skips else size.n_state
    short = []
    for name, n_frame, words in utterances:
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


def scarcity_warnings(
    size: ModelSize, n_phone: int, n_frame: int, frame_rate: float, advice: Advice
) -> list[str]:
    """Return warnings if `n_frame` frames are too little speech for a model of this size."""
    warnings, minutes = [], n_frame / frame_rate / 60
    if size.n_senone and minutes < MINUTES_FOR_TRIPHONES and advice.smaller_model:
        cause = f"{minutes:.1f} minutes of speech is little for triphones; if errors are many"
        warnings.append(f"{cause}, {advice.smaller_model}")
    n_mixture = size.n_senone or n_phone * size.n_state
    share = n_frame / (n_mixture * size.n_density)
    if not size.continuous or share >= FRAMES_PER_GAUSSIAN:
        return warnings
    n_gaussian = max(1, n_frame // FRAMES_PER_GAUSSIAN)
    lower = [f"{advice.senones} to {n_gaussian}"] if size.n_senone > n_gaussian else []
    if size.n_density > 1:
        n_density = 2 ** (max(1, n_gaussian // n_mixture).bit_length() - 1)
        lower.append(f"{advice.densities} to {n_density}")
    cause = (
        f"{n_mixture} states of {size.n_density} Gaussians leave only {share:.1f} frames for each; "
        "add speech"
    )
    return [*warnings, cause + f", or lower {' and '.join(lower)}" * bool(lower)]
