"""The graph and search kernels against dense recursions over every reading of a sentence."""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import toy
from scipy.special import logsumexp, softmax

from pstrain.frontend import feature_store
from pstrain.hmm import garbage, graph
from pstrain.hmm.bands import BandRules
from pstrain.hmm.baum_welch import Accumulator, Pass
from pstrain.hmm.graph import Contexts
from pstrain.hmm.graph_compiler import BARE_END_PROBABILITY, PAUSE_PROBABILITY, GraphOptions
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.search import ALIGNMENT, SearchOptions
from pstrain.hmm.viterbi import Aligner
from pstrain.kernels import search
from pstrain.text.lexicon import GARBAGE

MODELS = {
    "one density": {"n_density": 1, "lengths": (39,)},
    "mixtures": {"n_density": 7, "lengths": (50,)},
    "many densities": {"n_density": 19, "lengths": (100,)},
    "one state": {"n_state": 1},
    "five states with skips": {"n_state": 5, "skips": True},
    "semi": {"kind": ".semi.", "lengths": (2, 17, 3), "n_density": 9},
    "ptm": {"kind": ".ptm.", "lengths": (4, 2), "n_density": 6, "skips": True},
    "full": {"full": True, "lengths": (19, 2)},
}
LITERAL = [[("<s>", 1)], [("AB", 1)], [("C", 1)], [("++N++", 1)], [("</s>", 1)]]


def random_frames(model, n_frame, seed=3):
    return np.random.default_rng(seed).normal(size=(n_frame, sum(model.lengths))).astype("f4")


def readings(slots):
    for choice in itertools.product(*slots):
        yield [word for word, _ in choice if word], np.log([weight for _, weight in choice]).sum()


def forward(emissions, transitions, combine=logsumexp):
    alpha = np.full(emissions.shape, -np.inf)
    alpha[0, 0] = emissions[0, 0]
    for t in range(1, len(alpha)):
        alpha[t] = combine(alpha[t - 1, :, None] + transitions[:, :-1], axis=0) + emissions[t]
    return alpha, combine(alpha[-1] + transitions[:, -1])


def inside(spans, shape):
    mask = np.zeros(shape, bool)
    for state, first, end in spans:
        mask[first:end, state] = True
    return mask


def expected_occupations(model, scores, slots, as_decoder=False, spans=None):
    """Return ln P, transition counts, and occupations by frame, senone and CI senone.

    `spans` confines the states of a sentence that has only one reading.
    """
    n_state, parts = model.mdef.n_state, []
    for words, log_weight in readings(slots):
        rows = toy.rows_of(model, words, as_decoder)
        senones, transitions = model.mdef.senones[rows].ravel(), toy.chain(model, rows)
        emissions = scores[:, senones]
        if spans is not None:
            emissions = np.where(inside(spans, emissions.shape), emissions, -np.inf)
        alpha, total = forward(emissions, transitions)
        onward = np.full((len(scores), len(senones) + 1), -np.inf)  # ln b * beta of the next frame
        onward[-1, -1] = 0
        for t in range(len(scores) - 1, 0, -1):
            onward[t - 1, :-1] = emissions[t] + logsumexp(transitions + onward[t], axis=1)
        arcs = alpha[:, :, None] + transitions + onward[:, None] + log_weight
        parts.append((total + log_weight, rows, arcs))
    log_p = logsumexp([part[0] for part in parts])
    tmat = np.zeros(model.tmat.shape)
    occupations = np.zeros((len(scores), model.mdef.n_senone, model.mdef.n_ci_senone))
    for _, rows, arcs in parts:
        flows = np.exp(arcs - log_p)
        for place, row in enumerate(rows):
            own = flows[:, place * n_state : (place + 1) * n_state]
            tmat[model.mdef.tmat[row]] += own.sum(0)[:, place * n_state : (place + 1) * n_state + 1]
            ci = model.mdef.senones[model.mdef.triphones[row, 0]]
            occupations[:, model.mdef.senones[row], ci] += own.sum(2)
    return log_p, tmat, occupations


