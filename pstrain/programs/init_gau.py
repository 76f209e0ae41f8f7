"""Gather the sums for a first estimate of means or variances.

Without -meanfn, the feature vectors are summed, and norm turns the sums into means. With those
means as -meanfn, the squared deviations are summed, and norm turns the sums into variances.

By default all frames are summed together, as a flat start needs. With -moddeffn and state
segmentations, each codebook gets separate sums.

Example:
    init_gau -ctlfn etc/an4_train.fileids -cepdir feat -cmn batch -accumdir counts
    norm -accumdir counts -meanfn globalmean
"""

import logging
from collections.abc import Sequence

import numpy as np

from pstrain import parallel
from pstrain.arrays import Float64, Streams
from pstrain.cli import NO_EFFECT, REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import boolean, folder, path, text
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.errors import InputError, some_of
from pstrain.formats.model import count_tables, counts, mdef, parameters
from pstrain.frontend import feature_store
from pstrain.frontend.feature_store import FEWEST_FRAMES, Chunk
from pstrain.gmm.moments import Moments
from pstrain.hmm import labels
from pstrain.hmm.model import senone_codebooks
from pstrain.programs.shared import corpus, features, parts
from pstrain.storage import files

log = logging.getLogger(__name__)

FLAGS = (
    *corpus.FLAGS,
    *parts.flags(),
    *features.FILE_FLAGS,
    *features.FLAGS,
    Flag(
        "-accumdir",
        folder,
        REQUIRED,
        "Folder for the file gauden_counts. It is created if necessary.",
    ),
    Flag("-meanfn", path, None, "Means around which to sum squared deviations."),
    Flag("-fullvar", boolean, "no", "With -meanfn, sum outer products, for full covariances."),
    Flag(
        "-moddeffn", path, None, "Model definition. Each of its codebooks then gets separate sums."
    ),
    Flag("-ts2cbfn", text, None, "Kind of model (.cont., .semi. or .ptm.) or a codebook map."),
    *corpus.SEGMENTATION_FLAGS,
    Flag("-scaleseg", boolean, "no", "Was meant to stretch segmentations.", NO_EFFECT),
    parts.THREADS,
)


def run(args: Arguments) -> None:
    args.accumdir.mkdir(parents=True, exist_ok=True)
    files.check_writable(args.accumdir)
    if args.moddeffn:
        args.require("lsnfn", "ts2cbfn", "segdir", purpose="with -moddeffn")
    utterances = corpus.chosen(args, args.lsnfn if args.moddeffn else None)
    vectors = features.feature_settings(args)
    entries = tuple(utterance.entry for utterance in utterances)
    chunks = feature_store.chunks(entries, features.cepstrum_files(args), vectors)
    lengths = [n_frame for chunk in chunks for n_frame in np.diff(chunk.starts).tolist()]
    short = [
        entry.id for entry, length in zip(entries, lengths, strict=True) if length < FEWEST_FRAMES
    ]
    if short:
        log.warning("skipped for having under %d frames: %s", FEWEST_FRAMES, some_of(short))
    if args.moddeffn:
        moments = _by_codebook(args, utterances, chunks, vectors.lengths)
    else:
        moments = _pooled(args, chunks, vectors.lengths)
    if utterances and not moments.n_frame:
        raise InputError("none of its utterances could be used", args.ctlfn)
    counts.write_gauden(args.accumdir / count_tables.GAUDEN_FILE, moments.counts())


def _empty_moments(args: Arguments, n_class: int, lengths: Sequence[int]) -> Moments:
    """Return accumulators, set to zero, for estimating one Gaussian per codebook.

    There are `n_class` codebooks, and `lengths` holds the size of each feature stream. The
    accumulators are for variances if -meanfn is given, and otherwise for means.
    """
    means: Streams | None = args.meanfn and parameters.read_means(args.meanfn)
    if means and [stream.shape for stream in means] != [(n_class, 1, n) for n in lengths]:
        cause = f"must hold {n_class} codebooks of one density, with streams of {list(lengths)}"
        raise InputError(cause, args.meanfn)
    return Moments(n_class, lengths, means, full=args.fullvar)


def _pooled(args: Arguments, chunks: Sequence[Chunk], lengths: Sequence[int]) -> Moments:
    """Sum the frames of the whole corpus, to estimate one global Gaussian.

    Utterances with fewer than `FEWEST_FRAMES` frames are left out.
    """
    moments = _empty_moments(args, 1, lengths)

    def sum_chunk(chunk: Chunk) -> tuple[int, list[Float64]]:
        frames = chunk.features()
        n_frames = np.diff(chunk.starts)
        if n_frames.min() < FEWEST_FRAMES:
            frames = frames[np.repeat(n_frames >= FEWEST_FRAMES, n_frames)]
        return len(frames), moments.of(frames, 0)

    for n_frame, sums in parallel.ordered_map(sum_chunk, chunks, parts.n_threads(args, args.npart)):
        moments.add(0, n_frame, sums)
    return moments


def _by_codebook(
    args: Arguments,
    utterances: Sequence[ListedUtterance],
    chunks: Sequence[Chunk],
    lengths: Sequence[int],
) -> Moments:
    """Sum the frames of each codebook separately, to estimate one Gaussian for each.

    The state segmentations in -segdir say which frames belong to which codebook.
    """
    model = mdef.read(args.moddeffn)
    n_codebook, codebook_of = senone_codebooks(args.ts2cbfn, model)
    moments = _empty_moments(args, n_codebook, lengths)
    by_utterance = (utterance for chunk in chunks for utterance in chunk.utterances())
    all_rows = labels.literal_rows(utterances, corpus.read_lexicon(args, model), model)
    for (entry, frames), rows in zip(by_utterance, all_rows, strict=True):
        if len(frames) < FEWEST_FRAMES or not len(rows):
            continue
        segmentation = corpus.segmentation(args, entry)
        assignments = list(labels.segmented_senones(segmentation, rows, model))
        n_frame = len(assignments[0][0])
        if n_frame != len(frames):
            raise InputError(f"has {n_frame} frames, but the features {len(frames)}", segmentation)
        for places, senones in assignments:
            for codebook in sorted(set(codebook_of[senones].tolist())):
                assigned = frames[places[codebook_of[senones] == codebook]]
                moments.add(codebook, len(assigned), moments.of(assigned, codebook))
    return moments


main = Program("init_gau", __doc__, FLAGS, run)
