"""Gather the counts for one pass of Baum-Welch re-estimation.

Each utterance's transcript becomes a chain of phone models, and the forward-backward
algorithm finds how likely each state is in each frame. The resulting counts go to -accumdir,
where norm turns them into a better model, or mllr_solve and map_adapt into an adapted one.
Without -accumdir the utterances are only scored.

An utterance that cannot be aligned is skipped and listed with the reason. If all are skipped,
nothing is written and the status is not zero.

Example:
    bw -hmmdir model -dictfn etc/an4.dic -ctlfn etc/an4_train.fileids \\
        -lsnfn etc/an4_train.transcription -cepdir feat -accumdir counts
"""

import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pstrain import files, parallel
from pstrain.cli import REFUSED, Arguments, Flag, Program
from pstrain.cli.kinds import (
    boolean,
    count,
    folder,
    index,
    integer,
    non_negative,
    number,
    path,
    probability,
    text,
)
from pstrain.cli.output import echo
from pstrain.corpus.file_lists import ListedUtterance, with_sentence_file
from pstrain.errors import InputError
from pstrain.formats import counts, parameters, segments
from pstrain.hmm import model as models
from pstrain.hmm.batches import TOO_LONG, Batch, batches
from pstrain.hmm.baum_welch import Accumulated, Accumulator, Pass
from pstrain.hmm.graph import Contexts
from pstrain.hmm.model import Hmm, ModelPaths
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.search import SearchOptions, SearchSummary
from pstrain.hmm.sentences import GraphOptions
from pstrain.programs.shared import corpus, features, model_folder, parts, search, segment_files

log = logging.getLogger(__name__)

FLAGS = (
    Flag("-hmmdir", folder, None, "Model folder. It supplies the model files, noisedict, and the "
         "feature flags of feat.params and feature_transform, wherever they are not given."),
    Flag("-moddeffn", path, None, "Model definition, text or binary."),
    Flag("-meanfn", path, None, "Means."),
    Flag("-varfn", path, None, "Variances."),
    Flag("-mixwfn", path, None, "Mixture weights, or a sendump."),
    Flag("-tmatfn", path, None, "Transition matrices."),
    Flag("-ts2cbfn", text, None, "Kind of model (.cont., .semi. or .ptm.) or a codebook map; "
         "by default the kind that the files' sizes imply."),
    Flag("-mwfloor", probability, "0.00001", "Floor for mixture weights."),
    Flag("-tpfloor", probability, "0.0001", "Floor for transition probabilities."),
    Flag("-varfloor", non_negative, "0.00001", "Floor for variances."),
    Flag("-topn", count, "4", "Densities of each codebook that count in a frame."),
    Flag("-fullvar", boolean, "no", "Gather full covariances, and use every density."),
    Flag("-diagfull", boolean, "no", "With -fullvar, score with the diagonals only."),
    Flag("-mllrmat", path, None, "MLLR transform to apply to the means first."),
    Flag("-cb2mllrfn", text, ".1cls.", "Map from codebooks to the transform's classes."),
    *corpus.FLAGS,
    Flag("-sentdir", folder, None, "Folder with a transcript file for each utterance, "
         "in place of -lsnfn."),
    Flag("-sentext", text, "sent", "Extension of those files."),
    *parts.flags(runlen="-1"),
    *features.FILE_FLAGS,
    *features.FLAGS,
    Flag("-maxuttlen", integer, "0", "If positive, skip utterances with more frames."),
    Flag("-multipron", boolean, "no", "Let a word without a suffix be any of its pronunciations."),
    Flag("-optsil", boolean, "no", "Allow a silence between any two words."),
    Flag("-optends", boolean, "no", "Allow a recording to lack the silence of <s> or </s>."),
    Flag("-decodercontexts", boolean, "no", "Give a one-phone word silence as its right context, "
         "as PocketSphinx does."),
    Flag("-abeam", probability, "1e-100", "Forward beam: keep states this near to the best."),
    Flag("-bbeam", probability, "1e-100", "Backward beam: keep states with a larger posterior. "
         "Values above 1e-4 act as 1e-4."),
    Flag("-spthresh", probability, "0.0", "Count only the arcs with a larger posterior."),
    *search.FLAGS,
    Flag("-viterbi", boolean, "no", "Count one best path instead of all paths."),
    Flag("-phsegdir", folder, None, "Folder of phone segmentations that the search keeps to."),
    Flag("-phsegext", text, "phseg", "Extension of phone segmentations."),
    Flag("-accumdir", folder, None, "Folder for the counts; it is made if need be."),
    Flag("-mixwreest", boolean, "yes", "Write counts for the mixture weights."),
    Flag("-tmatreest", boolean, "yes", "Write counts for the transitions."),
    Flag("-meanreest", boolean, "yes", "Write sums for the means."),
    Flag("-varreest", boolean, "yes", "Write sums for the variances."),
    Flag("-2passvar", boolean, "no", "Take those sums about the current means."),
    Flag("-ckptintv", index, None, "Save the counts so far about every this many utterances. "
         "A killed run then goes on from there."),
    Flag("-outphsegdir", folder, None, "Folder in which to write phone segmentations."),
    Flag("-pdumpdir", folder, None, "Folder in which to write each frame's density posteriors."),
    Flag("-outputfullpath", boolean, "no", "Name those files by control path instead of by id."),
    Flag("-perutt", boolean, "yes", "Print a line for each utterance."),
    Flag("-timing", boolean, "yes", "Add processor and elapsed time to the last line."),
    parts.THREADS,
    Flag("-mmie", boolean, "no", "Lattice MMIE training.", REFUSED),
    Flag("-mmie_type", text, "rand", "Contexts at lattice arcs' ends, for -mmie.", REFUSED),
    Flag("-latdir", folder, None, "Folder of lattices, for -mmie.", REFUSED),
    Flag("-latext", text, None, "Extension of lattices, for -mmie.", REFUSED),
    Flag("-lw", number, "11.5", "Language weight, which only -mmie would use.", REFUSED),
)  # fmt: skip
_FOLDER_FLAGS = "-moddeffn", "-meanfn", "-varfn", "-mixwfn", "-tmatfn", "-fdictfn", "-ts2cbfn"
_COLUMNS = (
    "seq id n_frame_in n_frame_del n_state_shmm avg_states_alpha avg_states_beta "
    "avg_states_reest avg_posterior_prune frame_log_lik utt_log_lik"
)
_SCORE_BASE = 1.0001


