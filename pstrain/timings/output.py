"""Write the results of `align` and `transcribe`, in the format that the user chose.

`checked_format` chooses the format, and `as_text` turns results into it. A `Destination` is the
file or the folder that --output names.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain.corpus.utterance import Utterance
from pstrain.errors import UsageError
from pstrain.formats.annotations.intervals import Interval
from pstrain.storage import files, ownership
from pstrain.storage.files import Place
from pstrain.timings import output_names, phone_table, subtitles, tier_files, time_files
from pstrain.timings.timed_text import TimedText, TimedUtterance, Transcript

_SUFFIXES = {
    "txt": ".txt",
    "json": ".json",
    "ctm": ".ctm",
    "textgrid": ".TextGrid",
    "eaf": ".eaf",
    "csv": ".csv",
    "srt": ".srt",
    "vtt": ".vtt",
    "ass": ".ass",
}
_OTHER_SUFFIXES = {".jsonl": "json", ".ssa": "ass"}
# In these formats every line stands alone. So a file can hold many recordings, and a stream's
# words can be printed as they come. A file in any other format holds one recording.
LINE_FORMATS = ("txt", "json", "ctm", "csv")


class OutputFormats(NamedTuple):
    """The output formats that one command, `align` or `transcribe`, can write."""

    names: tuple[str, ...]  # the default comes first
    # In a folder, each of these formats has one file of this name for the whole corpus.
    # The other formats have a file for each recording.
    corpus_files: Mapping[str, str]


ALIGNMENTS = OutputFormats(
    names=("textgrid", "eaf", "csv", "ctm", "json", "srt", "vtt", "ass"),
    corpus_files={"csv": "phones.csv", "ctm": "words.ctm", "json": "alignments.jsonl"},
)
TRANSCRIPTS = OutputFormats(
    names=("txt", "json", "srt", "vtt", "ctm", "textgrid", "eaf"), corpus_files={}
)


def checked_format(
    formats: OutputFormats, path: Path | None, chosen: str | None, utterances: Sequence[Utterance]
) -> str:
    """Return the format to write: the one that `path` implies, or `chosen`, or the default.

    `path` is None if the results will be printed. This fails if `path` and `chosen` disagree, or
    if one file of the format cannot hold all of the utterances.
    """
    if chosen not in (None, *formats.names):
        raise UsageError(f"the format {chosen} is none of {', '.join(formats.names)}")
    implied = _format_of_file(formats, path)
    if implied and chosen not in (None, implied):
        raise UsageError(f"is named as {implied}, but the format is {chosen}", path)
    if path and not implied and path.exists() and not path.is_dir():
        suffixes = ", ".join(_SUFFIXES[name] for name in formats.names)
        raise UsageError(f"is no folder; a file must end in {suffixes}", path)
    format = implied or chosen or formats.names[0]
    is_folder = path is not None and not implied
    if format not in LINE_FORMATS and not is_folder:
        n_recording = len(set(output_names.of_utterances(utterances).values()))
        if n_recording > 1:
            cause = f"{format} can hold one recording, not {n_recording}; give --output FOLDER"
            raise UsageError(cause, path)
    return format


def _format_of_file(formats: OutputFormats, path: Path | None) -> str | None:
    """Return the format that a file's extension stands for, or None if the path is a folder."""
    if path is None or path.is_dir():
        return None
    by_suffix = {suffix.lower(): name for name, suffix in _SUFFIXES.items()} | _OTHER_SUFFIXES
    format = by_suffix.get(path.suffix.lower())
    return format if format in formats.names else None


def as_text(
    results: Sequence[TimedText],
    format: str,
    utterances: Sequence[Utterance] = (),
    *,
    with_ids: bool = False,
    folder: Path = Path(),
) -> str:
    """Return alignments or transcripts as the contents of one file in `format`.

    Alignments also need their `utterances`, in the corpus's order, which give the speakers and the
    written text. With `with_ids`, each line of the txt format starts with its utterance's id.
    `folder` is where the file will be saved, from which an ELAN file's links start.
    """
    transcripts = [result for result in results if isinstance(result, Transcript)]
    if format == "txt":
        return time_files.plain_text(transcripts, with_ids=with_ids)
    if format == "json":
        return time_files.json_lines(results)
    if format == "ctm":
        return time_files.ctm(results, "words")
    if transcripts:
        return _transcripts_of_recording(transcripts, format, folder)
    alignments = [result for result in results if isinstance(result, TimedUtterance)]
    if format == "csv":
        return phone_table.as_text(alignments, output_names.of_utterances(utterances))
    return _alignments_of_recording(alignments, format, utterances, folder)


def _transcripts_of_recording(transcripts: Sequence[Transcript], format: str, folder: Path) -> str:
    """Return the recognised words of one recording's channels, as tiers or as subtitles."""
    alignments = [transcript.as_alignment() for transcript in transcripts]
    if format in tier_files.FORMATS:
        return tier_files.as_text(alignments, format, (), folder, ["words"])
    cues: list[Interval] = []
    for timed in alignments:
        heard = Utterance(timed.id, None, " ".join(word.word for word in timed.words))
        label = f"{timed.speaker.upper()}: " if timed.speaker else ""
        cues += (cue._replace(text=label + cue.text) for cue in subtitles.cues(timed, heard))
    return subtitles.as_text(sorted(cues), format)


