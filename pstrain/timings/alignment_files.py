"""Write the output files of `pstrain align`, and remove those that are out of date.

Two tables go with the alignments. fit.tsv ranks the utterances by how well their text fits their
speech. mismatches.tsv lists the text that was not found, and the sound that has no text. Several
corpora may be aligned into one folder, so a record in that folder (the ledger) says which rows and
files belong to which corpus.
"""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from pstrain.reporting.faults import Skip
from pstrain.storage import files
from pstrain.storage.ownership import Ledger, Note
from pstrain.text import guess_files
from pstrain.timings import time_files
from pstrain.timings.output import Destination
from pstrain.timings.timed_text import TimedUtterance

MISMATCHES = "mismatches.tsv"
FITS = "fit.tsv"

_IDS_BY_CORPUS = Note[dict[str, list[str]]]("ids in the tables")
_N_CONTEXT_TOKENS = 5  # shown before a missing token, so that the user can find its place


def publish(
    destination: Destination,
    alignments: Sequence[TimedUtterance],
    skipped: Sequence[Skip],
    origin: list[str],
    corpus_folder: Path | None,
) -> None:
    """Write a corpus's alignments and their reports, and remove its out-of-date output files.

    The reports are fit.tsv and mismatches.tsv. `origin` holds the paths of the corpus's audio and
    transcription, which distinguish it from other corpora in the same output folder. If the user
    passed a Corpus object, both paths are empty, and `corpus_folder` identifies it instead. In that
    case, only the alignment files of skipped recordings are removed.
    """
    path = destination.path
    mismatches = path.with_suffix(f".{MISMATCHES}") if destination.is_file else path / MISMATCHES
    ledger = destination.ledger()
    obsolete = [mismatches]
    other_ids: set[str] = set()
    if not destination.is_file:
        corpus_key = str(origin if any(origin) else corpus_folder)
        other_ids = _note_ids(ledger, corpus_key, set(destination.names))
        guess_files.note_other_corpora(ledger, other_ids)
    if not destination.only_file:
        obsolete += _note_files(ledger, destination, alignments, skipped, origin)
    obsolete = [file for file in obsolete if not ledger.is_users(file)]

    with destination.writing(alignments, ledger, obsolete):
        if destination.format == "ctm":
            phones = path.with_suffix(".phones.ctm") if destination.is_file else path / "phones.ctm"
            files.write_text(phones, time_files.ctm(alignments, "phones"))
        # JSON shows the mismatches itself, so only the rows of other corpora stay in the table.
        write_mismatches(mismatches, [] if destination.format == "json" else alignments, other_ids)
        if not destination.is_file:
            _write_fits(path / FITS, alignments, skipped, other_ids)


def _note_ids(ledger: Ledger, corpus_key: str, ids: set[str]) -> set[str]:
    """Store a corpus's utterance ids in `ledger`, the output folder's record of its files.

    Return the utterance ids of the other corpora in the folder, whose rows must stay in fit.tsv and
    mismatches.tsv.
    """
    others = {
        key: [name for name in noted_ids if name not in ids]
        for key, noted_ids in (ledger.read_note(_IDS_BY_CORPUS) or {}).items()
        if key != corpus_key
    }
    ledger.set_note(_IDS_BY_CORPUS, others | {corpus_key: sorted(ids)})
    return {name for other_ids in others.values() for name in other_ids}


def _note_files(
    ledger: Ledger,
    destination: Destination,
    alignments: Sequence[TimedUtterance],
    skipped: Sequence[Skip],
    origin: list[str],
) -> list[Path]:
    """Store which recordings a corpus has aligned in `ledger`, the output folder's record.

    Return the output files that may now be out of date: those from the last time that this corpus
    was aligned, and those of the recordings that are now skipped.
    """
    any_corpus = Note[list[str]](f"{destination.format} aligned from ")
    this_corpus = any_corpus.about(str(origin))
    earlier = set(ledger.read_note(this_corpus) or ())
    earlier.update(destination.names[skip.id] for skip in skipped)
    written = {destination.names[timed.id] for timed in alignments}
    for note in ledger.notes_like(any_corpus):
        ledger.set_note(note, sorted(set(ledger.read_note(note) or ()) - written))
    if any(origin):
        ledger.set_note(this_corpus, sorted(written))
    return [destination.file_of(name) for name in earlier]


def _write_fits(
    path: Path,
    alignments: Sequence[TimedUtterance],
    skipped: Sequence[Skip],
    kept_ids: Collection[str],
) -> None:
    """Write a table of how well each utterance's text fits its speech, with the worst first.

    If the file exists, its rows for the utterances `kept_ids` are kept, after the new rows.
    """
    rows: list[Sequence[str]] = [(skip.id, "", skip.reason) for skip in skipped]
    for timed in sorted(alignments, key=lambda timed: timed.fit):
        rows.append((timed.id, f"{timed.fit:.3f}", ""))
    _write_table(path, [("id", "fit", "problem"), *rows, *_present_rows(path, kept_ids)])


def write_mismatches(
    path: Path, alignments: Sequence[TimedUtterance], kept_ids: Collection[str] = ()
) -> None:
    """Write a table of the words that were not found, and of the sounds that have no text.

    If the file exists, its rows for the utterances `kept_ids` are kept, after the new rows. Nothing
    is written if there are no rows.
    """
    rows: list[Sequence[str]] = [row for timed in alignments for row in _mismatches(timed)]
    rows += _present_rows(path, kept_ids)
    if rows:
        _write_table(path, [("id", "problem", "start", "end", "missing_text", "after"), *rows])


def _mismatches(timed: TimedUtterance) -> Iterator[tuple[str, ...]]:
    """Yield one utterance's rows of mismatches.tsv."""
    context = ""
    pairs = zip(timed.found_tokens(), timed.tokens, strict=True)
    for is_found, run in itertools.groupby(pairs, lambda pair: pair[0]):
        texts = [token.text for _, token in run]
        if not is_found:
            yield timed.id, "not found", "", "", " ".join(texts), context
        context = " ".join(texts[-_N_CONTEXT_TOKENS:])
    for stretch in timed.untranscribed:
        start, end = stretch.shifted(timed.offset_ms).span
        yield timed.id, "untranscribed", f"{start:.3f}", f"{end:.3f}", "", ""


def _present_rows(path: Path, ids: Collection[str]) -> list[list[str]]:
    """Return the rows of the TSV file `path`, if it exists, for the utterances `ids`."""
    if not ids or not path.exists():
        return []
    written_ids = set(map(_safe_cell, ids))
    rows = [line.split("\t") for line in files.read_text(path).split("\n")[1:]]
    return [row for row in rows if row[0] in written_ids]


def _write_table(path: Path, rows: Iterable[Iterable[str]]) -> None:
    files.write_text(path, "".join("\t".join(map(_safe_cell, row)) + "\n" for row in rows))


def _safe_cell(cell: str) -> str:
    """Return a cell in a form that a spreadsheet cannot take for a formula or a quotation."""
    is_number = cell.lstrip("-").replace(".", "", 1).isdecimal()
    mark = "'" if cell.startswith(tuple('=+-@"')) and not is_number else ""
    return mark + " ".join(cell.split())
