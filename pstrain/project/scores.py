"""Test a model on the experiment's test set, and keep the result beside it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pstrain.decoding import error_rates, recognizer, scoring
from pstrain.decoding.error_rates import Rate
from pstrain.files import read_json, write_json
from pstrain.formats import transcript
from pstrain.project import cepstra, language_model
from pstrain.project.layout import Project
from pstrain.project.lists import DataFolder
from pstrain.runner.run import Run
from pstrain.runner.step import Step
from pstrain.steps import testing
from pstrain.text import lexicon

_RATES = ("words", "sentences", "phones")


@dataclass(frozen=True)
class Evaluation:
    words: Rate
    sentences: Rate
    phones: Rate
    out_of_vocabulary: float  # the share of test words that the dictionary or language model lacks
    commonest_errors: list[tuple[str, str, int]]  # said, heard, count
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


def test(run: Run, project: Project, lists: DataFolder, target: str, lm: Path | None) -> Evaluation:
    places, audio = project.places, cepstra.audio(run, project.settings)
    model, stem, saved = places.model(target), places.of(target) / "test", _saved(project, target)
    search = recognizer.DecoderSearch("lm", lm or language_model.build(run, lists, places.work))
    fileids, text = lists.test.fileids, lists.test.transcription
    trial = testing.DecodingTask(fileids, text, audio, lists.dictionary, search)
    totals, match = testing.decode(run, trial, model, stem), stem.with_suffix(".match")
    assert totals, "a test is never a dry run"

    def work(_: Step) -> None:
        words = lexicon.load(lists.dictionary, lists.test.fillers)
        said, heard = (
            [scoring.spoken(line.words, words) for line in transcript.read(path)]
            for path in (text, match)
        )
        sentences = error_rates.aligned(said, heard, cased=trial.style.cased)
        result = {
            "words": asdict(error_rates.of_words(sentences)),
            "sentences": asdict(error_rates.of_sentences(sentences)),
            "phones": asdict(error_rates.of_phones(said, heard, words)),
            "out_of_vocabulary": totals.n_unknown / max(1, totals.n_word),
            "commonest_errors": error_rates.commonest_errors(sentences),
            "language_model": lm and run.relative(lm),
        }
        write_json(saved, result)

    run.step("count the errors", work, uses=(trial, match, totals), makes=[saved])
    return _scores(read_json(saved), saved.resolve())


def retest(run: Run, project: Project, lists: DataFolder, target: str) -> Evaluation | None:
    """Bring the last test up to date, if there was one and it can be repeated."""
    last = read_json(_saved(project, target))
    lm = last.get("language_model") and run.root / last["language_model"]
    if last and lists.has_test_set() and (lm is None or lm.exists()):
        return test(run, project, lists, target, lm)
    return None


def _saved(project: Project, target: str) -> Path:
    return project.places.of(target) / "test.json"


def _scores(data: dict[str, Any], saved: Path) -> Evaluation:
    words, sentences, phones = (Rate(**data[name]) for name in _RATES)
    errors = [(said, heard, count) for said, heard, count in data["commonest_errors"]]
    lm, alignments = data["language_model"], saved.with_suffix(".align")
    unknown = data["out_of_vocabulary"]
    return Evaluation(words, sentences, phones, unknown, errors, lm and Path(lm), alignments)
