"""A project's features, which its experiments share in shared/features/ID."""

import contextlib
import operator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from filelock import FileLock

from pstrain.cli.kinds import as_text
from pstrain.errors import InputError
from pstrain.formats.audio.audio_file import Fault
from pstrain.formats.config import arg_file
from pstrain.frontend.config import FeatureConfig
from pstrain.frontend.normalisation import CMN_SYNONYMS
from pstrain.frontend.setting_error import SettingError
from pstrain.project import layout
from pstrain.project.config.settings import Copy, Settings
from pstrain.runner import Run, Step, digest_of
from pstrain.steps import features as steps
from pstrain.steps import models
from pstrain.steps.options import AudioOptions, FeatureSet

# The setting of config.yaml for each of FeatureConfig's. Their order enters the folder's ID.
_FRONT_END = {
    "samprate": "audio.sample_rate",
    "nfilt": "features.num_filters",
    "ncep": "features.num_ceps",
    "lowerf": "features.lower_freq",
    "upperf": "features.upper_freq",
    "alpha": "features.preemphasis",
    **{name: f"features.{name}" for name in ("transform", "lifter", "remove_noise", "dither")},
}
_VECTORS = {
    "feat": "features.feature_type",
    "ceplen": "features.num_ceps",
    **{name: f"features.{name}" for name in ("cmn", "varnorm", "agc")},
}
_NAMES = _FRONT_END | _VECTORS
_REMEDIES = {
    Fault.MISSING: "restore the audio, or run pstrain setup again",
    Fault.LOW_RATE: "lower audio.sample_rate to the audio's rate",
}


def audio(run: Run, settings: Settings) -> AudioOptions:
    folder = PurePath(run.root / settings.audio_folder)
    return AudioOptions(folder, settings.audio.format, remedies=_REMEDIES)


def config(settings: Settings) -> FeatureConfig:
    """Check the settings, and return the features that they describe."""
    training = settings.training
    try:
        result = FeatureConfig.of(_values(settings, _NAMES))
        lengths, kind = result.vectors.lengths, result.vectors.feat
        if len(lengths) > 1 and (training.continuous or training.lda_dimension):
            raise SettingError(
                f"$feat {kind} has several streams, which suit only ptm or semi, no LDA"
            )
        if (training.lda_dimension or 0) > sum(lengths):
            raise InputError(f"training.lda_dimension is over the {sum(lengths)} values of a frame")
    except InputError as error:
        cause = error.naming(_NAMES) if isinstance(error, SettingError) else error.cause
        raise InputError(cause, layout.CONFIG) from None
    return result


def _values(settings: Settings, names: dict[str, str]) -> dict[str, Any]:
    filled = replace(settings, features=settings.filled_features())
    return {name: operator.attrgetter(setting)(filled) for name, setting in names.items()}


def planned(run: Run, settings: Settings) -> FeatureSet:
    """Return the features' place and configuration, whether or not they exist yet."""
    texts = [
        {name: as_text(CMN_SYNONYMS.get(x, x)) for name, x in _values(settings, names).items()}
        for names in (_FRONT_END, _VECTORS)
    ]
    name = digest_of([str(settings.audio_folder), settings.audio.format, *texts])[:12]
    return FeatureSet(PurePath(run.root / layout.FEATURES / name), "mfc", config(settings))


def extract(run: Run, settings: Settings, fileids: Path) -> FeatureSet:
    """Bring the whole corpus's cepstra up to date, with feat.params and their statistics."""
    features = planned(run, settings)
    if run.dry and not fileids.exists():
        run.progress.say(f"cepstra in {run.relative(features.folder)}: to do")
        return features
    with _locked(run, Path(features.folder)):
        features = steps.extract(run, audio(run, settings), fileids, features)
        _describe(run, features, fileids)
    return features


def of_part(run: Run, whole: FeatureSet, fileids: Path) -> FeatureSet:
    """Give features the digest and mean of these utterances, so that no others affect a model."""
    features = replace(whole, digest=None, mean=None, n_frame=0)
    if run.dry and not fileids.exists():
        return features
    return steps.use_existing(run, fileids, features)


def of_copy(run: Run, settings: Settings, fileids: Path, copy: Copy) -> FeatureSet:
    """Bring the cepstra of an altered copy of the recordings up to date, in a subfolder."""
    usual, name = audio(run, settings), f"speed={as_text(copy.speed)}"
    altered = replace(usual, reading=replace(usual.reading, speed=copy.speed))
    if copy.seed:
        given = settings.training.noises, settings.training.rooms
        noises, rooms = (folder and run.root / folder for folder in given)
        altered = replace(altered, degrading_seed=copy.seed, noises=noises, rooms=rooms)
        name += f"+degrade={copy.seed}" + f"+{digest_of(list(map(str, given)))[:8]}" * any(given)
    return _variant(run, settings, fileids, name, altered)


def untrimmed(run: Run, settings: Settings, fileids: Path, like: FeatureSet) -> FeatureSet:
    """Return `like` with the frames of zeros at the ends kept, so that times are the audio's."""
    whole = replace(audio(run, settings), trims_zeros=False)
    features = _variant(run, settings, fileids, "zeros=skip", whole)
    return replace(like, folder=features.folder, digest=features.digest)


def _variant(
    run: Run, settings: Settings, fileids: Path, subfolder: str, recordings: AudioOptions
) -> FeatureSet:
    features = planned(run, settings)
    features = replace(features, folder=features.folder / subfolder)
    if run.dry and not fileids.exists():
        return features
    with _locked(run, Path(features.folder)):
        return steps.extract(run, recordings, fileids, features)


def _locked(run: Run, folder: Path) -> contextlib.AbstractContextManager[object]:
    """Wait for any other experiment that is writing these features."""
    if run.dry:
        return contextlib.nullcontext()
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".lock")


def _describe(run: Run, features: FeatureSet, fileids: Path) -> None:
    """Write feat.params and the whole corpus's statistics, which only users read."""
    makes = [Path(features.folder, name) for name in ("feat.params", "globalmean", "globalvar")]
    params, mean, variance = makes

    def work(step: Step) -> None:
        step.write(params, arg_file.as_text(features.feat_params()))
        models.estimate_global_gaussian(step, features, fileids, mean, variance)

    run.step("global mean and variance", work, uses=(features, fileids), makes=makes)
