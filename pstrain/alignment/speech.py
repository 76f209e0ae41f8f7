"""Prepare a corpus for a model's search, and align it. A bad utterance is skipped and reported."""

import logging
import math
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import NamedTuple, TypeVar

from pstrain import parallel
from pstrain.alignment.texts import Texts
from pstrain.arrays import Float32
from pstrain.corpus import causes
from pstrain.corpus.corpus import Corpus
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, describe, some_of
from pstrain.files import Place
from pstrain.frontend.cepstra import cepstra
from pstrain.frontend.settings import FrontEnd
from pstrain.frontend.spool import CepstrumSpool
from pstrain.hmm.alignment import AlignedUtterance, Aligner
from pstrain.hmm.batches import Batch, UtteranceSet, for_search
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.search import Skip, by_cause
from pstrain.model import AcousticModel
from pstrain.text.lexicon import Lexicon
from pstrain.text.phrases import SearchText

log = logging.getLogger(__name__)

Outcome = TypeVar("Outcome")

_MAX_CAUSES = 10
_UNKNOWN_WORD = re.compile(rf"(\S+) is {causes.UNKNOWN_WORD}")
_REMEDIES = {
    causes.UNKNOWN_WORD: "correct the text, or give a --dictionary that has every word",
    causes.UNKNOWN_PHONE: "pronunciations must use the model's phones",
    causes.NO_AUDIO: "an id must be the name of a recording in the folder of audio",
    causes.PRUNED: "check that the text is what was said",
    causes.TOO_SHORT: "check that the recording is whole, and that the text is its own",
}


def read_corpus(corpus: Corpus | None, audio: Place | None, transcription: Place | None) -> Corpus:
    """Return the corpus that a job was given, or else read the one that it names."""
    if corpus is None:
        return Corpus.read(audio, transcription)
    if audio or transcription or not isinstance(corpus, Corpus) or not corpus:
        raise UsageError(
            "corpus must be a Corpus of utterances, in place of audio and transcription"
        )
    return corpus


def report(skipped: Sequence[Skip], n_used: int, noun: str = "utterance") -> None:
    """Warn once of each cause for which utterances were skipped, and fail if no other is left."""
    groups = by_cause(skipped)
    lines = [_describe_group(group, noun) for group in groups[:_MAX_CAUSES]]
    if others := [skip.id for group in groups[_MAX_CAUSES:] for skip in group]:
        lines.append(f"{len(others)} more were skipped for other causes: {some_of(others, 3)}")
    if not n_used:
        raise InputError("\n  ".join([f"no {noun} could be used:", *lines]))
    for line in lines:
        log.warning("%s", line)


def _describe_group(group: Sequence[Skip], noun: str) -> str:
    """Describe skips of one kind: their count, some ids, the first one's reason, and a remedy."""
    first, kind = group[0], causes.kind(group[0].reason)
    if len(group) == 1:
        parts = [f"the {noun} {first.id} was skipped: {first.reason}"]
    else:
        names = some_of([skip.id for skip in group], 3)
        parts = [f"{len(group)} {noun}s were skipped ({names}); the first: {first.reason}"]
        words = Counter(word for skip in group for word in _UNKNOWN_WORD.findall(skip.reason))
        if len(words) > 1:
            parts.append(f"the words are {some_of([word for word, _ in words.most_common()], 8)}")
    return "; ".join([*parts, _REMEDIES[kind]] if kind in _REMEDIES else parts)


class Speech(NamedTuple):
    """A corpus whose cepstra have been computed."""

    usable: UtteranceSet
    warped: Sequence[CepstrumSpool]  # the same utterances' cepstra for each VTLN warp
    seconds: dict[str, float]  # by id, as is the next
    texts: dict[str, SearchText]
    skipped: list[Skip]


@contextmanager
def prepared(
    model: AcousticModel,
    corpus: Iterable[Utterance],
    lexicon: Lexicon,
    texts: Texts,
    jobs: int | None,
    warps: Sequence[FrontEnd] = (),
) -> Iterator[Speech]:
    """Compute a corpus's cepstra, and keep them in temporary files until the block ends."""
    n_threads = jobs or parallel.usable_cores()
    front_ends, rate = (model.front_end, *warps), model.front_end.samprate

    def analyse(utterance: Utterance) -> tuple[ListedUtterance, list[Float32], float] | Skip:
        if isinstance(text := texts[utterance.id], Skip):
            return text
        try:
            listed = for_search(utterance.id, text.words)
            samples = utterance.samples(rate)
            return listed, [cepstra(samples, each) for each in front_ends], len(samples) / rate
        except (InputError, OSError) as error:
            return Skip(utterance.id, describe(error))

    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in front_ends]
        spools, usable, seconds, skipped = list(map(CepstrumSpool, files)), [], {}, []
        for analysed in parallel.ordered_map(analyse, corpus, n_threads):
            if isinstance(analysed, Skip):
                skipped.append(analysed)
                continue
            listed, versions, duration = analysed
            usable.append(listed)
            seconds[listed.entry.id] = duration
            for spool, frames in zip(spools, versions, strict=True):
                spool.add(listed.entry.name, frames)
        inputs = spools[0], model.config.vectors, lexicon, model.phones
        read = {name: text for name, text in texts.items() if isinstance(text, SearchText)}
        yield Speech(UtteranceSet(usable, *inputs, n_threads), spools[1:], seconds, read, skipped)


def align_each(
    speech: Speech, scorer: Scorer, convert: Callable[[Sequence[AlignedUtterance]], list[Outcome]]
) -> tuple[list[Outcome], list[Skip]]:
    """Return what `convert` makes of the alignments, a batch at a time, and the skipped utterances.

    If the speech has cepstra for several VTLN warps, each utterance keeps its likeliest.
    """
    aligner = Aligner(scorer)

    def work(batch: Batch) -> tuple[list[Outcome], list[Skip]]:
        best = aligner.align(batch)
        for source in speech.warped:
            others = aligner.align(batch, replace(batch.chunk, source=source).features())
            best = [max(pair, key=_log_likelihood) for pair in zip(best, others, strict=True)]
        failed = [Skip(result.id, result.problem) for result, _, _ in best if result.problem]
        return convert([aligned for aligned in best if aligned.alignment]), failed

    outcomes, skipped, usable = [], list(speech.skipped), speech.usable
    for done, failed in parallel.ordered_map(work, usable.batches(), usable.n_threads):
        outcomes += done
        skipped += failed
    skipped.sort()
    report(skipped, len(outcomes))
    return outcomes, skipped


def _log_likelihood(aligned: AlignedUtterance) -> float:
    return aligned.result.log_likelihood if aligned.alignment else -math.inf
