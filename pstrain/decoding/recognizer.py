"""Decode audio on several cores. Each result depends on its own recording alone."""

import codecs
import contextlib
import logging
import pickle
import queue
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from pstrain import files, parallel
from pstrain.corpus import recordings
from pstrain.corpus.feasibility import is_utf8
from pstrain.corpus.recordings import Reading
from pstrain.errors import InputError, some_of
from pstrain.formats import arg_file, dictionary
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)


def search_options(
    language_weight: float = 10, beam: float = 1e-80, word_beam: float = 1e-40, penalty: float = 0.2
) -> dict[str, str]:
    """The decoder's settings, by default those of the classic recipe."""
    groups = (
        ("lw fwdflatlw bestpathlw", language_weight),
        ("beam pbeam lpbeam lponlybeam fwdflatbeam", beam),
        ("wbeam fwdflatwbeam", word_beam),
        ("wip", penalty),
    )
    return {name: str(value) for names, value in groups for name in names.split()}


@dataclass(frozen=True)
class DecoderSearch:
    kind: str  # the decoder's setting for `path`: lm (ARPA, binary or DMP), jsgf, fsg or allphone
    path: Path
    options: Mapping[str, str] = field(default_factory=search_options)


class Excerpt(NamedTuple):
    path: Path
    reading: Reading = Reading("ANY", mixdown=True, resample="down")
    first: int = 0
    last: int | None = None  # frames, as in a control file
    mllr: Path | None = None


class Hypothesis(NamedTuple):
    words: tuple[str, ...]
    score: int


class Recognizer:
    """A context in which up to `n_worker` processes hold the model."""

    def __init__(self, model: Path, words: Lexicon, search: DecoderSearch, n_worker: int) -> None:
        self._words, self._search, self._n_worker = words, search, n_worker
        self._settings = {**search.options, "hmm": str(model)}
        recorded = arg_file.read(model / "feat.params")
        self._rate = float(recorded.get("-samprate", 16000))
        self._shift = round(self._rate / float(recorded.get("-frate", 100)))
        self._stack = contextlib.ExitStack()
        self._idle: queue.SimpleQueue[_Process] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        self._folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _write_inputs(self) -> None:
        """The decoder reads no byte-order marks, comments or variants before their words."""
        fillers = set(self._words.fillers)
        entries = [entry for word, entry in self._words.entries.items() if word not in fillers]
        entries.sort(key=lambda entry: entry.word != dictionary.base_word(entry.word))
        dictionary.write(self._folder / "dict", entries)
        path = self._search.path
        with path.open("rb") as stream:
            if stream.read(3) == codecs.BOM_UTF8:
                path = self._folder / path.name
                files.write_bytes(path, stream.read())
        self._settings |= {"dict": str(self._folder / "dict"), self._search.kind: str(path)}

    def _start(self, n_process: int) -> None:
        if self._idle.empty():
            self._write_inputs()
        while self._idle.qsize() < n_process:
            process = _Process(self._settings, self._folder / f"log{self._idle.qsize()}")
            self._stack.callback(process.stop)
            self._idle.put(process)

    def _ask(self, *request: object) -> Any:
        process = self._idle.get()
        try:
            return process.ask(request)
        finally:
            self._idle.put(process)

    def decode(self, listed: Collection[Excerpt]) -> Iterator[Hypothesis]:
        n_process = max(1, min(self._n_worker, len(listed)))
        self._start(n_process)
        return parallel.ordered_map(self._decode_one, listed, n_process)

    def _decode_one(self, recording: Excerpt) -> Hypothesis:
        samples, _ = recordings.load(recording.path, self._rate, recording.reading)
        end = None if recording.last is None else (recording.last + 1) * self._shift
        samples = samples[recording.first * self._shift : end]
        if not len(samples):
            return Hypothesis((), 0)
        data = samples.round().clip(-32768, 32767).astype(np.int16).tobytes()
        text, score = self._ask("decode", data, recording.mllr and str(recording.mllr))
        return Hypothesis(tuple(text.split()), score)

    def unknown(self, words: Iterable[str]) -> set[str]:
        """Return those of `words` that the dictionary or the language model lacks."""
        asked = set(words)
        listed = asked & self._words.entries.keys()
        return (asked - listed) | self._not_in_language_model(listed)

    def report_unknown(self, words: Iterable[str]) -> set[str]:
        """Return the `unknown` test words, and say once for each cause which they are."""
        unknown = self.unknown(words)
        unlikely = unknown & self._words.entries.keys()
        spellings = {word: {word.upper(), word.lower(), word.title()} for word in unlikely}
        absent = self._not_in_language_model(set().union(*spellings.values()))
        in_other_case = {word for word in unlikely if spellings[word] - absent}
        path = self._search.path
        for group, cause in (
            (unknown - unlikely, "are not in the dictionary"),
            (unlikely - in_other_case, f"are not in {path}"),
            (in_other_case, f"are in {path} only in another letter case than the dictionary's"),
        ):
            if group:
                names = f"({len(group)}): {some_of(sorted(group))}"
                log.warning("%s", f"test words that {cause} cannot be recognised {names}")
        return unknown

    def _not_in_language_model(self, words: set[str]) -> set[str]:
        self._start(1)
        askable = sorted(filter(is_utf8, words))  # the decoder's binding takes nothing else
        return set(self._ask("unknown", askable, str(self._folder / "arpa"))) if askable else set()


class _Process:
    def __init__(self, settings: Mapping[str, str], log_path: Path) -> None:
        self._log = log_path
        self._unsent: list[object] = [settings]
        with log_path.open("wb") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "pstrain.decoding.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            )

    def ask(self, request: object) -> Any:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            requests.write(b"".join(map(pickle.dumps, [*self._unsent, request])))
            requests.flush()
            self._unsent.clear()
            return pickle.load(answers)
        except (BrokenPipeError, EOFError):
            status = self._process.wait()
            how = f"was killed by signal {-status}" if status < 0 else "stopped"
            said = self._log.read_text(errors="replace").splitlines()[-4:]
            raise InputError("\n  ".join([f"the decoder {how}", *said])) from None

    def stop(self) -> None:
        self._process.kill()
        with contextlib.suppress(BrokenPipeError), self._process:
            pass  # leaving the block closes the pipes and waits
