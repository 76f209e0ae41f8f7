"""Test a model on the experiment's test set, and keep the result beside it."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pstrain import model
from pstrain.corpus.file_lists import CorpusFiles
from pstrain.decoding.scoring import ErrorRates, Rate
from pstrain.formats.text import control, dictionary, transcript
from pstrain.formats.text.dictionary import base_word
from pstrain.model import AcousticModel
from pstrain.project import cepstra, lm_folds
from pstrain.project.config.settings import Settings
from pstrain.project.data_folder import DataFolder
from pstrain.project.layout import Project
from pstrain.project.lm_folds import Sentence
from pstrain.project.setup.record import ProjectRecord
from pstrain.runner import Run, Step
from pstrain.steps.decoding import DecodingTask, decode
from pstrain.storage import files
from pstrain.storage.files import read_json, write_json
from pstrain.text.language_model import ORDER, LanguageModel
from pstrain.text.phrase_names import is_phrase

RESULT = "test.json"
_ADAPTED_GAIN = 1.25  # adapting usually takes a fifth or more of the errors away


@dataclass(frozen=True)
class Evaluation(ErrorRates):
    """A target's error rates, with the language model that was used and the file of alignments."""

    language_model: Path | None  # None if it was built from the training text
    alignments: Path
    caveat: str = ""  # on test sentences that the training text has too
    en_us: Rate | None = None  # the word errors of PocketSphinx's own model, if its phones suit

    @property
    def language_model_used(self) -> str:
        return str(self.language_model or "built from the training text")

    @property
    def remarks(self) -> list[str]:
        """Return what a reader of the word error rate should know."""
        lines = [self.caveat] * bool(self.caveat)
        if self.en_us:
            lines.append(
                f"On the same test, PocketSphinx's en-us makes {self.en_us.rate:.1%} errors."
            )
            if self.en_us.rate < _ADAPTED_GAIN * self.words.rate:
                lines.append(
                    "Fitted to your speech by `pstrain adapt en-us`, it may serve you better."
                )
        return lines

    def summary(self) -> list[str]:
        return [
            f"Word error rate: {self.words}",
            f"Sentence error rate: {self.sentences}",
            f"Phone error rate: {self.phones}",
            f"Out of vocabulary: {self.out_of_vocabulary:.1%}",
            f"Language model: {self.language_model_used}",
            *self.remarks,
        ]


def training_lm(
    run: Run,
    lists: DataFolder,
    folder: Path,
    name: str = "training",
    without: frozenset[Sentence] = frozenset(),
) -> Path:
    """Write a trigram model of the training text, with the other words as unigrams."""
    text, path = lists.training.transcription, folder / f"{name}.lm"

    def work(_: Step) -> None:
        # To know the test's own words would flatter the model.
        words = {base_word(entry.word) for entry in dictionary.read(lists.dictionary)}
        words -= {word for _, word in files.read_lines(lists.test_words)}
        words = {word for word in words if not is_phrase(word)}  # training's phrases are no words
        kept = (x for x in map(lm_folds.sentence, transcript.read(text)) if x not in without)
        sentences = (filter(words.__contains__, each) for each in kept)
        LanguageModel(sentences, ORDER, sorted(words)).write(path)

    title = "language model from the training text"
    uses = text, lists.dictionary, lists.test_words, sorted(without)
    run.step(title, work, uses=uses, makes=[path])
    return path


def decoding_task(run: Run, settings: Settings, part: CorpusFiles, lm: Path) -> DecodingTask:
    """Return the task of decoding one part of a project's data."""
    audio = cepstra.audio(run, settings)
    task = DecodingTask(part.fileids, part.transcription, audio, part.dictionary, lm)
    return replace(task, language=ProjectRecord(run.root).sources.number_language)


def test(run: Run, project: Project, lists: DataFolder, target: str, lm: Path | None) -> Evaluation:
    """Test a target with `lm`, or else with a language model of the training text."""
    places, saved = project.places, project.places.of(target) / RESULT
    used = lm or training_lm(run, lists, places.work)
    task = decoding_task(run, project.settings, lists.test, used)
    caveat = ""
    if not lm:
        texts = (transcript.read(part.transcription) for part in (lists.training, lists.test))
        folds, ids, caveat = lm_folds.find(*texts)
        lms = [training_lm(run, lists, places.work, f"test-{n}", x) for n, x in enumerate(folds, 1)]
        by_name = {entry.name: entry.id for entry in control.read(lists.test.fileids)}
        pairs = zip(ids, lms, strict=True)
        task = replace(task, other_lms={by_name[x]: path for own, path in pairs for x in own})
    rates = decode(run, task, places.model(target), saved.with_suffix(""), keep_case=True)
    assert rates, "a test is never a dry run"
    lm_name = run.relative(lm) if lm else None
    data = asdict(rates) | {"language_model": lm_name}
    run.step("save the error rates", lambda _: write_json(saved, data), uses=data, makes=[saved])
    return Evaluation(
        **vars(rates),
        language_model=Path(lm_name) if lm_name else None,
        alignments=saved.resolve().with_suffix(".align"),
        caveat=caveat,
        en_us=_test_en_us(run, project, task),
    )


def _test_en_us(run: Run, project: Project, task: DecodingTask) -> Rate | None:
    folder = model.built_in_folder()

    def work(_: Step) -> dict[str, Any] | None:
        english, entries = AcousticModel.load(folder), dictionary.read(task.dictionary)
        if project.settings.audio.sample_rate < english.sample_rate or not english.suits(entries):
            return None
        with run.journal.muting("pstrain"):  # the first test has given the same warnings
            return asdict(task.evaluate(run, folder).rates.words)

    uses = task, task.inputs(task.recorded()), project.settings.audio
    rate = run.step("compare with en-us", work, uses=uses, makes=[])
    return Rate(**rate) if rate else None


def retest(run: Run, project: Project, lists: DataFolder, target: str) -> Evaluation | None:
    """Bring the last test up to date, if there was one and it can be repeated."""
    last = read_json(project.places.of(target) / RESULT)
    lm = last.get("language_model") and run.root / last["language_model"]
    if last and lists.has_test_set() and (lm is None or lm.exists()):
        return test(run, project, lists, target, lm)
    return None
