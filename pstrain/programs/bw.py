"""Gather the counts for one pass of Baum-Welch re-estimation.

Each utterance's transcript becomes a chain of phone models. The forward-backward algorithm then
finds the probability of each state in each frame. The resulting counts are written to -accumdir.
From the counts, norm estimates a better model, and mllr_solve or map_adapt an adapted model.
Without -accumdir, the utterances are only scored.

An utterance that cannot be aligned is skipped, and listed with the reason. If all are skipped,
nothing is written and the exit status is not zero.

Example:
    bw -hmmdir model -dictfn etc/an4.dic -ctlfn etc/an4_train.fileids \\
        -lsnfn etc/an4_train.transcription -cepdir feat -accumdir counts
"""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from pstrain import parallel
from pstrain.cli import REFUSED, Arguments, Flag, Program
from pstrain.cli.kinds import (
    boolean,
    count,
    folder,
    index,
    integer,
    non_negative,
    number,
    output,
    path,
    probability,
    text,
)
from pstrain.cli.output import echo
from pstrain.corpus.file_lists import ListedUtterance, with_sentence_file
from pstrain.errors import InputError, Kind, UsageError
from pstrain.formats.features import segments
from pstrain.formats.model import counts, parameters
from pstrain.hmm import bands
from pstrain.hmm import model as models
from pstrain.hmm.batches import Batch, batches
from pstrain.hmm.baum_welch import Accumulated, Accumulator, Pass
from pstrain.hmm.graph import Contexts
from pstrain.hmm.graph_compiler import GraphOptions
from pstrain.hmm.model import Hmm, ModelPaths
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.search import SearchOptions, SearchSummary
from pstrain.programs.shared import corpus, features, model_folder, parts, search, segment_files
from pstrain.storage import files

log = logging.getLogger(__name__)

