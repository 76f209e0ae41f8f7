"""Build kd-trees for choosing which Gaussians of a semi-continuous model to score.

Each Gaussian gets a box around the region where its density exceeds a threshold. For each
stream, a tree then divides the feature space into cells. A cell lists the Gaussians whose boxes
overlap it, starting with those that lie mostly inside it. Older versions of PocketSphinx load
the file, but version 5 does not.

Example:
  kdtree -meanfn model/means -varfn model/variances -depth 8 -outfn model/kdtrees
"""

from pstrain.cli import REQUIRED, Arguments, Flag, Program, kinds
from pstrain.errors import InputError, UsageError
from pstrain.formats.model import kdtree, parameters
from pstrain.gmm.kdtree import build
from pstrain.programs.shared import shapes

FLAGS = (
    Flag("-meanfn", kinds.path, REQUIRED, "Means of one codebook."),
    Flag("-varfn", kinds.path, REQUIRED, "Variances of the same codebook."),
    Flag("-outfn", kinds.output, REQUIRED, "Trees to write."),
    Flag(
        "-depth",
        kinds.whole(1, kdtree.MAX_LEVELS),
        "6",
        "Number of levels in a tree, including the root.",
    ),
    Flag(
        "-threshold",
        kinds.real(-1e30, 1e30),
        "0.2",
        "Density at the edge of a Gaussian's box, as a fraction of its peak.",
    ),
    Flag("-absolute", kinds.boolean, "FALSE", "Take -threshold as a log density, such as -60."),
)


def run(args: Arguments) -> None:
    if not (args.absolute or 0 < args.threshold < 1):
        raise UsageError("-threshold must lie between 0 and 1, unless -absolute is on")
    means, variances = map(parameters.streams_of, shapes.read_gaussians(args.meanfn, args.varfn))
    if len(means[0]) != 1:
        raise InputError(f"has {len(means[0])} codebooks, but the trees are for one", args.meanfn)
    if parameters.is_full(variances):  # the diagonal alone gives an ellipsoid's bounding box
        if args.absolute:
            raise InputError("holds full covariances, which -absolute cannot use", args.varfn)
        variances = [stream.diagonal(axis1=2, axis2=3) for stream in variances]
    trees = [
        build(stream_means[0], stream_variances[0], args.threshold, args.absolute, args.depth)
        for stream_means, stream_variances in zip(means, variances, strict=True)
    ]
    kdtree.write(args.outfn, trees)


main = Program("kdtree", __doc__, FLAGS, run)
