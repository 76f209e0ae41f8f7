"""Each frame's posterior over all phones, from an acoustic model. See docs/pronunciation.md."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pstrain.adaptation import fmllr
from pstrain.arrays import Float32, Float64, Floats, Int32
from pstrain.formats.model.mdef import ModelDef
from pstrain.hmm import graph, search
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import AlignedUtterance

# How many frames' evidence a phone holds, whatever its length. On correct speech this gives the
# least cross-entropy: see bin/measure-tools.
EVIDENCE = 1.25
_CI_SHARE = 0.3  # of a score; a neighbour may be wrong too, and then the triphone misleads
# Without these, the model's usual durations would split a slowly spoken phone into several.
_TRANSITION_SCALE, _EXTRA_PHONE = 0.3, 0.1
_MIN_EMISSION = 1e-30  # of a frame's best, so that some path always survives
_MIN_POSTERIOR = 1e-10


class FrameEvidence(NamedTuple):
    log_posteriors: Float32  # (n_frame, n_phone)
    shortfalls: Float32  # of the expected phone's log likelihood from the best phone's


def of_frames(
    utterances: Sequence[AlignedUtterance], scorer: Scorer, evidence: float
) -> list[FrameEvidence]:
    """Return the evidence of each utterance. Silences and noises are left uniform."""
    mdef = scorer.model.mdef
    transitions = scorer.transitions[mdef.tmat[: mdef.n_phone]] ** _TRANSITION_SCALE
    transitions[..., -1] *= _EXTRA_PHONE
    # Trees give a phone more senones the more often it is spoken.
    log_priors = np.log(np.bincount(mdef.senone_phone, minlength=mdef.n_phone).clip(1))
    results = [
        FrameEvidence(
            np.full((len(aligned.features), mdef.n_phone), -np.log(mdef.n_phone), np.float32),
            np.zeros(len(aligned.features), np.float32),
        )
        for aligned in utterances
    ]
    by_length = defaultdict(list)  # segments of one length go through the loop together
    for (_, alignment, features), result in zip(utterances, results, strict=True):
        assert alignment
        features = fmllr.compensated(features, alignment, scorer.model)
        for _, first, end, _, _ in alignment.phones:
            row = alignment.rows[first]
            if not mdef.is_filler[mdef.triphones[row, 0]]:
                own = [values[first:end] for values in result]
                by_length[end - first].append((features[first:end], row, own))
    for length, segments in by_length.items():
        frames, rows, targets = zip(*segments, strict=True)
        likelihoods = _scores(frames, rows, scorer)
        scores = evidence * likelihoods + log_priors[:, None, None]
        logs = np.log(np.maximum(phone_loop(scores / length, transitions), _MIN_POSTERIOR))
        by_phone = likelihoods.max(axis=2)
        gaps = by_phone.max(axis=1, keepdims=True) - by_phone
        for place, (table, shortfalls) in enumerate(targets):
            table[:] = logs[..., place]
            shortfalls[:] = gaps[:, mdef.triphones[rows[place], 0], place]
    return results


def _scores(segments: Sequence[Float32], rows: Sequence[int], scorer: Scorer) -> Float32:
    """Score every phone on segments of one length: (n_frame, n_phone, n_state, n_segment)."""
    mdef = scorer.model.mdef
    ci_senones = np.tile(mdef.senones[: mdef.n_phone].ravel(), (len(rows), 1))
    senones = np.hstack([_rivals(rows, mdef), ci_senones])
    scores = np.stack([*map(scorer.log_likelihoods, segments, senones)], axis=2)
    scores = scores.reshape(len(scores), 2, mdef.n_phone, mdef.n_state, -1)
    return np.asarray((1 - _CI_SHARE) * scores[:, 0] + _CI_SHARE * scores[:, 1])


def _rivals(rows: Sequence[int], mdef: ModelDef) -> Int32:
    """Return the senones of every phone in each row's context: (n_row, n_phone * n_state)."""
    triphones = np.repeat(mdef.triphones[list(rows)], mdef.n_phone, axis=0)
    triphones[:, 0] = np.tile(np.arange(mdef.n_phone), len(rows))
    rival_rows = graph.rows_of(triphones, mdef, search.ALIGNMENT.contexts.back_off)
    return mdef.senones[rival_rows].reshape(len(rows), -1)


def phone_loop(scores: Floats, transitions: Float64) -> Float64:
    """Run forward-backward over a loop of equally likely phones, on several segments at once.

    `scores` is (n_frame, n_phone, n_state, n_segment) and `transitions` is (n_phone, n_state,
    n_state + 1). Each segment holds whole phones. Return (n_frame, n_phone, n_segment).
    """
    within, exits = transitions[..., :-1], transitions[..., -1:]
    relative = scores - scores.max(axis=(1, 2), keepdims=True)
    emissions = np.maximum(np.exp(relative), _MIN_EMISSION, dtype=np.float64)
    occupancy = np.empty_like(emissions)
    forward = np.zeros_like(emissions[0])
    forward[:, 0] = 1
    for t, emission in enumerate(emissions):
        occupancy[t] = _normalised(forward * emission)
        forward = within.swapaxes(1, 2) @ occupancy[t]
        forward[:, 0] += (exits * occupancy[t]).sum(axis=1).mean(axis=0)
    backward = exits
    for t in reversed(range(len(emissions))):
        occupancy[t] = _normalised(occupancy[t] * backward)
        ahead = _normalised(backward * emissions[t])
        backward = within @ ahead + exits * ahead[:, 0].mean(axis=0)
    return np.asarray(occupancy.sum(axis=2))


def _normalised(states: Float64) -> Float64:
    return np.asarray(states / states.sum(axis=(0, 1)))
