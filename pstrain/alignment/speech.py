"""Read and process the audio of a corpus on several threads, skipping unusable utterances."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import NamedTuple, TypeVar

from pstrain import parallel
from pstrain.alignment import forced_phones
from pstrain.alignment.texts import Texts
from pstrain.arrays import Float32
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.frontend.feature_store import CepstrumSpool
from pstrain.frontend.recording import Recording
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
    """Yield each utterance with the result of `work`, or with the reason why it was skipped.

    `sound_of` opens an utterance's audio. `work` gets that audio, the text, a number of threads,
    and a function to report its progress. Short recordings are processed side by side, on one
    thread each. Long ones are processed one at a time, on all the threads.
    """
    long_recording_lock = threading.Lock()
    advance_one = progress_bar.part(advance, 1 / max(1, len(corpus)))

    def attempt(utterance: Utterance) -> Outcome | Skip:
        text = texts[utterance.id]
        if isinstance(text, Skip):
            return text
        try:
            sound = sound_of(utterance)
            with long_recording_lock if sound.is_long else nullcontext():
                return work(sound, text, n_threads if sound.is_long else 1, advance_one)
        except (InputError, OSError) as error:
            return Skip.of(utterance.id, error)

    return zip(corpus, parallel.ordered_map(attempt, corpus, n_threads), strict=True)


class Speech(NamedTuple):
    """A corpus whose cepstra have been computed."""

    usable: UtteranceSet
    seconds: dict[str, float]  # the length of each usable utterance, by id
    skipped: list[Skip]


@contextmanager
def prepared(
    model: AcousticModel,
    corpus: Sequence[Utterance],
    lexicon: Lexicon,
    texts: Texts,
    n_threads: int,
    *,
    upsamples: bool = False,
) -> Iterator[Speech]:
    """Compute a corpus's cepstra, and keep them in a temporary file during the `with` block.

    `upsamples` allows audio at a lower sample rate than the model's.
    """
    sound_of = partial(Recording.of_utterance, rate=model.front_end.samprate, upsamples=upsamples)

    def analyse(
        sound: Recording, text: SearchText, *_: object
    ) -> tuple[SearchText, Float32, float]:
        (cepstra,) = sound.cepstra([model.front_end])
        return text, cepstra, sound.seconds

    with tempfile.TemporaryFile(buffering=0) as file:
        spool = CepstrumSpool(file)
        stored = []
        seconds = {}
        skipped = []
        for utterance, outcome in each_recording(corpus, texts, sound_of, analyse, n_threads):
            if isinstance(outcome, Skip):
                skipped.append(outcome)
                continue
            text, cepstra, duration = outcome
            spool.add(utterance.id, cepstra)
            forced = []
            if utterance.marks:
                stretches = forced_phones.of_marks(utterance.marks.within(utterance.span), text)
                forced = forced_phones.in_frames(stretches, model.front_end, len(cepstra))
            stored.append(StoredUtterance.of(utterance.id, text.words, forced))
            seconds[utterance.id] = duration
        usable = UtteranceSet(stored, spool, model.config.vectors, lexicon, model.phones, n_threads)
        yield Speech(usable, seconds, skipped)
