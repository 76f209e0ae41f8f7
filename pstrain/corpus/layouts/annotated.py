"""Make utterances from a recording's annotation: a TextGrid, an ELAN file or subtitles."""

import logging
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pstrain.corpus.layouts import captions, tier_kinds, times
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.tier_choice import TierChoice
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, Kind, some_of
from pstrain.formats.annotations import elan, subtitles, textgrid
from pstrain.formats.annotations.intervals import Interval, Tier
from pstrain.formats.annotations.subtitles.document import Document, TextRun
from pstrain.formats.audio import audio_file
from pstrain.storage import ownership

log = logging.getLogger(__name__)

_UNSAFE = re.compile(r"[/.\\]")  # in a speaker's part of an id
_PAUSE_SECONDS = 0.3  # a tier of single words is split into utterances at pauses this long
_SAME_LENGTH_SECONDS = 0.01  # a TextGrid is as long as its recording, to within rounding


def has_tiers(path: Path) -> bool:
    return path.suffix.lower() in (textgrid.SUFFIX, elan.SUFFIX)


def is_subtitles(path: Path) -> bool:
    return path.suffix.lower() in subtitles.FORMAT_OF_SUFFIX


def is_annotation(path: Path) -> bool:
    return has_tiers(path) or is_subtitles(path)


def spoken_lines(path: Path, tiers: Sequence[str] | TierChoice = ()) -> list[str]:
    """Return the spoken texts in a TextGrid, an ELAN file or subtitles, in order of time.

    There is one string for each utterance or subtitle. `tiers` has the tier names given with
    --tier. To read several files, pass the same TierChoice for each, and call its `check` and
    `report` at the end.
    """
    choice = tiers if isinstance(tiers, TierChoice) else TierChoice(tiers)
    if is_subtitles(path):
        intervals = Subtitles.read(path).intervals()
    else:
        chosen = choice.choose(read_tiers(path), path)
        intervals = sorted(interval for tier in chosen for interval in _utterance_intervals(tier))
    if choice is not tiers:
        choice.check(path)
        choice.report()
    return [interval.text for interval in intervals]


class Subtitles(NamedTuple):
    """A file of subtitles, and what is spoken in them."""

    document: Document
    order: list[int]  # the indices of the document's cues, in the order of time
    speech: list[list[TextRun]]  # for each cue, in that order

    @classmethod
    def read(cls, path: Path) -> "Subtitles":
        document = subtitles.read(path)
        cues = document.cues
        order = sorted(range(len(cues)), key=lambda index: cues[index].start.seconds)
        return cls(document, order, captions.speech([cues[index] for index in order]))

    def text(self) -> str:
        return " ".join(run.text for runs in self.speech for run in runs)

    def intervals(self) -> list[Interval]:
        """Return the start, the end and the spoken text of each subtitle that has speech."""
        intervals = []
        for index, runs in zip(self.order, self.speech, strict=True):
            cue = self.document.cues[index]
            if runs:
                text = " ".join(run.text for run in runs)
                intervals.append(Interval(cue.start.seconds, cue.end.seconds, text))
        return intervals


def add(audio: Path, sources: Sequence[Path], collector: Collector) -> None:
    """Read a recording's utterances from its annotation files, and add them to `collector`.

    `sources` has the TextGrids, ELAN files or subtitles of the recording `audio`. If the user made
    any of them, those that pstrain wrote are ignored. The files that remain must all have the same
    words.
    """
    if collector.tiers.names:
        sources = list(filter(has_tiers, sources)) or sources
    if len(sources) > 1:
        sources = [path for path in sources if ownership.beside(path).is_users(path)] or sources
    # An ELAN file holds more than a TextGrid with the same text, and the output keeps it whole.
    sources = sorted(sources, key=lambda path: path.suffix.lower() != elan.SUFFIX)
    twins = collector.audio.twins_of(audio)
    if twins:
        # ELAN and Praat show a WAV file, and its video is usually kept beside it.
        waves = [path for path in (audio, *twins) if path.suffix.lower() == ".wav"]
        if len(waves) != 1 or not all(map(has_tiers, sources)):
            collector.fault_of_twins(sources[0], audio, twins[0])
            return
        if audio not in waves:
            return
    try:
        first, *others = (_utterances(audio, path, collector) for path in sources)
    except InputError as error:
        collector.fault(Kind.BAD_ANNOTATION, error.cause, error.path or sources[0], error.line)
        return
    if any(_words(other) != _words(first) for other in others):
        cause = f"has texts that differ: {some_of(sources, 3)}; keep one, or give --transcription"
        collector.fault(Kind.DIFFERENT_TEXTS, cause, audio, None)
        return
    for utterance in first:
        collector.add(utterance)


