"""An utterance of a corpus as users have it, whatever its layout: its words and its samples."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pstrain.corpus import recordings
from pstrain.errors import InputError
from pstrain.formats import audio, transcript
from pstrain.text.lexicon import PUNCTUATION, Lexicon

OVERSHOOT_SECONDS = 0.5  # a segment's end is often rounded up past the end of its file
_ANY_AUDIO = recordings.Reading(mixdown=True, resample="down")
# Dashes, ellipses, and punctuation typed with no space after it (but not that of 1,000 or 9:30).
_BETWEEN_WORDS = re.compile(r"[\u2013-\u2015\u2026\u3001\u3002\uff0c]|--+|\.\.+|[,;:!?](?=[^\W\d])")
_HYPHEN = re.compile(r"[-\u2010\u2011]")


@dataclass(frozen=True)
class Utterance:
    id: str  # unique in its corpus, and safe as a relative path: no spaces, no ".."
    audio: Path | None  # None where no file was found
    text: str  # as typed, without its id
    source: Path  # the file that the text came from
    line: int
    speaker: str | None = None
    seconds: tuple[float, float] | None = None  # its start and end, if it is part of the audio
    metadata: Mapping[str, str] = field(default_factory=dict, compare=False)
    channel: int | None = None  # counting from 0; None for the mean of all


class Words(NamedTuple):
    spelt: tuple[str, ...]  # as in the dictionary, without <s> and </s>; unknown ones keep a place
    unknown: tuple[str, ...]


def words(recording: Utterance, lexicon: Lexicon) -> Words:
    """Find the dictionary's words in text that may have capitals and punctuation."""
    spelt: list[str] = []
    unknown: list[str] = []
    for token in transcript.split_words(recording.text):
        if token.lower() in transcript.MARKERS:
            spelt += [transcript.PAUSE] if token.lower() == transcript.PAUSE else []
            continue
        for piece in [token] if lexicon.resolve(token) else _BETWEEN_WORDS.split(token):
            found = _resolve(piece, lexicon)
            if found is None:
                found = (piece.strip(PUNCTUATION),)
                unknown += found
            spelt += found
    return Words(tuple(spelt), tuple(unknown))


def _resolve(token: str, lexicon: Lexicon) -> tuple[str, ...] | None:
    """Take a compound as its parts if the dictionary lacks it and has them all."""
    found = lexicon.resolve(token)
    if found is not None or lexicon.candidates(token):
        return found
    parts = [lexicon.resolve(part) for part in _HYPHEN.split(token)]
    return None if None in parts else tuple(word for part in parts for word in part or ())


def seconds(recording: Utterance) -> float:
    """Return the length of a recording."""
    header = audio.info(_audio_path(recording))
    return len(_sample_range(recording, header)) / header.rate


def samples(recording: Utterance, rate: float) -> audio.Samples:
    """Return one channel at a model's `rate`, as sphinx_fe -sox yes would analyse it."""
    path, part = _audio_path(recording), slice(None)
    if recording.seconds is not None:
        wanted = _sample_range(recording, audio.info(path))
        part = slice(wanted.start, wanted.stop)
    sound = audio.read(path, part=part)
    if sound.rate < rate:
        raise recordings.LowRateError(
            f"is sampled at {sound.rate:g} Hz, and cannot be raised to {rate:g} Hz, the model's "
            f"rate; use a model for {sound.rate:g} Hz, or audio recorded at a higher rate",
            path,
        )
    if recording.channel is not None:
        sound = sound._replace(samples=sound.samples[:, [recording.channel]])
    return recordings.conformed(path, sound, rate, _ANY_AUDIO, [])


def _audio_path(recording: Utterance) -> Path:
    if recording.audio is None:
        raise InputError(f"found no audio for {recording.id}", recording.source, recording.line)
    return recording.audio


def _sample_range(recording: Utterance, header: audio.Info) -> range:
    if recording.seconds is None:
        return range(header.n_sample)
    start, end = recording.seconds
    if start >= header.seconds or end > header.seconds + OVERSHOOT_SECONDS:
        cause = f"{recording.id} runs to {end:g} s, but {recording.audio} has {header.seconds:g} s"
        raise InputError(cause, recording.source, recording.line)
    return range(round(start * header.rate), min(round(end * header.rate), header.n_sample))
