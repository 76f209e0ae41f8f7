"""Where the files of `pstrain align` go, and which earlier ones they replace."""

import os
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pstrain import files, ownership
from pstrain.alignment import output_format, subtitles, time_files
from pstrain.corpus.corpus import Corpus
from pstrain.errors import UsageError
from pstrain.files import Place
from pstrain.formats import audio
from pstrain.hmm.search import Skip
from pstrain.hmm.timing import TIERS, TimedUtterance

_SUFFIXES = {"textgrid": ".TextGrid", "ctm": ".ctm", "json": ".json", "srt": ".srt", "vtt": ".vtt"}
FORMATS = tuple(_SUFFIXES)
MISMATCHES = "mismatches.tsv"
_FOR_ONE_RECORDING = ("textgrid", "srt", "vtt")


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
        """Fail before the work if the files could not be written, or would replace the inputs."""
        implied = output_format.implied(path, _SUFFIXES)
        output = cls(path, output_format.checked(path, chosen, _SUFFIXES), bool(implied), corpus)
        if output.format in _FOR_ONE_RECORDING:
            if implied and len(names := set(output._names.values())) > 1:
                raise UsageError(f"can hold one recording, not {len(names)}; name a folder", path)
            present = filter(Path.exists, map(output._file_of, set(output._names.values())))
            if read := {*map(Path.resolve, present)} & {Path(x).resolve() for x in inputs if x}:
                raise UsageError("is the text to align; put the output in another place", min(read))
        ownership.check_output(path if implied else path / "fit.tsv", inputs)
        return output

    @cached_property
    def _names(self) -> dict[str, str]:
        """The name of each utterance's file. Segments share that of their recording."""
        names = {each.id: each.id for each in self.corpus if not (each.span and each.audio)}
        cut = {each.id: Path(each.audio) for each in self.corpus if each.span and each.audio}
        if not (paths := {path: path.absolute() for path in cut.values()}):
            return names
        root = os.path.commonpath([path.parent for path in paths.values()])
        for name_of in (
            lambda path: path.stem,
            lambda path: str(path.relative_to(root).with_suffix("")),
            lambda path: str(path.relative_to(root)),
        ):
            own = {path: name_of(whole) for path, whole in paths.items()}
            if len({*own.values(), *names}) == len(own) + len(names):
                break
        return names | {name: own[path] for name, path in cut.items()}

    def _file_of(self, name: str) -> Path:
        suffix = _SUFFIXES[self.format]
        return self.path if self.is_file else files.inside(self.path, name + suffix)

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
        ledger, stale = ownership.beside(self.mismatches), [self.mismatches]
        if self.format in _FOR_ONE_RECORDING and not self.is_file:
            key = f"{self.format} aligned from {origin}"
            earlier = {*ledger.notes.get(key, ()), *(self._names[skip.id] for skip in skipped)}
            stale += map(self._file_of, earlier)
            if any(origin):
                ledger.notes[key] = sorted({self._names[each.id] for each in utterances})
        with ledger.writing([path for path in stale if not ledger.is_users(path)]):
            self._write(utterances, ledger)
            if self.format != "json":
                time_files.write_mismatches(self.mismatches, utterances)
            if not self.is_file:
                time_files.write_fits(self.path / "fit.tsv", utterances, skipped)

    def _write(self, utterances: Sequence[TimedUtterance], ledger: ownership.Ledger) -> None:
        path, is_file = self.path, self.is_file
        if self.format == "json":
            text = time_files.json_lines(utterances)
            files.write_text(path if is_file else path / "alignments.jsonl", text)
        elif self.format == "ctm":
            time_files.write_ctm(path if is_file else path / "words.ctm", utterances, "words")
            phones = path.with_suffix(".phones.ctm") if is_file else path / "phones.ctm"
            time_files.write_ctm(phones, utterances, "phones")
        else:
            by_recording = defaultdict(list)
            for each in utterances:
                by_recording[self._names[each.id]].append(each)
            # Refining moves a recording's times a little when others change. That is no reason to
            # replace a file that the user has corrected, but a change in what was said is.
            ledger.notes["labels"] = labels = dict(ledger.notes.get("labels", {}))
            for name, own in by_recording.items():
                key, digest = ledger.name(file := self._file_of(name)), _digest_of_labels(own)
                if labels.get(key) != digest or not ledger.is_users(file):
                    self._write_recording(file, own)
                labels[key] = digest

    def _write_recording(self, path: Path, utterances: Sequence[TimedUtterance]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if self.format == "textgrid":
            first = self.corpus[utterances[0].id]
            seconds = audio.info(Path(first.audio)).seconds if first.span and first.audio else 0
            files.write_text(path, time_files.textgrid(utterances, seconds))
        else:
            cues = (cue for x in utterances for cue in subtitles.cues(x, self.corpus[x.id]))
            files.write_text(path, subtitles.as_text(sorted(cues), self.format))


def _digest_of_labels(utterances: Sequence[TimedUtterance]) -> int:
    labels = [
        (each.offset_ms, each.duration_ms, [label for *_, label in each.intervals(tier)])
        for each in utterances
        for tier in TIERS
    ]
    return zlib.crc32(ascii(labels).encode())
