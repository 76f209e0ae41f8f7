"""Take a corpus through a model's search. A bad utterance is skipped."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import NamedTuple, TypeVar

from pstrain import parallel
from pstrain.alignment.texts import Texts
from pstrain.arrays import Float32
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.frontend.recording import Recording
from pstrain.frontend.settings import FrontEnd
from pstrain.frontend.spool import CepstrumSpool
from pstrain.hmm.batches import StoredUtterance, UtteranceSet
from pstrain.model import AcousticModel
from pstrain.reporting import progress_bar
from pstrain.reporting.faults import Skip
from pstrain.reporting.progress_bar import Advance, ignore
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import Lexicon

Outcome = TypeVar("Outcome")
AnyRecording = TypeVar("AnyRecording", bound=Recording)


def each_recording(
    corpus: Sequence[Utterance],
    texts: Texts,
    sound_of: Callable[[Utterance], AnyRecording],
    work: Callable[[AnyRecording, SearchText, int, Advance], Outcome],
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
            return Skip.of(utterance.id, error)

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
            usable.append(StoredUtterance.of(utterance.id, text.words))
            for spool, frames in zip(spools, versions, strict=True):
                spool.add(utterance.id, frames)
        inputs = spools[0], model.config.vectors, lexicon, model.phones
        yield Speech(UtteranceSet(usable, *inputs, n_threads), spools[1:], seconds, skipped)
