"""Transcribe files and folders of recordings."""

import contextlib
import os
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from pstrain import parallel
from pstrain.adaptation import methods
from pstrain.alignment import speech
from pstrain.alignment.texts import Texts
from pstrain.calls import public
from pstrain.corpus import layouts
from pstrain.corpus.utterance import Utterance
from pstrain.decoding import grammars
from pstrain.decoding.recognizer import FilesOf, Hypothesis, Recognizer
from pstrain.errors import InputError, UsageError
from pstrain.formats.model import mllr
from pstrain.model import AcousticModel, as_model
from pstrain.reporting import progress_bar
from pstrain.reporting.faults import Skip, report_skips
from pstrain.reporting.progress_bar import Advance
from pstrain.storage.files import Place
from pstrain.text import alternatives
from pstrain.text.dictionaries import Dictionaries, names_of
from pstrain.transcription import dividing, sentences, stopping, streaming, transcripts
from pstrain.transcription.dividing import Divided
from pstrain.transcription.recognizers import Recognizers
from pstrain.transcription.sentences import Heard
from pstrain.transcription.transcripts import Destination, Transcript


@dataclass(frozen=True)
class Transcription:
    """What was heard in each recording, and why others could not be read."""

    transcripts: list[Transcript]
    skipped: list[Skip]
    format: str

    def __str__(self) -> str:
        with_ids = len(self.transcripts) + len(self.skipped) > 1
        return transcripts.as_text(self.transcripts, self.format, with_ids=with_ids)


@public
def transcribe(
    model: AcousticModel | Place,
    audio: Place | Sequence[Place],
    *,
    dictionary: Dictionaries | None = None,
    lm: Place | None = None,
    grammar: Place | None = None,
    keywords: Place | None = None,
    adapt: bool = False,
    output: Place | None = None,
    format: str | None = None,
    rate: int | None = None,
    jobs: int | None = None,
    progress: TextIO | None = None,
    live: TextIO | None = None,
) -> Transcription:
    """Return the words of files or folders of recordings, and write them to any `output`.

    With `adapt`, each speaker is fitted to the first result, and then decoded again. The audio "-"
    is standard input, whose raw samples have the `rate`, and whose words go to `live` as they come.
    A named pipe is read in the same way.
    """
    if adapt and keywords:
        raise UsageError("--adapt needs all of the words, which keywords do not give")
    places = [audio] if isinstance(audio, str | os.PathLike) else audio
    is_stream = any(map(streaming.is_stream, places))
    if is_stream and (adapt or len(places) > 1):
        raise UsageError("a stream is decoded once, by itself: leave out --adapt and other audio")
    if rate is not None:
        if not is_stream:
            raise UsageError("--rate is for a raw stream; a file states its own")
        streaming.check_rate(rate)

    if is_stream:
        recordings = [Utterance(streaming.ID, None)]
    else:
        recordings = layouts.recordings(list(map(Path, places)))
    target = Path(output) if output else None
    format = transcripts.checked_format(target, format, len(recordings))
    destination = Destination(target, format, recordings) if target else None
    if destination:
        grammar_files = grammars.files_of(Path(grammar)) if grammar else []
        destination.check([lm, keywords, *grammar_files, *names_of(dictionary)])
    acoustic_model = as_model(model)

    def load(n_worker: int) -> contextlib.closing[Recognizers]:
        first = Recognizer(acoustic_model, dictionary, lm, grammar, n_worker, keywords=keywords)
        return contextlib.closing(Recognizers(first, grammar))

    if is_stream:
        # In this order, the decoder has removed its files before a signal ends the process.
        with streaming.opened(places[0]) as source, stopping.until_signalled(source) as stream:
            with stopping.hangup_blocked():
                loaded = load(1)
            with loaded as recognizers:
                whole = streaming.follow(recognizers, stream, rate, destination, format, live)
        return Transcription([whole], [], format)

    n_threads = jobs or parallel.usable_cores()
    with progress_bar.shown(progress) as advance:
        divided, skipped = _divide_all(recordings, acoustic_model, grammar is not None, n_threads)
        n_part = sum(len(each.parts) for each in divided)
        with load(max(1, min(n_threads, n_part))) as recognizers:
            heard = _transcribe_all(recognizers, divided, adapt, n_threads, advance)
    if destination:
        destination.write(heard)
    return Transcription(heard, skipped, format)


