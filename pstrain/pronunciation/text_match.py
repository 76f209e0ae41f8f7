"""Judge whether a piece of speech is a reading of its text, however poor, or something else.

The yardstick is that of hmm/verification.py. A learner must not be told that a true attempt was
another sentence, so the speech gets a second hearing after it is adapted to the speaker's voice.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pstrain.adaptation import fmllr
from pstrain.alignment import verification
from pstrain.arrays import Float64
from pstrain.formats.model.mdef import ModelDef
from pstrain.hmm.garbage import BaseScores
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import AlignedUtterance, Alignment
from pstrain.pronunciation.parts import Division, Part
from pstrain.pronunciation.posteriors import FrameEvidence

# Evidence is in spreads. These were chosen on half of the learners, with right and wrong texts.
_GOP_WEIGHT = 2  # of the phones' mean gop, which is added to the evidence
_ENOUGH_PHONES = 8  # fewer have less weight, so that one mispronounced word is still scored
# A very poor reading and a wrong text can have the same evidence, so credit falls gradually.
_NO_CREDIT = -8.5  # about one right text in 300 has less, and seven wrong ones in ten
_FULL_CREDIT = -3.5  # about one right text in 70 has less
_MIN_DOUBTFUL = -14  # none of 1,250 right texts had less
_WRONG_PASSAGE = -12  # of evidence; in a long recording, a piece of it can only fit by chance
_POOR_GOP = -4  # a piece with a lower mean is always heard again
_MAX_FRAMES = 3000  # of a short recording; a longer piece is text that could not be placed
_FEW_WORDS = 3  # too few to be judged without their neighbours


class Match(NamedTuple):
    """How well a part's speech matches its text."""

    credit: float  # 1 if the text is surely right, and 0 if it is very probably wrong
    is_clearly_wrong: bool = False


RIGHT = Match(1)
WRONG = Match(0, is_clearly_wrong=True)


def judge(
    aligned: AlignedUtterance, table: FrameEvidence, part: Part, division: Division, scorer: Scorer
) -> Match:
    """Judge the alignment of one part of a recording."""
    assert aligned.alignment
    gops = _gops(aligned.alignment, table, scorer.model.mdef)
    if not gops:  # there is nothing to judge, and nothing to score
        return RIGHT
    places = part.piece.words
    evidence = _of_passage(division.evidence, places)
    if evidence < _WRONG_PASSAGE and len(division.is_loud) > _MAX_FRAMES:
        return WRONG
    is_phrase = len(places) > _FEW_WORDS
    if is_phrase and np.isnan(division.evidence[places.start : places.stop]).all():
        evidence = -math.inf  # its neighbours say nothing for a whole phrase that was skipped
    gop = float(np.mean(gops))
    from_gop = _GOP_WEIGHT * gop * min(1, len(gops) / _ENOUGH_PHONES)
    is_suspect = gop < _POOR_GOP or evidence + from_gop < _FULL_CREDIT
    if is_suspect and len(aligned.features) <= _MAX_FRAMES:
        second = _heard_again(aligned, division.phones[places.start : places.stop], scorer)
        # The better hearing counts, unless the first was only that of right neighbours.
        evidence = second if second < _WRONG_PASSAGE else max(evidence, second)
    total = evidence + from_gop
    is_clear = is_phrase or len(division.pieces) == 1
    if is_clear and total < _MIN_DOUBTFUL:
        return WRONG
    return Match(float(np.interp(total, [_NO_CREDIT, _FULL_CREDIT], [0, 1])))


def _gops(path: Alignment, table: FrameEvidence, mdef: ModelDef) -> list[float]:
    gops = []
    for span in path.phones:
        phone = mdef.phone_index.get(span.name)
        if phone is not None and not mdef.is_filler[phone]:
            gops.append(float(table.log_posteriors[span.first : span.end, phone].mean()))
    return gops


def _of_passage(by_word: Float64, places: range) -> float:
    """Return the first evidence for some words. One that was skipped has its neighbours'."""
    found = np.flatnonzero(~np.isnan(by_word))
    if not len(found):
        return -math.inf
    return float(np.interp(places, found, by_word[found]).mean())


def _heard_again(
    aligned: AlignedUtterance, words: Sequence[Sequence[str]], scorer: Scorer
) -> float:
    """Return the evidence of the adapted speech, for the words up to the last spoken one."""
    assert aligned.alignment
    mdef = scorer.model.mdef
    n_word = max(place for place in aligned.alignment.places if place <= len(words))
    unknown = mdef.n_phone
    indices = [[mdef.phone_index.get(name, unknown) for name in word] for word in words[:n_word]]
    adapted = fmllr.compensated(aligned.features, aligned.alignment, scorer.model)
    return verification.evidence(BaseScores.of(scorer, adapted).costs, indices, mdef)
