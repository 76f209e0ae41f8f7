"""Compute each frame's posterior over all phones, with an acoustic model.

In the frames of each aligned phone, every phone of the model is scored in the same context.
Forward-backward over a loop of all phones then gives the posteriors. docs/pronunciation.md
describes the method.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pstrain.adaptation import fmllr
from pstrain.arrays import Float32, Float64, Floats, Int32, Ints
from pstrain.formats.model.mdef import ModelDef
from pstrain.hmm import graph, search
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import AlignedUtterance

# Neighbouring frames repeat each other's evidence, so every phone counts as this many frames,
# whatever its length. On correct speech this gives the least cross-entropy: see bin/measure-tools.
EVIDENCE = 1.25
# The share of a log likelihood that comes from the context-independent model. A neighbouring phone
# may be wrong too, and then the triphone misleads.
_CI_SHARE = 0.3
# Without the next two, the model's usual durations would split a slowly spoken phone into several.
_TRANSITION_SCALE = 0.3  # the power to which transition probabilities are raised
_EXTRA_PHONE = 0.1  # the factor on a path's probability for each further phone
_MIN_EMISSION = 1e-30  # relative to the frame's best state, so that some path always survives
_MIN_POSTERIOR = 1e-10  # keeps the logarithm finite


class FrameEvidence(NamedTuple):
    """The phone posteriors of each aligned frame, and how far the expected phone is behind.

    `shortfalls` has the log likelihood of the frame's best phone minus that of the expected phone.
    """

    log_posteriors: Float32  # (n_frame, n_phone)
    shortfalls: Float32  # (n_frame,): the best phone's log likelihood less the expected phone's
    features: Float32  # (n_frame, n_dim), adapted to the speaker


class _AlignedPhone(NamedTuple):
    row: int  # of its triphone in the model definition
    result: FrameEvidence  # views of its frames in the utterance's arrays, to be filled

    @property
    def features(self) -> Float32:
        return self.result.features


def of_frames(
    utterances: Sequence[AlignedUtterance], scorer: Scorer, evidence: float
) -> list[FrameEvidence]:
    """Return the phone posteriors of every frame of each aligned utterance.

    In silences and noises, all phones are equally likely. The log likelihoods of each aligned phone
    are scaled as if it lasted `evidence` frames, because neighbouring frames are not independent.
    """
    mdef = scorer.model.mdef
    transitions = scorer.transitions[mdef.tmat[: mdef.n_phone]] ** _TRANSITION_SCALE
    transitions[..., -1] *= _EXTRA_PHONE
    # The decision trees give a common phone more senones, so their number serves as its prior.
    log_priors = np.log(np.bincount(mdef.senone_phone, minlength=mdef.n_phone).clip(1))
    results = [_uniform(aligned, scorer) for aligned in utterances]
    # Phones of about one length go through the loop together, since each step has a fixed cost.
    by_length = defaultdict(list)
    for aligned, result in zip(utterances, results, strict=True):
        for phone in _speech_phones(aligned, result, mdef):
            by_length[(len(phone.features) - 1).bit_length()].append(phone)
    for phones in by_length.values():
        lengths = np.array([len(phone.features) for phone in phones])
        likelihoods = _log_likelihoods(phones, scorer)
        scores = evidence * likelihoods + log_priors[:, None, None]
        in_loop = phone_loop(scores / lengths, transitions, lengths)
        logs = np.log(np.maximum(in_loop, _MIN_POSTERIOR))
        by_phone = likelihoods.max(axis=2)
        shortfalls = by_phone.max(axis=1, keepdims=True) - by_phone
        for place, (phone, length) in enumerate(zip(phones, lengths, strict=True)):
            phone.result.log_posteriors[:] = logs[:length, :, place]
            phone.result.shortfalls[:] = shortfalls[:length, mdef.triphones[phone.row, 0], place]
    return results


def _uniform(aligned: AlignedUtterance, scorer: Scorer) -> FrameEvidence:
    """Return an utterance's adapted features, with posteriors in which all phones are equal."""
    assert aligned.alignment
    features = fmllr.compensated(aligned.features, aligned.alignment, scorer.model)
    n_phone = scorer.model.mdef.n_phone
    log_posteriors = np.full((len(features), n_phone), -np.log(n_phone), np.float32)
    return FrameEvidence(log_posteriors, np.zeros(len(features), np.float32), features)