def run(args: Arguments) -> SearchSummary:
    clocks = time.process_time(), time.perf_counter()
    args = model_folder.completed(args, args.hmmdir, _FOLDER_FLAGS)
    model = _read_model(args)
    vectors = features.feature_settings(args)
    model.check_streams(vectors)
    work = batches(
        _read_utterances(args),
        features.cepstrum_files(args),
        vectors,
        corpus.read_lexicon(args, model.mdef),
        model.mdef.phones,
        GraphOptions(args.multipron, args.optsil, args.optends),
        args.maxuttlen,
    )
    for output in filter(None, (args.accumdir, args.outphsegdir, args.pdumpdir)):
        output.mkdir(parents=True, exist_ok=True)
        files.check_writable(output)
    this_pass = _make_pass(args, model)
    totals = Accumulator(this_pass.scorer)
    summary = _accumulate(args, this_pass, work, totals)
    search.conclude(summary, args)
    _print_overall(summary, clocks if args.timing else None)
    if args.accumdir:
        _write_counts(args, totals)
        (args.accumdir / "ckpt").unlink(missing_ok=True)
        log.info("Counts saved to %s", args.accumdir)  # the Perl recipe looks for these words
    return summary


def _read_model(args: Arguments) -> Hmm:
    args.require("moddeffn", "meanfn", "varfn", "mixwfn", "tmatfn", purpose="without -hmmdir")
    paths = ModelPaths(args.moddeffn, args.meanfn, args.varfn, args.mixwfn, args.tmatfn)
    model = models.read(paths, args.ts2cbfn)
    if parameters.is_full(model.variances) and not args.fullvar:
        raise InputError("holds full covariances, which need -fullvar yes", args.varfn)
    if args.mllrmat:
        from pstrain.adaptation import mllr

        return replace(model, means=mllr.apply_file(model.means, args.mllrmat, args.cb2mllrfn))
    return model


def _read_utterances(args: Arguments) -> tuple[ListedUtterance, ...]:
    utterances = corpus.chosen(args, args.lsnfn)
    if args.lsnfn:
        return utterances
    args.require("sentdir", purpose="without -lsnfn")
    return tuple(with_sentence_file(each, args.sentdir, args.sentext) for each in utterances)


def _make_pass(args: Arguments, model: Hmm) -> Pass:
    top_n = None if args.fullvar else args.topn
    scoring = Scoring(args.varfloor, args.mwfloor, args.tpfloor, top_n, args.diagfull, args.fullvar)
    contexts = Contexts(as_decoder=args.decodercontexts)
    return Pass(
        Scorer(model, scoring),
        SearchOptions(args.abeam, args.bbeam, args.retry, contexts),
        args.spthresh,
        counts=args.accumdir is not None,
        viterbi=args.viterbi,
        segmentations=args.phsegdir and (parallel.for_workers(args.phsegdir), args.phsegext),
        aligns=args.outphsegdir is not None,
        lists_posteriors=args.pdumpdir is not None,
    )


