"""The step that turns audio into cepstra, and the settings that a model must record of it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pstrain import memo
from pstrain.cli import Arguments
from pstrain.cli.output import echo
from pstrain.errors import InputError
from pstrain.formats import control, mfc
from pstrain.frontend.failures import Failure, Fault, UnusableAudioError
from pstrain.frontend.index import Contents, FeatureSummary, summarise
from pstrain.frontend.settings import FrontEnd
from pstrain.programs.shared import front_end
from pstrain.runner.fingerprints import FileSet
from pstrain.runner.run import Run
from pstrain.runner.step import Flags, Step
from pstrain.steps.options import AudioOptions, FeatureSet


def names(fileids: Path) -> tuple[str, ...]:
    return tuple(entry.name for entry in control.read(fileids))


def checked_front_end(features: FeatureSet) -> FrontEnd:
    pairs = {f"-{name}": value for name, value in features.front_end.items()}
    return front_end.front_end(Arguments(front_end.FLAGS, pairs))


def decoder_settings(features: FeatureSet) -> dict[str, str]:
    """Return a model's feat.params, with which the decoder computes the trainer's features."""
    mean = {"cmninit": features.mean} if features.mean else {}
    others = {**mean, **features.vectors, **features.decoder}
    pairs = checked_front_end(features).feat_params()
    return dict(sorted((pairs | {f"-{name}": value for name, value in others.items()}).items()))


def extract(run: Run, audio: AudioOptions, fileids: Path, features: FeatureSet) -> FeatureSet:
    """Bring the cepstra up to date, and return `features` with their digest and mean."""
    entries = control.read(fileids)
    listed = tuple(entry.name for entry in entries)
    has_ranges = any(entry.first or entry.last is not None for entry in entries)
    reading: Flags = {
        "resample": "down",
        "mixdown": True,
        "zeros": "skip" if has_ranges else "trim",  # trimming renumbers the frames
    }
    recordings = FileSet(audio.folder, listed, audio.extension)

    def convert(step: Step) -> Any:
        # sphinx_fe would remove their cepstra, which may be all that is left of them.
        if missing := recordings.missing():
            failures = [Failure(Fault.MISSING, f"{path}: No such file") for path in missing]
            raise UnusableAudioError(failures, len(listed))
        step.mkdir(Path(features.folder))
        return step.call(
            "sphinx_fe",
            reading,
            audio.flags,
            features.front_end,
            c=fileids,
            di=audio.folder,
            ei=audio.extension,
            do=features.folder,
            eo=features.extension,
            index=features.folder / f".{features.extension}.index",
        )

    def work(step: Step) -> dict[str, Any]:
        try:
            summary = convert(step)
        except UnusableAudioError as error:
            echo(*(each.message for each in error.failures), sep="\n")  # into the step's log
            raise error.advising(audio.remedies) from None
        memo.forget()
        return {"front_end": dict(features.front_end), **_description(summary)}

    made = run.step(
        f"cepstra in {features.folder}",
        work,
        uses=(reading, audio, recordings, fileids, features.front_end),
        makes=[FileSet(features.folder, listed, features.extension)],
    )
    if made is None:
        return features if run.wanted else adopt(run, fileids, features)
    if made["front_end"] != features.front_end:
        raise InputError(f"{features.folder} is from other settings; run {run.stage} again")
    return _described(features, made)


def adopt(run: Run, fileids: Path, features: FeatureSet) -> FeatureSet:
    """Take cepstra that were made elsewhere as they are. The corpus check reports bad files."""
    cepstra = FileSet(features.folder, names(fileids), features.extension)
    n_cep = checked_front_end(features).n_out

    def work(_: Step) -> dict[str, Any]:
        return _description(summarise(_readable(cepstra, n_cep), n_cep, 0))

    title = f"read {features.folder} for {fileids.name}"
    found = run.step(title, work, uses=(cepstra, n_cep), makes=[], needed=True)
    return _described(features, found) if found else features


def _readable(cepstra: FileSet, n_cep: int) -> Sequence[Contents]:
    contents = []
    for path in cepstra.paths():
        try:
            frames = mfc.read(path, n_cep)
        except (InputError, OSError):
            continue
        contents.append(Contents.of(frames))
    return contents


def _description(summary: FeatureSummary) -> dict[str, Any]:
    mean = ",".join(f"{value:.2f}" for value in summary.mean)
    return {"digest": summary.digest, "mean": mean, "n_frame": summary.n_frame}


def _described(features: FeatureSet, found: dict[str, Any]) -> FeatureSet:
    return replace(features, digest=found["digest"], mean=found["mean"], n_frame=found["n_frame"])
