"""Give a corpus's utterances the word and phone times that the user has marked: --keep-times.

The times are in the TextGrid or the ELAN file that has an utterance's text, or else in one that
lies beside the recording or its text, and has the recording's name.
"""

import bisect
import functools
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.layouts import annotated, timed_tiers
from pstrain.corpus.layouts.listing import bare
from pstrain.corpus.marks import Marks
from pstrain.corpus.utterance import OVERSHOOT_SECONDS, Utterance
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.audio import audio_file
from pstrain.storage import ownership

log = logging.getLogger(__name__)

_REACH_SECONDS = 1  # a word or a phone may have been moved this far out of its utterance


def chosen(corpus: Corpus, keep_times: bool) -> Corpus:
    """Return `corpus`, with the marked times if `keep_times` is set.

    Otherwise, if there are such times, say that they are not used.
    """
    marked = {utterance.id: utterance for utterance in _marked(corpus, is_wanted=keep_times)}
    marks = [utterance.marks for utterance in marked.values() if utterance.marks]
    sources = list(dict.fromkeys(each.source for each in marks))
    if not keep_times:
        if marks:
            log.warning(
                "the word and phone times in %s are not used, since they may be another "
                "aligner's; if you have checked or corrected them, give --keep-times",
                some_of(sources, 1),
            )
        return corpus
    if not marks:
        raise UsageError(
            "--keep-times found no times to keep. They must be on a tier such as 'words' or "
            "'phones', in a TextGrid or an ELAN file that has the text, or that lies beside its "
            "recording and has its name. If you corrected the output of align, copy those files "
            "to the folder of recordings"
        )
    n_word = sum(len(each.words) for each in marks)
    n_phone = sum(len(each.phones) for each in marks)
    message = "The times of %d words and %d phones are kept, from %s"
    log.info(message, n_word, n_phone, some_of(sources, 1))
    return corpus.with_utterances(marked.get(utterance.id, utterance) for utterance in corpus)


def _marked(corpus: Corpus, *, is_wanted: bool) -> Iterator[Utterance]:
    """Yield the utterances that have marked times, with those times."""
    by_recording = defaultdict(list)
    for utterance in corpus:
        if utterance.audio:
            by_recording[utterance.audio].append(utterance)
    finder = _Finder()
    for audio, utterances in by_recording.items():
        texts = [utterance.text for utterance in utterances]
        paths = finder.files_of(audio, utterances[0].source)
        by_speaker = _first_with_times(paths, audio, texts, is_wanted=is_wanted)
        marked = list(_shared_out(by_speaker, utterances))
        if is_wanted:
            _check_length(by_speaker, audio)
            _warn_of_strays(by_speaker, marked)
        yield from marked


def _first_with_times(
    paths: Sequence[Path], audio: Path, texts: Sequence[str], *, is_wanted: bool
) -> dict[str, Marks]:
    """Return each speaker's marks in the first of the files that has any.

    Unless the times are wanted, a damaged file is passed over, because nothing else needs it.
    """
    for path in paths:
        try:
            by_speaker = timed_tiers.find(annotated.read_tiers(path, audio), path, texts)
        except (InputError, OSError):
            if is_wanted:
                raise
            continue
        if by_speaker:
            return by_speaker
    return {}


def _check_length(by_speaker: Mapping[str, Marks], audio: Path) -> None:
    for marks in by_speaker.values():
        header = audio_file.readable_info(audio)
        end = max(interval.end for interval in marks.intervals)
        if header and end > header.seconds + OVERSHOOT_SECONDS:
            cause = f"has times up to {end:g} s, but {audio} has {header.seconds:g} s"
            raise InputError(cause, marks.source)


def _warn_of_strays(by_speaker: Mapping[str, Marks], marked: Sequence[Utterance]) -> None:
    used = {interval for each in marked if each.marks for interval in each.marks.intervals}
    for marks in by_speaker.values():
        strays = sorted(set(marks.intervals) - used)
        if strays:
            log.warning(
                "%s: %d words or phones are in no utterance of their speaker, so their times are "
                "not used; the first is '%s' at %.3f s",
                marks.source, len(strays), strays[0].text, strays[0].start,
            )  # fmt: skip


