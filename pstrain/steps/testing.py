"""The step that decodes a test set with a model, and counts the errors."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pstrain import files
from pstrain.arrays import Samples
from pstrain.corpus import file_lists
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.corpus.utterance import Utterance
from pstrain.decoding import grammars, scoring
from pstrain.decoding.evaluation import DecodedSet, evaluate
from pstrain.decoding.recognizer import Recognizer, StoredCepstra
from pstrain.decoding.scoring import ErrorRates, ScoringStyle
from pstrain.formats.control import ControlEntry
from pstrain.frontend import conversion
from pstrain.frontend.settings import FrontEnd
from pstrain.hmm.model import FEAT_PARAMS, FILLERS
from pstrain.model import AcousticModel
from pstrain.runner import FileSet, Run, Step
from pstrain.steps.options import AudioOptions, FeatureSet, name_of
from pstrain.text import lexicon


@dataclass(frozen=True)
class DecodingTask:
    """A test set, and how it is decoded and scored. Give either `lm` or `grammar`."""

    fileids: Path
    transcription: Path
    audio: AudioOptions
    dictionary: Path
    lm: Path | None = None
    grammar: Path | None = None
    options: Mapping[str, str] = field(default_factory=dict)  # PocketSphinx's settings
    style: ScoringStyle = field(default_factory=ScoringStyle)
    cepstra: FeatureSet | None = None  # to decode in place of the audio
    feat_params: Mapping[str, str] = field(default_factory=dict)  # for a model that lacks them
    other_lms: Mapping[str, Path] = field(default_factory=dict)  # by id, in place of `lm`
    language: str | None = None  # in which the references' numbers are read

    def inputs(self, listed: Iterable[ListedUtterance]) -> FileSet:
        """Return the files that are decoded for some utterances."""
        source = self.cepstra or self.audio
        return FileSet(source.folder, tuple(each.entry.name for each in listed), source.extension)

    def recorded(self) -> list[ListedUtterance]:
        """Return the utterances whose audio, or whose cepstra, are there."""
        listed = file_lists.read(self.fileids, self.transcription)
        pairs = zip(listed, self.inputs(listed).paths(), strict=True)
        return [each for each, path in pairs if Path(path).is_file()]

    def evaluate(self, run: Run, folder: Path, transforms: Path | None = None) -> DecodedSet:
        """Test the model in `folder`. `transforms` is a folder of SPEAKER.mllr files."""
        (folder / FEAT_PARAMS).stat()  # a test must not go by a guessed front end
        model = AcousticModel(folder, None, self.feat_params)
        words = self._lexicon(model)
        utterances = [self._utterance(each, model.front_end) for each in self.recorded()]
        mllr = {path.stem: path for path in transforms.glob("*.mllr")} if transforms else {}

        def files_of(utterance: Utterance) -> dict[str, Path]:
            own = {
                "mllr": mllr.get(utterance.speaker or ""),
                "lm": self.other_lms.get(utterance.id),
            }
            return {name: path for name, path in own.items() if path}

        def tick(n_done: int) -> None:
            if n_done % 50 == 0:
                run.progress.tick(f"decoded {n_done} of {len(utterances)}")

        jobs = min(run.n_threads, len(utterances)) or 1
        # The classic driver has already said that it ignores the options that name these files.
        own = "hmm", "dict", "jsgf" if self.grammar else "lm"
        options = {name: value for name, value in self.options.items() if name not in own}
        with Recognizer(model, words, self.lm, self.grammar, jobs, options) as recognizer:
            return evaluate(recognizer, utterances, self.style, files_of=files_of, progress=tick)

    def _lexicon(self, model: AcousticModel) -> lexicon.Lexicon:
        """Return a lexicon that may gain guesses. The loaded one is shared with other steps."""
        shared = lexicon.load(self.dictionary, model.path / FILLERS, None, self.language)
        fillers = [shared.entries[name] for name in shared.fillers]
        words = [entry for entry in shared.entries.values() if entry.word not in shared.fillers]
        return lexicon.Lexicon(words, fillers, model.phones, self.language)

    def _utterance(self, listed: ListedUtterance, front_end: FrontEnd) -> Utterance:
        entry, reading = listed.entry, self.audio.reading
        common = entry.id, Path(self.inputs([listed]).paths()[0]), " ".join(listed.words)
        step = 1 if self.cepstra else front_end.shift
        part = slice(entry.first * step, None if entry.last is None else (entry.last + 1) * step)
        if self.cepstra:
            return StoredCepstra(*common, speaker=speaker_of(entry), part=part)
        reading = replace(reading, format="RAW" if reading.format == "RAW" else "ANY")
        return _FrameRange(*common, speaker=speaker_of(entry), reading=reading, part=part)


@dataclass(frozen=True, kw_only=True)
class _FrameRange(Utterance):
    """An utterance of a control file, whose audio may be raw and is cut after resampling."""

    reading: conversion.Reading
    part: slice

    def samples(self, rate: float) -> Samples:
        return conversion.load(str(self.audio), rate, self.reading)[0].at(rate)[self.part]


def speaker_of(entry: ControlEntry) -> str:
    """Return the name of a recording's folder, or else the start of its id."""
    return Path(entry.name).parent.name or re.split(r"[-_]", entry.id.replace("/", "_"))[0] or "_"


def decode(
    run: Run, task: DecodingTask, model: Path, stem: Path, transforms: Path | None = None
) -> ErrorRates | None:
    """Test a model, and write STEM.match and STEM.align. A dry run returns None."""
    match, report = Path(f"{stem}.match"), Path(f"{stem}.align")

    def work(_: Step) -> dict[str, Any]:
        decoded = task.evaluate(run, model, transforms)
        pairs = zip(decoded.words, decoded.hypotheses, strict=True)
        stem.parent.mkdir(parents=True, exist_ok=True)
        files.write_text(match, "".join(f"{hyp.text} ({x.id} {hyp.score})\n" for x, hyp in pairs))
        files.write_text(report, scoring.report(decoded.words))
        return asdict(decoded.rates)

    grammar_files = grammars.files_of(task.grammar) if task.grammar else []
    uses = task, task.inputs(task.recorded()), model, transforms, *grammar_files
    rates = run.step(f"decode with {name_of(model)}", work, uses=uses, makes=[match, report])
    return ErrorRates.from_json(rates) if rates else None
