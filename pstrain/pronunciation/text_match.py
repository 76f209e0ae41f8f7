"""Judge whether a learner tried to read the given text, even badly, or said something else.

The judgement combines two scores. One is the phones' mean goodness of pronunciation (gop). The
other is the evidence from alignment/verification.py: how much better the text fits the speech than
random phones do.

A learner must not be told that a true attempt was a different sentence. So if the scores are low,
the features are adapted to the speaker's voice, and the evidence is measured again.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pstrain.adaptation import fmllr
from pstrain.alignment import anchors, verification
from pstrain.arrays import Float64
from pstrain.formats.model.mdef import ModelDef
from pstrain.hmm.garbage import BaseScores
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import AlignedUtterance, Alignment
from pstrain.pronunciation.posteriors import FrameEvidence

# Evidence is measured in spreads, the unit of log likelihood that hmm/garbage.py defines. These
# values were chosen on half of the corpus of learners, with right texts and with wrong ones.
_GOP_WEIGHT = 2  # the phones' mean gop, times this, is added to the evidence
_ENOUGH_PHONES = 8  # fewer phones have less weight, so that one mispronounced word is still scored
# A very poor reading and a wrong text can have the same evidence, so the credit falls gradually.
_NO_CREDIT = -8.5  # about one right text in 300 has less evidence, and seven wrong ones in ten
_FULL_CREDIT = -3.5  # about one right text in 70 has less evidence
_MIN_DOUBTFUL = -14  # a text with less evidence is wrong: none of 1,250 right texts had less
_WRONG_PASSAGE = -12  # in a long recording, a passage with less evidence fits only by chance
_POOR_GOP = -4  # a segment with a lower mean gop is always measured a second time
_MAX_FRAMES = 3000  # of a short recording; a longer segment is text that could not be placed
_FEW_WORDS = 3  # this many words are too few to be judged without their neighbours


class Match(NamedTuple):
    """How well a segment's speech matches its text."""

    credit: float  # 1 if the text is surely right, and 0 if it is very probably wrong
    is_clearly_wrong: bool = False


RIGHT = Match(1)
WRONG = Match(0, is_clearly_wrong=True)


@dataclass(frozen=True, eq=False)
class TextJudge:
    """Judges, for each segment of one recording, whether the speaker read the given text."""

    scorer: Scorer
    phones: Sequence[Sequence[str]]  # the usual pronunciation of each word of the whole text
    evidence: Float64  # from the coarse search, for each word; NaN for a word that it skipped
    n_frame: int  # in the whole recording
    n_segment: int

    def judge(self, aligned: AlignedUtterance, table: FrameEvidence, places: range) -> Match:
        """Return how well the speech of one aligned segment matches its text.

        `table` has the phone posteriors of its frames. `places` has the indices of its words in the
        text of the whole recording.
        """
        assert aligned.alignment
        gops = _gops(aligned.alignment, table, self.scorer.model.mdef)
        if not gops:  # there is nothing to judge, and nothing to score
            return RIGHT
        evidence = float(verification.interpolated(self.evidence, places).mean())
        if evidence < _WRONG_PASSAGE and self.n_frame > _MAX_FRAMES:
            return WRONG
        is_phrase = len(places) > _FEW_WORDS
        if is_phrase and np.isnan(self.evidence[places.start : places.stop]).all():
            evidence = -math.inf  # the neighbours' evidence cannot stand for a whole phrase
        gop = float(np.mean(gops))
        from_gop = _GOP_WEIGHT * gop * min(1, len(gops) / _ENOUGH_PHONES)
        is_doubtful = gop < _POOR_GOP or evidence + from_gop < _FULL_CREDIT
        if is_doubtful and len(aligned.features) <= _MAX_FRAMES:
            adapted = self._adapted_evidence(aligned, places)
            # The higher value counts. But if the adapted speech is plainly wrong, then the first
            # value was high only because the neighbouring words are right.
            evidence = adapted if adapted < _WRONG_PASSAGE else max(evidence, adapted)
        total = evidence + from_gop
        can_be_judged_alone = is_phrase or self.n_segment == 1
        if can_be_judged_alone and total < _MIN_DOUBTFUL:
            return WRONG
        return Match(float(np.interp(total, [_NO_CREDIT, _FULL_CREDIT], [0, 1])))

    def _adapted_evidence(self, aligned: AlignedUtterance, places: range) -> float:
        """Return how much better a segment's text fits than random phones, after fMLLR.

        `places` has the indices of the segment's words. Any words after the last spoken word are
        ignored.
        """
        assert aligned.alignment
        mdef = self.scorer.model.mdef
        n_word = max(place for place in aligned.alignment.places if place <= len(places))
        words = self.phones[places.start : places.start + n_word]
        garbage = mdef.n_phone
        indices = [[mdef.phone_index.get(name, garbage) for name in word] for word in words]
        adapted = fmllr.compensated(aligned.features, aligned.alignment, self.scorer.model)
        costs = BaseScores.of(self.scorer, adapted).costs
        # The states of one more phone stand for remarks, and for words with no pronunciation.
        costs = np.pad(costs, ((0, 0), (0, mdef.n_state)), constant_values=anchors.UNKNOWN_COST)
        return verification.evidence(costs, indices, mdef)


def _gops(path: Alignment, table: FrameEvidence, mdef: ModelDef) -> list[float]:
    """Return the goodness of pronunciation (gop) of each speech phone in an alignment."""
    gops = []
    for span in path.phones:
        phone = mdef.phone_index.get(span.name)
        if phone is not None and not mdef.is_filler[phone]:
            gops.append(float(table.log_posteriors[span.first : span.end, phone].mean()))
    return gops
