"""Hold out part of a corpus, keeping speakers whole."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pstrain.corpus.utterance import Utterance
from pstrain.storage import files

SPEAKER_TOLERANCE = 1 / 3  # how far whole speakers may miss the held-out set's size


def split(
    utterances: Sequence[Utterance], test_fraction: float, seed: int
) -> tuple[list[Utterance], list[Utterance]]:
    """Return training and test sets, with speakers whole if that gives about the right size."""
    n_wanted = round(test_fraction * len(utterances))
    n_wanted = min(max(n_wanted, test_fraction > 0), len(utterances) - 1)
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker or utterance.id].append(utterance.id)
    groups = {ids[0]: ids for ids in by_speaker.values()}
    chosen = choose_speakers({first: len(ids) for first, ids in groups.items()}, n_wanted, seed)
    held = {name for first in chosen for name in groups[first]}
    if len(held) < (1 - SPEAKER_TOLERANCE) * n_wanted:
        held = set(_shuffled((u.id for u in utterances), seed)[:n_wanted])
    return [u for u in utterances if u.id not in held], [u for u in utterances if u.id in held]


def choose_speakers(sizes: Mapping[str, float], wanted: float, seed: int) -> list[str]:
    """Return random speakers, but never all, whose sizes add up to about `wanted` or less."""
    chosen: list[str] = []
    total = 0.0
    for speaker in _shuffled(sizes, seed):
        size = total + sizes[speaker]
        is_nearer = abs(size - wanted) < abs(total - wanted)
        if is_nearer and size <= (1 + SPEAKER_TOLERANCE) * wanted and len(chosen) + 1 < len(sizes):
            chosen.append(speaker)
            total = size
    return chosen


def _shuffled(names: Iterable[str], seed: int) -> list[str]:
    """Sort by a hash, so that adding a name does not reorder the others."""
    return sorted(names, key=lambda name: hashlib.sha256(files.encode(f"{seed} {name}")).digest())
