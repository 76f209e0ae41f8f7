"""Take the flags that were left out from the model's own folder."""

import logging
from collections.abc import Sequence
from pathlib import Path

from pstrain.cli import Arguments
from pstrain.errors import InputError
from pstrain.formats import arg_file
from pstrain.hmm import model
from pstrain.programs.shared import features

log = logging.getLogger(__name__)

_FEATURE_FLAGS = ("-feat", "-ceplen", "-cmn", "-varnorm", "-agc", "-svspec")


def completed(args: Arguments, folder: Path | None, flags: Sequence[str]) -> Arguments:
    """Fill in the program's `flags` for the mdef, the four parameters, noisedict and senmgau."""
    if folder is None:
        return args
    if not folder.is_dir():
        raise InputError("no such model folder", folder)
    names = model.FILLERS, model.CODEBOOK_MAP, model.FEATURE_TRANSFORM
    optional = [folder / name if (folder / name).exists() else None for name in names]
    own = model.ModelPaths.in_folder(folder)
    paths = zip((*flags, "-lda"), (own.mdef, *own.parameters, *optional), strict=True)
    args = args.completed({flag: str(path) for flag, path in paths if path})
    return with_feat_params(args, folder / model.FEAT_PARAMS)


def with_feat_params(args: Arguments, path: Path) -> Arguments:
    if not path.exists():
        log.warning("%s is missing, so only the flags say how to compute features", path)
        return args
    # Its decoder settings, such as -topn, are not meant for training.
    pairs = {
        name: value
        for name, value in arg_file.read(path).items()
        if name not in ("-topn", "-beam", "-lw", "-lda", "-dict", "-fdict", "-hmm", "-mllr")
    }
    try:
        as_trained = args.overridden(pairs)
    except InputError as error:
        raise InputError(error.cause, path) from None
    for name in _FEATURE_FLAGS:
        ours, its = (features.canonical(each[name[1:]]) for each in (args, as_trained))
        if args.given(name[1:]) and ours != its:
            log.warning("%s differs from the model's: %s has %s %s", name, path, name, pairs[name])
    return args.completed(pairs)
