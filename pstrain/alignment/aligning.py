"""Align a corpus with its text, and measure how well each transcript fits."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pstrain import files, ownership, parallel
from pstrain import model as models
from pstrain.alignment import forced_alignment, speech, time_files
from pstrain.alignment.forced_alignment import Aligned
from pstrain.alignment.time_files import TimedPhone, TimedUtterance, TimedWord
from pstrain.errors import UsageError
from pstrain.hmm.fit import text_fit
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.search import Skip
from pstrain.model import Place

FORMATS = ("textgrid", "ctm", "json")
_FORMAT_OF_SUFFIX = {".textgrid": "textgrid", ".ctm": "ctm", ".json": "json", ".jsonl": "json"}


@dataclass(frozen=True)
class Alignments:
    utterances: list[TimedUtterance]
    skipped: list[Skip]

    def worst_first(self) -> list[TimedUtterance]:
        return sorted(self.utterances, key=lambda each: each.fit)


def align(
    model: Place,
    *,
    audio: Place | None = None,
    transcription: Place | None = None,
    dictionary: Place | None = None,
    output: Place | None = None,
    format: str | None = None,
    jobs: int | None = None,
) -> Alignments:
    """Return the times of every word and phone, and write them to `output` if it is given.

    `output` is a folder, or a file whose extension names one of `FORMATS`.
    """
    recordings = speech.read_recordings(audio, transcription)
    if output:
        inputs = [transcription, dictionary, *{each.source for each in recordings}]
        format = _checked_format(Path(output), format, len(recordings), inputs)
    folder, n_threads = models.as_model(model), jobs or parallel.usable_cores()
    scorer = Scorer(folder.scorer().model, Scoring())

    def assess(aligned: Sequence[Aligned]) -> list[TimedUtterance]:
        return [_timed(each, text_fit(each.features, each.alignment, scorer)) for each in aligned]

    lexicon = folder.lexicon(dictionary)
    with speech.prepared(folder, recordings, lexicon, n_threads) as ready:
        result = Alignments(*forced_alignment.align_each(ready, scorer, assess, n_threads))
    if output and format:
        corpus = [os.path.realpath(place) if place else "" for place in (audio, transcription)]
        _publish(Path(output), format, result, corpus)
    return result


def _timed(aligned: Aligned, fit: float) -> TimedUtterance:
    ms, words = aligned.boundaries_ms, []
    for word, segments in aligned.words:
        phones = [TimedPhone(phone, ms[first], ms[end]) for phone, first, end in segments]
        words.append(TimedWord(word, phones[0].start_ms, phones[-1].end_ms, phones))
    return TimedUtterance(aligned.id, ms[-1], round(fit, 3), words)


def _file_format(output: Path) -> str | None:
    return None if output.is_dir() else _FORMAT_OF_SUFFIX.get(output.suffix.lower())


def _checked_format(
    output: Path, chosen: str | None, n_recording: int, inputs: Sequence[Place | None]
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
    if implied == "textgrid" and n_recording > 1:
        raise UsageError(f"can hold one recording, not {n_recording}; name a folder", output)
    ownership.check_output(output, inputs)
    return implied


def _publish(output: Path, format: str, result: Alignments, corpus: list[str]) -> None:
    """Write the files, and remove our own TextGrids of utterances that now have none.

    The folder may also hold those of other corpora, so each is noted under its own.
    """
    if _file_format(output):
        with ownership.beside(output).writing():
            return _write(output, format, result)
    ledger, stale = ownership.Ledger(output / ownership.RECORD), []
    if format == "textgrid":
        key = f"aligned from {corpus}"
        earlier = {*ledger.notes.get(key, ()), *(skip.id for skip in result.skipped)}
        stale = [_textgrid(output, name) for name in earlier]
        ledger.notes[key] = [each.id for each in result.utterances]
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
        for each in utterances:
            path = output if is_file else _textgrid(output, each.id)
            path.parent.mkdir(parents=True, exist_ok=True)
            time_files.write_textgrid(path, each)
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
