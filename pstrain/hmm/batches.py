"""A corpus as the search takes it: chunks of features, each with its sentences."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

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
from pstrain.hmm.graph_compiler import GraphOptions, Vocabulary, compile_sentences
from pstrain.kernels import search
from pstrain.parallel import PinnedToWorker
from pstrain.storage import memo
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)

_BYTES_PER_NODE = 100
NATURAL_SPEECH = GraphOptions(pronunciations=True, pauses=True, bare_ends=True)


@dataclass(eq=False)
class Batch(PinnedToWorker):
    """A chunk of features with its sentences: the unit of parallel work."""

    chunk: Chunk
    vocabulary: Vocabulary
    sentences: list[list[int]]
    problems: dict[int, InputError]  # why an utterance, by its index, cannot be searched
    _kept: tuple[Contexts, Graph, search.Graphs] | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_kept": None}

    def graph(
        self, mdef: ModelDef, contexts: Contexts, features: Float32
    ) -> tuple[Graph, search.Graphs]:
        if self._kept and self._kept[0] == contexts and self._kept[1].mdef is mdef:
            return self._kept[1:]
        self._set_aside_constant(features)
        sentences = [[] if i in self.problems else words for i, words in enumerate(self.sentences)]
        built = graph.build(sentences, self.vocabulary, mdef, contexts)
        result = contexts, built, built.for_search()
        self._kept = result if memo.reserve(self, _BYTES_PER_NODE * len(built.rows)) else None
        return result[1:]

    def _set_aside_constant(self, features: Float32) -> None:
        """Skip utterances whose frames never vary, which would give states a variance of zero."""
        starts = self.chunk.starts
        usable = np.flatnonzero(np.diff(starts) >= FEWEST_FRAMES)
        middles = (starts[usable] + starts[usable + 1]) // 2
        for index in usable[(features[middles] == features[middles + 1]).all(axis=1)].tolist():
            if not np.ptp(features[starts[index] : starts[index + 1]], axis=0).any():
                problem = InputError("its audio is digital silence", kind=Kind.DIGITAL_SILENCE)
                self.problems.setdefault(index, problem)


@memo.remembered(2)
def batches(
    utterances: tuple[ListedUtterance, ...],
    source: CepstrumSource,
    vectors: VectorConfig,
    lexicon: Lexicon,
    phones: tuple[str, ...],
    options: GraphOptions,
    max_frames: int = 0,
) -> tuple[Batch, ...]:
    if not options.aligning:
        _warn_of_missing_markers(utterances, lexicon)
    texts = [utterance.words for utterance in utterances]
    vocabulary, sentences, text_problems = compile_sentences(texts, lexicon, phones, options)
    result = []
    for chunk in feature_store.chunks(tuple(each.entry for each in utterances), source, vectors):
        problems = {}
        for index, n_frame in enumerate(np.diff(chunk.starts).tolist()):
            if problem := text_problems.get(chunk.span.start + index):
                problems[index] = InputError(problem)
            elif n_frame < FEWEST_FRAMES:
                cause = f"its audio is too short: {n_frame} frames"
                problems[index] = InputError(cause, kind=Kind.TOO_SHORT)
            elif 0 < max_frames < n_frame:
                cause = "it has more frames than the limit"
                problems[index] = InputError(cause, kind=Kind.TOO_LONG)
        result.append(Batch(chunk, vocabulary, sentences[chunk.span], problems))
    return tuple(result)


@dataclass(frozen=True, eq=False)
class UtteranceSet:
    """Utterances with all that a search needs besides a model.

    They are searched as natural speech: with any pronunciation, and with or without pauses.
    """

    utterances: Sequence[ListedUtterance]
    source: CepstrumSource
    vectors: VectorConfig
    lexicon: Lexicon
    phones: tuple[str, ...]
    n_threads: int = 1

    def batches(self) -> Sequence[Batch]:
        if not self.utterances:
            return ()
        inputs = self.source, self.vectors, self.lexicon, self.phones
        return batches(tuple(self.utterances), *inputs, NATURAL_SPEECH)

    def of(self, utterances: Iterable[ListedUtterance]) -> "UtteranceSet":
        """Return a set of other utterances, whose cepstra are in the same source."""
        return replace(self, utterances=list(utterances))

    @cached_property
    def lengths(self) -> Ints:
        """The number of frames in each utterance."""
        return np.array([n for batch in self.batches() for n in np.diff(batch.chunk.starts)], int)


def for_search(name: str, words: Sequence[str]) -> ListedUtterance:
    """Return an utterance of the lexicon's `words`, between the sentence markers."""
    return ListedUtterance(ControlEntry(name, name), (START, *words, END))


def _warn_of_missing_markers(utterances: Sequence[ListedUtterance], lexicon: Lexicon) -> None:
    edges = {START, END, *(filler.lower() for filler in lexicon.fillers)}
    bare = [u for u in utterances if not {u.words[0].lower(), u.words[-1].lower()} <= edges]
    if bare:
        log.warning(
            "%d transcripts lack %s or %s, so silence at their ends will count as speech; "
            "the first is %s",
            len(bare), START, END, bare[0].entry.id,
        )  # fmt: skip
