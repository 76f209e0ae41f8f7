"""Compute a project's cepstra, and keep them up to date.

They are stored in shared/features/ID, where ID is a digest of the audio and feature settings.
Experiments with the same settings therefore share one folder. The frames of an encoder are computed
and kept in the same way, in the folder that encoder_features.py plans for them.
"""

import contextlib
import operator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from filelock import FileLock

from pstrain.cli.kinds import as_text
from pstrain.errors import InputError, Kind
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

# These tables map each parameter of FeatureConfig to its setting in config.yaml. Do not reorder
# them: the order affects the ID of the feature folder.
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
# The advice that is printed with each kind of audio fault.
_REMEDIES = {
    Kind.MISSING_FILE: "restore the audio, or run pstrain setup again",
    Kind.LOW_RATE: "lower audio.sample_rate to the audio's rate",
}


def audio(run: Run, settings: Settings) -> AudioOptions:
    """Return the folder and the format of the project's recordings."""
    folder = PurePath(run.root / settings.audio_folder)
    return AudioOptions(folder, settings.audio.format, remedies=_REMEDIES)


def config(settings: Settings) -> FeatureConfig:
    """Return the feature configuration that the settings describe, or raise InputError."""
    training = settings.training
    try:
        result = FeatureConfig.of(_values(settings, _NAMES))
        lengths = result.vectors.lengths
        kind = result.vectors.feat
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
    """Return the value of each feature parameter, taken from the project's settings.

    `names` maps a parameter to the name of its setting, such as "nfilt" to "features.num_filters".
    """
    filled = replace(settings, features=settings.filled_features())
    return {name: operator.attrgetter(setting)(filled) for name, setting in names.items()}


def planned(run: Run, settings: Settings) -> FeatureSet:
    """Return the folder and the configuration of the features, without computing them."""
    texts = [
        {
            name: as_text(CMN_SYNONYMS.get(value, value))
            for name, value in _values(settings, names).items()
        }
        for names in (_FRONT_END, _VECTORS)
    ]
    name = digest_of([str(settings.audio_folder), settings.audio.format, *texts])[:12]
    return FeatureSet(PurePath(run.root / layout.FEATURES / name), "mfc", config(settings))


def extract(run: Run, settings: Settings, fileids: Path, features: FeatureSet) -> FeatureSet:
    """Compute any missing or outdated cepstra of the recordings in the list `fileids`.

    `features` has their folder and configuration, as from `planned`. This also writes feat.params,
    and the global mean and variance.
    """
    if run.dry and not fileids.exists():
        run.progress.say(f"{steps.title(run, features)}: to do")
        return features
    with _locked(run, Path(features.folder)):
        features = steps.extract(run, audio(run, settings), fileids, features)
        _describe(run, features, fileids)
    return features


def of_part(run: Run, whole: FeatureSet, fileids: Path) -> FeatureSet:
    """Return the feature set for a subset of the corpus, which the list `fileids` names.

    The digest, mean and frame count come from that subset alone. So a change in other utterances,
    such as the test set, does not change a model or cause it to be trained again.
    """
    features = replace(whole, digest=None, mean=None, n_frame=0)
    if run.dry and not fileids.exists():
        return features
    return steps.use_existing(run, fileids, features)


def of_copy(
    run: Run, settings: Settings, fileids: Path, features: FeatureSet, copy: Copy
) -> FeatureSet:
    """Compute the planned `features` for one augmented version of the recordings, in a subfolder.

    The speed of the audio is changed by the factor `copy.speed`. If `copy.seed` is not 0, random
    reverberation, noise and clipping are added too.
    """
    usual = audio(run, settings)
    name = f"speed={as_text(copy.speed)}"
    augmented = replace(usual, reading=replace(usual.reading, speed=copy.speed))
    if copy.seed:
        given = settings.training.noises, settings.training.rooms
        noises, rooms = (folder and run.root / folder for folder in given)
        augmented = replace(augmented, degrading_seed=copy.seed, noises=noises, rooms=rooms)
        name += f"+degrade={copy.seed}"
        if any(given):
            name += f"+{digest_of(list(map(str, given)))[:8]}"
    return _variant(run, fileids, features, name, augmented)


def untrimmed(run: Run, settings: Settings, fileids: Path, like: FeatureSet) -> FeatureSet:
    """Compute the features `like` again, but keep the zero samples at each recording's ends.

    Those samples are normally removed. With them, frame numbers match the times in the audio files,
    as saved alignments require.
    """
    if settings.encoder.name:  # an encoder's frames are never trimmed
        return like
    whole = replace(audio(run, settings), trims_zeros=False)
    features = _variant(run, fileids, planned(run, settings), "zeros=skip", whole)
    return replace(like, folder=features.folder, digest=features.digest)


def _variant(
    run: Run, fileids: Path, features: FeatureSet, subfolder: str, recordings: AudioOptions
) -> FeatureSet:
    """Compute cepstra with other options for reading the audio, such as another speed.

    `recordings` holds those options. The cepstra go in `subfolder` of the folder of `features`.
    """
    features = replace(features, folder=features.folder / subfolder)
    if run.dry and not fileids.exists():
        return features
    with _locked(run, Path(features.folder)):
        return steps.extract(run, recordings, fileids, features)


def _locked(run: Run, folder: Path) -> contextlib.AbstractContextManager[object]:
    """Return a lock on a feature folder, so that two experiments do not write to it at once."""
    if run.dry:
        return contextlib.nullcontext()
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".lock")


def _describe(run: Run, features: FeatureSet, fileids: Path) -> None:
    """Write feat.params and the global mean and variance. Training does not read these files."""
    makes = [Path(features.folder, name) for name in ("feat.params", "globalmean", "globalvar")]
    params, mean, variance = makes

    def work(step: Step) -> None:
        step.write(params, arg_file.as_text(features.feat_params()))
        models.estimate_global_gaussian(step, features, fileids, mean, variance)

    run.step("global mean and variance", work, uses=(features, fileids), makes=makes)
