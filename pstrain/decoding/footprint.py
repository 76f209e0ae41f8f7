"""Measure the memory and the processor time that PocketSphinx needs to decode with a model.

The decoder runs in a new process, so that the memory which pstrain has used does not count.
"""

import pickle
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from pstrain.arrays import Samples
from pstrain.decoding import worker
from pstrain.decoding.pool import DecoderError
from pstrain.decoding.worker import DecoderSettings
from pstrain.frontend.encoder import EncoderFrontEnd

_PROGRAM = "from pstrain.decoding import footprint; footprint.answer()"


class Footprint(NamedTuple):
    memory: int  # the bytes by which loading and decoding made the process grow
    cpu_seconds: float  # of decoding, without loading


def measure(
    settings: Mapping[str, object], encoder: Path | None, utterances: Sequence[Samples]
) -> Footprint:
    """Decode 16-bit `utterances` with PocketSphinx's `settings`, and return what that needed.

    `encoder` is the ONNX file of a model that has one. Its memory and time count too.
    """
    pairs = tuple(
        (name, str(value) if isinstance(value, Path) else value) for name, value in settings.items()
    )
    question = pickle.dumps((pairs, encoder, utterances))
    command = [sys.executable, "-P", "-c", _PROGRAM]
    finished = subprocess.run(command, input=question, capture_output=True, check=False)
    if finished.returncode:
        last_line = finished.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise DecoderError(f"the decoder stopped while it was measured: {last_line}")
    memory, cpu_seconds = finished.stdout.split()[-2:]
    return Footprint(int(memory), float(cpu_seconds))


def answer() -> None:
    """In the new process, read the arguments of `measure`, and print the result."""
    print(*_decode(*pickle.load(sys.stdin.buffer)))


def _decode(
    settings: DecoderSettings, encoder: Path | None, utterances: Sequence[Samples]
) -> Footprint:
    process = psutil.Process()
    before = process.memory_info().rss
    worker.load(settings)
    front_end = EncoderFrontEnd.read(encoder) if encoder else None
    largest = process.memory_info().rss
    start = time.process_time()
    for samples in utterances:
        speech = front_end.frames(samples) if front_end else samples
        worker.decode(settings, speech.tobytes(), front_end is not None)
        largest = max(largest, process.memory_info().rss)
    return Footprint(largest - before, time.process_time() - start)
