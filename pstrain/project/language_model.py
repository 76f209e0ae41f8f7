"""A trigram model of the training text, for projects that bring none."""

import io
from pathlib import Path

from pstrain import files
from pstrain.formats import dictionary, transcript
from pstrain.formats.dictionary import base_word
from pstrain.formats.transcript import END, START
from pstrain.project.lists import DataFolder
from pstrain.runner.run import Run
from pstrain.runner.step import Step


def build(run: Run, lists: DataFolder, folder: Path) -> Path:
    """Every other word of the dictionary is a unigram. No other text is read."""
    text, path = lists.training.transcription, folder / "training.lm"

    def work(_: Step) -> None:
        vocabulary = dict.fromkeys(base_word(e.word) for e in dictionary.read(lists.dictionary))
        sentences = (
            " ".join((START, *(w for w in map(base_word, line.words) if w in vocabulary), END))
            for line in transcript.read(text)
        )
        files.write_text(path, _arpa("\n".join(sentences), list(vocabulary)))

    title = "language model from the training text"
    run.step(title, work, uses=(text, lists.dictionary), makes=[path])
    return path


def _arpa(text: str, vocabulary: list[str]) -> str:
    from pocketsphinx.lm import ArpaBoLM

    model = ArpaBoLM(text=text)
    counts = model.grams_1
    unseen = [word for word in vocabulary if word not in counts]
    # Together they weigh what the words seen once do, or a large dictionary would swamp the text.
    n_single = max(1, sum(count == 1 for count in counts.values()))
    counts.update(dict.fromkeys(unseen, min(1, n_single / max(1, len(unseen)))))
    model.compute()
    model.write(stream := io.StringIO())
    return stream.getvalue()
