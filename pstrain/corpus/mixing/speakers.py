"""Share speakers out among the train, validation and test sets."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from pstrain.corpus.mixing.recipe import HeldOutShares
from pstrain.corpus.mixing.report import Kept
from pstrain.corpus.splitting import choose_speakers
from pstrain.errors import InputError

SETS = ("train", "validation", "test")


def _held_out(split: HeldOutShares) -> dict[str, float]:
    shares = {"test": split.test, "validation": split.validation}
    return {name: share for name, share in shares.items() if share}


def check_enough(speakers: Collection[str], split: HeldOutShares) -> None:
    if len(speakers) <= len(_held_out(split)):
        raise InputError(
            f"{len(_held_out(split)) + 1} sets that share no speaker need as many speakers, and "
            f"the mix has {len(speakers)} (a source that names none counts as one); "
            "add a speaker column, or set split.validation and split.test to 0"
        )


def assign(kept: Sequence[Kept], split: HeldOutShares, seed: int) -> dict[str, str]:
    """Return each speaker's set. Each source is split, so that the sets are mixed alike."""
    seconds: dict[str, float] = defaultdict(float)
    by_source = defaultdict(list)
    for clip in kept:
        if clip.speaker not in seconds:
            by_source[clip.source].append(clip.speaker)
        seconds[clip.speaker] += clip.seconds
    check_enough(seconds, split)
    shares = _held_out(split)
    owed = dict.fromkeys(shares, 0.0)
    sets = dict.fromkeys(seconds, "train")
    # A source of few speakers cannot give its share, and leaves it to those that have more.
    for speakers in sorted(by_source.values(), key=len):
        for name, share in shares.items():
            owed[name] += share * sum(seconds[speaker] for speaker in speakers)
            free = {speaker: seconds[speaker] for speaker in speakers if sets[speaker] == "train"}
            for speaker in choose_speakers(free, owed[name], seed):
                sets[speaker] = name
                owed[name] -= seconds[speaker]
    for name in shares:
        if name not in sets.values():  # it gets the smallest speaker of the set that has the most
            fullest = max(SETS, key=list(sets.values()).count)
            sets[min((s for s in sets if sets[s] == fullest), key=seconds.__getitem__)] = name
    return sets
