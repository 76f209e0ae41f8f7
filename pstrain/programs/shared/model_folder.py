"""Take the flags that were left out from the model's own folder."""

import logging
from collections.abc import Mapping
from pathlib import Path

from pstrain.cli import Arguments
from pstrain.errors import InputError
from pstrain.formats import arg_file
from pstrain.frontend.features import VectorConfig
from pstrain.hmm.model import Hmm, ModelFiles
from pstrain.programs.shared import features

log = logging.getLogger(__name__)

_FEATURE_FLAGS = ("-feat", "-ceplen", "-cmn", "-varnorm", "-agc", "-svspec")


def completed(args: Arguments, folder: Path | None, names: Mapping[str, str]) -> Arguments:
    """`names` has the program's flag for each field of ModelFiles, for noisedict and senmgau."""
    if folder is None:
        return args
    if not folder.is_dir():
        raise InputError("no such model folder", folder)
    paths = ModelFiles.in_folder(folder)._asdict()
    paths |= {name: folder / name for name in ("noisedict", "senmgau") if (folder / name).exists()}
    found = {names[name]: str(path) for name, path in paths.items()}
    if (folder / "feature_transform").exists():
        found["-lda"] = str(folder / "feature_transform")
    return with_feat_params(args.completed(found), folder / "feat.params")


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


def check_streams(model: Hmm, settings: VectorConfig) -> None:
    if model.lengths == settings.lengths:
        return
    if sum(model.lengths) == sum(settings.lengths):
        ends = [sum(model.lengths[: n + 1]) for n in range(len(model.lengths))]
        spec = "/".join(f"{end - n}-{end - 1}" for end, n in zip(ends, model.lengths, strict=True))
        advice = f"it needs -svspec {spec}" if len(ends) > 1 else "it needs no -svspec"
    elif model.lengths == VectorConfig("s2_4x").lengths:
        advice = "it needs -feat s2_4x"
    else:
        advice = "check -feat, -ceplen, -lda and -ldadim against its feat.params"
    raise InputError(
        f"the flags give streams of {list(settings.lengths)} values, "
        f"but the model has {list(model.lengths)}; {advice}"
    )
