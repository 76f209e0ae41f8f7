"""Utterances in the form that the search takes: batches of frames with their numbered words.

`of_words` makes a batch from frames in memory and words that carry their pronunciations.
`batches` makes those of a whole file list, whose features are read when they are needed.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32, Ints
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.errors import InputError, Kind
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.text.control import ControlEntry
from pstrain.formats.text.transcript import END, START
from pstrain.frontend import feature_store
from pstrain.frontend.feature_store import FEWEST_FRAMES, CepstrumSource, Chunk
from pstrain.frontend.features import VectorConfig
from pstrain.hmm import graph
from pstrain.hmm.graph import Contexts, Graph
from pstrain.hmm.graph_compiler import (
    NATURAL_SPEECH,
    GraphOptions,
    Markers,
    Vocabulary,
    compile_sentences,
    compile_words,
)
from pstrain.kernels import search
from pstrain.parallel import PinnedToWorker
from pstrain.storage import memo
from pstrain.text.lexicon import Lexicon
from pstrain.text.search_words import SearchWord

log = logging.getLogger(__name__)

_BYTES_PER_NODE = 100  # an estimate of a graph's size, for the memory budget


class FramesAndWords(NamedTuple):
    """One utterance to search, with no reference to any file or dictionary."""

    features: Float32  # (n_frame, n_dim): normalised, and with any deltas
    words: Sequence[SearchWord]  # without the sentence markers
    id: str = ""  # only to be copied into the result


class StoredUtterance(NamedTuple):
    """Like a `ListedUtterance`, but with words that carry their pronunciations."""

    entry: ControlEntry  # names the utterance's cepstra in a `CepstrumSource`
    words: tuple[str | SearchWord, ...]  # only the sentence markers are strings

    @classmethod
    def of(cls, name: str, words: Sequence[SearchWord]) -> "StoredUtterance":
        return cls(ControlEntry(name, name), (START, *words, END))


SearchUtterance = ListedUtterance | StoredUtterance


@dataclass(eq=False)
class Sentences:
    """The numbered words of some utterances, whose frames lie end to end in one array."""

    ids: Sequence[str]
    starts: Ints  # (n_utterance + 1,): the first frame of each utterance, and the end of the last
    vocabulary: Vocabulary
    sentences: list[list[int]]  # for each utterance, the numbers of its words and pauses
    problems: dict[int, InputError]  # why an utterance, by its index, cannot be searched
    _cached: tuple[Contexts, Graph, search.Graphs] | None = field(
        default=None, init=False, repr=False
    )

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_cached": None}  # a cluster's worker builds the graph for itself

    def graph(
        self, mdef: ModelDef, contexts: Contexts, features: Float32
    ) -> tuple[Graph, search.Graphs]:
        """Return the graph of the sentences, and the same in the search kernel's form.

        They are cached for the next pass of training, if the memory budget has room.
        """
        if self._cached:
            cached_contexts, built, for_kernel = self._cached
            if cached_contexts == contexts and built.mdef is mdef:
                return built, for_kernel
        self._skip_digital_silence(features)
        sentences = [[] if i in self.problems else words for i, words in enumerate(self.sentences)]
        built = graph.build(sentences, self.vocabulary, mdef, contexts)
        for_kernel = built.for_search()
        has_room = memo.reserve(self, _BYTES_PER_NODE * len(built.rows))
        self._cached = (contexts, built, for_kernel) if has_room else None
        return built, for_kernel

    def _skip_digital_silence(self, features: Float32) -> None:
        """Skip utterances whose frames never vary, which would give states a variance of zero."""
        starts = self.starts
        usable = np.flatnonzero(np.diff(starts) >= FEWEST_FRAMES)
        # Two frames from the middle are a quick test, which nearly every utterance passes.
        middles = (starts[usable] + starts[usable + 1]) // 2
        suspects = usable[(features[middles] == features[middles + 1]).all(axis=1)]
        for index in suspects.tolist():
            if not np.ptp(features[starts[index] : starts[index + 1]], axis=0).any():
                self.problems.setdefault(index, digital_silence())


@dataclass(eq=False)
class Batch(Sentences, PinnedToWorker):
    """The sentences of one chunk of a file list. It is the unit of parallel work."""

    chunk: Chunk


def too_short(n_frame: int) -> InputError:
    """Return the error for an utterance with fewer than `FEWEST_FRAMES` frames."""
    return InputError(f"its audio is too short: {n_frame} frames", kind=Kind.TOO_SHORT)


def digital_silence() -> InputError:
    """Return the error for an utterance whose frames are all the same."""
    return InputError("its audio is digital silence", kind=Kind.DIGITAL_SILENCE)


def of_words(
    utterances: Sequence[FramesAndWords],
    markers: Markers,
    phones: Sequence[str],
    options: GraphOptions,
) -> Sentences:
    """Return the sentences of utterances whose frames are in memory. `phones` are the model's."""
    texts = [utterance.words for utterance in utterances]
    vocabulary, sentences = compile_words(texts, markers, phones, options)
    ids = [utterance.id for utterance in utterances]
    starts = np.cumsum([0, *(len(utterance.features) for utterance in utterances)], dtype=np.int64)
    return Sentences(ids, starts, vocabulary, sentences, _problems_of_length(starts))


