"""Test a model with an application's grammar or keywords, and save the result beside the model."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from pstrain.corpus.utterance import Utterance
from pstrain.decoding import command_scores, confidence, grammars, keyword_scores
from pstrain.decoding.command_scores import CommandScores
from pstrain.decoding.keyword_scores import KeywordScores
from pstrain.decoding.keywords import KeywordSearch
from pstrain.decoding.recognizer import Recognizer
from pstrain.formats.text import dictionary
from pstrain.project import evaluation, packaging
from pstrain.project.data_folder import DataFolder
from pstrain.project.layout import Project
from pstrain.runner import Run, Step
from pstrain.storage.files import read_json, write_json, write_text

# These files are in the folder of the tested model.
TUNED_LIST = "tuned-keywords.txt"
TUNED_DICTIONARY = "tuned-keywords.dict"
_LAST_GRAMMAR = "grammar-test.json"
_LAST_KEYWORDS = "keywords-test.json"

Scores = TypeVar("Scores")


class ApplicationTest:
    """Tests the model `target` on the test set, with a grammar or with keywords."""

    def __init__(self, run: Run, project: Project, lists: DataFolder, target: str) -> None:
        self._run = run
        self._folder = project.places.of(target)
        self._model = project.places.model(target)
        task = evaluation.decoding_task(run, project.settings, lists.test, None)
        self._task = replace(task, dictionary=packaging.dictionary_in_use(project, lists))

    def of_grammar(self, path: Path, min_confidence: float | None) -> CommandScores:
        """Count the commands that are right, wrong and missed, and the false accepts."""
        minimum = confidence.DEFAULT_MINIMUM if min_confidence is None else min_confidence

        def work() -> CommandScores:
            load, utterances = self._load()
            with load(grammar=path, min_confidence=0) as plain:
                return command_scores.evaluate(plain, utterances, path, minimum)

        uses = grammars.files_of(path), minimum
        scores = self._step("test the grammar", CommandScores, work, uses, [])
        self._remember(_LAST_GRAMMAR, path, min_confidence)
        return replace(scores, grammar=Path(self._run.relative(path)))

    def of_keywords(self, path: Path, min_confidence: float | None) -> KeywordScores:
        """Count the keywords that are found and the false alarms, and write a tuned list."""
        outputs = [self._folder / TUNED_LIST, self._folder / TUNED_DICTIONARY]

        def work() -> KeywordScores:
            load, utterances = self._load()
            with (
                load(keywords=path, min_confidence=min_confidence) as given,
                load(keywords=path, min_confidence=0) as plain,
            ):
                scores = keyword_scores.evaluate(given, plain, utterances, path)
            assert isinstance(plain.search, KeywordSearch)
            _write_tuned(plain.search, scores, *outputs)
            return scores

        scores = self._step(
            "test the keywords", KeywordScores, work, (path, min_confidence), outputs
        )
        self._remember(_LAST_KEYWORDS, path, min_confidence)
        scores = replace(scores, keywords=Path(self._run.relative(path)))
        if not scores.thresholds:
            return scores
        return replace(scores, tuned_list=outputs[0].resolve(), dictionary=outputs[1].resolve())

    def repeat(self) -> tuple[CommandScores | None, KeywordScores | None]:
        """Return the results for the last grammar and the last keywords, decoding again if needed.

        A result is None if there was no such test, or if its file is gone.
        """
        grammar = self._last(_LAST_GRAMMAR)
        keywords = self._last(_LAST_KEYWORDS)
        return (
            self.of_grammar(*grammar) if grammar else None,
            self.of_keywords(*keywords) if keywords else None,
        )

    def _load(self) -> tuple[Callable[..., Recognizer], list[Utterance]]:
        """Return a function that makes a Recognizer with the model, and the test utterances."""
        model, lexicon, utterances = self._task.load(self._model)
        jobs = max(1, min(self._run.n_threads, len(utterances)))
        remembering = model.remembering_frames()
        return functools.partial(Recognizer, remembering, lexicon, jobs=jobs), utterances

    def _step(
        self,
        title: str,
        kind: type[Scores],
        work: Callable[[], Scores],
        uses: Any,
        makes: list[Path],
    ) -> Scores:
        """Run `work` as a step that is skipped if it is up to date. It returns a `kind`."""
        as_json = TypeAdapter(kind)

        def saved_work(_: Step) -> Any:
            return as_json.dump_python(work(), mode="json")

        task = self._task
        uses = task, task.inputs(task.recorded()), self._model, uses
        return as_json.validate_python(self._run.step(title, saved_work, uses=uses, makes=makes))

    def _remember(self, name: str, path: Path, min_confidence: float | None) -> None:
        settings = {"file": self._run.relative(path), "min_confidence": min_confidence}
        write_json(self._folder / name, settings)

    def _last(self, name: str) -> tuple[Path, float | None] | None:
        settings = read_json(self._folder / name)
        if settings and (self._run.root / settings["file"]).is_file():
            return self._run.root / settings["file"], settings["min_confidence"]
        return None


def _write_tuned(search: KeywordSearch, scores: KeywordScores, listed: Path, words: Path) -> None:
    """Write the tuned list and its dictionary. If nothing was tuned, remove any earlier ones."""
    if scores.thresholds:
        write_text(listed, search.plain_list(scores.thresholds))
        dictionary.write(words, search.dictionary_entries)
    else:
        listed.unlink(missing_ok=True)
        words.unlink(missing_ok=True)
