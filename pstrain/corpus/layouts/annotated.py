"""A recording's TextGrid, ELAN file or subtitles."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pstrain import ownership
from pstrain.corpus.layouts import times
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats import annotations
from pstrain.formats.annotations import Interval

# The tiers that an aligner writes, as in "phones" and "Ann - words".
_ALIGNED_TIER = re.compile(r"(?:(.+) - )?(words|phones|tokens|notes)(?: \d+)?", re.IGNORECASE)
_UNSAFE = re.compile(r"[/.\\]")  # in a speaker's part of an id
_PAUSE_SECONDS = 0.3  # at which aligned words are parted into utterances


def is_annotation(path: Path) -> bool:
    return path.suffix.lower() in annotations.SUFFIXES


def add(audio: Path, sources: Sequence[Path], collector: Collector) -> None:
    """Add a recording's utterances. Several files must agree, unless we wrote all but one."""
    if sources[1:]:
        sources = [path for path in sources if ownership.beside(path).is_users(path)] or sources
    try:
        first, *others = (list(_utterances(audio, path, collector)) for path in sources)
    except InputError as error:
        return collector.fault("annotation", error.cause, error.path, error.line)
    if any(_words(other) != _words(first) for other in others):
        cause = f"has texts that differ: {some_of(sources, 3)}; keep one, or give --transcription"
        return collector.fault("texts", cause, audio, None)
    for utterance in first:
        collector.add(utterance)
    return None


def _words(utterances: Sequence[Utterance]) -> list[str]:
    return sorted(word for utterance in utterances for word in utterance.text.split())


def _utterances(audio: Path, source: Path, collector: Collector) -> Iterator[Utterance]:
    whole = Utterance(collector.audio.id_of(audio), audio, "", source)
    if source.suffix.lower() in annotations.SUBTITLE_SUFFIXES:
        if not (cues := tuple(annotations.read_cues(source))):
            raise InputError("has no subtitles; each needs a line of times with -->", source)
        # Subtitles are timed for reading, so a segment at their times would clip its speech.
        yield replace(whole, text=" ".join(" ".join(cue.text for cue in cues).split()), cues=cues)
        return
    tiers = annotations.read_tiers(source)
    if collector.tiers:
        tiers = {name: tiers[name] for name in tiers if name in collector.tiers}
    else:
        tiers = _by_speaker(tiers)
    for speaker, intervals in tiers.items():
        name = f"{whole.id}-{_UNSAFE.sub('_', speaker)}" if len(tiers) > 1 else whole.id
        for start, end, text in intervals:
            own = replace(whole, text=text, speaker=speaker or None, span=(start, end))
            yield replace(own, id=times.segment_id(name, own.span))


def _by_speaker(tiers: dict[str, list[Interval]]) -> dict[str, list[Interval]]:
    """Return the speakers' tiers. An aligned file's words serve only if it has nothing else."""
    matches = {name: match for name in tiers if (match := _ALIGNED_TIER.fullmatch(name))}
    if own := {name: intervals for name, intervals in tiers.items() if name not in matches}:
        return own
    words = (name for name, match in matches.items() if match[2].lower() == "words")
    return {matches[name][1] or "": _phrases(tiers[name]) for name in words}


def _phrases(words: Sequence[Interval]) -> list[Interval]:
    joined = [words[0]]
    for word in words[1:]:
        if word.start - joined[-1].end < _PAUSE_SECONDS:
            joined[-1] = Interval(joined[-1].start, word.end, f"{joined[-1].text} {word.text}")
        else:
            joined.append(word)
    margin = _PAUSE_SECONDS / 2
    return [Interval(max(0, start - margin), end + margin, text) for start, end, text in joined]
