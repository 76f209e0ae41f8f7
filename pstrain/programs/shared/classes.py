"""Flags and input readers for lda_solve and mllt_solve.

Both programs estimate a feature transform from frames that are divided into classes. A class is
either a Gaussian in bw's counts, or an HMM state in a forced alignment.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pstrain.arrays import Float64, Int32
from pstrain.cli import REQUIRED, Arguments, Flag
from pstrain.cli.kinds import folder, list_of, output, path
from pstrain.errors import InputError, UsageError
from pstrain.formats.features import segments
from pstrain.formats.model import counts, parameters
from pstrain.formats.text import control
from pstrain.frontend import feature_store
from pstrain.frontend.feature_store import Chunk
from pstrain.gmm import lda
from pstrain.gmm.lda import Classes
from pstrain.programs.shared import corpus, features, parts

log = logging.getLogger(__name__)

FLAGS = (
    Flag("-accumdir", list_of(folder), None, "Folders of full-covariance counts to add up."),
    *corpus.SEGMENTATION_FLAGS,
    Flag("-ctlfn", path, None, "Control file of the utterances in -segdir."),
    *features.FILE_FLAGS,
    Flag(
        "-copydirs",
        list_of(folder),
        None,
        "Folders with the cepstra of augmented copies of the utterances, which are used too. Each "
        "state segmentation is stretched to the length of the copy.",
    ),
    *features.FLAGS,
    parts.THREADS,
    Flag("-outfn", output, REQUIRED, "Transform to write."),
)


def read(args: Arguments, *, pooled: bool) -> Classes:
    """Return the statistics of the classes of frames from which LDA or MLLT is estimated.

    They come from Baum-Welch counts in -accumdir, or from state segmentations in -segdir. `pooled`
    says that one within-class covariance for all the classes is enough, as for LDA.
    """
    if bool(args.accumdir) == bool(args.segdir):
        raise UsageError("give either -accumdir or -segdir")
    if args.accumdir:
        return _from_counts(args)
    return _from_segmentations(args, pooled)


def _from_counts(args: Arguments) -> Classes:
    """Read class statistics for LDA or MLLT from Baum-Welch counts. Each Gaussian is a class."""
    if args.copydirs:
        raise UsageError("-copydirs needs -segdir")
    sums = counts.read(args.accumdir, gauden=True).gauden
    if not (sums and sums.first and sums.second and parameters.is_full(sums.second)):
        raise InputError("the counts hold no full covariances: run bw with -fullvar yes")
    _check_one_stream(sums.lengths)
    if not sums.occupancy.any():
        raise InputError("the counts are empty: bw used no frames")
    return lda.classes_of(sums)


def _from_segmentations(args: Arguments, pooled: bool) -> Classes:
    """Compute class statistics for LDA or MLLT from aligned frames. Each state is a class.

    The state segmentations in -segdir give the HMM state of each frame.
    """
    args.require("ctlfn", purpose="with -segdir")
    vectors = features.feature_settings(args)
    _check_one_stream(vectors.lengths)

    entries = tuple(control.read(args.ctlfn))
    original = features.cepstrum_files(args)
    copies = [replace(original, folder=folder) for folder in args.copydirs or ()]
    chunks: list[Chunk] = []
    for source in [original, *copies]:
        chunks += feature_store.chunks(entries, source, vectors)
    segmented = {entry: segments.read_v8(corpus.segmentation(args, entry))[0] for entry in entries}

    def labels_of(chunk: Chunk) -> Int32:
        labels = []
        for entry, n_frame in zip(chunk.entries, np.diff(chunk.starts).tolist(), strict=True):
            states = segmented[entry]
            if len(states) != n_frame and chunk.source == original:
                cause = f"has {len(states)} frames, but the features {n_frame}"
                raise InputError(cause, corpus.segmentation(args, entry))
            labels.append(lda.stretched(states, n_frame))  # a copy may have another speed
        return np.concatenate(labels)

    return lda.of_labelled(chunks, labels_of, parts.n_threads(args), pooled=pooled)


def _check_one_stream(lengths: Sequence[int]) -> None:
    if len(lengths) > 1:
        raise InputError(f"a feature transform needs one stream, not {len(lengths)}")


def write_transform(args: Arguments, name: str, matrix: Float64, source: Classes) -> None:
    """Write the feature transform `matrix` to -outfn.

    If -lda names an earlier transform, write the product that applies that transform first and then
    `matrix`. `name` (LDA or MLLT) and the class statistics in `source` are only for the log.
    """
    if args.lda or args.ldadim:
        args.require("lda", purpose="with -ldadim")
        rows = parameters.read_transform(args.lda)[: args.ldadim or None]
        if len(rows) != len(matrix):
            cause = f"gives {len(rows)} dimensions with -ldadim {args.ldadim}"
            raise InputError(f"{cause}; the counts have {len(matrix)}", args.lda)
        matrix = matrix @ rows
    parameters.write_transform(args.outfn, matrix)
    log.info("%s from %.0f frames of %d classes", name, source.sizes.sum(), len(source.sizes))
