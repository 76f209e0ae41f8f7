"""Write the map from a model's senones to its codebooks.

In a semi-continuous model all senones share one codebook; in a continuous one each has its own.
Other programs take the file as -ts2cbfn, where .semi. and .cont. mean the same two maps.

Example:
  mk_ts2cb -moddeffn model/mdef -tyingtype cont -ts2cbfn model/ts2cb
"""

from pstrain.cli import NO_EFFECT, REQUIRED, Arguments, Flag, Program, kinds
from pstrain.formats import mdef, parameters
from pstrain.hmm import model_kinds
from pstrain.hmm.model import senone_codebooks

_KINDS = {"semi": model_kinds.SEMI, "cont": model_kinds.CONTINUOUS}
FLAGS = (
    Flag("-moddeffn", kinds.path, REQUIRED, "Model definition to read."),
    Flag("-ts2cbfn", kinds.output, REQUIRED, "Map to write."),
    Flag("-tyingtype", kinds.choice(*_KINDS), "semi", "One codebook, or one for each senone."),
    Flag("-pclassfn", kinds.path, None, "Phone classes.", NO_EFFECT),
)


def run(args: Arguments) -> None:
    mapping = senone_codebooks(_KINDS[args.tyingtype], mdef.read(args.moddeffn))
    parameters.write_map(args.ts2cbfn, *mapping)


main = Program("mk_ts2cb", __doc__, FLAGS, run)
