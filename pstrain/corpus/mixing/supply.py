"""Supply a mix with the utterances of one source: filtered, shuffled and cleaned."""

import random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pstrain import parallel
from pstrain.corpus import cleaning
from pstrain.corpus.corpus import Corpus
from pstrain.corpus.mixing.filters import Filters, Refusal
from pstrain.corpus.mixing.recipe import MixSource, Recipe
from pstrain.corpus.mixing.report import Dropped
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, describe
from pstrain.formats.audio import audio_file
from pstrain.formats.text.table import folded
from pstrain.text import oov
from pstrain.text.lexicon import Lexicon


class Clip(NamedTuple):
    """An utterance with its cleaned audio, at the mix's sample rate."""

    utterance: Utterance
    samples: NDArray[np.int16]
    trimmed_seconds: float


class Supply:
    """The utterances that one source offers to a mix, and those that it has dropped."""

    def __init__(
        self,
        source: MixSource,
        corpus: Corpus,
        recipe: Recipe,
        lexicon: Lexicon | None,
        claimed: set[Any],
        n_threads: int,
    ) -> None:
        """Filter and shuffle the utterances of `corpus`. Their audio is cleaned later, on demand.

        `claimed` identifies the audio that earlier sources have offered. An utterance with the same
        audio is dropped, and the audio of the others is added to `claimed`.
        """
        self.source = source
        self._recipe = recipe
        self.dropped: list[Dropped] = []
        self.candidates: list[Utterance] = []
        self.seconds: dict[str, float] = {}  # by id, for each utterance with readable audio
        self._n_used = 0  # of the candidates
        self._claimed = claimed
        self._n_threads = n_threads
        self._untranscribed = corpus.untranscribed
        if lexicon:
            guess = recipe.unknown_words == oov.GUESS
            oov.complete(lexicon, (utterance.text for utterance in corpus), guess=guess)
        filters = Filters(source, corpus, recipe.script, lexicon)
        faults = parallel.ordered_map(self._measure, corpus, n_threads)
        for utterance, fault in zip(corpus, faults, strict=True):
            refusal = filters.refusal(utterance) or fault or _claim(utterance, claimed)
            if refusal:
                self._drop(utterance, refusal)
            else:
                self.candidates.append(utterance)
        random.Random(f"{recipe.seed} {source.name}").shuffle(self.candidates)
        self._cleaned = parallel.ordered_map(self._clean, self.candidates, n_threads)

    def speaker(self, utterance: Utterance) -> str:
        """Return an utterance's speaker in the mix. A source's unnamed speakers count as one."""
        return folded(utterance.speaker or "") or self.source.name

    def next_clip(self) -> Clip | None:
        """Return the next usable clip, or None if the source has run out."""
        for result in self._cleaned:
            self._n_used += 1
            if isinstance(result, Clip):
                return result
            self._drop(self.candidates[self._n_used - 1], result)
        return None

    def all_dropped(self) -> list[Dropped]:
        """Drop the utterances that were not drawn, and return everything that was dropped.

        Call this only once, after the supplies of all the sources have been made.
        """
        for utterance in self.candidates[self._n_used :]:
            self._drop(utterance, Refusal("more than its share"))
        # Sources may share an audio folder. A file without text here may have text in another one.
        offered = {path for path, *_ in self._claimed}
        paths = [path for path in self._untranscribed if path.resolve() not in offered]
        self._claimed.update((path.resolve(), None) for path in paths)  # to list each only once
        headers = parallel.ordered_map(audio_file.readable_info, paths, self._n_threads)
        for path, header in zip(paths, headers, strict=True):
            name = self.source.name
            seconds = header.seconds if header else 0
            self.dropped.append(Dropped(name, path.stem, seconds, "no transcript", str(path)))
        return self.dropped

    def nothing_left(self) -> InputError:
        """Return the error for a source of which every utterance was dropped."""
        reasons = ", ".join(sorted({dropped.reason for dropped in self.dropped}))
        first = self.dropped[0]
        example = f" ({first.id}: {first.detail})" if first.detail else ""
        return InputError(f"all of {self.source.name} was dropped: {reasons}{example}")

    def _drop(self, utterance: Utterance, refusal: Refusal) -> None:
        seconds = self.seconds.get(utterance.id, 0)
        self.dropped.append(Dropped(self.source.name, utterance.id, seconds, *refusal))

    def _measure(self, utterance: Utterance) -> Refusal | None:
        """Record an utterance's length, and return any fault that its audio's header shows."""
        if utterance.audio is None:
            return Refusal("no audio")
        try:
            header = audio_file.info(utterance.audio)
            self.seconds[utterance.id] = utterance.duration(header)
        except (InputError, OSError) as error:
            return Refusal("unreadable audio", describe(error))
        if header.rate < self._recipe.sample_rate:
            return Refusal("low sample rate", f"{header.rate:g} Hz; lower the recipe's sample_rate")
        return None

    def _clean(self, utterance: Utterance) -> Clip | Refusal:
        """Read an utterance's audio, subtract noise and trim it, as the recipe asks."""
        recipe = self._recipe
        rate = recipe.sample_rate
        try:
            samples = utterance.samples(rate)
        except InputError as error:
            return Refusal("unreadable audio", str(error))
        spoken = cleaning.speech(samples, rate) if recipe.trim else slice(None)
        if spoken is None or not samples.any():
            return Refusal("no speech")
        strength = self.source.noise_subtraction
        if strength is None:
            strength = recipe.noise_subtraction
        # Subtract before trimming, because the silent ends give the best estimate of the noise.
        if strength:
            samples = cleaning.without_noise(samples, rate, strength)
        kept = audio_file.as_int16(samples[spoken])
        return Clip(utterance, kept, (len(samples) - len(kept)) / rate)


def _claim(utterance: Utterance, claimed: set[Any]) -> Refusal | None:
    """Add an utterance's audio to `claimed`, or refuse the utterance if it is there already."""
    key = utterance.sound_key()
    if key in claimed:
        return Refusal("already in the mix")
    claimed.add(key)
    return None
