"""Flags and inputs that the adaptation programs share."""

from pstrain.adaptation import mllr
from pstrain.arrays import Int32
from pstrain.cli import REQUIRED, Arguments, Flag
from pstrain.cli.kinds import boolean, folder, list_of, path, text
from pstrain.errors import InputError
from pstrain.formats import mdef

INPUT_FLAGS = (
    Flag("-accumdir", list_of(folder), REQUIRED, "Folders of bw's counts on the new speech."),
    Flag("-meanfn", path, REQUIRED, "Means of the unadapted model."),
    Flag("-varfn", path, REQUIRED, "Its variances."),
)
CLASS_FLAGS = (
    Flag(
        "-cb2mllrfn",
        text,
        mllr.ONE_CLASS,
        f"Each codebook's class, from mk_mllr_class; {mllr.ONE_CLASS} puts all in one.",
    ),
    Flag("-cdonly", boolean, "no", "Leave out the codebooks of context-independent senones."),
    Flag("-moddeffn", path, None, "Model definition, for -cdonly."),
)


def read_classes(args: Arguments, n_codebook: int) -> Int32:
    classes = mllr.read_classes(args.cb2mllrfn, n_codebook).copy()
    if args.cdonly:
        args.require("moddeffn", purpose="with -cdonly yes")
        n_ci_senone = mdef.read(args.moddeffn).n_ci_senone
        if n_codebook <= n_ci_senone:
            raise InputError("-cdonly needs a continuous, context-dependent model")
        classes[:n_ci_senone] = mllr.EXCLUDED
    return classes