def _accumulate(
    args: Arguments, this_pass: Pass, work: Sequence[Batch], totals: Accumulator
) -> SearchSummary:
    summary, checkpoint = SearchSummary(), None
    if args.accumdir and (args.ckptintv or (args.accumdir / "ckpt").exists()):
        from pstrain.hmm.checkpoint import Checkpoint

        flags = [args[f.name[1:]] for f in FLAGS if f.name not in ("-nthreads", "-ckptintv")]
        texts = [
            (batch.chunk.entries, batch.chunk.starts.tolist(), batch.sentences) for batch in work
        ]
        checkpoint = Checkpoint(args.accumdir / "ckpt", this_pass.scorer.model, (flags, texts))
        summary.add(checkpoint.restore(totals))
    n_saved = len(summary.results)
    work = [batch for batch in work if batch.chunk.span.start >= n_saved]
    first_number = corpus.first_number(args)
    if args.perutt:
        echo("column defns", *(f"\t<{column}>" for column in _COLUMNS.split()), sep="\n")
    n_threads = parts.n_threads(args, args.npart)
    for batch, done in zip(
        work, parallel.spread(Pass.accumulate, this_pass, work, n_threads), strict=True
    ):
        if args.perutt:
            echo("".join(_rows(done, first_number + len(summary.results), args.viterbi)), end="")
        summary.add(done.results)
        _write_by_utterance(args, batch, done, this_pass.scorer.model)
        if done.sums:
            totals.add(done.sums)
        if checkpoint and 0 < (args.ckptintv or 0) <= len(summary.results) - n_saved:
            _write_counts(args, totals)
            checkpoint.save(totals, summary.results)
            n_saved = len(summary.results)
    return summary


def _rows(done: Accumulated, first_number: int, viterbi: bool) -> Iterable[str]:
    totals = done.pruning_statistics
    means = totals / np.array([[max(1, each.n_frame)] for each in done.results])
    for place, (result, n_state, (_, forward, backward, arcs, pruned)) in enumerate(
        zip(done.results, totals[:, 0].astype(int).tolist(), means.tolist(), strict=True),
        first_number,
    ):
        name, n, total, _, problem = result
        row = "utt> %5d %25s %4d    0 %5d" % (place, name, n, n_state)  # noqa: UP031 (quicker)
        if problem is None:
            effort = "" if viterbi else " %2d %d %e" % (backward, arcs, pruned)  # noqa: UP031
            row = "%s %2d%s %e %e" % (row, forward, effort, total / n, total)  # noqa: UP031
        yield row + "\n"


def _print_overall(summary: SearchSummary, clocks: tuple[float, float] | None) -> None:
    n, total = summary.n_frame, summary.log_likelihood
    n_too_long = sum(result.n_frame for result in summary.results if result.problem == TOO_LONG)
    line = f"overall> stats {n} (-{n_too_long}) {total / max(n, 1):e} {total:e}"
    if clocks and n:
        processor, elapsed = time.process_time() - clocks[0], time.perf_counter() - clocks[1]
        line += f" {100 * processor / n:.3f}x {elapsed / max(processor, 1e-9):.3f}e"
    echo(line, flush=True)


def _write_by_utterance(args: Arguments, batch: Batch, done: Accumulated, model: Hmm) -> None:
    if not (done.alignments or done.posteriors):
        return
    names = [entry.name if args.outputfullpath else entry.id for entry in batch.chunk.entries]
    for name, alignment in zip(names, done.alignments, strict=False):
        if alignment:
            phones = segment_files.phone_segments(alignment, model.mdef, _SCORE_BASE)
            target = segment_files.place(args.outphsegdir, name, "phseg")
            segments.write_phones(target, phones, total=False)
    for name, posteriors in zip(names, done.posteriors, strict=False):
        if posteriors:
            files.write_text(segment_files.place(args.pdumpdir, name, "pdump"), posteriors)


def _write_counts(args: Arguments, totals: Accumulator) -> None:
    every = totals.counts(two_pass=args["2passvar"])
    gauden = every.gauden if args.meanreest or args.varreest else None
    # One-pass variances cannot be computed without the sums for the means.
    if gauden and not args.meanreest and args["2passvar"]:
        gauden = replace(gauden, first=None)
    if gauden and not args.varreest:
        gauden = replace(gauden, second=None)
    mixw, tmat = every.mixw if args.mixwreest else None, every.tmat if args.tmatreest else None
    counts.write(args.accumdir, counts.Counts(mixw, tmat, gauden))


main = Program("bw", __doc__, FLAGS, run)
