"""Steps that estimate a linear feature transform: first LDA, and then MLLT.

LDA is linear discriminant analysis, and MLLT is the maximum likelihood linear transform. Both can
be estimated from a forced alignment or from Baum-Welch counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pstrain.formats.text import control
from pstrain.hmm.model import ModelPaths
from pstrain.runner import Flags, Run, Step
from pstrain.steps.options import FeatureSet, TrainingData, TrainingOptions
from pstrain.steps.training import bw_flags


@dataclass(frozen=True)
class Labels:
    """The files of a forced alignment that gives the senone of every frame.

    The labels can be used with any features that have the same frame times.
    """

    folder: Path
    fileids: Path  # the utterances that could be aligned

    def write_list(self, step: Step, fileids: Path) -> Path:
        """Copy to a scratch file the lines of the list `fileids` whose utterances have labels."""
        labelled = {entry.name for entry in control.read(self.fileids)}
        path = step.scratch / "fileids"
        step.write_lines(path, (entry for entry in control.read(fileids) if entry.name in labelled))
        return path


def label_frames(
    run: Run, data: TrainingData, options: TrainingOptions, model: ModelPaths, labels: Labels
) -> None:
    """Force-align the corpus with `model`, and write which senone each frame belongs to.

    `labels` has the paths to write: a folder of frame labels, and a list of the aligned utterances.
    """
    corpus = data.corpus

    def work(step: Step) -> None:
        step.mkdir(labels.folder)
        step.call(
            "sphinx3_align",
            data.features.flags(),
            hmm=model.folder,
            cepext=f".{data.features.extension}",
            dict=corpus.dictionary,
            fdict=corpus.fillers,
            ctl=corpus.fileids,
            insent=corpus.transcription,
            beam=options.abeam,
            retry=options.retry or "none",
            maxskip=options.max_skipped,
            s2stsegdir=(labels.folder, "CTL"),
            s2cdsen=True,
            outctl=labels.fileids,
        )

    makes = [labels.folder, labels.fileids]
    run.step("label the frames", work, uses=(data, options, model), makes=makes)


def from_labels(
    run: Run,
    data: TrainingData,
    copies: Sequence[FeatureSet],
    labels: Labels,
    n_dimension: int,
    offsets: tuple[float, ...],
    transform: Path,
) -> TrainingData:
    """Estimate LDA and MLLT from labelled frames, and return training data that uses them.

    The product of the two matrices is written to `transform`, and has `n_dimension` output
    dimensions. `copies` are augmented copies of the features, which reuse the labels of the
    originals.

    `offsets` makes the transform robust to an unknown constant that is added to a cepstral
    coefficient, as happens when the level changes. Each value is the expected size of that constant
    for one coefficient, as a multiple of the coefficient's standard deviation within a senone.
    """

    def work(step: Step) -> None:
        step.mkdir(step.scratch, transform.parent)
        fileids = labels.write_list(step, data.corpus.fileids)
        lda = step.scratch / "lda"
        frames: Flags = {**data.features.flags(), "segdir": labels.folder, "ctlfn": fileids}
        frames = {**frames, "copydirs": tuple(copy.folder for copy in copies) or None}
        step.call("lda_solve", frames, offsets=offsets or None, outfn=lda)
        step.call("mllt_solve", frames, lda=lda, ldadim=n_dimension, outfn=transform)

    uses = data.features, tuple(copies), data.corpus.fileids, labels, n_dimension, offsets
    run.step("solve LDA and MLLT", work, uses=uses, makes=[transform])
    return data.transformed(transform, n_dimension)


def from_counts(
    run: Run, data: TrainingData, options: TrainingOptions, model: ModelPaths, transform: Path
) -> None:
    """Estimate a feature transform from one Baum-Welch pass, and write it to `transform`.

    If the features have no transform yet, the result is LDA. Otherwise it is MLLT, combined with
    the existing transform.
    """
    features = data.features

    def work(step: Step) -> None:
        step.mkdir(step.scratch, transform.parent)
        flags = bw_flags(data, options, model)
        step.call("bw", flags, fullvar=True, diagfull=True, accumdir=step.scratch)
        solve: Flags = {"accumdir": step.scratch, "outfn": transform}
        if features.transform:
            step.call("mllt_solve", solve, lda=features.transform, ldadim=features.n_dimension)
        else:
            step.call("lda_solve", solve)

    run.step(f"solve {transform.name}", work, uses=(data, options, model), makes=[transform])
