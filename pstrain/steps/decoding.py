"""The step that decodes a test set with a model, and counts the errors."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from pstrain.arrays import Samples
from pstrain.corpus import file_lists
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.corpus.utterance import Utterance
from pstrain.decoding import grammars, scoring
from pstrain.decoding.evaluation import DecodedSet, evaluate
from pstrain.decoding.recognizer import Recognizer, StoredCepstra
from pstrain.decoding.scoring import ErrorRates, ScoringStyle
from pstrain.formats.text.control import ControlEntry
from pstrain.frontend import conversion
from pstrain.frontend.settings import AnyFrontEnd
from pstrain.hmm.model import FEAT_PARAMS, FILLERS
from pstrain.model import AcousticModel
from pstrain.runner import FileSet, Run, Step
from pstrain.steps.options import AudioOptions, FeatureSet, name_of
from pstrain.storage import files, heap, memo
from pstrain.text import lexicon


@dataclass(frozen=True)
class DecodingTask:
    """A test set, with the settings for decoding it and for counting its errors.

    Give either `lm`, a language model, or `grammar`.
    """

    fileids: Path
    transcription: Path
    audio: AudioOptions
    dictionary: Path
    lm: Path | None = None
    grammar: Path | None = None
    options: Mapping[str, str] = field(default_factory=dict)  # PocketSphinx's settings
    style: ScoringStyle = field(default_factory=ScoringStyle)
    cepstra: FeatureSet | None = None  # if given, these are decoded in place of the audio
    # Feature settings to use where the model's feat.params does not state them.
    feat_params: Mapping[str, str] = field(default_factory=dict)
    # Language models that replace `lm` for some utterances, by utterance id.
    other_lms: Mapping[str, Path] = field(default_factory=dict)
    language: str | None = None  # the language for spelling out numbers in the references

    def inputs(self, listed: Iterable[ListedUtterance]) -> FileSet:
        """Return the audio files, or the cepstrum files, of the given utterances."""
        source = self.cepstra or self.audio
        return FileSet(
            source.folder, tuple(utterance.entry.name for utterance in listed), source.extension
        )

    def recorded(self) -> list[ListedUtterance]:
        """Return the test utterances whose audio file, or cepstrum file, exists."""
        listed = file_lists.read(self.fileids, self.transcription)
        pairs = zip(listed, self.inputs(listed).paths(), strict=True)
        return [utterance for utterance, path in pairs if Path(path).is_file()]

    def load(self, folder: Path) -> tuple[AcousticModel, lexicon.Lexicon, list[Utterance]]:
        """Return the model in `folder`, the lexicon, and the utterances to decode."""
        # Fail if feat.params is missing: guessed feature settings would give a false error rate.
        (folder / FEAT_PARAMS).stat()
        model = AcousticModel(folder, None, self.feat_params)
        utterances = [self._utterance(listed, model.front_end) for listed in self.recorded()]
        return model, self._lexicon(model), utterances

    def evaluate(
        self, run: Run, folder: Path, transforms: Path | None = None, max_seconds: float = math.inf
    ) -> DecodedSet:
        """Decode the test set with the model in `folder`, and return the scored hypotheses.

        `transforms` is a folder that has a file SPEAKER.mllr for each adapted speaker. Of a test
        set that is longer than `max_seconds`, only a sample of about that length is decoded.
        """
        model, words, utterances = self.load(folder)
        if max_seconds < math.inf:
            utterances = _sample(utterances, max_seconds)
        mllr = {path.stem: path for path in transforms.glob("*.mllr")} if transforms else {}

        def files_of(utterance: Utterance) -> dict[str, Path]:
            overrides = {
                "mllr": mllr.get(utterance.speaker or ""),
                "lm": self.other_lms.get(utterance.id),
            }
            return {name: path for name, path in overrides.items() if path}

        def tick(n_done: int) -> None:
            if n_done % 50 == 0:
                run.progress.tick(f"decoded {n_done} of {len(utterances)}")

        jobs = min(run.n_threads, len(utterances)) or 1
        # Options cannot replace the model, the dictionary or the language model or grammar.
        # `sphinxtrain run` has already warned the user about such options.
        reserved = ("hmm", "dict", "jsgf" if self.grammar else "lm")
        options = {name: value for name, value in self.options.items() if name not in reserved}
        # A word error rate counts the grammar's best sentence, however unlikely it is.
        minimum = 0 if self.grammar else None
        with Recognizer(
            model, words, self.lm, self.grammar, jobs, options, min_confidence=minimum
        ) as recognizer:
            return evaluate(recognizer, utterances, self.style, files_of=files_of, progress=tick)

    def _lexicon(self, model: AcousticModel) -> lexicon.Lexicon:
        """Return a private copy of the lexicon, to which guessed pronunciations may be added.

        The loaded lexicon is cached and shared with other steps, so it must not change.
        """
        shared = lexicon.load(self.dictionary, model.path / FILLERS, None, self.language)
        fillers = [shared.entries[name] for name in shared.fillers]
        words = [entry for entry in shared.entries.values() if entry.word not in shared.fillers]
        return lexicon.Lexicon(words, fillers, model.phones, self.language)

    def _utterance(self, listed: ListedUtterance, front_end: AnyFrontEnd) -> Utterance:
        """Return the audio or cepstra to decode for one line of the test set's file list.

        If the line gives a first and a last frame, only that part of the recording is decoded.
        """
        entry = listed.entry
        reading = self.audio.reading
        path = Path(self.inputs([listed]).paths()[0])
        common = (entry.id, path, " ".join(listed.words))
        # The list counts in frames. Cepstra are sliced by frame, but audio is sliced by sample.
        scale = 1 if self.cepstra else front_end.shift
        end = None if entry.last is None else (entry.last + 1) * scale
        part = slice(entry.first * scale, end)
        if self.cepstra:
            return StoredCepstra(*common, speaker=speaker_of(entry), part=part)
        reading = replace(reading, format="RAW" if reading.format == "RAW" else "ANY")
        return _FrameRange(*common, speaker=speaker_of(entry), reading=reading, part=part)


@dataclass(frozen=True, kw_only=True)
class _FrameRange(Utterance):
    """A test utterance that is the whole or a part of an audio file.

    `reading` says how to read the file, which may be raw audio with no header. `part` is the slice
    of samples to use, counted after the audio has been resampled to the model's rate.
    """

    reading: conversion.Reading
    part: slice

    def samples(self, rate: float) -> Samples:
        return conversion.load(str(self.audio), rate, self.reading)[0].at(rate)[self.part]


def _sample(utterances: list[Utterance], seconds: float) -> list[Utterance]:
    """Return evenly spaced utterances that last about `seconds` in all, or all if they are less."""
    total = sum(utterance.duration() for utterance in utterances)
    if total <= seconds:
        return utterances
    n_wanted = math.ceil(len(utterances) * seconds / total)
    return [utterances[index * len(utterances) // n_wanted] for index in range(n_wanted)]


def speaker_of(entry: ControlEntry) -> str:
    """Return the speaker of a recording, which is the name of its folder.

    For a recording that is in no subfolder, use its id up to the first "-", "_" or "/".
    """
    return Path(entry.name).parent.name or re.split(r"[-_]", entry.id.replace("/", "_"))[0] or "_"


class DecodingResult(NamedTuple):
    """A test set's error rates, and the counts of each utterance."""

    rates: ErrorRates
    # By utterance id, the numbers of word errors and of words. Older records lack them.
    word_counts: dict[str, tuple[int, int]]


