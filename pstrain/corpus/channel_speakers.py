"""Take each channel of a recording as one speaker's microphone: --channels.

Users count channels from 1, as their sound editors do. `Utterance.channel` counts from 0.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pstrain.arrays import Float64
from pstrain.corpus.corpus import Corpus
from pstrain.corpus.layouts.annotated import Subtitles
from pstrain.corpus.utterance import Utterance
from pstrain.errors import UsageError, some_of
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.audio import audio_file
from pstrain.formats.audio.channel_powers import ChannelPowers
from pstrain.formats.text.table import folded

log = logging.getLogger(__name__)

# True to find each speaker's channel by its level, or the channels of some speakers, by name.
Channels = bool | Mapping[str, int]

_CHANNEL_NAME = re.compile(r"(?:channel|ch)[ _]?([1-9][0-9]?)")
_UNHEARD_DB = 25  # a channel that is this far below the loudest is not the speaker's own


def each_channel(recordings: Iterable[Utterance]) -> Iterator[Utterance]:
    """Yield an utterance for each channel of each recording. A mono recording stays as it is."""
    for recording in recordings:
        n_channel = _count(recording.audio)
        if n_channel == 1:
            yield recording
            continue
        for channel in range(n_channel):
            name = f"{recording.id}-channel{channel + 1}"
            yield replace(recording, id=name, channel=channel, speaker=_name_of(channel))


def tied(corpus: Corpus, channels: Channels) -> Corpus:
    """Return the corpus with each utterance of a recording of several channels tied to one."""
    if not channels:
        return corpus
    named = {} if isinstance(channels, bool) else _checked(channels)
    by_recording = defaultdict(list)
    for utterance in corpus.as_read():
        by_recording[utterance.audio].append(utterance)
    result: list[Utterance] = []
    findings = defaultdict(list)
    for audio, utterances in by_recording.items():
        if audio is None or _count(audio) == 1:
            result += utterances
            continue
        own = list(_tied_in_recording(audio, utterances, named))
        result += own
        for speaker, channel in dict.fromkeys((item.speaker, item.channel) for item in own):
            if channel is not None and speaker != _name_of(channel):
                findings[f"{speaker} is on {_name_of(channel)}"].append(audio.name)
    speakers = sorted({utterance.speaker for utterance in result if utterance.speaker})
    unknown = named.keys() - set(map(folded, speakers))
    if unknown:
        present = f"the speakers are {some_of(speakers)}" if speakers else "none has a name"
        raise UsageError(f"--channel names no speaker: {some_of(sorted(unknown))}; {present}")
    if named and all(utterance.channel is None for utterance in result):
        raise UsageError("--channel needs recordings with several channels, and these are mono")
    if findings:
        said = [f"{finding} in {some_of(names, 2)}" for finding, names in findings.items()]
        log.info("%s", "; ".join(said))
    ids = [utterance.id for utterance in result]
    return Corpus(
        sorted(result, key=lambda item: item.id), corpus.untranscribed, corpus.folder, ids
    )


def _checked(channels: Mapping[str, int]) -> dict[str, int]:
    """Return the channel of each speaker, counted from 0, by the speaker's folded name."""
    if not isinstance(channels, Mapping):
        raise UsageError(f"channel takes a dict of speakers and their channels, not {channels!r}")
    for speaker, number in channels.items():
        if not isinstance(speaker, str) or not isinstance(number, int) or number < 1:
            raise UsageError(f"a speaker's channel counts from 1, and {speaker!r} has {number!r}")
    return {folded(speaker): number - 1 for speaker, number in channels.items()}


def _count(audio: Path | None) -> int:
    """Return a recording's number of channels. The command itself reports an unreadable one."""
    header = audio_file.readable_info(audio) if audio else None
    return header.n_channel if header else 1


def _name_of(channel: int) -> str:
    return f"channel {channel + 1}"


def _tied_in_recording(
    audio: Path, utterances: Sequence[Utterance], named: Mapping[str, int]
) -> Iterator[Utterance]:
    free = []
    for utterance in utterances:
        if utterance.channel is None:
            free.append(utterance)
        else:
            yield replace(utterance, speaker=_speaker_of(utterance) or _name_of(utterance.channel))
    if len(free) == 1 and free[0].cues and free[0].source:
        yield from _from_subtitles(free[0], Subtitles.read(free[0].source), named)
    elif free:
        yield from _with_channels(audio, free, named)


