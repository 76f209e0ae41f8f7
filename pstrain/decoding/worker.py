"""The code that runs PocketSphinx in a Recognizer's worker processes.

PocketSphinx needs a process of its own, because it holds the GIL, prints messages, and ends the
process on some faults.
"""

import functools
import os
import signal
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

DecoderSettings = tuple[tuple[str, Any], ...]  # PocketSphinx's names, with their values


class HeardSegment(NamedTuple):
    """A word, a filler or a keyword, and the frames that it lasts for."""

    name: str
    first: int
    end: int  # the frame after its last one, or 0 if the times are unknown
    confidence: float  # from the decoder, a posterior probability or the score of a keyword
    threshold: float | None = None  # for a keyword, the highest threshold at which it is found


class BestPath(NamedTuple):
    """The decoder's best hypothesis, with its log score."""

    segments: list[HeardSegment]
    score: int


def start(log: Path, lifeline: Connection) -> None:
    """Set up a new worker process: send its output to `log`, and make it end with its parent.

    `lifeline` is a pipe from the parent. The worker exits when the parent's end of it closes.
    """

    def exit_with_parent() -> None:
        try:
            lifeline.recv_bytes()
        finally:
            os._exit(1)

    # These signals reach the whole process group. Only the parent process should act on them.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.SIG_IGN)
    with log.open("ab") as stream:
        os.dup2(stream.fileno(), 1)
        os.dup2(stream.fileno(), 2)
    threading.Thread(target=exit_with_parent, daemon=True).start()


@functools.lru_cache(maxsize=1)
def _decoder(settings: DecoderSettings) -> Any:
    from pocketsphinx import Decoder

    try:
        return Decoder(**{"lm": None, "loglevel": "ERROR", **dict(settings)})
    except (KeyError, ValueError) as error:  # for an unknown setting or a bad value
        raise RuntimeError(*error.args) from None


def load(settings: DecoderSettings) -> None:
    """Load the decoder, which later calls with the same settings reuse."""
    _decoder(settings)


def decode(settings: DecoderSettings, speech: bytes, is_cepstra: bool) -> BestPath:
    """Return the best hypothesis for 16-bit samples, or for cepstra if `is_cepstra` is true.

    With empty `speech`, this only checks that the decoder loads.
    """
    decoder = _decoder(settings)
    if not speech:
        return BestPath([], 0)
    decoder.reinit_feat()  # or the noise level and mean of earlier audio would carry over
    decoder.start_utt()
    process = decoder.process_cep if is_cepstra else decoder.process_raw
    process(speech, full_utt=True)
    decoder.end_utt()
    try:
        best = decoder.hyp()
    except UnicodeDecodeError as error:  # the words are not UTF-8; their times and score are lost
        names = error.object.decode(errors="surrogateescape").split()
        return BestPath([HeardSegment(name, 0, 0, 0) for name in names], 0)
    if not best:
        return BestPath([], 0)
    segments = [
        HeardSegment(segment.word.strip(), segment.start_frame, segment.end_frame + 1, segment.prob)
        for segment in decoder.seg() or ()
    ]
    return BestPath(segments, decoder.logmath.log(best.score))
