"""An utterance of a corpus as users have it, whatever its layout: its words and its samples."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pstrain.corpus.lexicon import PUNCTUATION, Lexicon
from pstrain.errors import InputError
from pstrain.formats import audio, transcript
from pstrain.frontend import recordings

OVERSHOOT_SECONDS = 0.5  # a segment's end is often rounded up past the end of its file
_ANY_AUDIO = recordings.Reading(mixdown=True, resample="down")
# Dashes, ellipses, and punctuation typed with no space after it (but not that of 1,000 or 9:30).
_BETWEEN_WORDS = re.compile(r"[\u2013-\u2015\u2026\u3001\u3002\uff0c]|--+|\.\.+|[,;:!?](?=[^\W\d])")
_HYPHEN = re.compile(r"[-\u2010\u2011]")


@dataclass(frozen=True)
class Recording:
    id: str  # unique in its corpus, and safe as a relative path: no spaces, no ".."
    audio: Path | None  # None where no file was found
    text: str  # as typed, without its id
    source: Path  # the file that the text came from
    line: int
    speaker: str | None = None
    seconds: tuple[float, float] | None = None  # its start and end, if it is part of the audio
    metadata: Mapping[str, str] = field(default_factory=dict, compare=False)


class Words(NamedTuple):
    spelt: tuple[str, ...]  # as in the dictionary, without <s> and </s>; unknown ones keep a place
    unknown: tuple[str, ...]


def words(recording: Recording, lexicon: Lexicon) -> Words:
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


def seconds(recording: Recording) -> float:
    """Return the length of a recording, from its file's header."""
    header = audio.info(_audio_path(recording))
    return len(_sample_range(recording, header)) / header.rate


def samples(recording: Recording, rate: float) -> audio.Samples:
    """Return one channel at `rate`: what sphinx_fe -resample down -mixdown yes would analyse."""
    path = _audio_path(recording)
    header = audio.info(path)
    if header.rate < rate:
        cause = f"is sampled at {header.rate:g} Hz, and cannot be raised to {rate:g} Hz"
        raise InputError(f"{cause}; choose a sample rate of {header.rate:g}", path)
    if recording.seconds is None:
        return recordings.load(path, rate, _ANY_AUDIO)[0]
    mono = _segment(path, _sample_range(recording, header))
    return mono if header.rate == rate else audio.resampled(mono, header.rate, rate)


def _audio_path(recording: Recording) -> Path:
    if recording.audio is None:
        raise InputError(f"found no audio for {recording.id}", recording.source, recording.line)
    return recording.audio


def _sample_range(recording: Recording, header: audio.Info) -> range:
    if recording.seconds is None:
        return range(header.n_sample)
    start, end = recording.seconds
    if start >= header.seconds or end > header.seconds + OVERSHOOT_SECONDS:
        cause = f"{recording.id} runs to {end:g} s, but {recording.audio} has {header.seconds:g} s"
        raise InputError(cause, recording.source, recording.line)
    return range(round(start * header.rate), min(round(end * header.rate), header.n_sample))


def _segment(path: Path, wanted: range) -> audio.Samples:
    """Decode only this part, since one file may hold thousands of utterances."""
    import soundfile

    try:
        with soundfile.SoundFile(os.fsencode(path)) as sound:
            sound.seek(wanted.start)
            dtype = "int16" if sound.subtype == "PCM_16" else "float32"
            values = sound.read(len(wanted), dtype, always_2d=True)
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot be read: {error.error_string}", path) from None
    if dtype == "float32":
        if not abs(values).max(initial=0) <= audio.FULL_SCALE:
            raise InputError("has samples that are not numbers or far too large", path)
        values *= audio.FULL_SCALE
    mono: audio.Samples = values.mean(axis=1, dtype="float32").astype(dtype)
    return mono
