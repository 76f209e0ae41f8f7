"""Write the map from a model's senones to its codebooks.

In a semi-continuous model, all senones share one codebook. In a continuous model, each senone
has a separate codebook. Other programs take the file as -ts2cbfn. They also accept the names
.semi. and .cont. in place of a file.

Example:
  mk_ts2cb -moddeffn model/mdef -tyingtype cont -ts2cbfn model/ts2cb
"""

from pstrain.cli import NO_EFFECT, REQUIRED, Arguments, Flag, Program, kinds
from pstrain.formats.model import mdef, parameters
from pstrain.hmm import model_kinds
from pstrain.hmm.model import senone_codebooks

_KINDS = {"semi": model_kinds.SEMI, "cont": model_kinds.CONTINUOUS}
FLAGS = (
    Flag("-moddeffn", kinds.path, REQUIRED, "Model definition to read."),
    Flag("-ts2cbfn", kinds.output, REQUIRED, "Map to write."),
    Flag(
        "-tyingtype",
        kinds.choice(*_KINDS),
        "semi",
        "semi for one shared codebook, or cont for a codebook for each senone.",
    ),
    Flag("-pclassfn", kinds.path, None, "Phone classes.", NO_EFFECT),
)


def run(args: Arguments) -> None:
    model = mdef.read(args.moddeffn)
    n_codebook, codebook_of = senone_codebooks(_KINDS[args.tyingtype], model)
    parameters.write_map(args.ts2cbfn, n_codebook, codebook_of)


main = Program("mk_ts2cb", __doc__, FLAGS, run)