def expected_shares(model, frames, occupations, top_n):
    """Return weight counts, and posteriors by frame, codebook, stream and density."""
    mixw = np.zeros(model.mixw.shape)
    posteriors = np.zeros((len(frames), model.n_codebook, *model.mixw.shape[1:]))

    def count(senone, occupation):
        shares = softmax(toy.weighted_densities(model, frames, senone, top_n), axis=2)
        posteriors[:, model.codebooks[senone]] += (shares := shares * occupation[:, None, None])
        mixw[senone] += shares.sum(0)
        return shares.sum(0)

    for senone, ci in np.argwhere(occupations.sum(0)):
        total = count(senone, occupations[:, senone, ci])
        if model.codebooks[senone] != model.codebooks[ci]:
            count(ci, occupations[:, senone, ci])
        elif senone != ci:
            mixw[ci] += total
    return mixw, posteriors


def accumulate(model, text, frames, scoring, freedom=None, two_pass=False, **options):
    scorer = Scorer(model, scoring)
    done = Pass(
        scorer, SearchOptions(0, 0, contexts=options.pop("contexts", Contexts())), **options
    ).accumulate(toy.batch([text], [frames], model.lengths, freedom or GraphOptions()))
    return done.results[0].log_likelihood, counts_of(done, scorer, two_pass)


def counts_of(done, scorer, two_pass=False):
    totals = Accumulator(scorer)
    totals.add(done.sums)
    return totals.counts(two_pass=two_pass)


def assert_expected_counts(got, model, frames, tmat, occupations, top_n=None, two_pass=False):
    mixw, posteriors = expected_shares(model, frames, occupations, top_n)
    np.testing.assert_allclose(got.tmat, tmat, rtol=3e-4, atol=1e-6)
    np.testing.assert_allclose(got.mixw, mixw, rtol=3e-4, atol=1e-6)
    np.testing.assert_allclose(got.gauden.occupancy, posteriors.sum(0), rtol=3e-4, atol=1e-6)
    for f, x in enumerate(toy.streams_of(model, frames)):
        weights, x = posteriors[:, :, f], x[:, None, None]
        offsets = x - model.means[f] * two_pass
        is_full = model.variances[f].ndim == 4
        second = "tck,tckd,tcke->ckde" if is_full else "tck,tckd,tckd->ckd"
        first = (weights[..., None] * x).sum(0)
        np.testing.assert_allclose(got.gauden.first[f], first, rtol=3e-4, atol=3e-4)
        expected = np.einsum(second, weights, offsets, offsets)
        np.testing.assert_allclose(got.gauden.second[f], expected, rtol=3e-4, atol=3e-4)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("top_n", [None, 2, 4])
@pytest.mark.parametrize("n_frame", [1, 37])
def test_scores_are_log_mixture_densities(vector_path, name, top_n, n_frame):
    model = toy.model(**MODELS[name])
    frames, senones = random_frames(model, n_frame), np.array([9, 0, 13, 9], np.int32)
    logs = [toy.weighted_densities(model, frames, senone, top_n) for senone in senones]
    scores = Scorer(model, Scoring(top_n=top_n)).log_likelihoods(frames, senones)
    np.testing.assert_allclose(scores, logsumexp(logs, axis=3).sum(axis=2).T, rtol=2e-6, atol=1e-5)


@pytest.mark.parametrize("full", [False, True])
def test_a_temperature_divides_each_log_density(full):
    model = toy.model(n_density=1, full=full)
    frames = random_frames(model, 5)
    plain = Scorer(model, Scoring()).ci_log_likelihoods(frames)
    tempered = Scorer(model, Scoring(temperature=4)).ci_log_likelihoods(frames)
    np.testing.assert_allclose(tempered, plain / 4, rtol=1e-5, atol=1e-5)


