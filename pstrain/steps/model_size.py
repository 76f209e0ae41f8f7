"""Check that a model of some size suits a corpus, and that PocketSphinx can load it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pstrain import limits
from pstrain.errors import InputError, some_of
from pstrain.formats.model.mdef_table import POSITIONS, SILENCE
from pstrain.frontend.feature_store import FEWEST_FRAMES
from pstrain.text.lexicon import Lexicon
from pstrain.trees import inventory

MINUTES_FOR_TRIPHONES = 30  # With less speech, a triphone model is often poorly trained.
FRAMES_PER_GAUSSIAN = 20  # With fewer frames, a Gaussian's mean and variance are unreliable.


@dataclass(frozen=True)
class ModelSize:
    """The size of the model to be trained. `n_senone` is 0 if the model has no triphones."""

    n_state: int
    n_senone: int  # tied states, not counting the states of the base phones
    n_density: int  # Gaussians in each mixture
    continuous: bool = True
    skips: bool = False  # whether a path may jump over a state


class Advice(NamedTuple):
    """Texts that tell the user which setting to change, for use in errors and warnings.

    A SphinxTrain project and a project that is configured in YAML have different names for the same
    settings. The default texts use the YAML names.
    """

    senones: str = "training.senones"
    densities: str = "training.densities"
    without_triphones: str = "build a ci target"
    unknown_words: str = "add each to the dictionary"
    smaller_model: str | None = None  # None if the number of senones is chosen automatically


def decoder_faults(size: ModelSize, n_phone: int, fewer_senones: str) -> list[InputError]:
    """Return an error for each size limit of PocketSphinx that the model would exceed.

    `fewer_senones` is the advice to give if there are too many senones. PocketSphinx also limits
    the number of distinct senone sequences. That number depends on the decision trees, so
    `tying.tie` checks it later.
    """
    n_senone = size.n_senone + n_phone * size.n_state
    checks = (
        (n_phone, "phones", limits.DECODER_PHONES, "merge or remove some"),
        (size.n_state, "states in a phone", limits.DECODER_STATES_PER_PHONE, "use fewer"),
        (n_senone, "senones in all", limits.DECODER_SENONES, fewer_senones),
    )
    return [
        InputError(
            f"the model would have {count:,} {what}, and PocketSphinx loads at most {limit:,}; "
            f"{remedy}"
        )
        for count, what, limit, remedy in checks
        if count > limit
    ]


def may_have_too_many_triphones(n_phone: int, n_state: int) -> bool:
    """Return whether the triphones of `n_phone` phones could have too many states for pstrain.

    This is a quick upper bound, which counts every combination of three phones. `n_state` is the
    number of states in each phone.
    """
    return (n_phone + n_phone**3 * len(POSITIONS)) * n_state > limits.SENONES


def triphone_faults(
    lexicon: Lexicon, phones: Sequence[str], n_state: int, path: Path, advice: Advice
) -> list[InputError]:
    """Return an error if a dictionary's words form more triphones than pstrain allows.

    The result is a list of one error or none. `path` is the dictionary's file, for the message.
    """
    if not may_have_too_many_triphones(len(phones), n_state):
        return []
    if len(phones) > limits.DECODER_PHONES or SILENCE not in phones:
        return []  # Other checks report these errors, and counting could exhaust memory.
    unusable = lexicon.unusable
    words = [
        entry.phones
        for entry in lexicon.entries.values()
        if entry.phones and entry.word not in unusable
    ]
    n_triphone = len(inventory.possible_triphones(inventory.from_list(phones, path), words))
    limit = limits.SENONES // n_state - len(phones)
    if n_triphone <= limit:
        return []
    cause = (
        f"its words can form {n_triphone:,} triphones, and a model can list at most {limit:,}; "
        f"use fewer phones or fewer one-phone words, or {advice.without_triphones}"
    )
    return [InputError(cause, path)]


def tree_name_faults(phones: Sequence[str], path: Path) -> list[InputError]:
    """Return an error if two phones would share the name of a decision tree file.

    That happens if the phones differ only in letter case, and the file system ignores case. `path`
    is the phone list, which is used to test the file system.
    """
    spellings = defaultdict(list)
    for phone in phones:
        spellings[phone.lower()].append(phone)
    twins = [" and ".join(group) for group in spellings.values() if len(group) > 1]
    swapped = path.with_name(path.name.swapcase())
    if not twins:
        return []
    ignores_case = swapped != path and swapped.exists() and swapped.samefile(path)
    if not ignores_case:
        return []
    cause = f"this file system ignores case, so the trees of {some_of(twins)} would collide"
    return [InputError(f"{cause}; rename one of each pair", path)]


def length_faults(
    utterances: Iterable[tuple[str, int, Sequence[str]]], lexicon: Lexicon, size: ModelSize
) -> list[InputError]:
    """Return an error if every utterance has too few frames for its transcript.

    Each item of `utterances` holds an id, a number of frames, and the words.
    """
    frames_per_phone = (size.n_state + 1) // 2 if size.skips else size.n_state
    short = []
    for name, n_frame, words in utterances:
        n_phone = sum(_fewest_phones(word, lexicon) for word in words)
        n_needed = max(FEWEST_FRAMES, n_phone * frames_per_phone)
        if n_frame >= n_needed:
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
    """Return the number of phones in a word's shortest pronunciation, or 0 if it has none."""
    try:
        return min(len(entry.phones) for entry in lexicon.pronunciations(word, every=True))
    except (KeyError, InputError):  # other checks report such a word
        return 0


def scarcity_warnings(
    size: ModelSize, n_phone: int, n_frame: int, frame_rate: float, advice: Advice
) -> list[str]:
    """Return warnings if `n_frame` frames are too little speech for a model of this size."""
    warnings = []
    minutes = n_frame / frame_rate / 60
    if size.n_senone and minutes < MINUTES_FOR_TRIPHONES and advice.smaller_model:
        cause = f"{minutes:.1f} minutes of speech is little for triphones; if errors are many"
        warnings.append(f"{cause}, {advice.smaller_model}")
    n_mixture = size.n_senone or n_phone * size.n_state
    frames_per_gaussian = n_frame / (n_mixture * size.n_density)
    if not size.continuous or frames_per_gaussian >= FRAMES_PER_GAUSSIAN:
        return warnings
    n_gaussian = max(1, n_frame // FRAMES_PER_GAUSSIAN)
    reductions = [f"{advice.senones} to {n_gaussian}"] if size.n_senone > n_gaussian else []
    if size.n_density > 1:
        # Round down to a power of two.
        n_density = 2 ** (max(1, n_gaussian // n_mixture).bit_length() - 1)
        reductions.append(f"{advice.densities} to {n_density}")
    cause = (
        f"{n_mixture} states of {size.n_density} Gaussians leave only {frames_per_gaussian:.1f} "
        "frames for each; add speech"
    )
    if reductions:
        cause += f", or lower {' and '.join(reductions)}"
    return [*warnings, cause]
