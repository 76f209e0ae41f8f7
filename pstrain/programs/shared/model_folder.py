"""Fill in missing flags from a model folder: the model's files and its feat.params."""

import logging
from collections.abc import Sequence
from pathlib import Path

from pstrain.cli import Arguments
from pstrain.errors import InputError
from pstrain.formats.config import arg_file
from pstrain.frontend import config
from pstrain.hmm import model
from pstrain.programs.shared import features

log = logging.getLogger(__name__)

# A feat.params may hold these settings for the decoder. The training programs ignore them.
_DECODER_FLAGS = ("-topn", "-beam", "-lw", "-lda", "-dict", "-fdict", "-hmm", "-mllr")
# The user is warned if one of these flags contradicts the model's feat.params.
_FEATURE_FLAGS = ("-feat", "-ceplen", "-cmn", "-varnorm", "-agc", "-svspec")


def completed(args: Arguments, folder: Path | None, flags: Sequence[str]) -> Arguments:
    """Return `args`, with the flags that were left out filled in from the model in `folder`.

    `flags` holds the program's flag names for these files, in this order: model definition,
    means, variances, mixture weights, transition matrices, noisedict and codebook map.
    """
    if folder is None:
        return args
    if not folder.is_dir():
        raise InputError("no such model folder", folder)
    names = model.FILLERS, model.CODEBOOK_MAP, model.FEATURE_TRANSFORM
    optional = [folder / name if (folder / name).exists() else None for name in names]
    required = model.ModelPaths.in_folder(folder)
    paths = zip((*flags, "-lda"), (required.mdef, *required.parameters, *optional), strict=True)
    args = args.completed({flag: str(path) for flag, path in paths if path})
    return with_feat_params(args, folder / model.FEAT_PARAMS)


def with_feat_params(args: Arguments, path: Path) -> Arguments:
    """Return `args`, with the flags that were left out filled in from the feat.params at `path`."""
    if not path.exists():
        log.warning("%s is missing, so only the flags say how to compute features", path)
        return args
    stated = config.as_flags(arg_file.read(path), path)
    pairs = {name: value for name, value in stated.items() if name not in _DECODER_FLAGS}
    try:
        as_trained = args.overridden(pairs)
    except InputError as error:
        raise InputError(error.cause, path) from None
    for name in _FEATURE_FLAGS:
        requested = features.canonical(args[name[1:]])
        trained = features.canonical(as_trained[name[1:]])
        if args.given(name[1:]) and requested != trained:
            log.warning("%s differs from the model's: %s has %s %s", name, path, name, pairs[name])
    return args.completed(pairs)