def decode(
    run: Run,
    task: DecodingTask,
    model: Path,
    stem: Path,
    transforms: Path | None = None,
    *,
    keep_case: bool = False,
) -> DecodingResult | None:
    """Decode the test set with a model, and return the error rates, or None in a dry run.

    The hypotheses are written to `stem`.match, and their word alignments with the references to
    `stem`.align. `transforms` is a folder of SPEAKER.mllr files. Without `keep_case`, the
    alignments show the words in upper case, as SphinxTrain does, unless the test is case-sensitive.
    """
    match = Path(f"{stem}.match")
    report = Path(f"{stem}.align")

    def work(_: Step) -> dict[str, Any]:
        memo.forget()  # training is over, and the decoder's processes need the memory
        heap.return_freed_memory()
        decoded = task.evaluate(run, model, transforms)
        pairs = zip(decoded.words, decoded.hypotheses, strict=True)
        stem.parent.mkdir(parents=True, exist_ok=True)
        lines = [f"{hyp.text} ({reference.id} {hyp.score})\n" for reference, hyp in pairs]
        files.write_text(match, "".join(lines))
        files.write_text(report, scoring.report(decoded.words, keep_case=keep_case))
        counts = {each.id: (len(each.errors), each.n_reference) for each in decoded.words}
        return decoded.rates.to_json() | {"word_counts": counts}

    grammar_files = grammars.files_of(task.grammar) if task.grammar else []
    uses = task, task.inputs(task.recorded()), model, transforms, *grammar_files
    record = run.step(f"decode with {name_of(model)}", work, uses=uses, makes=[match, report])
    if not record:
        return None
    return DecodingResult(ErrorRates.from_json(record), record.get("word_counts", {}))
