"""One source's utterances, filtered, shuffled, and cleaned as they are asked for."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pstrain import parallel
from pstrain.corpus import layouts
from pstrain.corpus.mixing import cleaning
from pstrain.corpus.mixing.filters import Filters, Refusal
from pstrain.corpus.mixing.recipe import MixSource, Recipe
from pstrain.corpus.mixing.report import Dropped
from pstrain.corpus.utterance import Utterance, samples, seconds
from pstrain.errors import InputError, describe
from pstrain.formats import audio
from pstrain.formats.table import folded
from pstrain.text.lexicon import Lexicon


class MixCandidate(NamedTuple):
    recording: Utterance
    seconds: float


class Clip(NamedTuple):
    recording: Utterance
    samples: NDArray[np.int16]
    trimmed_seconds: float


class Supply:
    def __init__(
        self,
        source: MixSource,
        recipe: Recipe,
        lexicon: Lexicon | None,
        claimed: set[Any],
        n_threads: int,
    ) -> None:
        """`claimed` is the audio that earlier sources offer, and gains this one's."""
        self.source, self._recipe = source, recipe
        self.dropped: list[Dropped] = []
        self.candidates: list[MixCandidate] = []
        self._n_used = 0
        corpus = layouts.read(source.audio, source.transcription)
        recordings, self._untranscribed = corpus.recordings, corpus.untranscribed
        self._claimed, self._n_threads = claimed, n_threads
        filters = Filters(source, recordings, recipe.script, lexicon)
        for candidate, fault in parallel.ordered_map(self._measure, recordings, n_threads):
            recording = candidate.recording
            if refusal := filters.refusal(recording) or fault or _claim(recording, claimed):
                self._drop(candidate, refusal)
            else:
                self.candidates.append(candidate)
        random.Random(f"{recipe.seed} {source.name}").shuffle(self.candidates)
        self._cleaned = parallel.ordered_map(self._clean, self.candidates, n_threads)

    def speaker(self, recording: Utterance) -> str:
        """An unknown speaker could be anyone else in the source, so all such count as one."""
        return folded(recording.speaker or "") or self.source.name

    def next_clip(self) -> Clip | None:
        for result in self._cleaned:
            self._n_used += 1
            if isinstance(result, Clip):
                return result
            self._drop(self.candidates[self._n_used - 1], result)
        return None

    def left_over(self) -> Iterator[Dropped]:
        """Yield what was never drawn. Call it once every source has claimed its audio."""
        for recording, length in self.candidates[self._n_used :]:
            yield Dropped(self.source.name, recording.id, length, "more than its share")
        # Sources may share a folder, each with the text of its own part.
        offered = {path for path, *_ in self._claimed}
        paths = [path for path in self._untranscribed if path.resolve() not in offered]
        self._claimed.update((path.resolve(), None) for path in paths)  # to list each only once
        lengths = parallel.ordered_map(_length, paths, self._n_threads)
        for path, length in zip(paths, lengths, strict=True):
            yield Dropped(self.source.name, path.stem, length, "no transcript", str(path))

    def nothing_left(self) -> InputError:
        reasons = ", ".join(sorted({each.reason for each in self.dropped}))
        first = self.dropped[0]
        example = f" ({first.id}: {first.detail})" if first.detail else ""
        return InputError(f"all of {self.source.name} was dropped: {reasons}{example}")

    def _drop(self, candidate: MixCandidate, refusal: Refusal) -> None:
        recording, length = candidate
        self.dropped.append(Dropped(self.source.name, recording.id, length, *refusal))

    def _measure(self, recording: Utterance) -> tuple[MixCandidate, Refusal | None]:
        if recording.audio is None:
            return MixCandidate(recording, 0), Refusal("no audio")
        try:
            header = audio.info(recording.audio)
            length = header.seconds if recording.span is None else seconds(recording)
        except (InputError, OSError) as error:
            return MixCandidate(recording, 0), Refusal("unreadable audio", describe(error))
        if header.rate < self._recipe.sample_rate:
            return MixCandidate(recording, length), Refusal(
                "low sample rate", f"{header.rate:g} Hz; lower the recipe's sample_rate"
            )
        return MixCandidate(recording, length), None

    def _clean(self, candidate: MixCandidate) -> Clip | Refusal:
        recipe, rate = self._recipe, self._recipe.sample_rate
        try:
            sound = samples(candidate.recording, rate)
        except (InputError, OSError) as error:
            return Refusal("unreadable audio", describe(error))
        part = cleaning.speech(sound, rate) if recipe.trim else slice(None)
        if part is None or not sound.any():
            return Refusal("no speech")
        if recipe.noise_subtraction:  # before trimming, which takes away the best view of the noise
            sound = cleaning.without_noise(sound, rate, recipe.noise_subtraction)
        kept = audio.as_int16(sound[part])
        return Clip(candidate.recording, kept, (len(sound) - len(kept)) / rate)


def _length(path: Path) -> float:
    try:
        return audio.info(path).seconds
    except (InputError, OSError):
        return 0


def _claim(recording: Utterance, claimed: set[Any]) -> Refusal | None:
    key = recording.audio and recording.audio.resolve(), recording.span, recording.channel
    if key in claimed:
        return Refusal("already in the mix")
    claimed.add(key)
    return None
