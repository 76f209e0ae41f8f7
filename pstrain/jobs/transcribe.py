"""The function behind `pstrain transcribe`, which recognises speech in files or a stream."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from pstrain import parallel
from pstrain.calls import public
from pstrain.corpus import channel_speakers, layouts
from pstrain.corpus.utterance import Utterance
from pstrain.decoding import confidence, grammars
from pstrain.decoding.recognizer import Recognizer
from pstrain.errors import UsageError
from pstrain.model import AcousticModel, as_model
from pstrain.reporting import progress_bar
from pstrain.reporting.faults import Skip
from pstrain.storage.files import Place
from pstrain.text.dictionaries import Dictionaries, names_of
from pstrain.timings.output import TRANSCRIPTS, Destination, as_text, checked_format
from pstrain.timings.timed_text import Transcript
from pstrain.transcription import crosstalk, recordings, stopping, streaming


@dataclass(frozen=True)
class Transcription:
    """The result of `transcribe`: the recognised words, and why any recordings were skipped.

    `str()` of this object gives the transcripts in the chosen output format, as the command prints
    them.
    """

    transcripts: list[Transcript]
    skipped: list[Skip]
    format: str

    def __str__(self) -> str:
        with_ids = len(self.transcripts) + len(self.skipped) > 1
        return as_text(self.transcripts, self.format, with_ids=with_ids)


@public
def transcribe(
    model: AcousticModel | Place,
    audio: Place | Sequence[Place],
    *,
    dictionary: Dictionaries | None = None,
    lm: Place | None = None,
    grammar: Place | None = None,
    keywords: Place | None = None,
    min_confidence: float | None = None,
    adapt: bool = False,
    channels: bool = False,
    output: Place | None = None,
    format: str | None = None,
    rate: int | None = None,
    jobs: int | None = None,
    progress: TextIO | None = None,
    live: TextIO | None = None,
) -> Transcription:
    """Recognise the speech in audio files or folders, and return the transcripts.

    They are also written to `output`, if it is given. With `adapt`, the model is adapted to each
    speaker after a first decoding pass, and the audio is decoded again. With `channels`, each
    channel of a recording is a speaker, and gets a transcript of its own.

    A sentence of the `grammar`, or a keyword, is dropped if its confidence is below
    `min_confidence`. The default is 0.5, except for keywords that have a threshold.

    `audio` may also be a live stream: "-" for standard input, or a named pipe. A stream's words are
    printed on the text stream `live` as they are recognised. `rate` is the sample rate in Hz of a
    stream that has no header.
    """
    if adapt and keywords:
        raise UsageError("--adapt needs all of the words, which keywords do not give")
    confidence.check_minimum(min_confidence, applies=bool(grammar or keywords))
    places = [audio] if isinstance(audio, str | os.PathLike) else audio
    is_stream = any(map(streaming.is_stream, places))
    if is_stream and (adapt or len(places) > 1):
        raise UsageError("a stream is decoded once, by itself: leave out --adapt and other audio")
    if is_stream and channels:
        raise UsageError("--channels needs a file: a stream's channels are mixed")
    if rate is not None:
        if not is_stream:
            raise UsageError("--rate is for a raw stream; a file states its own")
        streaming.check_rate(rate)

    if is_stream:
        utterances = [Utterance(streaming.ID, None)]
    else:
        utterances = layouts.recordings(list(map(Path, places)))
    if channels:
        utterances = list(channel_speakers.each_channel(utterances))
    destination = None
    if output:
        destination = Destination(TRANSCRIPTS, Path(output), format, utterances)
        grammar_files = grammars.files_of(Path(grammar)) if grammar else []
        destination.check([lm, keywords, *grammar_files, *names_of(dictionary)])
        format = destination.format
    else:
        format = checked_format(TRANSCRIPTS, None, format, utterances)
    acoustic_model = as_model(model)
    if adapt:
        acoustic_model = acoustic_model.remembering_frames()

    def load(n_worker: int) -> Recognizer:
        return Recognizer(
            acoustic_model, dictionary, lm, grammar, n_worker,
            keywords=keywords, min_confidence=min_confidence,
        )  # fmt: skip

    if is_stream:
        # In this order, the decoder has removed its files before a signal ends the process.
        with streaming.opened(places[0]) as source, stopping.until_signalled(source) as stream:
            with stopping.hangup_blocked():
                loaded = load(1)
            with loaded as recognizer:
                whole = streaming.follow(recognizer, stream, rate, destination, format, live)
        return Transcription([whole], [], format)

    n_threads = jobs or parallel.usable_cores()
    with progress_bar.shown(progress) as advance:
        divided, skipped = recordings.divide_all(
            utterances, acoustic_model.front_end, n_threads, has_grammar=grammar is not None
        )
        n_segment = sum(len(recording.segments) for recording in divided)
        n_worker = max(1, min(n_threads, n_segment))
        with load(n_worker) as recognizer:
            transcripts = recordings.transcribe_all(
                recognizer, divided, n_threads, advance, adapt=adapt
            )
    transcripts = list(crosstalk.removed(transcripts, utterances))
    if destination:
        destination.write(transcripts)
    return Transcription(transcripts, skipped, format)