def _speech_phones(
    aligned: AlignedUtterance, result: FrameEvidence, mdef: ModelDef
) -> Iterator[_AlignedPhone]:
    assert aligned.alignment
    for span in aligned.alignment.phones:
        row = aligned.alignment.rows[span.first]
        if not mdef.is_filler[mdef.triphones[row, 0]]:
            views = (values[span.first : span.end] for values in result)
            yield _AlignedPhone(row, FrameEvidence(*views))


def _log_likelihoods(aligned: Sequence[_AlignedPhone], scorer: Scorer) -> Float32:
    """Score every phone of the model on the frames of each phone occurrence in `aligned`.

    The result has the shape (n_frame, n_phone, n_state, len(aligned)). Occurrences that are shorter
    than the longest are padded with zeros.
    """
    mdef = scorer.model.mdef
    rivals = _rivals([phone.row for phone in aligned], mdef)
    ci_senones = np.broadcast_to(mdef.senones[: mdef.n_phone].ravel(), rivals.shape)
    # Neighbouring senones that share a codebook have it evaluated only once.
    senones = np.stack([rivals, ci_senones], axis=2).reshape(len(aligned), -1)
    n_frame = max(len(phone.features) for phone in aligned)
    mixed = np.zeros((n_frame, rivals.shape[1], len(aligned)), np.float32)
    for place, phone in enumerate(aligned):
        both = scorer.log_likelihoods(phone.features, senones[place])
        mixed[: len(both), :, place] = (1 - _CI_SHARE) * both[:, ::2] + _CI_SHARE * both[:, 1::2]
    return mixed.reshape(n_frame, mdef.n_phone, mdef.n_state, -1)


def _rivals(rows: Sequence[int], mdef: ModelDef) -> Int32:
    """Return the senones that every phone would have in the context of each given triphone.

    `rows` are the triphones' rows in the model definition. The shape of the result is (n_row,
    n_phone * n_state).
    """
    triphones = np.repeat(mdef.triphones[list(rows)], mdef.n_phone, axis=0)
    triphones[:, 0] = np.tile(np.arange(mdef.n_phone), len(rows))
    rival_rows = graph.rows_of(triphones, mdef, search.ALIGNMENT.contexts.back_off)
    return mdef.senones[rival_rows].reshape(len(rows), -1)


def phone_loop(scores: Floats, transitions: Float64, lengths: Ints | None = None) -> Float64:
    """Run forward-backward over a loop of equally likely phones, on several segments at once.

    `scores` has log likelihoods, with the shape (n_frame, n_phone, n_state, n_segment).
    `transitions` has the shape (n_phone, n_state, n_state + 1); its last column leaves the phone.
    A path starts at the start of a phone, and ends at the end of one. The result has the posterior
    of each phone, with the shape (n_frame, n_phone, n_segment). If `lengths` has the number of
    frames in each segment, the frames after those are only padding.
    """
    n_phone = len(transitions)
    within = transitions[..., :-1]
    exits = transitions[..., -1:]
    relative = scores - scores.max(axis=(1, 2), keepdims=True)
    emissions = np.maximum(np.exp(relative), _MIN_EMISSION, dtype=np.float64)
    occupancy = np.empty_like(emissions)
    forward = np.zeros_like(emissions[0])
    forward[:, 0] = 1
    for t, emission in enumerate(emissions):
        occupancy[t] = _normalised(forward * emission)
        forward = within.swapaxes(1, 2) @ occupancy[t]
        forward[:, 0] += (exits * occupancy[t]).sum(axis=(0, 1)) / n_phone
    backward = exits
    for t in reversed(range(len(emissions))):
        if lengths is not None:
            backward = np.where(t == lengths - 1, exits, backward)
        occupancy[t] = _normalised(occupancy[t] * backward)
        ahead = _normalised(backward * emissions[t])
        backward = within @ ahead + exits * (ahead[:, 0].sum(axis=0) / n_phone)
    return np.asarray(occupancy.sum(axis=2))


def _normalised(states: Float64) -> Float64:
    return np.asarray(states / states.sum(axis=(0, 1)))
