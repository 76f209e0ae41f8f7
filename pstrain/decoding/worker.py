"""What a Recognizer's worker processes run.

PocketSphinx holds the GIL, prints, and ends the process on some faults, so it needs its own.
"""

import functools
import itertools
import os
import signal
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

DecoderSettings = tuple[tuple[str, str], ...]  # PocketSphinx's names, with their values
Segment = tuple[str, int, int, float]  # a word or filler, its first and end frames, and a posterior
NO_WORD = "\t"  # no language model can hold it


def start(log: Path, lifeline: Connection) -> None:
    """Send all output to `log`, and exit once the parent's end of `lifeline` closes."""

    def exit_with_parent() -> None:
        try:
            lifeline.recv_bytes()
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what an interrupt ends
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


def decode(
    settings: DecoderSettings, speech: bytes, is_cepstra: bool
) -> tuple[tuple[str, ...], int, list[Segment]]:
    """Return the words, the score and the segments of the best hypothesis."""
    decoder = _decoder(settings)
    if not speech:
        return (), 0, []
    decoder.reinit_feat()  # or the noise level and mean of earlier audio would carry over
    decoder.start_utt()
    (decoder.process_cep if is_cepstra else decoder.process_raw)(speech, full_utt=True)
    decoder.end_utt()
    try:
        if not (best := decoder.hyp()):
            return (), 0, []
    except UnicodeDecodeError as error:  # words in a legacy encoding; the rest is lost
        return tuple(error.object.decode(errors="surrogateescape").split()), 0, []
    segments = [(x.word, x.start_frame, x.end_frame + 1, x.prob) for x in decoder.seg() or ()]
    return tuple(best.hypstr.split()), decoder.logmath.log(best.score), segments


def not_in_lm(lm: str, words: list[str], scratch: Path) -> list[str]:
    """Return the words that a language model lacks. `scratch` is a folder to work in."""
    from pocketsphinx import LogMath, NGramModel

    model = NGramModel.readfile(lm)
    absent = model.prob([NO_WORD])
    suspects = [word for word in words if model.prob([word]) == absent]
    if not suspects or absent <= LogMath().get_zero():
        return suspects
    # <UNK> answers for absent words, and real ones may share its score: look at the list.
    model.write(str(scratch / "arpa"), NGramModel.str_to_type("arpa"))
    with (scratch / "arpa").open(encoding="utf-8", errors="surrogateescape") as lines:
        unigrams = itertools.takewhile(lambda line: not line.startswith("\\2-grams"), lines)
        listed = {word for line in unigrams for word in line.split()[1:2]}
    return [word for word in suspects if word not in listed]
