"""Which codebook of Gaussians each senone mixes."""

from pathlib import Path

import numpy as np

from pstrain.arrays import Int32
from pstrain.errors import InputError
from pstrain.formats import parameters
from pstrain.formats.mdef import ModelDef
from pstrain.hmm.model_kinds import CONTINUOUS, KINDS, PTM, SEMI


def senone_codebooks(ts2cb: str, mdef: ModelDef) -> tuple[int, Int32]:
    """Return the number of codebooks and each senone's, for a model kind or a map file."""
    if ts2cb == CONTINUOUS:
        return mdef.n_senone, np.arange(mdef.n_senone, dtype=np.int32)
    if ts2cb == SEMI:
        return 1, np.zeros(mdef.n_senone, np.int32)
    if ts2cb == PTM:
        return mdef.n_phone, mdef.senone_phone
    path = Path(ts2cb)
    if not path.is_file():
        raise InputError(f"{ts2cb} is neither {', '.join(KINDS)} nor a codebook map")
    n_codebook, codebooks = parameters.read_map(path)
    if len(codebooks) != mdef.n_senone:
        raise InputError(f"maps {len(codebooks)} senones, but the model has {mdef.n_senone}", path)
    return n_codebook, codebooks
