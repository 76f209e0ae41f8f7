"""A project's features, which its experiments share in shared/features/ID."""

import contextlib
from dataclasses import replace
from pathlib import Path, PurePath

from pstrain.errors import InputError
from pstrain.formats import arg_file
from pstrain.frontend.failures import Fault
from pstrain.frontend.features import VectorConfig
from pstrain.frontend.setting_error import SettingError
from pstrain.programs.shared.features import canonical
from pstrain.project import layout
from pstrain.project.settings import Settings
from pstrain.runner.fingerprints import digest_of
from pstrain.runner.run import Run
from pstrain.runner.step import Step, Value, as_word
from pstrain.steps import features as steps
from pstrain.steps.options import AudioOptions, FeatureSet

_FRONT_END = {
    "nfilt": "num_filters",
    "ncep": "num_ceps",
    "lowerf": "lower_freq",
    "upperf": "upper_freq",
    "alpha": "preemphasis",
    **{name: name for name in ("transform", "lifter", "remove_noise", "dither")},
}
_VECTORS = {
    "feat": "feature_type",
    "ceplen": "num_ceps",
    **{name: name for name in ("cmn", "varnorm", "agc")},
}
_SETTING_OF_FLAG = {
    "samprate": "audio.sample_rate",
    **{flag: f"features.{name}" for flag, name in (_FRONT_END | _VECTORS).items()},
}
_REMEDIES = {
    Fault.MISSING: "restore the audio, or run pstrain setup again",
    Fault.LOW_RATE: "lower audio.sample_rate to the audio's rate",
}


def audio(settings: Settings) -> AudioOptions:
    return AudioOptions(
        PurePath(settings.audio_folder), settings.audio.format, {"sox": True}, _REMEDIES
    )


def features(settings: Settings) -> FeatureSet:
    """Check the settings, and return the features that they describe."""

    def flags(names: dict[str, str]) -> dict[str, str]:
        values = {flag: getattr(settings.features, name) for flag, name in names.items()}
        return {flag: canonical(as_word(x)).removesuffix(".0") for flag, x in values.items()}

    front_end = {"samprate": str(settings.audio.sample_rate), **flags(_FRONT_END)}
    vectors = flags(_VECTORS)
    name = digest_of([str(settings.audio_folder), settings.audio.format, front_end, vectors])[:12]
    result = FeatureSet(PurePath(layout.FEATURES / name), "mfc", front_end, vectors)
    try:
        steps.checked_front_end(result)
        _check_streams(settings)
    except InputError as error:
        cause = error.naming(_SETTING_OF_FLAG) if isinstance(error, SettingError) else error.cause
        raise InputError(cause, layout.CONFIG) from None
    return result


def stream_lengths(settings: Settings) -> tuple[int, ...]:
    return VectorConfig(settings.features.feature_type, settings.features.num_ceps).lengths


def _check_streams(settings: Settings) -> None:
    lengths, training = stream_lengths(settings), settings.training
    if len(lengths) > 1 and (training.continuous or training.lda_dimension):
        kind = settings.features.feature_type
        raise SettingError(f"$feat {kind} has several streams, which suit only ptm or semi, no LDA")
    if (training.lda_dimension or 0) > sum(lengths):
        raise InputError(f"training.lda_dimension is over the {sum(lengths)} values of a frame")


def extract(run: Run, settings: Settings, everything: Path) -> FeatureSet:
    """Bring the whole corpus's cepstra up to date, with feat.params and their statistics."""
    plain = features(settings)
    if run.dry and not everything.exists():
        run.progress.say(f"cepstra in {plain.folder}: to do")
        return plain
    with _turn(run, Path(plain.folder)):
        made = steps.extract(run, audio(settings), everything, plain)
        _describe(run, made, everything)
    return made


def of_part(run: Run, whole: FeatureSet, fileids: Path) -> FeatureSet:
    """Give features the digest and mean of these utterances, so that no others affect a model."""
    plain = replace(whole, digest=None, mean=None, n_frame=0)
    if run.dry and not fileids.exists():
        return plain
    return steps.adopt(run, fileids, plain)


def at_speed(run: Run, settings: Settings, everything: Path, speed: float) -> FeatureSet:
    """The same for the recordings played this much faster, in a subfolder."""
    return _variant(run, settings, everything, "speed", speed)


def untrimmed(run: Run, settings: Settings, everything: Path, like: FeatureSet) -> FeatureSet:
    """Return `like` with the frames of zeros at the ends kept, so that times are the audio's."""
    made = _variant(run, settings, everything, "zeros", "skip")
    return replace(like, folder=made.folder, digest=made.digest)


def _variant(run: Run, settings: Settings, everything: Path, flag: str, value: Value) -> FeatureSet:
    plain, recordings = features(settings), audio(settings)
    plain = replace(plain, folder=plain.folder / f"{flag}={as_word(value).removesuffix('.0')}")
    if run.dry and not everything.exists():
        return plain
    varied = replace(recordings, flags={**recordings.flags, flag: value})
    with _turn(run, Path(plain.folder)):
        return steps.extract(run, varied, everything, plain)


def _turn(run: Run, folder: Path) -> contextlib.AbstractContextManager[object]:
    """Wait for any other experiment that is writing these features."""
    if run.dry:
        return contextlib.nullcontext()
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".lock")


def _describe(run: Run, made: FeatureSet, fileids: Path) -> None:
    """These are for users: a model takes its mean and variance from its training set alone."""
    names = "feat.params", "globalmean", "globalvar"
    params, mean, variance = (Path(made.folder, name) for name in names)

    def work(step: Step) -> None:
        step.mkdir(step.scratch)
        step.write(params, arg_file.as_text(steps.decoder_settings(made)))
        corpus = {**made.flags(), "ctlfn": fileids, "accumdir": step.scratch}
        step.call("init_gau", corpus)
        step.call("norm", accumdir=step.scratch, meanfn=mean)
        step.call("init_gau", corpus, meanfn=mean)
        step.call("norm", accumdir=step.scratch, varfn=variance)

    run.step("global mean and variance", work, uses=(made, fileids), makes=[params, mean, variance])
