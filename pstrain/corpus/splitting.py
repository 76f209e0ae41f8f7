"""Split a corpus into a training set and a test set, if possible with no speaker in both."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pstrain.corpus.utterance import Utterance
from pstrain.storage import files

# A test set made of whole speakers may be larger or smaller than wanted by this fraction.
SPEAKER_TOLERANCE = 1 / 3


def split(
    utterances: Sequence[Utterance], test_fraction: float, seed: int
) -> tuple[list[Utterance], list[Utterance]]:
    """Split the utterances, and return a training set and a test set.

    The test set has about `test_fraction` of the utterances. It takes all the utterances of some
    speakers. If whole speakers cannot give about the right size, it takes random utterances
    instead.
    """
    n_wanted = round(test_fraction * len(utterances))
    if test_fraction > 0:
        n_wanted = max(n_wanted, 1)
    n_wanted = min(n_wanted, len(utterances) - 1)
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker or utterance.id].append(utterance.id)
    # Each speaker is known here by the id of their first utterance.
    groups = {ids[0]: ids for ids in by_speaker.values()}
    chosen = choose_speakers({first: len(ids) for first, ids in groups.items()}, n_wanted, seed)
    held = {name for first in chosen for name in groups[first]}
    if len(held) < (1 - SPEAKER_TOLERANCE) * n_wanted:
        held = set(_shuffled((u.id for u in utterances), seed)[:n_wanted])
    train = [utterance for utterance in utterances if utterance.id not in held]
    test = [utterance for utterance in utterances if utterance.id in held]
    return train, test


def choose_speakers(sizes: Mapping[str, float], wanted: float, seed: int) -> list[str]:
    """Choose random speakers for a held-out set, with about `wanted` speech in total.

    `sizes` gives each speaker's amount of speech, in the same unit as `wanted`. The total may be
    far less than `wanted` if the other speakers have too much speech to fit. At least one speaker
    is always left for training.
    """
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
    """Shuffle names by sorting their hashes, so that adding a name does not reorder the others."""
    return sorted(names, key=lambda name: hashlib.sha256(files.encode(f"{seed} {name}")).digest())
