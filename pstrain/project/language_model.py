"""A trigram model of the training text, for projects that bring none."""

from pathlib import Path

from pstrain import files
from pstrain.formats import dictionary, transcript
from pstrain.formats.dictionary import base_word
from pstrain.project.lists import DataFolder
from pstrain.runner.run import Run
from pstrain.runner.step import Step
from pstrain.text import ngrams


def build(run: Run, lists: DataFolder, folder: Path) -> Path:
    """Write folder/training.lm, in which the dictionary's other words are unigrams."""
    text, path = lists.training.transcription, folder / "training.lm"

    def work(_: Step) -> None:
        vocabulary = dict.fromkeys(base_word(e.word) for e in dictionary.read(lists.dictionary))
        sentences = (map(base_word, line.words) for line in transcript.read(text))
        files.write_text(path, ngrams.arpa(sentences, vocabulary))

    title = "language model from the training text"
    run.step(title, work, uses=(text, lists.dictionary), makes=[path])
    return path
