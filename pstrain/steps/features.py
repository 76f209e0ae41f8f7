"""Steps that compute cepstra from audio, or that accept cepstra which another tool computed."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pstrain.cli.kinds import as_text
from pstrain.cli.output import echo
from pstrain.errors import InputError, Kind
from pstrain.formats.features import mfc
from pstrain.formats.text import control
from pstrain.frontend import config
from pstrain.frontend.index import Contents, FeatureSummary, summarise
from pstrain.frontend.settings import FrontEnd
from pstrain.reporting.faults import UnusableAudioError
from pstrain.runner import FileSet, Flags, Run, Step
from pstrain.steps.options import AudioOptions, FeatureSet
from pstrain.storage import memo

_FORMAT_FLAGS = {"WAV": "mswav", "NIST": "nist", "RAW": "raw"}


def listed_names(fileids: Path) -> tuple[str, ...]:
    """Return the file names in a file list. They are relative paths without an extension."""
    return tuple(entry.name for entry in control.read(fileids))


def title(run: Run, features: FeatureSet) -> str:
    """Return the title of the step that computes `features`."""
    what = "the encoder's frames" if features.encoder else "cepstra"
    return f"{what} in {run.relative(features.folder)}"


def extract(run: Run, audio: AudioOptions, fileids: Path, features: FeatureSet) -> FeatureSet:
    """Compute the cepstra of the recordings in the file list `fileids`, if out of date.

    `features` says where to store the cepstra and how to compute them. Return a copy of `features`
    that also has a hash of the cepstra, their mean, and the number of frames.
    """
    entries = control.read(fileids)
    listed = tuple(entry.name for entry in entries)
    if any(entry.first or entry.last is not None for entry in entries):
        # The list refers to frames by number, and trimming would renumber them.
        audio = replace(audio, trims_zeros=False)
    recordings = FileSet(audio.folder, listed, audio.extension)
    cepstra = FileSet(features.folder, listed, features.extension)
    front_end = features.config.front_end

    def convert(step: Step) -> Any:
        # Stop before sphinx_fe runs. It would delete the cepstra of a missing recording, and
        # they may be the user's only remaining data for that recording.
        missing = recordings.missing()
        if missing:
            faults = [
                InputError("No such file", Path(path), kind=Kind.MISSING_FILE) for path in missing
            ]
            raise UnusableAudioError(faults, len(listed))
        step.mkdir(Path(features.folder))
        return step.call(
            "sphinx_fe",
            _audio_flags(audio),
            features.config.front_end_values(),
            c=fileids,
            do=features.folder,
            eo=features.extension,
            index=features.folder / f".{features.extension}.index",
        )

    def work(step: Step) -> dict[str, Any]:
        replaces_cepstra = cepstra.has_any()
        try:
            summary = convert(step)
        except UnusableAudioError as error:
            echo(*map(str, error.faults), sep="\n")
            raise error.advising(audio.remedies) from None
        if replaces_cepstra:
            memo.forget()  # Features that are cached may now be out of date.
        pairs = {name: as_text(value) for name, value in features.config.front_end_values().items()}
        return {"front_end": pairs, **_summary_record(summary)}

    record = run.step(
        title(run, features),
        work,
        uses=(audio, recordings, fileids, front_end),
        makes=[cepstra],
    )
    if record is None:
        return features if run.wanted else use_existing(run, fileids, features)
    if not features.encoder and FrontEnd(**config.parsed(record["front_end"])) != front_end:
        raise InputError(f"{features.folder} is from other settings; run {run.stage} again")
    return _with_summary(features, record)


def _audio_flags(audio: AudioOptions) -> Flags:
    """Return the flags that tell sphinx_fe how to read and augment the audio."""
    reading = audio.reading
    return {
        "di": audio.folder,
        "ei": audio.extension,
        _FORMAT_FLAGS.get(reading.format or "", "sox"): True,
        "input_endian": None if reading.endian == "little" else reading.endian,
        "mixdown": reading.mixdown,
        "resample": reading.resample,
        "speed": None if reading.speed == 1 else reading.speed,
        "degrade": audio.degrading_seed or None,
        "noisedir": audio.noises,
        "roomdir": audio.rooms,
        "zeros": "trim" if audio.trims_zeros else "skip",
    }


def use_existing(run: Run, fileids: Path, features: FeatureSet) -> FeatureSet:
    """Use cepstrum files that already exist, instead of computing them from audio.

    Return a copy of `features` that also has a hash of the cepstra, their mean, and the number of
    frames. Files that cannot be read are ignored here, because the corpus validation reports them.
    """
    cepstra = FileSet(features.folder, listed_names(fileids), features.extension)
    n_cep = features.config.front_end.n_out

    def work(_: Step) -> dict[str, Any]:
        return _summary_record(summarise(list(_readable(cepstra, n_cep)), n_cep))

    title = f"read {run.relative(features.folder)} for {fileids.name}"
    record = run.step(title, work, uses=(cepstra, n_cep), makes=[], needed=True)
    return _with_summary(features, record) if record else features


def _readable(cepstra: FileSet, n_cep: int) -> Iterator[Contents]:
    for path in cepstra.paths():
        try:
            yield Contents.of(mfc.read(path, n_cep))
        except (InputError, OSError):
            continue


def _summary_record(summary: FeatureSummary) -> dict[str, Any]:
    """Return the hash, the mean and the frame count of a corpus's cepstra as JSON data.

    This data is saved, so that a later run can skip the step and still know these values.
    """
    mean = ",".join(f"{value:.2f}" for value in summary.mean)
    return {"digest": summary.digest, "mean": mean, "n_frame": summary.n_frame}


def _with_summary(features: FeatureSet, record: dict[str, Any]) -> FeatureSet:
    return replace(
        features, digest=record["digest"], mean=record["mean"], n_frame=record["n_frame"]
    )