FLAGS = (
    Flag(
        "-hmmdir",
        folder,
        None,
        "Model folder. Flags that are not given are filled in from its model files, noisedict, "
        "feat.params and feature_transform.",
    ),
    Flag("-moddeffn", path, None, "Model definition, text or binary."),
    Flag("-meanfn", path, None, "Means."),
    Flag("-varfn", path, None, "Variances."),
    Flag("-mixwfn", path, None, "Mixture weights, or a sendump."),
    Flag("-tmatfn", path, None, "Transition matrices."),
    Flag(
        "-ts2cbfn",
        text,
        None,
        "Kind of model (.cont., .semi. or .ptm.), or a map from senones to codebooks. By default "
        "the kind is inferred from the sizes of the model files.",
    ),
    Flag("-mwfloor", probability, "0.00001", "Floor for mixture weights."),
    Flag("-tpfloor", probability, "0.0001", "Floor for transition probabilities."),
    Flag("-varfloor", non_negative, "0.00001", "Floor for variances."),
    Flag(
        "-topn", count, "4", "Number of best-scoring densities of each codebook to use in a frame."
    ),
    Flag("-fullvar", boolean, "no", "Gather full covariances, and use every density."),
    Flag("-diagfull", boolean, "no", "With -fullvar, score with the diagonals only."),
    Flag("-mllrmat", path, None, "MLLR transform to apply to the means first."),
    Flag("-cb2mllrfn", text, ".1cls.", "Map from codebooks to the transform's classes."),
    *corpus.FLAGS,
    Flag(
        "-sentdir",
        folder,
        None,
        "Folder with a transcript file for each utterance, in place of -lsnfn.",
    ),
    Flag("-sentext", text, "sent", "Extension of the files in -sentdir."),
    *parts.flags(runlen="-1"),
    *features.FILE_FLAGS,
    *features.FLAGS,
    Flag("-maxuttlen", integer, "0", "If positive, skip utterances with more frames."),
    Flag(
        "-multipron",
        boolean,
        "no",
        "Allow every pronunciation of a word, unless the transcript names one, as in READ(2).",
    ),
    Flag("-optsil", boolean, "no", "Allow a silence between any two words."),
    Flag("-optends", boolean, "no", "Allow a recording to lack the silence of <s> or </s>."),
    Flag(
        "-decodercontexts",
        boolean,
        "no",
        "Give a one-phone word silence as its right context, as PocketSphinx does.",
    ),
    Flag(
        "-abeam",
        probability,
        "1e-100",
        "Forward beam: keep the states whose probability is within this factor of the best.",
    ),
    Flag(
        "-bbeam",
        probability,
        "1e-100",
        "Backward beam: keep the states whose posterior is above this. Values above 1e-4 act as "
        "1e-4.",
    ),
    Flag(
        "-spthresh", probability, "0.0", "Count only the transitions whose posterior is above this."
    ),
    *search.FLAGS,
    Flag("-viterbi", boolean, "no", "Count one best path instead of all paths."),
    Flag("-phsegdir", folder, None, "Folder of phone segmentations that constrain the search."),
    Flag("-phsegext", text, "phseg", "Extension of phone segmentations."),
    Flag(
        "-outbandfn",
        output,
        None,
        "File in which to write each utterance's band: the frames in which each state may be "
        "occupied. Posteriors below 1e-4 are then not counted.",
    ),
    Flag(
        "-inbandfn",
        path,
        None,
        "Bands from an earlier pass. An utterance is searched only within its band, unless its "
        "posteriors press on the band's edge. This needs -outbandfn.",
    ),
    Flag("-accumdir", folder, None, "Folder for the counts. It is created if necessary."),
    Flag("-mixwreest", boolean, "yes", "Write counts for the mixture weights."),
    Flag("-tmatreest", boolean, "yes", "Write counts for the transitions."),
    Flag("-meanreest", boolean, "yes", "Write sums for the means."),
    Flag("-varreest", boolean, "yes", "Write sums for the variances."),
    Flag(
        "-2passvar",
        boolean,
        "no",
        "Take the sums for the variances around the current means, instead of around zero.",
    ),
    Flag(
        "-ckptintv",
        index,
        None,
        "Save a checkpoint each time that about this many utterances have been processed. An "
        "interrupted run then continues from the checkpoint.",
    ),
    Flag("-outphsegdir", folder, None, "Folder in which to write phone segmentations."),
    Flag("-pdumpdir", folder, None, "Folder in which to write each frame's density posteriors."),
    Flag(
        "-outputfullpath",
        boolean,
        "no",
        "Name the files in -outphsegdir and -pdumpdir by the utterance's path in the control "
        "file, instead of by its id.",
    ),
    Flag("-perutt", boolean, "yes", "Print a line for each utterance."),
    Flag("-timing", boolean, "yes", "Add processor and elapsed time to the last line."),
    parts.THREADS,
    Flag("-mmie", boolean, "no", "Lattice MMIE training.", REFUSED),
    Flag("-mmie_type", text, "rand", "Contexts at lattice arcs' ends, for -mmie.", REFUSED),
    Flag("-latdir", folder, None, "Folder of lattices, for -mmie.", REFUSED),
    Flag("-latext", text, None, "Extension of lattices, for -mmie.", REFUSED),
    Flag("-lw", number, "11.5", "Language weight, which only -mmie would use.", REFUSED),
)
# The flags that -hmmdir can fill in, in the order that model_folder.completed expects.
_FOLDER_FLAGS = "-moddeffn", "-meanfn", "-varfn", "-mixwfn", "-tmatfn", "-fdictfn", "-ts2cbfn"
# The columns of the "utt>" lines, named as in SphinxTrain.
_COLUMNS = (
    "seq id n_frame_in n_frame_del n_state_shmm avg_states_alpha avg_states_beta "
    "avg_states_reest avg_posterior_prune frame_log_lik utt_log_lik"
)
_SCORE_BASE = 1.0001  # the base of the logarithms in -outphsegdir's scores, as in SphinxTrain
_CHECKPOINT = "ckpt"  # the checkpoint file in -accumdir