def _alignments_of_recording(
    alignments: Sequence[TimedUtterance], format: str, utterances: Sequence[Utterance], folder: Path
) -> str:
    """Return the alignments of one recording as the text of a file of tiers or of subtitles.

    There are tiers for each speaker. If the aligned text came from a subtitle file, its subtitles
    are kept and get new times.
    """
    by_id = {utterance.id: utterance for utterance in utterances}
    if format in tier_files.FORMATS:
        turns = [turn for timed in alignments for turn in subtitles.turns(timed, by_id[timed.id])]
        return tier_files.as_text(turns, format, utterances, folder)
    source = subtitles.source_of(by_id[alignments[0].id])
    if source and len(alignments) == 1:
        return subtitles.retimed(alignments[0], source, format)
    cues = [cue for timed in alignments for cue in subtitles.cues(timed, by_id[timed.id])]
    return subtitles.as_text(sorted(cues), format)


class Destination:
    """The place that --output names for alignments or transcripts: one file, or a folder.

    In a folder, most formats have a file for each recording. `utterances` are all those that may
    get a result, in the corpus's order.
    """

    def __init__(
        self,
        formats: OutputFormats,
        path: Path,
        chosen_format: str | None,
        utterances: Sequence[Utterance],
    ) -> None:
        self.path = path
        self.format = checked_format(formats, path, chosen_format, utterances)
        self.is_file = _format_of_file(formats, path) is not None
        self.names = output_names.of_utterances(utterances)  # of the recordings, by utterance id
        self._utterances = {utterance.id: utterance for utterance in utterances}
        self._record = (path.parent if self.is_file else path) / ownership.RECORD
        self.only_file: Path | None = None  # which gets all of the results, if there is such a file
        if self.is_file:
            self.only_file = path
        elif self.format in formats.corpus_files:
            self.only_file = path / formats.corpus_files[self.format]

    def file_of(self, name: str) -> Path:
        """Return the path of a recording's output file. `name` is a value of `self.names`."""
        return self.only_file or files.inside(self.path, name + _SUFFIXES[self.format])

    def ledger(self) -> ownership.Ledger:
        """Read the record of which files pstrain has written earlier in the output folder."""
        return ownership.Ledger(self._record)

    def check(self, inputs: Sequence[Place | None]) -> None:
        """Fail early if an output file cannot be written, or would replace a file that is needed.

        The needed files are the command's `inputs`, and the results of another corpus in the same
        folder.
        """
        contents = self._contents(self._utterances)
        existing = {file.resolve(): file for file in contents if file.exists()}
        for place in inputs if existing else ():
            if place and Path(place).resolve() in existing:
                cause = "is named twice, as an input and an output; put the output in another place"
                raise UsageError(cause, Path(place))
        for file in existing.values():
            ownership.check_output(file)
        ownership.check_output(self.path if self.is_file else self._record, inputs)
        if not self.is_file:
            output_names.check_free(self.ledger(), contents)

    def write(self, results: Sequence[TimedText]) -> None:
        """Write the alignments or transcripts. If one file cannot be written, none is."""
        with self.writing(results, self.ledger()):
            pass

    @contextlib.contextmanager
    def writing(
        self, results: Sequence[TimedText], ledger: ownership.Ledger, obsolete: Iterable[Path] = ()
    ) -> Iterator[None]:
        """Write `results` and any files that the `with` block writes: all of them, or none.

        Each of the `obsolete` files is removed, unless it is written again.
        """
        utterances_in: dict[Path, list[Utterance]] = defaultdict(list)
        for utterance in self._utterances.values():
            utterances_in[self._file_of_id(utterance.id)].append(utterance)
        results_in: dict[Path, list[TimedText]] = defaultdict(list)
        for result in results:
            results_in[self._file_of_id(result.id)].append(result)
        output_names.note(ledger, self._contents(result.id for result in results))
        with ledger.writing(obsolete):
            for file, its_results in results_in.items():
                with_ids = len(utterances_in[file]) > 1
                text = as_text(
                    its_results,
                    self.format,
                    utterances_in[file],
                    with_ids=with_ids,
                    folder=file.parent,
                )
                file.parent.mkdir(parents=True, exist_ok=True)
                files.write_text(file, text)
            yield

    def _file_of_id(self, utterance_id: str) -> Path:
        return self.file_of(self.names[utterance_id])

    def _contents(self, utterance_ids: Iterable[str]) -> dict[Path, set[Path]]:
        """Return {output file: the audio files whose results it holds} for these utterances."""
        contents: dict[Path, set[Path]] = {}
        for utterance_id in utterance_ids:
            recordings = contents.setdefault(self._file_of_id(utterance_id), set())
            audio = self._utterances[utterance_id].audio
            if audio:
                recordings.add(Path(audio))
        return contents
