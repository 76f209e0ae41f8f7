"""Divide the speakers of a mixed corpus among the training, validation and test sets."""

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
    """Raise `InputError` unless the training set and each held-out set can have a speaker."""
    if len(speakers) <= len(_held_out(split)):
        raise InputError(
            f"{len(_held_out(split)) + 1} sets that share no speaker need as many speakers, and "
            f"the mix has {len(speakers)} (a source that names none counts as one); "
            "add a speaker column, or set split.validation and split.test to 0"
        )


def assign(kept: Sequence[Kept], split: HeldOutShares, seed: int) -> dict[str, str]:
    """Assign each speaker of a mixed corpus to the set "train", "validation" or "test".

    `kept` has the corpus's utterances. Every source corpus is divided in the shares that `split`
    gives, so that all the sets draw on the sources in similar proportions.
    """
    seconds: dict[str, float] = defaultdict(float)
    by_source = defaultdict(list)
    for clip in kept:
        if clip.speaker not in seconds:
            by_source[clip.source].append(clip.speaker)
        seconds[clip.speaker] += clip.seconds
    check_enough(seconds, split)
    shares = _held_out(split)
    owed = dict.fromkeys(shares, 0.0)  # the seconds that each held-out set still needs
    sets = dict.fromkeys(seconds, "train")
    # A source with few speakers cannot give an exact share. Such sources come first, so that the
    # sources with more speakers can make up the difference.
    for speakers in sorted(by_source.values(), key=len):
        for name, share in shares.items():
            owed[name] += share * sum(seconds[speaker] for speaker in speakers)
            free = {speaker: seconds[speaker] for speaker in speakers if sets[speaker] == "train"}
            for speaker in choose_speakers(free, owed[name], seed):
                sets[speaker] = name
                owed[name] -= seconds[speaker]
    for name in shares:
        if name not in sets.values():
            # An empty set takes the speaker with the least speech from the set with most speakers.
            fullest = max(SETS, key=list(sets.values()).count)
            members = [speaker for speaker in sets if sets[speaker] == fullest]
            sets[min(members, key=seconds.__getitem__)] = name
    return sets
