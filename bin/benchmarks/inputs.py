"""Make inputs of any size from a classic project. They are kept for later runs."""

import functools
import importlib.util
import itertools
import random
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

RATE = 16000
ENGLISH = Path(importlib.util.find_spec("pocketsphinx").origin).parent / "model/en-us"
ENGLISH_DICTIONARY = ENGLISH / "cmudict-en-us.dict"


class Spoken(NamedTuple):
    id: str
    text: str
    audio: Path
    seconds: float

    def samples(self) -> np.ndarray:
        return soundfile.read(self.audio, dtype="int16")[0]


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines))


@functools.cache
def english_words() -> list[str]:
    """Return the words of PocketSphinx's dictionary that have only letters, in a random order."""
    words = [line.split()[0] for line in ENGLISH_DICTIONARY.read_text().splitlines()]
    words = list(filter(str.isalpha, words))
    random.Random(0).shuffle(words)
    return words


def sentences(n_sentence: int, n_word: int = 10) -> list[list[str]]:
    """Return random sentences, whose words are drawn from 50,000 by Zipf's law."""
    vocabulary = english_words()[:50_000]
    weights = [1 / rank for rank in range(1, len(vocabulary) + 1)]
    words = random.Random(n_sentence).choices(vocabulary, weights, k=n_sentence * n_word)
    return [words[start : start + n_word] for start in range(0, len(words), n_word)]


class Inputs:
    """The training speech of a classic project, and a folder for what is made from it."""

    def __init__(self, source: Path, name: str, work: Path) -> None:
        self.source = source
        self.name = name
        self.dictionary = source / f"etc/{name}.dic"
        self.transcription = source / f"etc/{name}_train.transcription"
        # Two projects may have one name, and must not get each other's inputs.
        checksum = zlib.crc32(bytes(source) + self.transcription.read_bytes())
        self._folder = work / f"{name}-{checksum:08x}"

    @functools.cached_property
    def utterances(self) -> list[Spoken]:
        ids = self.transcription.with_suffix(".fileids").read_text().split()
        utterances = []
        for name, line in zip(ids, self.transcription.read_text().splitlines(), strict=True):
            words = [word for word in line.split()[:-1] if word not in ("<s>", "</s>")]
            audio = self.source / f"wav/{name}.wav"
            seconds = soundfile.info(audio).duration
            utterances.append(Spoken(name, " ".join(words).lower(), audio, seconds))
        return utterances

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """Return a folder that `make` has filled, in this run or in an earlier one."""
        folder = self._folder / name
        is_complete = self._folder / f"{name}.complete"
        if not is_complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make(folder)
            is_complete.touch()
        return folder

    def lasting(self, seconds: float, pool: Sequence[Spoken] | None = None) -> Iterator[Spoken]:
        """Yield utterances that last about so long in all. They go round if there are too few."""
        for utterance in itertools.cycle(pool or self.utterances):
            yield utterance
            seconds -= utterance.seconds
            if seconds < utterance.seconds / 2:
                return

    def clips(self, seconds: float) -> Path:
        """Return a folder with about so much speech, drawn from the whole corpus.

        It has a WAV file for each utterance, under wav/, and their words in text.txt.
        """

        def make(folder: Path) -> None:
            pool = random.Random(seconds).sample(self.utterances, len(self.utterances))
            chosen = sorted(set(self.lasting(seconds, pool)))
            _write_corpus(folder, ((each.id, each.text, each.samples()) for each in chosen), "wav")

        return self.made(f"clips-{seconds}", make)

    def recording(self, seconds: float) -> Path:
        """Return one WAV file of about this length. Its text is in a file beside it."""

        def make(folder: Path) -> None:
            chosen = list(self.lasting(seconds))
            with soundfile.SoundFile(folder / "long.wav", "w", RATE, 1, "PCM_16") as file:
                for utterance in chosen:
                    file.write(utterance.samples())
            write_lines(folder / "long.txt", (each.text for each in chosen))

        return self.made(f"recording-{seconds}", make) / "long.wav"

    def copies(self, n_copy: int, suffix: str = "wav") -> Path:
        """Return a folder like that of `clips`, with the whole corpus `n_copy` times.

        Each copy has a speed of its own, so that no two recordings are the same.
        """

        def changed() -> Iterator[tuple[str, str, np.ndarray]]:
            for copy, each in itertools.product(range(n_copy), self.utterances):
                speed = 1 + 0.01 * (copy - n_copy // 2)
                name = "/".join(f"c{copy}{part}" for part in each.id.split("/"))
                yield name, each.text, soxr.resample(each.samples(), RATE * speed, RATE)

        def make(folder: Path) -> None:
            _write_corpus(folder, changed(), suffix)

        return self.made(f"copies-{n_copy}-{suffix}", make)


def _write_corpus(folder: Path, clips: Iterable[tuple[str, str, np.ndarray]], suffix: str) -> None:
    lines = []
    for name, text, samples in clips:
        path = folder / suffix / f"{name}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples, RATE)
        lines.append(f"{name} {text}")
    write_lines(folder / "text.txt", lines)


def corpus_options(folder: Path, suffix: str = "wav") -> list[object]:
    """Return the options that give pstrain a folder from `Inputs.clips` or `Inputs.copies`."""
    return ["--audio", folder / suffix, "--transcription", folder / "text.txt"]


def length(seconds: float) -> str:
    """Describe a length of speech."""
    if seconds < 60:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.3g} min" if seconds <= 3600 else f"{seconds / 3600:.3g} h"