def _speaker_of(utterance: Utterance) -> str | None:
    """Return an utterance's speaker, unless that is only the name of its recording's folder."""
    folders = utterance.audio.parent.as_posix() if utterance.audio else ""
    return None if f"/{utterance.speaker}/" in f"/{folders}/" else utterance.speaker


def _with_channels(
    audio: Path, utterances: Sequence[Utterance], named: Mapping[str, int]
) -> Iterator[Utterance]:
    """Yield each utterance on its speaker's channel, or on the loudest if it has no speaker."""
    powers = ChannelPowers.of(audio)
    channel_of = {}
    spans_of = defaultdict(list)
    for utterance in utterances:
        speaker = _speaker_of(utterance)
        stated = _stated_channel(utterance.speaker or "", named)
        if stated is not None:
            if stated >= powers.n_channel:
                cause = f"has {powers.n_channel} channels, so {utterance.speaker} cannot be on"
                raise UsageError(f"{cause} {_name_of(stated)}", audio)
            channel_of[utterance.speaker] = stated
        elif utterance.span is None:
            raise utterance.error(
                f"--channels cannot tell which channel of {audio.name} has which words; give each "
                "speaker a tier or subtitles, or a table's row with the column channel_index"
            )
        elif speaker:
            spans_of[speaker].append(utterance.span)
    levels = {speaker: powers.decibels(spans) for speaker, spans in spans_of.items()}
    channel_of |= dict(_assigned(levels, set(channel_of.values())))
    for utterance in utterances:
        if utterance.speaker in channel_of:
            yield replace(utterance, channel=channel_of[utterance.speaker])
        else:
            assert utterance.span
            channel = int(powers.decibels([utterance.span]).argmax())
            yield replace(utterance, channel=channel, speaker=_name_of(channel))


def _stated_channel(speaker: str, named: Mapping[str, int]) -> int | None:
    match = _CHANNEL_NAME.fullmatch(folded(speaker))
    return named.get(folded(speaker), int(match[1]) - 1 if match else None)


def _assigned(levels: Mapping[str, Float64], taken: set[int]) -> Iterator[tuple[str, int]]:
    """Yield each speaker with a channel, given every channel's level during that one's speech.

    If there are enough channels, each speaker gets another, so that the sum of the levels is
    highest. The result then does not depend on the gains of the microphones.
    """
    from scipy.optimize import linear_sum_assignment

    if not levels:
        return
    table = np.array(list(levels.values()))  # (n_speaker, n_channel)
    channels = table.argmax(axis=1)
    free = np.setdiff1d(np.arange(table.shape[1]), list(taken))
    if len(table) <= len(free):
        rows, columns = linear_sum_assignment(table[:, free], maximize=True)
        is_heard = table[rows, free[columns]] > table.max(axis=1) - _UNHEARD_DB
        channels = np.where(is_heard, free[columns], channels)
    yield from zip(levels, channels.tolist(), strict=True)


def _from_subtitles(
    whole: Utterance, given: Subtitles, named: Mapping[str, int]
) -> Iterator[Utterance]:
    """Divide a recording's subtitles into one utterance for each speaker."""
    assert whole.audio
    pieces: list[Utterance] = []
    for index, runs in zip(given.order, given.speech, strict=True):
        cue = given.document.cues[index]
        span = cue.start.seconds, cue.end.seconds
        pieces += (
            replace(whole, text=run.text, speaker=run.speaker or None, span=span) for run in runs
        )
    by_speaker = defaultdict(list)
    for piece in _with_channels(whole.audio, pieces, named):
        assert piece.span
        by_speaker[piece.speaker, piece.channel].append(Interval(*piece.span, piece.text))
    for number, ((speaker, channel), cues) in enumerate(by_speaker.items(), 1):
        name = whole.id if len(by_speaker) == 1 else f"{whole.id}-speaker{number}"
        text = " ".join(cue.text for cue in cues)
        yield replace(whole, id=name, text=text, speaker=speaker, channel=channel, cues=tuple(cues))
