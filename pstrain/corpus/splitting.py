"""Hold out part of a corpus, keeping speakers whole."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from pstrain import files
from pstrain.corpus.utterance import Utterance

SPEAKER_TOLERANCE = 1 / 3  # how far whole speakers may miss the test set's size


def split(
    utterances: Sequence[Utterance], test_fraction: float, seed: int
) -> tuple[list[Utterance], list[Utterance]]:
    """Return training and test sets, with speakers whole if that gives about the right size."""
    n_wanted = round(test_fraction * len(utterances))
    n_wanted = min(max(n_wanted, test_fraction > 0), len(utterances) - 1)

    def rank(name: str) -> bytes:
        return hashlib.sha256(files.encode(f"{seed} {name}")).digest()

    groups = defaultdict(list)
    for utterance in utterances:
        groups[utterance.speaker or utterance.id].append(utterance.id)
    held: set[str] = set()
    for ids in sorted(groups.values(), key=lambda ids: rank(ids[0])):
        size = len(held) + len(ids)
        is_nearer = abs(size - n_wanted) < abs(len(held) - n_wanted)
        if is_nearer and size <= (1 + SPEAKER_TOLERANCE) * n_wanted and size < len(utterances):
            held.update(ids)
    if len(held) < (1 - SPEAKER_TOLERANCE) * n_wanted:
        held = set(sorted((u.id for u in utterances), key=rank)[:n_wanted])
    return [u for u in utterances if u.id not in held], [u for u in utterances if u.id in held]