def _words(utterances: Sequence[Utterance]) -> list[str]:
    return sorted(word for utterance in utterances for word in utterance.text.split())


def _utterances(audio: Path, source: Path, collector: Collector) -> list[Utterance]:
    whole = Utterance(collector.audio.id_of(audio), audio, "", source)
    if is_subtitles(source):
        return [_from_subtitles(whole, Subtitles.read(source))]
    tiers = collector.tiers.choose(read_tiers(source, audio, announces=True), source)
    speakers = list(map(tier_kinds.speaker_of, tiers))
    utterances = []
    for tier, speaker in zip(tiers, speakers, strict=True):
        name = whole.id
        if len(tiers) > 1:
            label = speaker if speaker and speakers.count(speaker) == 1 else tier.name
            name = f"{name}-{_UNSAFE.sub('_', label)}"
        for start, end, text in _utterance_intervals(tier):
            if end == math.inf:
                end = times.end_of(audio, collector)
            span = (max(start, 0) if end > 0 else start, end)
            segment_id = times.segment_id(name, span)
            utterances.append(
                replace(whole, id=segment_id, text=text, speaker=speaker or None, span=span)
            )
    return utterances


def _from_subtitles(whole: Utterance, given: Subtitles) -> Utterance:
    """Return the whole recording as one utterance, with the text of all its subtitles.

    Subtitles are timed for reading, so cutting the audio at their times would clip the speech.
    """
    speakers = {run.speaker for runs in given.speech for run in runs}
    speaker = speakers.pop() if len(speakers) == 1 else ""
    return replace(whole, text=given.text(), cues=tuple(given.intervals()), speaker=speaker or None)


def read_tiers(source: Path, audio: Path | None = None, *, announces: bool = False) -> list[Tier]:
    """Return all the tiers of a TextGrid or an ELAN file, timed from the start of any `audio`.

    With `announces`, tell the user if a TextGrid's times are moved for that.
    """
    if source.suffix.lower() == elan.SUFFIX:
        return elan.read(source, audio)
    grid = textgrid.read(source, with_points=True)
    starts_elsewhere = abs(grid.start) > _SAME_LENGTH_SECONDS
    header = audio_file.readable_info(audio) if audio and starts_elsewhere else None
    if not header or abs(grid.end - grid.start - header.seconds) > _SAME_LENGTH_SECONDS:
        return grid.tiers
    # Praat can extract a part and preserve its times, but a sound file always starts at zero.
    if announces:
        message = "%s begins at %g s, which is taken for the start of %s"
        log.info(message, source, grid.start, audio)
    shifted = []
    for tier in grid.tiers:
        intervals = [
            Interval(start - grid.start, end - grid.start, text)
            for start, end, text in tier.intervals
        ]
        shifted.append(replace(tier, intervals=intervals))
    return shifted


def _utterance_intervals(tier: Tier) -> Sequence[Interval]:
    """Return the start, the end and the text of each utterance on an annotation tier.

    If each interval of the tier is a single word, the words between two pauses are joined into one
    utterance.
    """
    if not tier_kinds.has_single_words(tier):
        return tier.intervals
    phrases: list[list[Interval]] = []
    for word in tier.intervals:
        if word.text in tier_kinds.PAUSE_LABELS:
            continue
        if phrases and word.start - phrases[-1][-1].end < _PAUSE_SECONDS:
            phrases[-1].append(word)
        else:
            phrases.append([word])
    margin = _PAUSE_SECONDS / 2
    return [
        Interval(
            words[0].start - margin, words[-1].end + margin, " ".join(word.text for word in words)
        )
        for words in phrases
    ]