class _Finder:
    """Finds the files that may hold a recording's marked times. Each folder is listed once."""

    def __init__(self) -> None:
        self._files_in = functools.cache(_files_with_tiers)
        self._ledger_in = functools.cache(
            lambda folder: ownership.Ledger(folder / ownership.RECORD)
        )

    def files_of(self, audio: Path, text: Path | None) -> list[Path]:
        """Return the files for `audio`, whose transcript is in `text`, the likeliest first.

        Those in the transcript's folder come first, and in a folder the last saved comes first.
        A file that pstrain wrote, and nobody has changed, counts only if it is the transcript.
        """
        paths = []
        if text and (text.stem == audio.stem or annotated.has_tiers(text)):
            paths = self._in_folder(text.parent, audio, text)
        return list(dict.fromkeys([*paths, *self._in_folder(audio.parent, audio, None)]))

    def _in_folder(self, folder: Path, audio: Path, text: Path | None) -> list[Path]:
        namesakes = self._files_in(folder).get(bare(audio.name), ())
        paths = [
            path for path in namesakes if path != text and self._ledger_in(folder).is_users(path)
        ]
        if text and annotated.has_tiers(text) and text.exists():
            paths.append(text)
        return sorted(paths, key=lambda path: -path.stat().st_mtime_ns)


def _files_with_tiers(folder: Path) -> dict[str, list[Path]]:
    by_name = defaultdict(list)
    for path in sorted(filter(annotated.has_tiers, folder.glob("*"))):
        by_name[bare(path.stem)].append(path)
    return by_name


def _shared_out(
    by_speaker: Mapping[str, Marks], utterances: Sequence[Utterance]
) -> Iterator[Utterance]:
    """Yield those of a recording's utterances that have marks. No mark goes to two utterances."""
    if len(by_speaker) > 1 and len(utterances) == 1 and utterances[0].cues:
        by_speaker = {"": _joined(list(by_speaker.values()))}  # subtitles hold all the speakers
    spoken_by = defaultdict(list)
    for utterance in utterances:
        spoken_by[timed_tiers.speaker_key(utterance.speaker or "")].append(utterance)
    for speaker, marks in by_speaker.items():
        own = spoken_by.get(speaker, utterances if len(by_speaker) == 1 else [])
        own = sorted(own, key=_span_of)
        words = _by_utterance(marks.words, own)
        phones = _by_utterance(marks.phones, own)
        for utterance, its_words, its_phones in zip(own, words, phones, strict=True):
            if its_words or its_phones:
                its_marks = Marks(marks.source, tuple(its_words), tuple(its_phones))
                yield replace(utterance, marks=its_marks, span=_widened(utterance.span, its_marks))


def _joined(speakers: Sequence[Marks]) -> Marks:
    words = timed_tiers.without_overlaps(word for marks in speakers for word in marks.words)
    phones = timed_tiers.without_overlaps(phone for marks in speakers for phone in marks.phones)
    return Marks(speakers[0].source, words, phones)


def _widened(span: tuple[float, float] | None, marks: Marks) -> tuple[float, float] | None:
    """Return an utterance's span, with room for any marks that reach out of it."""
    if span is None:
        return None
    start = min(interval.start for interval in marks.intervals)
    end = max(interval.end for interval in marks.intervals)
    return min(span[0], max(0, start)), max(span[1], end)


def _span_of(utterance: Utterance) -> tuple[float, float]:
    return utterance.span or (0, float("inf"))


def _by_utterance(
    intervals: Sequence[Interval], utterances: Sequence[Utterance]
) -> list[list[Interval]]:
    """Return the intervals that lie in or near each utterance. Both must be in order of time."""
    middles = [interval.middle for interval in intervals]
    spans = list(map(_span_of, utterances))
    next_starts = [start for start, _ in spans[1:]] + [float("inf")]
    groups = []
    first_free = 0
    for (start, end), next_start in zip(spans, next_starts, strict=False):
        limit = min(end + _REACH_SECONDS, (end + next_start) / 2)
        first = bisect.bisect_left(middles, start - _REACH_SECONDS, first_free)
        first_free = bisect.bisect_left(middles, limit, first)
        groups.append(list(intervals[first:first_free]))
    return groups
