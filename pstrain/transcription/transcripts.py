"""What was heard in a recording, and the forms in which it is written."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pstrain.corpus.utterance import Utterance
from pstrain.decoding.recognizer import Hypothesis
from pstrain.errors import UsageError
from pstrain.storage import files, ownership
from pstrain.storage.files import Place
from pstrain.timings import output_format, output_names, subtitles, time_files
from pstrain.timings.timed_text import AlignedWord, HeardWord, TimedToken, TimedUtterance

SUFFIXES = {
    "txt": ".txt",
    "json": ".json",
    "srt": ".srt",
    "vtt": ".vtt",
    "ctm": ".ctm",
    "textgrid": ".TextGrid",
}
_FOR_ONE_RECORDING = ("srt", "vtt", "textgrid")


@dataclass
class Transcript:
    id: str
    recording: str | None
    duration_ms: int
    text: str = ""
    words: list[HeardWord] = field(default_factory=list)

    def add(self, heard: Hypothesis, offset_ms: int) -> None:
        """Add the words of a piece of the recording."""
        self.text = f"{self.text} {heard.text}".strip()
        for word in heard.times:
            assert word.stretch
            stretch = word.stretch.shifted(offset_ms)
            end_ms = min(stretch.end_ms, self.duration_ms)
            self.words.append(replace(word, start_ms=stretch.start_ms, end_ms=end_ms))

    def as_alignment(self) -> TimedUtterance:
        words = [
            AlignedWord(x.word, x.start_ms, x.end_ms, [], x.confidence, False) for x in self.words
        ]
        tokens = [TimedToken(x.word, x.start_ms, x.end_ms, [x.word]) for x in self.words]
        return TimedUtterance(self.id, self.duration_ms, 0, words, tokens, [])


def checked_format(output: Path | None, chosen: str | None, n_recording: int) -> str:
    """Return the format that was chosen, or that the output's name implies."""
    format = output_format.checked(output, chosen, SUFFIXES)
    if format in _FOR_ONE_RECORDING and n_recording > 1 and (not output or _is_file(output)):
        raise UsageError(f"{format} holds one recording, not {n_recording}; give --output FOLDER")
    return format


def _is_file(output: Path) -> bool:
    return output_format.implied(output, SUFFIXES) is not None


def as_text(transcripts: Sequence[Transcript], format: str, *, with_ids: bool) -> str:
    if format == "txt":
        return "".join(f"{x.id * with_ids} {x.text}".strip() + "\n" for x in transcripts)
    if format == "json":
        return time_files.json_lines(transcripts)
    if format == "ctm":
        return "".join(
            f"{time_files.ctm_line(each.id, x.start_ms, x.end_ms, x.word)} {x.confidence:.3f}\n"
            for each in transcripts
            for x in each.words
            if x.start_ms is not None and x.end_ms is not None
        )
    (timed,) = (each.as_alignment() for each in transcripts)
    if format == "textgrid":
        return time_files.textgrid([timed], 0, ["words"])
    said = Utterance(timed.id, None, " ".join(word.word for word in timed.words))
    return subtitles.as_text(list(subtitles.cues(timed, said)), format)


class Destination:
    """The file that --output names, or a file for each recording in the folder that it names."""

    def __init__(self, output: Path, format: str, recordings: Sequence[Utterance]) -> None:
        self._format = format
        self._recordings = {each.id: [each.audio] if each.audio else [] for each in recordings}
        self._is_file = _is_file(output)
        self._record = (output.parent if self._is_file else output) / ownership.RECORD
        self._paths = {}  # by id
        for id_, name in output_names.of_utterances(recordings).items():
            own_name = name + SUFFIXES[format]
            self._paths[id_] = output if self._is_file else files.inside(output, own_name)

    def check(self, inputs: Sequence[Place | None]) -> None:
        """Fail before the work if a file cannot be written, is an input, or is another corpus's."""
        for path in dict.fromkeys(self._paths.values()):
            ownership.check_output(path, inputs)
        if not self._is_file:
            output_names.check_free(ownership.Ledger(self._record), self._contents(self._paths))

    def write(self, transcripts: Sequence[Transcript]) -> None:
        by_path = defaultdict(list)
        for each in transcripts:
            by_path[self._paths[each.id]].append(each)
        with_ids = self._is_file and len(self._recordings) > 1
        ledger = ownership.Ledger(self._record)
        output_names.note(ledger, self._contents(each.id for each in transcripts))
        with ledger.writing():
            for path, own in by_path.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                files.write_text(path, as_text(own, self._format, with_ids=with_ids))

    def _contents(self, ids: Iterable[str]) -> output_names.Contents:
        """Return the recordings that each file describes."""
        contents: dict[Path, list[Path]] = defaultdict(list)
        for id_ in ids:
            contents[self._paths[id_]] += self._recordings[id_]
        return contents
