"""Take a corpus through a model's search. A bad utterance is skipped and reported."""

import logging
import re
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import NamedTuple, TypeVar

from pstrain import parallel, progress_bar
from pstrain.alignment.texts import Texts
from pstrain.arrays import Float32
from pstrain.corpus import causes
from pstrain.corpus.corpus import Corpus
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, describe, some_of
from pstrain.files import Place
from pstrain.frontend.recording import Recording
from pstrain.frontend.settings import FrontEnd
from pstrain.frontend.spool import CepstrumSpool
from pstrain.hmm.batches import UtteranceSet, for_search
from pstrain.hmm.search import Skip, by_cause
from pstrain.model import AcousticModel
from pstrain.progress_bar import Advance, ignore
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


def each_recording(
    corpus: Sequence[Utterance],
    texts: Texts,
    sound_of: Callable[[Utterance], Recording],
    work: Callable[[Recording, SearchText, int, Advance], Outcome],
    n_threads: int,
    advance: Advance = ignore,
) -> Iterator[tuple[Utterance, Outcome | Skip]]:
    """Yield each utterance with what `work` makes of its sound and its text, or why it failed.

    `work` also gets a number of threads, and a function for its progress. Short recordings are
    taken side by side. Long ones take turns, each on all the threads.
    """
    turn, own = threading.Lock(), progress_bar.part(advance, 1 / max(1, len(corpus)))

    def attempt(utterance: Utterance) -> Outcome | Skip:
        if isinstance(text := texts[utterance.id], Skip):
            return text
        try:
            sound = sound_of(utterance)
            with turn if sound.is_long else nullcontext():
                return work(sound, text, n_threads if sound.is_long else 1, own)
        except (InputError, OSError) as error:
            return Skip(utterance.id, describe(error))

    return zip(corpus, parallel.ordered_map(attempt, corpus, n_threads), strict=True)


class Speech(NamedTuple):
    """A corpus whose cepstra have been computed."""

    usable: UtteranceSet
    warped: Sequence[CepstrumSpool]  # the same utterances' cepstra for each VTLN warp
    seconds: dict[str, float]  # by id
    skipped: list[Skip]


@contextmanager
def prepared(
    model: AcousticModel,
    corpus: Sequence[Utterance],
    lexicon: Lexicon,
    texts: Texts,
    n_threads: int,
    warps: Sequence[FrontEnd] = (),
) -> Iterator[Speech]:
    """Compute a corpus's cepstra, and keep them in temporary files until the block ends."""
    front_ends = (model.front_end, *warps)
    sound_of = partial(Recording.of_utterance, rate=model.front_end.samprate)

    def analyse(
        sound: Recording, text: SearchText, *_: object
    ) -> tuple[SearchText, list[Float32], float]:
        return text, sound.cepstra(front_ends), sound.seconds

    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in front_ends]
        spools, usable, seconds, skipped = list(map(CepstrumSpool, files)), [], {}, []
        for utterance, analysed in each_recording(corpus, texts, sound_of, analyse, n_threads):
            if isinstance(analysed, Skip):
                skipped.append(analysed)
                continue
            text, versions, seconds[utterance.id] = analysed
            usable.append(for_search(utterance.id, text.words))
            for spool, frames in zip(spools, versions, strict=True):
                spool.add(utterance.id, frames)
        inputs = spools[0], model.config.vectors, lexicon, model.phones
        yield Speech(UtteranceSet(usable, *inputs, n_threads), spools[1:], seconds, skipped)
