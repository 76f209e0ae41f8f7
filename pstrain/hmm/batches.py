"""Group utterances into batches for Baum-Welch training or forced alignment.

In a batch, the frames of all the utterances lie end to end, and each word is replaced by a number.
`of_words` makes one batch from frames that are already in memory. `batches` divides the utterances
of a corpus into batches, whose features are read only when they are needed.
"""

import logging
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32, Ints
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.errors import InputError, Kind
from pstrain.formats.features.segments import Segment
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
from pstrain.storage import files, memo
from pstrain.text.lexicon import Lexicon
from pstrain.text.search_words import SearchWord

log = logging.getLogger(__name__)

_BYTES_PER_NODE = 100  # an estimate of a graph's size, for the memory budget


class FramesAndWords(NamedTuple):
    """One utterance to align: its feature frames, and its words with their pronunciations.

    No file or dictionary is needed to align it.
    """

    features: Float32  # (n_frame, n_dim): normalised, and with any deltas
    words: Sequence[SearchWord]  # without the sentence markers
    id: str = ""  # only to be copied into the result


class StoredUtterance(NamedTuple):
    """An utterance whose cepstra are stored, and whose words include their pronunciations.

    It can be used in place of a `ListedUtterance`, whose words must be looked up in a dictionary.
    """

    entry: ControlEntry  # names the utterance's cepstra in a `CepstrumSource`
    words: tuple[str | SearchWord, ...]  # only the sentence markers are strings
    forced: tuple[Segment, ...] = ()  # frames whose phones are known, which Baum-Welch obeys

    @classmethod
    def of(
        cls, name: str, words: Sequence[SearchWord], forced: Sequence[Segment] = ()
    ) -> "StoredUtterance":
        return cls(ControlEntry(name, name), (START, *words, END), tuple(forced))


SearchUtterance = ListedUtterance | StoredUtterance


@dataclass(eq=False)
class Sentences:
    """The transcripts of several utterances that are aligned or trained on together.

    Each word is given as its number in `vocabulary`. The frames of the utterances lie end to end in
    a separate array, and `starts` says where each utterance begins in that array.
    """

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

    @cached_property
    def id_checksums(self) -> Ints:
        return np.array([zlib.crc32(files.encode(name)) for name in self.ids], np.int64)

    def graph(
        self, mdef: ModelDef, contexts: Contexts, features: Float32
    ) -> tuple[Graph, search.Graphs]:
        """Return the graph of the phone sequences that the transcripts allow, in two forms.

        The first form is a `Graph`, and the second is for the compiled search code. Both are cached
        for the next pass of training, unless the caches already use too much memory.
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
    """The transcripts of consecutive utterances of a corpus, with access to their features.

    `chunk` reads the features. In parallel work, each task handles one batch.
    """

    chunk: Chunk
    # For each utterance, by its index, that has any: the frames whose phones are known.
    forced: dict[int, Sequence[Segment]] = field(default_factory=dict)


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
    """Make one batch, ready for alignment, of utterances whose frames are in memory.

    `markers` are the silences to put before, after and between the words. `phones` are the base
    phones of the acoustic model.
    """
    texts = [utterance.words for utterance in utterances]
    vocabulary, sentences = compile_words(texts, markers, phones, options)
    ids = [utterance.id for utterance in utterances]
    starts = np.cumsum([0, *(len(utterance.features) for utterance in utterances)], dtype=np.int64)
    return Sentences(ids, starts, vocabulary, sentences, _problems_of_length(starts))


@memo.remembered(1)
def batches(
    utterances: tuple[SearchUtterance, ...],
    source: CepstrumSource,
    vectors: VectorConfig,
    lexicon: Lexicon,
    phones: tuple[str, ...],
    options: GraphOptions,
    max_frames: int = 0,
) -> tuple[Batch, ...]:
    """Divide the utterances of a corpus into batches for Baum-Welch or forced alignment.

    An utterance with more than `max_frames` frames is marked to be skipped. If `max_frames` is 0,
    there is no limit.
    """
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
        batch = Batch(ids, chunk.starts, vocabulary, sentences[chunk.span], problems, chunk)
        for index, utterance in enumerate(utterances[chunk.span]):
            if isinstance(utterance, StoredUtterance) and utterance.forced:
                batch.forced[index] = utterance.forced
        result.append(batch)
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
    """Utterances, with the feature settings and the lexicon that are needed to align them.

    The alignment may choose any pronunciation of a word, and may put a pause between any two words.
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
        """Return a copy of this set that holds `utterances` in place of its own utterances."""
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
