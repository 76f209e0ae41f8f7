"""Usage: peers.py JOB PATH... Do a job with PocketSphinx or faster-whisper, without pstrain."""

import sys
import wave
from collections.abc import Iterator
from pathlib import Path

from pocketsphinx import Decoder


def utterances(folder: Path) -> Iterator[tuple[Path, str]]:
    for line in (folder / "text.txt").read_text().splitlines():
        name, text = line.split(" ", 1)
        yield folder / f"wav/{name}.wav", text


def decode(decoder: Decoder, audio: Path) -> None:
    with wave.open(str(audio)) as sound:
        decoder.start_utt()
        decoder.process_raw(sound.readframes(sound.getnframes()), full_utt=True)
        decoder.end_utt()


def transcribe(folder: Path) -> None:
    decoder = Decoder()
    for audio, _ in utterances(folder):
        decode(decoder, audio)
        print(decoder.hyp().hypstr)


def align(folder: Path) -> None:
    """PocketSphinx finds the words in one pass, and their phones in a second."""
    decoder = Decoder(lm=None, bestpath=False)
    for audio, text in utterances(folder):
        decoder.set_align_text(text)
        decode(decoder, audio)
        if decoder.hyp():
            decoder.set_alignment()
            decode(decoder, audio)
            print([(phone.name, phone.start) for phone in decoder.get_alignment().phones()])


def grammar(audio: Path, path: Path) -> None:
    decoder = Decoder(jsgf=str(path), bestpath=False)  # the lattice pass would be far slower
    decode(decoder, audio)
    print(decoder.hyp().hypstr)


def whisper(folder: Path, model: Path) -> None:
    """These are faster-whisper's fastest settings: 8-bit weights and a greedy search."""
    from faster_whisper import WhisperModel

    recogniser = WhisperModel(str(model), device="cpu", compute_type="int8")
    for audio, _ in utterances(folder):
        segments, _ = recogniser.transcribe(str(audio), language="en", beam_size=1)
        print(*(segment.text for segment in segments))


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (transcribe, align, grammar, whisper)}
    jobs[sys.argv[1]](*map(Path, sys.argv[2:]))