@memo.remembered(2)
def batches(
    utterances: tuple[SearchUtterance, ...],
    source: CepstrumSource,
    vectors: VectorConfig,
    lexicon: Lexicon,
    phones: tuple[str, ...],
    options: GraphOptions,
    max_frames: int = 0,
) -> tuple[Batch, ...]:
    """Return the batches of a file list. `max_frames` limits an utterance, unless it is 0."""
    if not options.aligning:
        _warn_of_missing_markers(utterances, lexicon)
    texts = [utterance.words for utterance in utterances]
    vocabulary, sentences, text_problems = compile_sentences(texts, lexicon, phones, options)
    entries = tuple(utterance.entry for utterance in utterances)
    result = []
    for chunk in feature_store.chunks(entries, source, vectors):
        problems = _problems_of_length(chunk.starts, max_frames)
        for index in range(len(chunk.entries)):
            if problem := text_problems.get(chunk.span.start + index):
                problems[index] = problem
        ids = [entry.id for entry in chunk.entries]
        result.append(Batch(ids, chunk.starts, vocabulary, sentences[chunk.span], problems, chunk))
    return tuple(result)


def _problems_of_length(starts: Ints, max_frames: int = 0) -> dict[int, InputError]:
    problems = {}
    for index, n_frame in enumerate(np.diff(starts).tolist()):
        if n_frame < FEWEST_FRAMES:
            problems[index] = too_short(n_frame)
        elif 0 < max_frames < n_frame:
            problems[index] = InputError("it has more frames than the limit", kind=Kind.TOO_LONG)
    return problems


@dataclass(frozen=True, eq=False)
class UtteranceSet:
    """Utterances with all that a search needs besides a model.

    They are searched as natural speech: with any pronunciation, and with or without pauses.
    """

    utterances: Sequence[SearchUtterance]
    source: CepstrumSource
    vectors: VectorConfig
    lexicon: Lexicon
    phones: tuple[str, ...]
    n_threads: int = 1

    def batches(self) -> Sequence[Batch]:
        if not self.utterances:
            return ()
        utterances = tuple(self.utterances)
        return batches(
            utterances, self.source, self.vectors, self.lexicon, self.phones, NATURAL_SPEECH
        )

    def of(self, utterances: Iterable[SearchUtterance]) -> "UtteranceSet":
        """Return a set of other utterances, whose cepstra are in the same source."""
        return replace(self, utterances=list(utterances))

    @cached_property
    def lengths(self) -> Ints:
        """The number of frames in each utterance."""
        return np.array([n for batch in self.batches() for n in np.diff(batch.starts)], int)


def _warn_of_missing_markers(utterances: Sequence[SearchUtterance], lexicon: Lexicon) -> None:
    silences = {START, END, *(filler.lower() for filler in lexicon.fillers)}
    bare = [
        utterance
        for utterance in utterances
        if isinstance(utterance, ListedUtterance)
        and not {utterance.words[0].lower(), utterance.words[-1].lower()} <= silences
    ]
    if bare:
        log.warning(
            "%d transcripts lack %s or %s, so silence at their ends will count as speech; "
            "the first is %s",
            len(bare), START, END, bare[0].entry.id,
        )  # fmt: skip
