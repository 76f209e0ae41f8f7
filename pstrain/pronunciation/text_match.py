"""Judge whether a piece of speech is a reading of its text, however poor, or something else.

The yardstick is that of hmm/verification.py. A learner must not be told that a true attempt was
another sentence, so the speech gets a second hearing after it is adapted to the speaker's voice.
"""

import math
from collections.abc import Sequence
from enum import Enum

import numpy as np

from pstrain.adaptation import fmllr
from pstrain.arrays import Float64
from pstrain.hmm import verification
from pstrain.hmm.alignment import AlignedUtterance
from pstrain.hmm.catch_all import BaseScores
from pstrain.hmm.scorer import Scorer
from pstrain.pronunciation.posteriors import FrameEvidence

# Evidence is in spreads. These were chosen on half of the learners, with right and wrong texts.
_GOP_WEIGHT = 2  # of the phones' mean gop, which is added to the evidence
_MIN_RIGHT = -7  # one right text in 200 has less, and 93% of the wrong ones
_MIN_DOUBTFUL = -14  # no right text had less
_MIN_FOR_SECOND_HEARING = -12  # of the first evidence; a piece may fit by chance in a wrong passage
_MAX_FRAMES = 3000  # for a second hearing; a longer piece is text that the search could not place
_FEW_WORDS = 3  # too few to be judged without their neighbours


class Match(Enum):
    RIGHT = "right"
    DOUBTFUL = "doubtful"  # probably wrong
    WRONG = "wrong"


def first_evidence(by_word: Float64, places: range) -> float:
    """Return the coarse search's evidence for some words, or NaN if they must be heard again.

    `by_word` is NaN for each word that the search skipped.
    """
    found = np.flatnonzero(~np.isnan(by_word))
    if not len(found):
        return math.nan
    evidence = float(np.interp(places, found, by_word[found]).mean())
    is_skipped = np.isnan(by_word[places.start : places.stop]).all()
    if is_skipped and len(places) > _FEW_WORDS and evidence >= _MIN_FOR_SECOND_HEARING:
        return math.nan  # right neighbours say nothing for a whole phrase that does not fit
    return evidence


def judge(
    aligned: AlignedUtterance,
    table: FrameEvidence,
    words: Sequence[Sequence[str]],
    evidence: float,
    scorer: Scorer,
) -> Match:
    """Judge an aligned piece. `words` has each word's phones, and `evidence` is the first."""
    assert aligned.alignment
    mdef = scorer.model.mdef
    gops = []
    for span in aligned.alignment.phones:
        phone = mdef.phone_index.get(span.name)
        if phone is not None and not mdef.is_filler[phone]:
            gops.append(table.log_posteriors[span.first : span.end, phone].mean())
    if not gops:  # there is nothing to judge, and nothing to score
        return Match.RIGHT
    from_gop = _GOP_WEIGHT * float(np.mean(gops))
    if evidence + from_gop >= _MIN_RIGHT:
        return Match.RIGHT
    if evidence < _MIN_FOR_SECOND_HEARING:
        return Match.WRONG
    if len(aligned.features) <= _MAX_FRAMES:
        adapted = fmllr.compensated(aligned.features, aligned.alignment, scorer.model)
        indices = [[mdef.phone_index.get(name, mdef.n_phone) for name in word] for word in words]
        second = verification.evidence(BaseScores.of(scorer, adapted).costs, indices, mdef)
        evidence = float(np.fmax(evidence, second))
    if evidence + from_gop >= _MIN_RIGHT:
        return Match.RIGHT
    return Match.DOUBTFUL if evidence + from_gop >= _MIN_DOUBTFUL else Match.WRONG
