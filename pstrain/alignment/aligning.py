"""Align a corpus with its text, and measure how well each transcript fits."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pstrain import files, ownership
from pstrain.alignment import speech, texts, time_files
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus
from pstrain.errors import UsageError
from pstrain.files import Place
from pstrain.hmm.alignment import AlignedUtterance
from pstrain.hmm.search import Skip
from pstrain.hmm.timing import TimedUtterance, boundaries_ms, timed
from pstrain.model import AcousticModel, as_model
from pstrain.text import guessing
from pstrain.text.dictionaries import Dictionaries, names_of
from pstrain.text.guessing import GUESS

FORMATS = ("textgrid", "ctm", "json")
_FORMAT_OF_SUFFIX = {".textgrid": "textgrid", ".ctm": "ctm", ".json": "json", ".jsonl": "json"}


@dataclass(frozen=True)
class Alignments:
    """The times of the utterances that were aligned, and why the others were not."""

    utterances: list[TimedUtterance]
    skipped: list[Skip]

    def worst_first(self) -> list[TimedUtterance]:
        return sorted(self.utterances, key=lambda each: each.fit)


@public
def align(
    model: AcousticModel | Place,
    *,
    corpus: Corpus | None = None,
    audio: Place | None = None,
    transcription: Place | None = None,
    dictionary: Dictionaries | None = None,
    language: str | None = None,
    unknown_words: str = GUESS,
    output: Place | None = None,
    format: str | None = None,
    jobs: int | None = None,
) -> Alignments:
    """Return the times of every word and phone, and write them to `output` if it is given.

    Give a `corpus`, or its `audio` and `transcription`. `output` is a folder, or a file whose
    extension names one of `FORMATS`.
    """
    corpus = speech.read_corpus(corpus, audio, transcription)
    corpus.report_untranscribed()
    if output:
        inputs = [transcription, *names_of(dictionary), *{utterance.source for utterance in corpus}]
        format = _checked_format(Path(output), format, len(corpus), inputs)
    model = as_model(model)
    scorer, lexicon = model.scorer(), model.lexicon(dictionary, language)
    read = texts.read(corpus, lexicon, unknown_words)
    with speech.prepared(model, corpus, lexicon, read, jobs) as ready:

        def times(aligned: AlignedUtterance) -> TimedUtterance:
            name = aligned.result.id
            ms = boundaries_ms(model.front_end, len(aligned.features), ready.seconds[name])
            return timed(aligned, ready.texts[name], lexicon, scorer, ms)

        result = Alignments(*speech.align_each(ready, scorer, lambda x: list(map(times, x))))
    guesses, listing = texts.heard_guesses(result.utterances, lexicon), None
    if output and format:
        origin = [os.path.realpath(place) if place else "" for place in (audio, transcription)]
        _publish(Path(output), format, result, origin)
        named = Path(output) if _file_format(Path(output)) else Path(output, guessing.FILE)
        texts.write_guesses(guesses, listing := texts.guesses_beside(named, names_of(dictionary)))
    texts.report_guesses(guesses, listing)
    return result


def _file_format(output: Path) -> str | None:
    return None if output.is_dir() else _FORMAT_OF_SUFFIX.get(output.suffix.lower())


def _checked_format(
    output: Path, chosen: str | None, n_utterance: int, inputs: Sequence[Place | None]
) -> str:
    if chosen not in (None, *FORMATS):
        raise UsageError(f"the format {chosen} is none of {', '.join(FORMATS)}")
    implied = _file_format(output)
    if not implied:
        if output.exists() and not output.is_dir():
            raise UsageError("is no folder; a file must end in .TextGrid, .ctm or .jsonl", output)
        ownership.check_output(output / "fit.tsv", inputs)
        return chosen or FORMATS[0]
    if chosen not in (None, implied):
        raise UsageError(f"is named as {implied}, but the format is {chosen}", output)
    if implied == "textgrid" and n_utterance > 1:
        raise UsageError(f"can hold one recording, not {n_utterance}; name a folder", output)
    ownership.check_output(output, inputs)
    return implied


def _publish(output: Path, format: str, result: Alignments, origin: list[str]) -> None:
    """Write the files, and remove our own TextGrids of utterances that now have none.

    The folder may also hold those of other corpora, so each is noted under its `origin`: the
    paths that it was read from. A corpus without any removes only those that it skipped.
    """
    if _file_format(output):
        with ownership.beside(output).writing():
            return _write(output, format, result)
    ledger, stale = ownership.Ledger(output / ownership.RECORD), []
    if format == "textgrid":
        key = f"aligned from {origin}"
        earlier = {*ledger.notes.get(key, ()), *(skip.id for skip in result.skipped)}
        stale = [_textgrid(output, name) for name in earlier]
        if any(origin):
            ledger.notes[key] = [utterance.id for utterance in result.utterances]
    with ledger.writing([path for path in stale if not ledger.is_users(path)]):
        _write(output, format, result)


def _textgrid(folder: Path, name: str) -> Path:
    return files.inside(folder, f"{name}.TextGrid")


def _write(output: Path, format: str, result: Alignments) -> None:
    is_file, utterances = bool(_file_format(output)), result.utterances
    if format == "json":
        path = output if is_file else output / "alignments.jsonl"
        files.write_text(path, time_files.json_lines(utterances))
    elif format == "ctm":
        time_files.write_ctm(output if is_file else output / "words.ctm", utterances, "words")
        path = output.with_suffix(".phones.ctm") if is_file else output / "phones.ctm"
        time_files.write_ctm(path, utterances, "phones")
    else:
        for utterance in utterances:
            path = output if is_file else _textgrid(output, utterance.id)
            path.parent.mkdir(parents=True, exist_ok=True)
            time_files.write_textgrid(path, utterance)
    if not is_file:
        _write_fits(output / "fit.tsv", result)


def _write_fits(path: Path, result: Alignments) -> None:
    rows = [("id", "fit", "problem"), *((name, "", reason) for name, reason in result.skipped)]
    rows += [(each.id, f"{each.fit:.3f}", "") for each in result.worst_first()]
    files.write_text(path, "".join("\t".join(map(_as_text, row)) + "\n" for row in rows))


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a name for a formula or the start of a quotation."""
    is_number = cell.lstrip("-").replace(".", "", 1).isdecimal()
    mark = "'" if cell.startswith(tuple('=+-@"')) and not is_number else ""
    return mark + " ".join(cell.split())
