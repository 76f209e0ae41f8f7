"""Transcribe files and folders of recordings."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from pstrain import ownership, parallel, progress_bar
from pstrain.adaptation import methods
from pstrain.alignment import skips, speech
from pstrain.alignment.texts import Texts
from pstrain.calls import public
from pstrain.corpus import layouts
from pstrain.corpus.utterance import Utterance
from pstrain.decoding.recognizer import FilesOf, Hypothesis, Recognizer
from pstrain.errors import InputError, UsageError, describe
from pstrain.files import Place
from pstrain.formats import mllr
from pstrain.frontend.recording import BLOCK_SECONDS, Recording
from pstrain.hmm.search import Skip
from pstrain.model import AcousticModel, as_model
from pstrain.progress_bar import Advance
from pstrain.text import phrases
from pstrain.text.dictionaries import Dictionaries, names_of
from pstrain.transcription import pauses, streaming, transcripts
from pstrain.transcription.pauses import FRAME_RATE
from pstrain.transcription.transcripts import Transcript

_WHOLE_SECONDS = 20  # a shorter recording is taken for one utterance
_OWN_SPEAKER_SECONDS = 60  # a longer one is adapted to by itself, and not with its folder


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
    """
    if adapt and keywords:
        raise UsageError("--adapt needs all of the words, which keywords do not give")
    places = [audio] if isinstance(audio, str | os.PathLike) else audio
    target, is_stream = Path(output) if output else None, streaming.STREAM in places
    if is_stream and (adapt or len(places) > 1):
        raise UsageError("a stream is decoded once, by itself: leave out --adapt and other audio")
    if rate and not is_stream:
        raise UsageError("--rate is for a raw stream; a file states its own")
    recordings = [] if is_stream else layouts.recordings(list(map(Path, places)))
    format = transcripts.checked_format(target, format, len(recordings))
    for path in transcripts.paths_of(target, format, (x.id for x in recordings)) if target else ():
        ownership.check_output(path, [lm, grammar, keywords, *names_of(dictionary)])
    model, n_threads = as_model(model), jobs or parallel.usable_cores()
    if is_stream:
        with Recognizer(model, dictionary, lm, grammar, keywords=keywords) as recognizer:
            whole = streaming.follow(recognizer, rate, bool(grammar), target, format, live)
        return Transcription([whole], [], format)
    result, pieces = Transcription([], [], format), list[tuple[Transcript, Utterance]]()
    divide = _Divider(model.sample_rate, bool(grammar))
    with progress_bar.shown(progress) as advance:
        for outcome in parallel.ordered_map(divide, recordings, n_threads):
            if isinstance(outcome, Skip):
                result.skipped.append(outcome)
            else:
                result.transcripts.append(outcome[0])
                pieces += ((outcome[0], piece) for piece in outcome[1])
        skips.report(result.skipped, len(result.transcripts), "recording")
        parts, n_worker = [piece for _, piece in pieces], max(1, min(n_threads, len(pieces)))
        with Recognizer(model, dictionary, lm, grammar, n_worker, keywords=keywords) as recognizer:
            each_pass = progress_bar.part(advance, 1 / (1 + adapt))
            heard = _decode(recognizer, parts, each_pass)
            if adapt:
                with tempfile.TemporaryDirectory(prefix="pstrain-") as folder:
                    files_of = _fit_speakers(recognizer, parts, heard, Path(folder), n_threads)
                    heard = _decode(recognizer, parts, each_pass, files_of)
    for (transcript, piece), hypothesis in zip(pieces, heard, strict=True):
        transcript.add(hypothesis, round(1000 * piece.span[0]) if piece.span else 0)
    if target:
        transcripts.write(target, result.transcripts, format, with_ids=len(recordings) > 1)
    return result


@dataclass(frozen=True)
class _Divider:
    rate: float
    has_grammar: bool

    def __call__(self, whole: Utterance) -> tuple[Transcript, list[Utterance]] | Skip:
        try:
            sound = Recording.of_utterance(whole, self.rate)
            starts = np.arange(0, sound.seconds - 1 / FRAME_RATE, BLOCK_SECONDS).tolist()
            blocks = (sound.read((x, min(x + BLOCK_SECONDS, sound.seconds))) for x in starts)
            powers = np.concatenate([[], *(pauses.levels(block, self.rate) for block in blocks)])
        except (InputError, OSError) as error:
            return Skip(whole.id, describe(error))
        transcript = Transcript(whole.id, str(whole.audio), round(1000 * sound.seconds))
        if sound.seconds <= _WHOLE_SECONDS and not self.has_grammar:
            return transcript, [whole] * bool(powers.any())
        if sound.seconds > _OWN_SPEAKER_SECONDS:
            whole = replace(whole, speaker=str(whole.audio))
        return transcript, [
            replace(whole, id=f"{whole.id} {first}", span=(first / FRAME_RATE, end / FRAME_RATE))
            for first, end in pauses.pieces(powers, has_grammar=self.has_grammar)
        ]


def _decode(
    recognizer: Recognizer,
    pieces: Sequence[Utterance],
    advance: Advance,
    files_of: FilesOf = lambda piece: {},
) -> list[Hypothesis]:
    return recognizer.transcribe_all(pieces, files_of, lambda _: advance(1 / len(pieces)))


def _fit_speakers(
    recognizer: Recognizer,
    pieces: Sequence[Utterance],
    heard: Sequence[Hypothesis],
    folder: Path,
    n_threads: int,
) -> FilesOf:
    """Write an MLLR transform for each speaker, taking the first pass's words for the truth."""
    model, texts, by_speaker = recognizer.model, Texts(), defaultdict(list)
    for piece, hypothesis in zip(pieces, heard, strict=True):
        if hypothesis.words:
            texts[piece.id] = phrases.of_words(hypothesis.words)
            by_speaker[piece.speaker].append(piece)
    hmm, paths = model.hmm(), {}
    for number, (speaker, own) in enumerate(by_speaker.items()):
        with speech.prepared(model, own, recognizer.lexicon, texts, n_threads) as ready:
            summary, totals = methods.search(hmm, ready.usable, counts=True)
        if summary.n_used:
            paths[speaker] = {"mllr": (path := folder / str(number))}
            mllr.write(path, methods.mllr_transform(hmm, totals.counts(two_pass=False)))
    return lambda piece: paths.get(piece.speaker, {})
