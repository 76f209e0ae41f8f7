"""Prepare the utterances of one source corpus for `pstrain mix`.

They are filtered and shuffled. If the user asks for it, their noise is subtracted and the silence
at their ends is trimmed.
"""

import itertools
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
from pstrain.errors import InputError
from pstrain.formats.audio import audio_file, mp3
from pstrain.formats.text.table import folded
from pstrain.reporting import faults
from pstrain.text import oov
from pstrain.text.lexicon import Lexicon

_GROUP = 64  # headers that a thread reads at a time; one alone takes less than handing it over


class Clip(NamedTuple):
    """An utterance with its audio as it goes into the mixed corpus.

    The audio has been resampled, and has had any noise subtraction and trimming.
    """

    utterance: Utterance
    samples: NDArray[np.int16]
    trimmed_seconds: float


class Supply:
    """Hands out the usable utterances of one source corpus to `pstrain mix`, one at a time.

    It also records which utterances were dropped, and why.
    """

    def __init__(
        self,
        source: MixSource,
        corpus: Corpus,
        recipe: Recipe,
        lexicon: Lexicon | None,
        claimed: set[Any],
        n_threads: int,
    ) -> None:
        """Filter and shuffle the utterances of `corpus`. Their samples are read later.

        The set `claimed` is shared by all the source corpora, so that no audio is used twice. An
        utterance whose audio is in the set already is dropped. The audio of each accepted utterance
        is added to it.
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
        listed = list(corpus)
        groups = (listed[first : first + _GROUP] for first in range(0, len(listed), _GROUP))
        measured = parallel.ordered_map(
            lambda group: list(map(self._measure, group)), groups, n_threads
        )
        audio_faults = itertools.chain.from_iterable(measured)
        for utterance, fault in zip(corpus, audio_faults, strict=True):
            refusal = filters.refusal(utterance) or fault or _claim(utterance, claimed)
            if refusal:
                self._drop(utterance, refusal)
            else:
                self.candidates.append(utterance)
        random.Random(f"{recipe.seed} {source.name}").shuffle(self.candidates)
        self._cleaned = parallel.ordered_map(self._clean, self.candidates, n_threads)

    def speaker(self, utterance: Utterance) -> str:
        """Return the name that an utterance's speaker has in the mixed corpus.

        Utterances without a speaker all get the name of their source corpus.
        """
        return folded(utterance.speaker or "") or self.source.name

    def next_clip(self) -> Clip | None:
        """Return the next usable utterance with its audio, or None if this corpus has no more."""
        for result in self._cleaned:
            self._n_used += 1
            if isinstance(result, Clip):
                return result
            self._drop(self.candidates[self._n_used - 1], result)
        return None

    def all_dropped(self) -> list[Dropped]:
        """Return everything in this source corpus that was left out of the mixed corpus.

        That includes the utterances that `next_clip` never reached, and the audio files without a
        transcript. Call this only once, after a Supply has been made for every source corpus.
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
        """Return an error that says that all of this source corpus was dropped, and why."""
        reasons = ", ".join(sorted({dropped.reason for dropped in self.dropped}))
        first = self.dropped[0]
        example = f" ({first.id}: {first.detail})" if first.detail else ""
        return InputError(f"all of {self.source.name} was dropped: {reasons}{example}")

    def _drop(self, utterance: Utterance, refusal: Refusal) -> None:
        seconds = self.seconds.get(utterance.id, 0)
        self.dropped.append(Dropped(self.source.name, utterance.id, seconds, *refusal))

    def _measure(self, utterance: Utterance) -> Refusal | None:
        """Read the header of an utterance's audio, and store its duration in `self.seconds`.

        Return a reason to drop the utterance if the audio is missing, unreadable or of too low a
        sample rate. Otherwise return None.
        """
        if utterance.audio is None:
            return Refusal("no audio")
        try:
            header = mp3.stated_info(utterance.audio) or audio_file.info(utterance.audio)
            self.seconds[utterance.id] = utterance.duration(header)
        except (InputError, OSError) as error:
            return Refusal("unreadable audio", str(faults.of_one_utterance(error)))
        if header.rate < self._recipe.sample_rate:
            return Refusal("low sample rate", f"{header.rate:g} Hz; lower the recipe's sample_rate")
        return None

    def _clean(self, utterance: Utterance) -> Clip | Refusal:
        """Read an utterance's audio, subtract noise and trim silence, as the settings ask.

        Return the result, or the reason why the utterance must be dropped.
        """
        recipe = self._recipe
        rate = recipe.sample_rate
        try:
            samples = utterance.samples(rate)
        except InputError as error:
            return Refusal("unreadable audio", str(faults.of_one_utterance(error)))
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
    """Mark an utterance's audio as used in the mixed corpus, by adding it to `claimed`.

    If it is there already, return a reason to drop the utterance. Otherwise return None.
    """
    key = utterance.sound_key()
    if key in claimed:
        return Refusal("already in the mix")
    claimed.add(key)
    return None