def test_equal_densities_fill_the_top_n_in_order(vector_path):
    model = toy.model(n_density=6)
    for stream in model.means + model.variances:
        stream[:] = stream[:, :1]
    frames = random_frames(model, 5)
    scores = Scorer(model, Scoring(top_n=4)).log_likelihoods(frames, np.array([7], np.int32))
    expected = logsumexp(toy.weighted_densities(model, frames, 7, 4), axis=2)
    np.testing.assert_allclose(scores, expected, rtol=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_counts_are_the_expectations(vector_path, name):
    model, full = toy.model(**MODELS[name]), name == "full"
    frames, top_n, two_pass = random_frames(model, 41), 4, len(name) % 2 == 1
    log_p, tmat, occupations = expected_occupations(
        model, toy.senone_scores(model, frames, top_n), LITERAL
    )
    scoring = Scoring(top_n=top_n, sums_full=full)
    got_log_p, got = accumulate(model, "<s> AB C ++N++ </s>", frames, scoring, two_pass=two_pass)
    assert got_log_p == pytest.approx(log_p, rel=1e-6)
    assert_expected_counts(got, model, frames, tmat, occupations, top_n, two_pass)


class BandedSearch:
    """Searches one sentence, within the band `spans` if it is given."""

    def __init__(self, model, frames, text="<s> AB C ++N++ </s>", freedom=None, sums_full=False):
        self.scorer = Scorer(model, Scoring(sums_full=sums_full))
        self.batch = toy.batch([text], [frames], model.lengths, freedom or GraphOptions())

    def run(self, spans=None, beam=0, backward_beam=0, **rules):
        given = None
        if spans is not None:
            given = SimpleNamespace(
                of=lambda _: (np.int32(spans).copy(), np.array([[0, len(spans)]]))
            )
        rules = BandRules(**{"negligible": 0, "widest": 100} | rules)
        this_pass = Pass(
            self.scorer, SearchOptions(beam, backward_beam, (1e200,)), bands=given, band_rules=rules
        )
        return this_pass.accumulate(self.batch)


def diagonal_band(n_state, n_frame, margin):
    edges = np.linspace(0, n_frame, n_state + 1).astype(int)
    firsts = (edges[:-1] - margin).clip(0)
    return np.column_stack([range(n_state), firsts, (edges[1:] + margin).clip(0, n_frame)])


@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("semi", "ptm")])
def test_a_band_counts_exactly_the_paths_inside_it(vector_path, name):
    model = toy.model(**MODELS[name])
    frames = random_frames(model, 70)
    n_state = model.mdef.n_state * len(toy.rows_of(model, [word for ((word, _),) in LITERAL]))
    spans = diagonal_band(n_state, len(frames), margin=7)
    scores = toy.senone_scores(model, frames)
    log_p, tmat, occupations = expected_occupations(model, scores, LITERAL, spans=spans)
    assert log_p < expected_occupations(model, scores, LITERAL)[0] - 1e-3

    searcher = BandedSearch(model, frames, sums_full=name == "full")
    done = searcher.run(spans, heavy=2)  # no posterior is that heavy, so the band is trusted
    assert done.n_in_band == 1
    assert done.results[0].log_likelihood == pytest.approx(log_p, rel=1e-6)
    assert_expected_counts(counts_of(done, searcher.scorer), model, frames, tmat, occupations)


@pytest.mark.parametrize(
    "spans",
    [
        pytest.param(diagonal_band(18, 70, margin=1), id="pressed"),
        pytest.param(diagonal_band(18, 70, margin=70)[:-3], id="no path"),
        pytest.param(diagonal_band(18, 40, margin=40), id="ends early"),
        pytest.param(diagonal_band(18, 90, margin=90), id="too many frames"),
        pytest.param(diagonal_band(19, 70, margin=70), id="too many states"),
        pytest.param(diagonal_band(18, 70, margin=70)[::-1], id="out of order"),
    ],
)
def test_a_band_that_does_not_fit_gives_way_to_the_full_search(vector_path, spans):
    model = toy.model()
    frames = random_frames(model, 70)
    log_p, tmat, occupations = expected_occupations(
        model, toy.senone_scores(model, frames), LITERAL
    )
    searcher = BandedSearch(model, frames)
    assert searcher.run(diagonal_band(18, 70, margin=70)).n_in_band == 1
    done = searcher.run(spans)
    assert done.n_in_band == 0
    assert done.results[0].log_likelihood == pytest.approx(log_p, rel=1e-6)
    assert_expected_counts(counts_of(done, searcher.scorer), model, frames, tmat, occupations)


def test_a_pressed_band_is_kept_if_the_beam_prunes_its_better_path():
    model = toy.model(lengths=(30,))
    searcher = BandedSearch(model, 3 * random_frames(model, 90))
    best = searcher.run(backward_beam=1e-10, margin=0)
    pruned = searcher.run(beam=0.5).results[0].log_likelihood
    assert pruned < best.results[0].log_likelihood - 10
    assert searcher.run(best.bands.spans).n_in_band == 0
    done = searcher.run(best.bands.spans, beam=0.5)
    assert done.n_in_band == 1
    assert done.results[0].log_likelihood == pytest.approx(best.results[0].log_likelihood)
    assert done.sums.transitions.sum() == pytest.approx(90)


