"""Label speech with HMMs or senones, from a transcript or a saved state segmentation.

No alignment is run here.
"""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pstrain.arrays import Int32
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.errors import InputError
from pstrain.formats.features import segments
from pstrain.formats.model.mdef import ModelDef
from pstrain.hmm import graph
from pstrain.hmm.graph_compiler import GraphOptions, compile_sentences
from pstrain.hmm.search import Result, SearchSummary
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)


def literal_rows(
    utterances: Sequence[ListedUtterance], lexicon: Lexicon, mdef: ModelDef
) -> list[Int32]:
    """Return the sequence of HMMs in each utterance, as rows of the model definition.

    The transcript is taken exactly as written, with no optional silences or other pronunciations.
    An utterance with an unknown word gets a warning and an empty sequence.
    """
    texts = [utterance.words for utterance in utterances]
    vocabulary, sentences, problems = compile_sentences(texts, lexicon, mdef.phones, GraphOptions())
    if not utterances:
        return []
    summary = SearchSummary()
    summary.add(
        Result(utterance.entry.id, 0, 0, 1, problems.get(index))
        for index, utterance in enumerate(utterances)
    )
    for skip in summary.skipped:
        log.warning("%s was skipped: %s", *skip)
    summary.check()
    built = graph.build(sentences, vocabulary, mdef, graph.Contexts())
    return np.split(built.rows, built.node_starts[1:-1])


def segmented_senones(path: Path, rows: Int32, mdef: ModelDef) -> Iterator[tuple[Int32, Int32]]:
    """Read a .v8_seg state segmentation, and yield two pairs of (frame indices, senones).

    The first pair gives every frame its context-independent senone. The second gives the
    context-dependent senone, for the frames where that differs. `rows` is the utterance's sequence
    of HMMs, from `literal_rows`.
    """
    labels, phone_starts = segments.read_v8(path)
    phones, states = np.divmod(labels, mdef.n_state)
    places = np.cumsum(phone_starts) - 1
    if (
        phone_starts.sum() != len(rows)
        or not phone_starts[0]
        or (mdef.triphones[rows[places], 0] != phones).any()
    ):
        cause = "its phones are not the transcript's; use the aligner's -outsent as the transcript"
        raise InputError(cause, path)
    frames = np.arange(len(labels), dtype=np.int32)
    ci = mdef.senones[phones, states]
    cd = mdef.senones[rows[places], states]
    yield frames, ci
    yield frames[cd != ci], cd[cd != ci]
