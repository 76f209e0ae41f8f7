"""Initialise a model from another model that has a different model definition.

Each phone or triphone of the destination copies the parameters of the same phone or triphone in
the source. A triphone that the source lacks copies its base phone. If a senone or transition
matrix has several sources, their counts are added. If a codebook has several sources, it copies
the last one.

Context-dependent training starts from a context-independent model in this way, and a PTM model
starts from a single codebook. The outputs may be the same files as the inputs.

Example:
  init_mixw -src_moddeffn ci/mdef -src_ts2cbfn .cont. -src_meanfn ci/means \\
      -src_varfn ci/variances -src_mixwfn ci/mixture_weights \\
      -src_tmatfn ci/transition_matrices -dest_moddeffn cd/mdef -dest_ts2cbfn .cont. \\
      -dest_meanfn cd/means -dest_varfn cd/variances -dest_mixwfn cd/mixture_weights \\
      -dest_tmatfn cd/transition_matrices
"""

import logging

from pstrain.arrays import Floats, Streams
from pstrain.cli import REQUIRED, Arguments, Flag, Program, kinds
from pstrain.errors import some_of
from pstrain.formats.model import mdef, parameters
from pstrain.gmm import initialise
from pstrain.hmm.model import senone_codebooks
from pstrain.programs.shared import shapes
from pstrain.storage import files

log = logging.getLogger(__name__)

_SHARING = "senones share codebooks: .cont., .semi., .ptm. or a map file."
FLAGS = (
    Flag("-src_moddeffn", kinds.path, REQUIRED, "Model definition of the source."),
    Flag("-src_ts2cbfn", kinds.text, REQUIRED, f"How the source's {_SHARING}"),
    Flag("-src_meanfn", kinds.path, REQUIRED, "Means to read."),
    Flag("-src_varfn", kinds.path, REQUIRED, "Variances to read."),
    Flag("-src_mixwfn", kinds.path, REQUIRED, "Mixture weights to read."),
    Flag("-src_tmatfn", kinds.path, REQUIRED, "Transition matrices to read."),
    Flag("-dest_moddeffn", kinds.path, REQUIRED, "Model definition of the destination."),
    Flag("-dest_ts2cbfn", kinds.text, REQUIRED, f"How the destination's {_SHARING}"),
    Flag("-dest_meanfn", kinds.output, REQUIRED, "Means to write."),
    Flag("-dest_varfn", kinds.output, REQUIRED, "Variances to write."),
    Flag("-dest_mixwfn", kinds.output, REQUIRED, "Mixture weights to write."),
    Flag("-dest_tmatfn", kinds.output, REQUIRED, "Transition matrices to write."),
    Flag("-fullvar", kinds.boolean, "no", "The variances are full covariance matrices."),
)


def run(args: Arguments) -> None:
    source = mdef.read(args.src_moddeffn)
    target = mdef.read(args.dest_moddeffn)
    shapes.check(
        args.dest_moddeffn, "states a phone", [target.n_state], [source.n_state], args.src_moddeffn
    )
    n_source, source_map = senone_codebooks(args.src_ts2cbfn, source)
    n_target, target_map = senone_codebooks(args.dest_ts2cbfn, target)
    means, variances, mixw, tmat = _read_source(args, source, n_source)

    inheritance = initialise.Inheritance(source, target)
    links = inheritance.codebooks(source_map, target_map, n_target)
    new = [phone for phone in target.phones if phone not in source.phone_index]
    if new:
        log.warning("The source lacks these phones, which start untrained: %s", some_of(new))
    n_mixed = len(set(links.other_targets.tolist()))
    if n_mixed:
        log.warning("%d codebooks have several sources; each copies the last.", n_mixed)
    with files.together():
        parameters.write_mixw(args.dest_mixwfn, inheritance.weights(mixw))
        parameters.write_tmat(args.dest_tmatfn, inheritance.transitions(tmat))
        for path, streams in (args.dest_meanfn, means), (args.dest_varfn, variances):
            copied = [initialise.copied(stream, links.last) for stream in streams]
            parameters.write_gaussians(path, copied)


def _read_source(
    args: Arguments, model: mdef.ModelDef, n_codebook: int
) -> tuple[Streams, Streams, Floats, Floats]:
    """Read and check the parameters of the existing model that the -src_* flags name.

    Return its means, variances, mixture weights and transition matrices.
    """
    means, variances = shapes.read_gaussians(args.src_meanfn, args.src_varfn, args.fullvar)
    mixw = parameters.read_mixw(args.src_mixwfn)
    tmat = parameters.read_tmat(args.src_tmatfn)
    n_read = means.shape[0]
    mixture = means.shape[1:]  # (n_stream, n_density)
    sharing = f"-src_ts2cbfn {args.src_ts2cbfn}"
    shapes.check(args.src_meanfn, "codebooks", [n_read], [n_codebook], sharing)
    shapes.check(args.src_mixwfn, "senones", [len(mixw)], [model.n_senone], args.src_moddeffn)
    shapes.check(args.src_mixwfn, "streams x densities", mixw.shape[1:], mixture, args.src_meanfn)
    wanted = model.n_tmat, model.n_state
    shapes.check(args.src_tmatfn, "matrices x states", tmat.shape[:2], wanted, args.src_moddeffn)
    return parameters.streams_of(means), parameters.streams_of(variances), mixw, tmat


main = Program("init_mixw", __doc__, FLAGS, run)
