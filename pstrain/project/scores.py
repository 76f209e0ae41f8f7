"""Test a model on the experiment's test set, and keep the result beside it."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pstrain import files
from pstrain.corpus.file_lists import CorpusFiles
from pstrain.decoding.scoring import ErrorRates
from pstrain.files import read_json, write_json
from pstrain.formats import dictionary, transcript
from pstrain.formats.dictionary import base_word
from pstrain.project import cepstra
from pstrain.project.layout import Project
from pstrain.project.lists import DataFolder
from pstrain.project.settings import Settings
from pstrain.project.sources import Sources
from pstrain.runner import Run, Step
from pstrain.steps.testing import DecodingTask, decode
from pstrain.text.language_model import ORDER, LanguageModel
from pstrain.text.phrases import expanded

RESULT = "test.json"


@dataclass(frozen=True)
class Evaluation(ErrorRates):
    """A target's error rates, with the language model that was used and the file of alignments."""

    language_model: Path | None  # None if it was built from the training text
    alignments: Path

    @property
    def language_model_used(self) -> str:
        return str(self.language_model or "built from the training text")

    def summary(self) -> list[str]:
        return [
            f"Word error rate: {self.words}",
            f"Sentence error rate: {self.sentences}",
            f"Phone error rate: {self.phones}",
            f"Out of vocabulary: {self.out_of_vocabulary:.1%}",
            f"Language model: {self.language_model_used}",
        ]


def training_lm(run: Run, lists: DataFolder, folder: Path) -> Path:
    """Write a trigram model of the training text, with the other words as unigrams."""
    text, path = lists.training.transcription, folder / "training.lm"

    def work(_: Step) -> None:
        # To know the test's own words would flatter the model.
        words = {base_word(entry.word) for entry in dictionary.read(lists.dictionary)}
        words -= {word for _, word in files.read_lines(lists.test_words)}
        words = {word for word in words if not word.endswith("_")}  # training's phrases
        sentences = (filter(words.__contains__, expanded(x.words)) for x in transcript.read(text))
        LanguageModel(sentences, ORDER, sorted(words)).write(path)

    title = "language model from the training text"
    run.step(title, work, uses=(text, lists.dictionary, lists.test_words), makes=[path])
    return path


def decoding_task(run: Run, settings: Settings, part: CorpusFiles, lm: Path) -> DecodingTask:
    """Return the task of decoding one part of a project's data."""
    audio = cepstra.audio(run, settings)
    task = DecodingTask(part.fileids, part.transcription, audio, part.dictionary, lm)
    return replace(task, language=Sources.remembered(run.root).number_language)


def test(run: Run, project: Project, lists: DataFolder, target: str, lm: Path | None) -> Evaluation:
    """Test a target with `lm`, or else with a language model of the training text."""
    places, saved = project.places, project.places.of(target) / RESULT
    used = lm or training_lm(run, lists, places.work)
    task = decoding_task(run, project.settings, lists.test, used)
    rates = decode(run, task, places.model(target), saved.with_suffix(""))
    assert rates, "a test is never a dry run"
    lm_name = run.relative(lm) if lm else None
    data = asdict(rates) | {"language_model": lm_name}
    run.step("save the error rates", lambda _: write_json(saved, data), uses=data, makes=[saved])
    return Evaluation(
        **vars(rates),
        language_model=Path(lm_name) if lm_name else None,
        alignments=saved.resolve().with_suffix(".align"),
    )


def retest(run: Run, project: Project, lists: DataFolder, target: str) -> Evaluation | None:
    """Bring the last test up to date, if there was one and it can be repeated."""
    last = read_json(project.places.of(target) / RESULT)
    lm = last.get("language_model") and run.root / last["language_model"]
    if last and lists.has_test_set() and (lm is None or lm.exists()):
        return test(run, project, lists, target, lm)
    return None
