"""Apply an MLLR transform to means, or to the counts from which means are estimated.

Each mean becomes A * mean + b, with the A and b of its codebook's class. A codebook with a
negative class is not changed. For speaker-adaptive training, use -inverse yes to map a speaker's
counts back to the space of the unadapted model.

Example:
  mllr_transform -inmeanfn en-us/means -mllrmat mllr_matrix -outmeanfn adapted/means
"""

from pstrain.adaptation import mllr
from pstrain.cli import NO_EFFECT, REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import boolean, number, output, path
from pstrain.errors import InputError, UsageError
from pstrain.formats.model import counts, parameters
from pstrain.formats.model import mllr as mllr_file
from pstrain.programs.shared import adaptation
from pstrain.storage import files

FLAGS = (
    Flag("-mllrmat", path, REQUIRED, "Transform, from mllr_solve."),
    Flag("-inmeanfn", path, None, "Means to read."),
    Flag("-outmeanfn", output, None, "Transformed means to write."),
    Flag("-ingaucntfn", path, None, "Gaussian counts to read."),
    Flag("-outgaucntfn", output, None, "Transformed counts to write."),
    Flag("-inverse", boolean, "no", "Undo the transform instead."),
    *adaptation.CLASS_FLAGS,
    Flag("-varfn", path, None, "Variances.", NO_EFFECT),
    Flag("-varfloor", number, "1e-3", "Floor for variances.", NO_EFFECT),
)


def run(args: Arguments) -> None:
    if not args.outmeanfn and not args.outgaucntfn:
        raise UsageError("-outmeanfn or -outgaucntfn must be given")
    transform = mllr_file.read(args.mllrmat)
    n_class = mllr.count_classes(args.cb2mllrfn)
    if n_class != transform.n_class:
        cause = f"has {transform.n_class} classes, but -cb2mllrfn {args.cb2mllrfn} has {n_class}"
        raise InputError(cause, args.mllrmat)
    if args.inverse:
        transform = mllr.inverse(transform)
    with files.together():
        if args.outmeanfn:
            args.require("inmeanfn", purpose="with -outmeanfn")
            means = parameters.read_means(args.inmeanfn)
            classes = adaptation.read_classes(args, len(means[0]))
            adapted = mllr.transform_means(means, transform, classes)
            parameters.write_gaussians(args.outmeanfn, adapted)
        if args.outgaucntfn:
            args.require("ingaucntfn", purpose="with -outgaucntfn")
            sums = counts.read_gauden(args.ingaucntfn)
            classes = adaptation.read_classes(args, len(sums.occupancy))
            if not sums.first:
                raise InputError(adaptation.NO_MEAN_SUMS)
            counts.write_gauden(args.outgaucntfn, mllr.transform_counts(sums, transform, classes))


main = Program("mllr_transform", __doc__, FLAGS, run)