def _divide_all(
    recordings: Sequence[Utterance], model: AcousticModel, has_grammar: bool, n_threads: int
) -> tuple[list[Divided], list[Skip]]:
    """Divide the recordings that can be read, and report the others."""

    def attempt(whole: Utterance) -> Divided | Skip:
        try:
            return dividing.divide(whole, model.front_end, has_grammar=has_grammar)
        except (InputError, OSError) as error:
            return Skip.of(whole.id, error)

    outcomes = list(parallel.ordered_map(attempt, recordings, n_threads))
    divided = [outcome for outcome in outcomes if isinstance(outcome, Divided)]
    skipped = [outcome for outcome in outcomes if isinstance(outcome, Skip)]
    report_skips(skipped, len(divided), "recording")
    return divided, skipped


def _transcribe_all(
    recognizers: Recognizers,
    divided: list[Divided],
    adapt: bool,
    n_threads: int,
    advance: Advance,
) -> list[Transcript]:
    each_pass = progress_bar.part(advance, 1 / 2 if adapt else 1)
    heard = _decode(recognizers.first, divided, each_pass)
    if recognizers.has_grammar:
        divided = [_with_whole_sentences(recognizers, each, heard) for each in divided]
    if adapt:
        with tempfile.TemporaryDirectory(prefix="pstrain-") as folder:
            parts = [part for each in divided for part in each.parts]
            files_of = _fit_speakers(recognizers.first, parts, heard, Path(folder), n_threads)
            heard = _decode(recognizers.first, divided, each_pass, files_of)
    return [_transcript(each, heard) for each in divided]


def _decode(
    recognizer: Recognizer,
    divided: Sequence[Divided],
    advance: Advance,
    files_of: FilesOf = lambda part: {},
) -> dict[str, Hypothesis]:
    """Return the result for each part, by its id."""
    parts = [part for each in divided for part in each.parts]
    hypotheses = recognizer.transcribe_all(parts, files_of, lambda _: advance(1 / len(parts)))
    return {part.id: hypothesis for part, hypothesis in zip(parts, hypotheses, strict=True)}


def _with_whole_sentences(
    recognizers: Recognizers, recording: Divided, heard: dict[str, Hypothesis]
) -> Divided:
    """Join the parts that make one sentence of the grammar, and put their results in `heard`."""
    if len(recording.parts) < 2:
        return recording

    def decode(start: float, end: float) -> Hypothesis:
        span = dividing.part_of(recording.whole, start, end)
        return recognizers.comparing.transcribe_all([span])[0]

    joiner = sentences.Joiner(decode)
    results = []
    for part in recording.parts:
        assert part.span
        results += joiner.add(Heard(*part.span, heard[part.id]))
    results += joiner.release()
    parts = []
    for result in results:
        part = dividing.part_of(recording.whole, result.start, result.end)
        heard[part.id] = result.hypothesis
        parts.append(part)
    return recording._replace(parts=parts)


def _transcript(recording: Divided, heard: dict[str, Hypothesis]) -> Transcript:
    whole = recording.whole
    transcript = Transcript(whole.id, str(whole.audio), round(1000 * recording.seconds))
    for part in recording.parts:
        transcript.add(heard[part.id], round(1000 * part.span[0]) if part.span else 0)
    return transcript


def _fit_speakers(
    recognizer: Recognizer,
    pieces: Sequence[Utterance],
    heard: dict[str, Hypothesis],
    folder: Path,
    n_threads: int,
) -> FilesOf:
    """Write an MLLR transform for each speaker, taking the first pass's words for the truth."""
    model = recognizer.model
    texts = Texts()
    by_speaker = defaultdict(list)
    for piece in pieces:
        if heard[piece.id].words:
            texts[piece.id] = alternatives.of_words(heard[piece.id].words, recognizer.lexicon)
            by_speaker[piece.speaker].append(piece)
    hmm = model.hmm()
    paths = {}
    for number, (speaker, own) in enumerate(by_speaker.items()):
        with speech.prepared(model, own, recognizer.lexicon, texts, n_threads) as ready:
            summary, totals = methods.search(hmm, ready.usable, counts=True)
        if summary.n_used:
            path = folder / str(number)
            paths[speaker] = {"mllr": path}
            mllr.write(path, methods.mllr_transform(hmm, totals.counts(two_pass=False)))
    return lambda piece: paths.get(piece.speaker, {})
