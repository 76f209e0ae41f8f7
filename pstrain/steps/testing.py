"""Steps that try a model on a test set, and adapt it to that set's speakers."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from pstrain import files
from pstrain.corpus import file_lists
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.decoding import recognizer, scoring
from pstrain.errors import InputError
from pstrain.formats import control, transcript
from pstrain.runner.fingerprints import FileSet
from pstrain.runner.run import Run
from pstrain.runner.step import Step
from pstrain.steps.options import AudioOptions, ModelPaths, TrainingData, TrainingOptions, name_of
from pstrain.steps.training import bw_flags
from pstrain.text import lexicon

log = logging.getLogger(__name__)

# An MLLR transform is drawn towards the identity as this many frames would draw it.
MLLR_PRIOR = 1000


@dataclass(frozen=True)
class DecodingTask:
    fileids: Path
    transcription: Path
    audio: AudioOptions
    dictionary: Path
    search: recognizer.DecoderSearch
    style: scoring.Style = field(default_factory=scoring.Style)

    def recording(self, entry: control.ControlEntry) -> Path:
        return Path(f"{self.audio.folder}/{entry.name}.{self.audio.extension}")

    def recorded(self) -> list[ListedUtterance]:
        """The utterances whose audio is there."""
        listed = file_lists.read(self.fileids, self.transcription)
        return [each for each in listed if self.recording(each.entry).is_file()]


def speaker_of(entry: control.ControlEntry) -> str:
    """A recording's folder names its speaker, or else the start of its id does."""
    return Path(entry.name).parent.name or re.split(r"[-_]", entry.id.replace("/", "_"))[0] or "_"


def decode(
    run: Run, trial: DecodingTask, model: Path, stem: Path, transforms: Path | None = None
) -> scoring.ErrorCounts | None:
    """Write STEM.match and STEM.align. `transforms` is a folder of SPEAKER.mllr files."""
    match, report = Path(f"{stem}.match"), Path(f"{stem}.align")
    tests = trial.recorded()

    def work(step: Step) -> list[int]:
        words = lexicon.load(trial.dictionary, model / "noisedict")
        references = [scoring.spoken(each.words, words) for each in tests]
        heard = []
        with recognizer.Recognizer(model, words, trial.search, run.n_threads) as decoders:
            for hypothesis in decoders.decode(_recordings(trial, tests, transforms)):
                heard.append(hypothesis)
                if len(heard) % 50 == 0:
                    run.progress.tick(f"decoded {len(heard)} of {len(tests)}")
            unknown = decoders.report_unknown(word for said in references for word in said)
        ids = [each.entry.id for each in tests]
        hypotheses = [scoring.spoken(each.words, words) for each in heard]
        scored = scoring.score(ids, references, hypotheses, trial.style, unknown)
        stem.parent.mkdir(parents=True, exist_ok=True)
        lines = (
            f"{' '.join(h.words)} ({id} {h.score})\n" for id, h in zip(ids, heard, strict=True)
        )
        files.write_text(match, "".join(lines))
        files.write_text(report, scored.report())
        return list(scored.totals)

    names = tuple(each.entry.name for each in tests)
    uses = trial, FileSet(trial.audio.folder, names, trial.audio.extension), model, transforms
    totals = run.step(f"decode with {name_of(model)}", work, uses=uses, makes=[match, report])
    return scoring.ErrorCounts(*totals) if totals else None


def _recordings(
    trial: DecodingTask, tests: list[ListedUtterance], transforms: Path | None
) -> list[recognizer.Excerpt]:
    reading = trial.audio.reading
    reading = replace(reading, format="RAW" if reading.format == "RAW" else "ANY")
    recordings = []
    for entry, _, _ in tests:
        mllr = transforms and transforms / f"{speaker_of(entry)}.mllr"
        mllr = mllr if mllr and mllr.exists() else None
        path = trial.recording(entry)
        recordings.append(recognizer.Excerpt(path, reading, entry.first, entry.last, mllr))
    return recordings


def list_hypotheses(
    run: Run, trial: DecodingTask, match: Path, fileids: Path, transcription: Path
) -> None:
    """Turn the decoder's own words into a corpus, so that adaptation never sees the truth."""

    def work(step: Step) -> None:
        heard = [
            each._replace(words=(transcript.START, *line.words, transcript.END))
            for each, line in zip(trial.recorded(), transcript.read(match), strict=True)
        ]
        step.write_lists(fileids, transcription, heard)

    run.step("list hypotheses", work, uses=(trial, match), makes=[fileids, transcription])


def adapt_speakers(
    run: Run, task: TrainingData, passes: TrainingOptions, model: ModelPaths, folder: Path
) -> None:
    """Write folder/SPEAKER.mllr for each speaker of the task's corpus."""

    def work(step: Step) -> None:
        speakers = defaultdict(list)
        for each in file_lists.read(task.corpus.fileids, task.corpus.transcription):
            speakers[speaker_of(each.entry)].append(each)
        lists = step.scratch / "fileids", step.scratch / "transcription"
        own = task.on(replace(task.corpus, fileids=lists[0], transcription=lists[1]))
        step.mkdir(folder)
        for speaker, spoken in speakers.items():
            transform = folder / f"{speaker}.mllr"
            step.remove(transform)
            step.write_lists(*lists, spoken)
            flags = {**bw_flags(own, passes, model), "2passvar": False, "maxskip": 1}
            try:
                step.call("bw", flags, accumdir=step.scratch)
            except InputError as error:
                log.warning("the speaker %s is not adapted: %s", speaker, error)
                continue
            step.call(
                "mllr_solve",
                meanfn=model.means,
                varfn=model.variances,
                accumdir=step.scratch,
                prior=MLLR_PRIOR,
                outmllrfn=transform,
            )

    run.step("adapt to each speaker", work, uses=(task, passes, model), makes=[folder])
