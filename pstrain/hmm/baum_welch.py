"""Make one Baum-Welch pass: collect the expected counts of a corpus under a model.

`Pass` runs forward-backward on a batch of utterances, and `Accumulator` adds up the batches.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.arrays import Float32, Float64, Floats, Int32
from pstrain.formats.features import segments
from pstrain.formats.model.counts import Counts, GaussianCounts
from pstrain.hmm import bands, garbage, search
from pstrain.hmm.bands import BandFile, BandRules, Bands
from pstrain.hmm.batches import Batch
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import Alignment, alignments
from pstrain.kernels import search as kernel

# With a narrower backward beam, some frames would lose over 1% of their posterior probability.
# SphinxTrain drops an utterance when that happens.
NARROWEST_BACKWARD_BEAM = 1e-4


class Sums(NamedTuple):
    """The Baum-Welch counts of one batch of utterances.

    The arrays have rows only for the senones and codebooks that occur in the batch. `senones` and
    `codebooks` say which those are.
    """

    senones: Int32
    weight_sums: Float32
    codebooks: Int32
    occupancies: Float32
    moments: Float32
    transitions: Float64


class Accumulated(NamedTuple):
    """Everything that forward-backward returns for one batch of utterances."""

    results: list[search.Result]
    # (n_utterance, 5). The first column is the number of states in the graph. The others are
    # totals over the frames: states active in the forward pass, states active in the backward
    # pass, arcs counted, and posterior probability lost by pruning.
    pruning_statistics: Float64
    sums: Sums | None
    alignments: list[Alignment | None]  # empty unless `Pass.aligns` is set
    posteriors: list[str]  # a text for each utterance; empty unless `Pass.lists_posteriors` is set
    bands: Bands | None = None  # for the next pass, if `Pass.band_rules` is given
    n_in_band: int = 0  # the utterances that needed no full search


@dataclass(frozen=True, eq=False)
class Pass:
    """The acoustic model and the options for one Baum-Welch pass over a corpus."""

    scorer: Scorer
    options: search.SearchOptions
    min_arc_posterior: float = 0.0  # an arc with a smaller posterior is not counted
    counts: bool = True  # if false, the utterances are only scored
    viterbi: bool = False  # count only the best path
    # The folder and extension of phone segmentations that the paths must follow.
    segmentations: tuple[Path, str] | None = None
    aligns: bool = False  # also return the best alignment of each utterance
    lists_posteriors: bool = False  # also return the Gaussians' posteriors in each frame
    band_rules: BandRules | None = None  # if given, the pass finds bands for the next one
    bands: BandFile | None = None  # an earlier pass's bands to search in; this needs `band_rules`

    def accumulate(self, batch: Batch) -> Accumulated:
        """Run forward-backward on one batch, and return its counts and results."""
        features = batch.chunk.features()
        mdef = self.scorer.model.mdef
        graph, graphs = batch.graph(mdef, self.options.contexts, features)
        graphs.set_transitions(self.scorer.transitions)
        counts = self.counts or self.lists_posteriors
        sums = kernel.Sums(self.scorer.kernel, graphs) if counts else None
        n_node = np.diff(graph.node_starts)
        keys = bands.keys_of(batch, n_node)
        found = kernel.search(
            self.scorer.kernel,
            graphs,
            features,
            batch.chunk.starts,
            self.options.beams(),
            sums=sums,
            phones=self._phones(batch),
            garbage=garbage.scores(graph, self.scorer, features, batch.chunk.starts),
            traces=self.aligns,
            counts_path=self.viterbi,
            notes_visits=self.lists_posteriors,
            band_rules=self.band_rules,
            bands=self.bands.of(keys) if self.bands else None,
            backward_beam=min(self.options.backward_beam, NARROWEST_BACKWARD_BEAM),
            least_arc=self.min_arc_posterior,
        )
        n_state = n_node * (mdef.n_state + 1)  # SphinxTrain counts exit states
        return Accumulated(
            search.results(batch, found),
            np.column_stack([n_state, found.efforts]),
            Sums(*(getattr(sums, name) for name in Sums._fields)) if self.counts else None,
            alignments(batch, graph, found) if self.aligns else [],
            self._posteriors(batch, features, found) if self.lists_posteriors else [],
            None if found.spans is None else Bands(keys, found.spans, found.span_starts),
            int(found.in_band.sum()),
        )

    def _phones(self, batch: Batch) -> Int32 | None:
        """Return the base phone to which the batch or the saved segmentations fix each frame.

        The value -1 allows any phone in that frame. The result is None if nothing is fixed.
        """
        chunk = batch.chunk
        if self.segmentations is None and not batch.forced:
            return None
        phone_index = self.scorer.model.mdef.phone_index
        phones = np.full(chunk.starts[-1], -1, np.int32)
        for index, entry in enumerate(chunk.entries):
            own = phones[chunk.starts[index] : chunk.starts[index + 1]]
            for first, last, _, phone in batch.forced.get(index, ()):
                own[first : last + 1] = phone_index[phone]
            if self.segmentations and index not in batch.problems:
                folder, extension = self.segmentations
                segments.read_phones(segments.locate(folder, entry, extension), phone_index, own)
        return phones

    def _posteriors(self, batch: Batch, features: Float32, found: "kernel.Found") -> list[str]:
        """List the posterior of each Gaussian in each frame, as one text for each utterance.

        Each line holds the indices of a codebook, a stream and a Gaussian, and then the posterior.
        The frames are listed from last to first.
        """
        texts = []
        codebooks = self.scorer.model.codebooks.tolist()
        for start, visits in zip(
            batch.chunk.starts, np.split(found.visits, found.visit_ends[:-1]), strict=False
        ):
            frames: dict[int, dict[int, Floats]] = {}
            for frame, cd, ci, occupation in visits.tolist():
                by_codebook = frames.setdefault(frame, {})
                for senone in (cd, ci) if codebooks[cd] != codebooks[ci] else (cd,):
                    shares = occupation * self.scorer.kernel.shares(features[start + frame], senone)
                    by_codebook[codebooks[senone]] = by_codebook.get(codebooks[senone], 0) + shares
            texts.append("".join(_frame_text(*item) for item in frames.items()))
        return texts


def _frame_text(frame: int, by_codebook: dict[int, Floats]) -> str:
    rows = [
        f"{codebook} {stream} {density} {shares[stream, density]:g}\n"
        for codebook, shares in by_codebook.items()
        for stream, density in np.argwhere(shares).tolist()
    ]
    return f"time {frame}:\n{''.join(rows)}\n"


class Accumulator:
    """The Baum-Welch counts of one pass, summed in float64 over all batches of utterances.

    Add the batches in a fixed order, so that the rounding errors are the same every time.
    """

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        model = scorer.model
        n_weight = len(model.means) * model.n_density
        self.weight_sums = np.zeros((len(model.mixw), n_weight))
        self.occupancies = np.zeros((model.n_codebook, n_weight))
        self.moments = np.zeros((model.n_codebook, model.n_density * scorer.kernel.n_moment))
        self.transitions = np.zeros(model.tmat.shape)

    @property
    def arrays(self) -> list[Float64]:
        return [self.weight_sums, self.occupancies, self.moments, self.transitions]

    def add(self, sums: Sums) -> None:
        kernel.add_rows(self.weight_sums, sums.senones, sums.weight_sums)
        kernel.add_rows(self.occupancies, sums.codebooks, sums.occupancies)
        kernel.add_rows(self.moments, sums.codebooks, sums.moments)
        self.transitions += sums.transitions

    def counts(self, *, two_pass: bool) -> Counts:
        """Return the summed Baum-Welch counts in the form that bw writes to its -accumdir.

        If `two_pass` is true, the sums for the variances are of squared deviations from the model's
        means. Otherwise they are of the squared feature values.
        """
        model = self._scorer.model
        occupancy = self.occupancies.reshape(model.n_codebook, -1, model.n_density)
        firsts = []
        seconds = []
        for stream in range(len(model.means)):
            first, second = self._stream(stream, occupancy[:, stream], two_pass)
            firsts.append(first)
            seconds.append(second)
        gauden = GaussianCounts(occupancy, firsts, seconds, two_pass, model.lengths)
        return Counts(self.weight_sums.reshape(model.mixw.shape), self.transitions, gauden)

    def _stream(self, stream: int, occupancy: Floats, two_pass: bool) -> tuple[Floats, Floats]:
        """Return each Gaussian's sum of frames and sum of squares, for one feature stream.

        The compiled search code sums deviations from the model's means, so the means are added back
        here. With `two_pass`, the squares remain squared deviations.
        """
        means = self._scorer.model.means[stream]
        n_dim, _, _, at_first, at_second = self._scorer.kernel.streams[stream].tolist()
        moments = self.moments.reshape(*means.shape[:2], -1)
        centred = moments[..., at_first : at_first + n_dim]
        first = occupancy[..., np.newaxis] * means
        first += centred
        if not self._scorer.scoring.sums_full:
            second = moments[..., at_second : at_second + n_dim]
            return first, second if two_pass else second + (first + centred) * means
        # The kernel fills only the lower triangle of each matrix, and pads its rows.
        width = n_dim + -n_dim % kernel.PADDING
        rows = moments[..., at_second : at_second + n_dim * width].reshape(*means.shape, width)
        second = np.tril(rows[..., :n_dim])
        second += np.tril(second, -1).swapaxes(2, 3)
        if not two_pass:
            second += first[..., :, None] * means[..., None, :]
            second += means[..., :, None] * centred[..., None, :]
        return first, second


def accumulate(
    this_pass: Pass, batches: Iterable[Batch], n_threads: int
) -> tuple[search.SearchSummary, Accumulator]:
    """Run a Baum-Welch pass in this process, and return the utterances' results and counts.

    The counts are summed over all the batches. They stay at zero if `this_pass.counts` is false.
    """
    summary = search.SearchSummary()
    totals = Accumulator(this_pass.scorer)
    for done in parallel.ordered_map(this_pass.accumulate, batches, n_threads):
        summary.add(done.results)
        if done.sums:
            totals.add(done.sums)
    return summary, totals