def test_posteriors_that_overflow_their_memory_are_counted_once(monkeypatch):
    monkeypatch.setattr(feature_store, "_CHUNK_MIN_FRAMES", 60_000)
    model = toy.model(n_density=1)
    model.means[0][:], model.variances[0][:] = 0, 1
    texts, frames = ["AB C BA " * 20] * 30, [random_frames(model, 2000)] * 30
    scorer, batch = (
        Scorer(model, Scoring()),
        toy.batch(texts, frames, model.lengths, GraphOptions()),
    )
    plain = Pass(scorer, SearchOptions(0))
    banded = replace(plain, band_rules=BandRules(negligible=0))
    got, expected = (this_pass.accumulate(batch).sums for this_pass in (banded, plain))
    np.testing.assert_allclose(got.weight_sums, expected.weight_sums, rtol=1e-3)


def test_negligible_posteriors_are_left_out_of_the_counts():
    model = toy.model()
    searcher = BandedSearch(model, random_frames(model, 70))
    whole, pruned = (searcher.run(negligible=least).sums.weight_sums for least in (0, 1e-3))
    assert (pruned <= whole * (1 + 1e-5)).all()
    assert 0.98 < pruned.sum() / whole.sum() < 1 - 1e-4


def test_a_new_band_holds_the_posteriors_of_a_graph_with_branches(vector_path):
    model = toy.model(lengths=(30,), skips=True)
    frames = 3 * random_frames(model, 90)  # far from the means, so few paths have weight
    freedom = GraphOptions(pronunciations=True, pauses=True, bare_ends=True)
    searcher = BandedSearch(model, frames, "<s> AB C BA C </s>", freedom)
    full = searcher.run(backward_beam=1e-8)
    spans = full.bands.spans
    assert len(set(spans[:, 0] // 3)) < spans[-1, 0] // 3, "the band must leave out some phones"
    assert np.diff(spans[:, 1:]).sum() < 8 * len(frames)
    banded = searcher.run(spans)
    assert banded.n_in_band == 1
    assert banded.results[0].log_likelihood == pytest.approx(full.results[0].log_likelihood)
    for got, expected in zip(banded.sums, full.sums, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-4)
    assert not len(searcher.run(backward_beam=1e-8, widest=1).bands.spans)


@pytest.mark.parametrize("as_decoder", [False, True])
@pytest.mark.parametrize("skips", [False, True])
def test_every_branch_has_its_exact_contexts_and_weight(as_decoder, skips):
    model = toy.model(n_state=2, skips=skips, n_density=1)
    frames = random_frames(model, 22)
    ends = [
        [(end, 1 - BARE_END_PROBABILITY), ("", BARE_END_PROBABILITY)] for end in ("<s>", "</s>")
    ]
    pause = [("<sil>", PAUSE_PROBABILITY), ("", 1 - PAUSE_PROBABILITY)]
    either = [[(word, 0.5), (f"{word}(2)", 0.5)] for word in ("AB", "C")]
    slots = [ends[0], either[0], pause, [("C(2)", 1)], pause, either[1], ends[1]]
    log_p, tmat, occupations = expected_occupations(
        model, toy.senone_scores(model, frames), slots, as_decoder
    )
    got_log_p, got = accumulate(
        model,
        "<s> AB C(2) C </s>",
        frames,
        Scoring(),
        GraphOptions(pronunciations=True, pauses=True, bare_ends=True),
        contexts=Contexts(as_decoder=as_decoder),
    )
    assert got_log_p == pytest.approx(log_p, rel=1e-6)
    np.testing.assert_allclose(got.tmat, tmat, rtol=1e-4, atol=1e-6)
    expected = expected_shares(model, frames, occupations, None)[0]
    np.testing.assert_allclose(got.mixw, expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_the_aligner_finds_the_best_reading_and_path(vector_path, seed):
    model = toy.model(n_state=2, skips=seed % 2 == 1, seed=seed)
    frames = random_frames(model, 35, seed)
    scores, gap = toy.senone_scores(model, frames), [("", 1), ("<sil>", 1), ("++N++", 1)]
    either = [[(word, 1), (f"{word}(2)", 1)] for word in ("AB", "C")]
    candidates = []
    for words, _ in readings([[("<s>", 1)], gap, either[0], gap, either[1], gap, [("</s>", 1)]]):
        rows = toy.rows_of(model, words)
        emissions = scores[:, model.mdef.senones[rows].ravel()]
        candidates.append((forward(emissions, toy.chain(model, rows), np.max)[1], words, rows))
    best, words, rows = max(candidates)

    freedom = GraphOptions(pronunciations=True, pauses=True, aligning=True)
    batch = toy.batch(["AB(2) C"], [frames], model.lengths, freedom)
    ((result, alignment, _),) = Aligner(Scorer(model, Scoring()), replace(ALIGNMENT, beam=0)).align(
        batch
    )
    assert result.log_likelihood == pytest.approx(best, rel=1e-6)
    assert alignment.scores.sum() == pytest.approx(best, rel=1e-6)
    assert [word.name for word in alignment.words][1:-1] == words[1:-1]
    assert [alignment.rows[phone.first] for phone in alignment.phones] == rows


def test_frames_far_from_every_gaussian_stay_finite(vector_path):
    model = toy.model()
    frames = random_frames(model, 30)
    frames[10:12] *= 3000
    log_p, _, _ = expected_occupations(model, toy.senone_scores(model, frames), LITERAL)
    got_log_p, got = accumulate(model, "<s> AB C ++N++ </s>", frames, Scoring())
    assert got_log_p == pytest.approx(log_p, rel=1e-6)
    assert got.tmat.sum() == pytest.approx(30)


def test_add_rows_adds_to_the_chosen_rows():
    rng = np.random.default_rng(0)
    totals, sums = rng.normal(size=(6, 5)), rng.normal(size=(3, 5)).astype("f4")
    rows, expected = np.array([4, 0, 2], np.int32), totals.copy()
    expected[rows] += sums
    search.add_rows(totals, rows, sums)
    np.testing.assert_array_equal(totals, expected)
    with pytest.raises(ValueError, match="out of range"):
        search.add_rows(totals, rows + 2, sums)


def test_bad_indices_and_shapes_never_reach_the_kernel():
    model = toy.model()
    scorer, frames = Scorer(model, Scoring()), random_frames(model, 20)
    with pytest.raises(ValueError, match="out of range"):
        scorer.log_likelihoods(frames, np.array([model.mdef.n_senone], np.int32))
    with pytest.raises(ValueError, match="disagree"):
        scorer.log_likelihoods(frames[:, :2].copy(), np.array([0], np.int32))
    with pytest.raises(ValueError, match="out of range"):
        Scorer(replace(model, codebooks=model.codebooks + 1), Scoring()).kernel  # noqa: B018
    batch = toy.batch(["AB"], [frames], model.lengths, GraphOptions())
    with pytest.raises(ValueError, match="out of range"):
        graph.build([[5]], batch.vocabulary, model.mdef, Contexts())
    built = graph.build(batch.sentences, batch.vocabulary, model.mdef, Contexts())
    with pytest.raises(ValueError, match="out of its utterance"):
        replace(built, link_steps=built.link_steps + 1).for_search()


def test_the_garbage_model_scores_as_the_best_base_phone_and_is_never_counted(vector_path):
    model = toy.model()
    scorer, frames = Scorer(model, Scoring()), random_frames(model, 41)
    batch = toy.batch(["AB ++N++ C"], [frames], model.lengths, GraphOptions())
    noise = model.mdef.phone_index["+N+"]
    batch.vocabulary.phones[batch.vocabulary.phones == noise] = model.mdef.n_phone
    rows = toy.rows_of(model, ["AB", "<sil>", "C"])
    emissions = scorer.log_likelihoods(frames, model.mdef.senones[rows].ravel())
    base = scorer.ci_log_likelihoods(frames)
    best, middle = base.max(axis=1), np.quantile(base, 0.5, axis=1, method="higher")
    emissions[:, 6:9] = (best - garbage.PENALTY * (best - middle))[:, None]
    options, chain = SearchOptions(0, 0), toy.chain(model, rows)
    (aligned,) = Aligner(scorer, options).align(batch)
    assert aligned.result.log_likelihood == pytest.approx(forward(emissions, chain, np.max)[1])
    assert aligned.alignment.phones[2].name == GARBAGE
    done = Pass(scorer, options).accumulate(batch)
    assert done.results[0].log_likelihood == pytest.approx(forward(emissions, chain)[1])
    counted = dict(zip(done.sums.senones, done.sums.weight_sums.sum(axis=1), strict=True))
    assert not any(counted[senone] for senone in model.mdef.senones[rows[2]])

    searcher = BandedSearch(model, frames)
    searcher.batch = batch
    banded = searcher.run(searcher.run().bands.spans)
    assert banded.n_in_band == 0
    np.testing.assert_allclose(banded.sums.weight_sums, done.sums.weight_sums, atol=1e-5)