def run(args: Arguments) -> SearchSummary:
    """Run one Baum-Welch pass, write its counts, and return the results of the utterances."""
    clocks = time.process_time(), time.perf_counter()
    args = model_folder.completed(args, args.hmmdir, _FOLDER_FLAGS)
    model = _read_model(args)
    _check_band_flags(args, model)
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
    for place in filter(None, (args.accumdir, args.outphsegdir, args.pdumpdir)):
        place.mkdir(parents=True, exist_ok=True)
        files.check_writable(place)
    this_pass = _make_pass(args, model)
    totals = Accumulator(this_pass.scorer)
    with bands.writing(args.outbandfn) if args.outbandfn else nullcontext() as add_bands:
        summary = _accumulate(args, this_pass, work, totals, add_bands)
        search.conclude(summary, args)
    _print_overall(summary, clocks if args.timing else None)
    if args.accumdir:
        _write_counts(args, totals)
        (args.accumdir / _CHECKPOINT).unlink(missing_ok=True)
        log.info("Counts saved to %s", args.accumdir)  # SphinxTrain's scripts look for this text
    return summary


def _read_model(args: Arguments) -> Hmm:
    """Read the model, and apply the MLLR transform to its means if -mllrmat is given."""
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
    """Return the utterances to train on, with their transcripts from -lsnfn or -sentdir."""
    utterances = corpus.chosen(args, args.lsnfn)
    if args.lsnfn:
        return utterances
    args.require("sentdir", purpose="without -lsnfn")
    return tuple(
        with_sentence_file(utterance, args.sentdir, args.sentext) for utterance in utterances
    )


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
        band_rules=args.outbandfn and bands.BandRules(),
        bands=args.inbandfn and bands.read(parallel.for_workers(args.inbandfn)),
    )


def _check_band_flags(args: Arguments, model: Hmm) -> None:
    if args.inbandfn:
        args.require("outbandfn", purpose="with -inbandfn")
    if not args.outbandfn:
        return
    args.require("accumdir", purpose="with -outbandfn")
    for name in "viterbi", "outphsegdir", "pdumpdir", "ckptintv":
        if args[name]:
            raise UsageError(f"-{name} cannot be used with -outbandfn")
    if not model.is_continuous:
        raise UsageError("-outbandfn needs a continuous model")


def _accumulate(
    args: Arguments,
    this_pass: Pass,
    work: Sequence[Batch],
    totals: Accumulator,
    add_bands: Callable[[bands.Bands], None] | None,
) -> SearchSummary:
    """Add the Baum-Welch counts of each batch to `totals`, and return the utterances' results.

    With -perutt, a line of statistics is printed for each utterance. The pass resumes from a
    checkpoint in -accumdir if there is one, and saves checkpoints if -ckptintv is given.
    """
    summary = SearchSummary()
    n_in_band = 0
    checkpoint = None
    if args.accumdir and (args.ckptintv or (args.accumdir / _CHECKPOINT).exists()):
        from pstrain.hmm.checkpoint import Checkpoint

        # A checkpoint is valid only for the same model, flags and transcripts.
        flags = [
            args[flag.name[1:]] for flag in FLAGS if flag.name not in ("-nthreads", "-ckptintv")
        ]
        texts = [
            (batch.chunk.entries, batch.chunk.starts.tolist(), batch.sentences) for batch in work
        ]
        checkpoint = Checkpoint(args.accumdir / _CHECKPOINT, this_pass.scorer.model, (flags, texts))
        summary.add(checkpoint.restore(totals))
    n_saved = len(summary.results)
    work = [batch for batch in work if batch.chunk.span.start >= n_saved]
    first_number = corpus.first_number(args)
    if args.perutt:
        echo("column defns", *(f"\t<{column}>" for column in _COLUMNS.split()), sep="\n")
    n_threads = parts.n_threads(args, args.npart)
    accumulated = parallel.spread(Pass.accumulate, this_pass, work, n_threads)
    for batch, done in zip(work, accumulated, strict=True):
        if args.perutt:
            echo("".join(_rows(done, first_number + len(summary.results), args.viterbi)), end="")
        summary.add(done.results)
        _write_by_utterance(args, batch, done, this_pass.scorer.model)
        if done.sums:
            totals.add(done.sums)
        if add_bands and done.bands:
            add_bands(done.bands)
            n_in_band += done.n_in_band
        n_unsaved = len(summary.results) - n_saved
        if checkpoint and args.ckptintv and n_unsaved >= args.ckptintv:
            _write_counts(args, totals)
            checkpoint.save(totals, summary.results)
            n_saved = len(summary.results)
    if args.inbandfn:
        log.info("%d of %d utterances were searched only in bands", n_in_band, len(summary.results))
    return summary


