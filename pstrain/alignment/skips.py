"""Report the utterances that a job has skipped, once for each cause."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

from pstrain.corpus import causes
from pstrain.errors import InputError, some_of
from pstrain.hmm.search import Skip, by_cause

log = logging.getLogger(__name__)

_MAX_CAUSES = 10
_UNKNOWN_WORD = re.compile(rf"(\S+) is {causes.UNKNOWN_WORD}")
_REMEDIES = {
    causes.UNKNOWN_WORD: "correct the text, or give a --dictionary that has every word",
    causes.UNKNOWN_PHONE: "pronunciations must use the model's phones",
    causes.NO_AUDIO: "an id must be the name of a recording in the folder of audio",
    causes.PRUNED: "check that the text is what was said",
    causes.TOO_SHORT: "check that the recording is whole, and that the text is its own",
}


def report(skipped: Sequence[Skip], n_used: int, noun: str = "utterance") -> None:
    """Warn once of each cause for which utterances were skipped, and fail if no other is left."""
    groups = by_cause(skipped)
    lines = [_describe_group(group, noun) for group in groups[:_MAX_CAUSES]]
    if others := [skip.id for group in groups[_MAX_CAUSES:] for skip in group]:
        lines.append(f"{len(others)} more were skipped for other causes: {some_of(others, 3)}")
    if not n_used:
        raise InputError("\n  ".join([f"no {noun} could be used:", *lines]))
    for line in lines:
        log.warning("%s", line)


def _describe_group(group: Sequence[Skip], noun: str) -> str:
    """Describe skips of one kind: their count, some ids, the first one's reason, and a remedy."""
    first, kind = group[0], causes.kind(group[0].reason)
    if len(group) == 1:
        parts = [f"the {noun} {first.id} was skipped: {first.reason}"]
    else:
        names = some_of([skip.id for skip in group], 3)
        parts = [f"{len(group)} {noun}s were skipped ({names}); the first: {first.reason}"]
        words = Counter(word for skip in group for word in _UNKNOWN_WORD.findall(skip.reason))
        if len(words) > 1:
            parts.append(f"the words are {some_of([word for word, _ in words.most_common()], 8)}")
    return "; ".join([*parts, _REMEDIES[kind]] if kind in _REMEDIES else parts)
