"""Where the files of `pstrain align` go, and which earlier ones they replace."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.utterance import Utterance
from pstrain.errors import UsageError
from pstrain.formats.audio import audio_file
from pstrain.hmm.search import Skip
from pstrain.storage import files, ownership
from pstrain.storage.files import Place
from pstrain.text import guess_files
from pstrain.timings import output_format, output_names, subtitles, time_files
from pstrain.timings.timed_text import TimedUtterance

_SUFFIXES = {
    "textgrid": ".TextGrid",
    "ctm": ".ctm",
    "json": ".json",
    "srt": ".srt",
    "vtt": ".vtt",
    "ass": ".ass",
}
FORMATS = tuple(_SUFFIXES)
MISMATCHES = "mismatches.tsv"
_FITS = "fit.tsv"
# In a folder, these formats have one file for the corpus. The others have one for each recording.
_CORPUS_FILES = {"ctm": "words.ctm", "json": "alignments.jsonl"}
# For each corpus in a folder: the ids of its utterances, which have rows in the folder's tables.
_IDS_IN_TABLES = ownership.Note[dict[str, list[str]]]("ids in the tables")


@dataclass(frozen=True)
class Output:
    path: Path
    format: str
    is_file: bool
    corpus: Corpus

    @classmethod
    def checked(
        cls, path: Path, chosen: str | None, corpus: Corpus, inputs: Sequence[Place | None]
    ) -> Self:
        """Fail before the work if the files could not be written, or would replace what must stay.

        The inputs must stay, and so must the results of another corpus in the same folder.
        """
        is_file = output_format.implied(path, _SUFFIXES) is not None
        output = cls(path, output_format.checked(path, chosen, _SUFFIXES), is_file, corpus)
        contents = output._contents(corpus)
        if output.format not in _CORPUS_FILES:
            n_recording = len(set(output._names.values()))
            if is_file and n_recording > 1:
                raise UsageError(f"can hold one recording, not {n_recording}; name a folder", path)
            present = {file.resolve() for file in contents if file.exists()}
            read = present & {Path(place).resolve() for place in inputs if place}
            if read:
                raise UsageError("is the text to align; put the output in another place", min(read))
        ownership.check_output(path if is_file else path / _FITS, inputs)
        if not is_file:
            output_names.check_free(ownership.beside(output.mismatches), contents)
        return output

    @cached_property
    def _names(self) -> dict[str, str]:
        return output_names.of_utterances(self.corpus)

    def _file_of(self, name: str) -> Path:
        """Return the file that holds the times of the recording with this name."""
        if self.is_file:
            return self.path
        if self.format in _CORPUS_FILES:
            return self.path / _CORPUS_FILES[self.format]
        return files.inside(self.path, name + _SUFFIXES[self.format])

    def _contents(self, utterances: Iterable[Utterance]) -> dict[Path, set[Path]]:
        """Return the recordings that each file describes."""
        contents: dict[Path, set[Path]] = {}
        for each in utterances:
            recordings = contents.setdefault(self._file_of(self._names[each.id]), set())
            if each.audio:
                recordings.add(Path(each.audio))
        return contents

    @property
    def mismatches(self) -> Path:
        return self.path.with_suffix(f".{MISMATCHES}") if self.is_file else self.path / MISMATCHES

    def publish(
        self, utterances: Sequence[TimedUtterance], skipped: Sequence[Skip], origin: list[str]
    ) -> None:
        """Write the files, and remove our own of recordings that now have none.

        A folder may also hold those of other corpora, so each is noted under its `origin`: the
        paths that it was read from. A corpus without any removes only those that it skipped.
        """
        ledger = ownership.beside(self.mismatches)
        stale = [self.mismatches]
        others_ids: set[str] = set()
        if not self.is_file:
            others_ids = self._note_rows(ledger, origin)
            guess_files.note_other_corpora(ledger, others_ids)
            if self.format not in _CORPUS_FILES:
                stale += self._note_files(ledger, utterances, skipped, origin)
        output_names.note(ledger, self._contents(self.corpus[each.id] for each in utterances))
        with ledger.writing([path for path in stale if not ledger.is_users(path)]):
            self._write(utterances)
            if self.format != "json" or others_ids:
                own = [] if self.format == "json" else utterances
                time_files.write_mismatches(self.mismatches, own, others_ids)
            if not self.is_file:
                time_files.write_fits(self.path / _FITS, utterances, skipped, others_ids)

    def _note_rows(self, ledger: ownership.Ledger, origin: list[str]) -> set[str]:
        """Note this corpus's ids. Return those of the other corpora, whose rows stay in tables."""
        own_ids = {each.id for each in self.corpus}
        key = str(origin if any(origin) else self.corpus.folder)
        noted = {
            other_key: [name for name in ids if name not in own_ids]
            for other_key, ids in (ledger.read_note(_IDS_IN_TABLES) or {}).items()
            if other_key != key
        }
        ledger.set_note(_IDS_IN_TABLES, noted | {key: sorted(own_ids)})
        return {name for ids in noted.values() for name in ids}

    def _note_files(
        self,
        ledger: ownership.Ledger,
        utterances: Sequence[TimedUtterance],
        skipped: Sequence[Skip],
        origin: list[str],
    ) -> list[Path]:
        """Note this corpus's files. Return those that it had earlier, or has now skipped."""
        file_names = ownership.Note[list[str]](f"{self.format} aligned from ")
        note = file_names.about(str(origin))
        earlier = {*(ledger.read_note(note) or ()), *(self._names[skip.id] for skip in skipped)}
        written = {self._names[each.id] for each in utterances}
        for other in ledger.notes_like(file_names):
            ledger.set_note(other, sorted(set(ledger.read_note(other) or ()) - written))
        if any(origin):
            ledger.set_note(note, sorted(written))
        return list(map(self._file_of, earlier))

    def _write(self, utterances: Sequence[TimedUtterance]) -> None:
        if self.format == "json":
            files.write_text(self._file_of(""), time_files.json_lines(utterances))
        elif self.format == "ctm":
            time_files.write_ctm(self._file_of(""), utterances, "words")
            in_folder = self.path / "phones.ctm"
            phones = self.path.with_suffix(".phones.ctm") if self.is_file else in_folder
            time_files.write_ctm(phones, utterances, "phones")
        else:
            self._write_each_recording(utterances)

    def _write_each_recording(self, utterances: Sequence[TimedUtterance]) -> None:
        aligned = defaultdict(list)
        for timed in utterances:
            aligned[self._names[timed.id]].append(timed)
        given = defaultdict(list)
        for utterance in self.corpus.as_read():
            given[self._names[utterance.id]].append(utterance)
        for name, own in aligned.items():
            is_textgrid = self.format == "textgrid"
            text = self._textgrid(own, given[name]) if is_textgrid else self._subtitles(own)
            path = self._file_of(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            files.write_text(path, text)

    def _textgrid(self, aligned: Sequence[TimedUtterance], given: Sequence[Utterance]) -> str:
        first = given[0]
        seconds = audio_file.info(Path(first.audio)).seconds if first.span and first.audio else 0
        turns = [turn for each in aligned for turn in subtitles.turns(each, self.corpus[each.id])]
        speakers = [each.speaker for each in given if each.span]
        return time_files.textgrid(turns, seconds, speakers=speakers)

    def _subtitles(self, aligned: Sequence[TimedUtterance]) -> str:
        source = subtitles.source_of(self.corpus[aligned[0].id])
        if source and len(aligned) == 1:
            return subtitles.retimed(aligned[0], source, self.format)
        cues = (cue for each in aligned for cue in subtitles.cues(each, self.corpus[each.id]))
        return subtitles.as_text(sorted(cues), self.format)