def _rows(done: Accumulated, first_number: int, viterbi: bool) -> Iterable[str]:
    """Yield a log line of Baum-Welch statistics for each utterance in a batch.

    As in SphinxTrain, each line starts with "utt>". The utterances are numbered from
    `first_number`.
    """
    totals = done.pruning_statistics
    n_states = totals[:, 0].astype(int).tolist()
    per_frame = (totals / np.array([[max(1, result.n_frame)] for result in done.results])).tolist()
    # The % operator is used because it is faster here than an f-string.
    for offset, result in enumerate(done.results):
        start = (first_number + offset, result.id, result.n_frame, n_states[offset])
        row = "utt> %5d %25s %4d    0 %5d" % start  # noqa: UP031
        if result.problem is None:
            _, forward, backward, arcs, pruned = per_frame[offset]
            effort = "" if viterbi else " %2d %d %e" % (backward, arcs, pruned)  # noqa: UP031
            total = result.log_likelihood
            row += " %2d%s %e %e" % (forward, effort, total / result.n_frame, total)  # noqa: UP031
        yield row + "\n"


def _print_overall(summary: SearchSummary, clocks: tuple[float, float] | None) -> None:
    """Print the "overall>" line, from which SphinxTrain's scripts read the log likelihood.

    `clocks` holds the processor and wall-clock times at the start, in seconds, or is None.
    """
    n_frame = summary.n_frame
    total = summary.log_likelihood
    n_too_long = sum(
        result.n_frame
        for result in summary.results
        if result.problem and result.problem.kind is Kind.TOO_LONG
    )
    line = f"overall> stats {n_frame} (-{n_too_long}) {total / max(n_frame, 1):e} {total:e}"
    if clocks and n_frame:
        processor = time.process_time() - clocks[0]
        elapsed = time.perf_counter() - clocks[1]
        real_time_factor = 100 * processor / n_frame  # assumes 100 frames per second
        line += f" {real_time_factor:.3f}x {elapsed / max(processor, 1e-9):.3f}e"
    echo(line, flush=True)


def _write_by_utterance(args: Arguments, batch: Batch, done: Accumulated, model: Hmm) -> None:
    """Write each utterance's phone segmentation and Gaussian posteriors, if they are wanted.

    They go to the folders -outphsegdir and -pdumpdir.
    """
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
    """Write the Baum-Welch counts to the folder -accumdir.

    The flags -meanreest, -varreest, -mixwreest and -tmatreest choose which counts are written.
    """
    gathered = totals.counts(two_pass=args["2passvar"])
    gauden = gathered.gauden if args.meanreest or args.varreest else None
    # One-pass variances cannot be computed without the sums for the means.
    if gauden and not args.meanreest and args["2passvar"]:
        gauden = replace(gauden, first=None)
    if gauden and not args.varreest:
        gauden = replace(gauden, second=None)
    mixw = gathered.mixw if args.mixwreest else None
    tmat = gathered.tmat if args.tmatreest else None
    counts.write(args.accumdir, counts.Counts(mixw, tmat, gauden))


main = Program("bw", __doc__, FLAGS, run)
