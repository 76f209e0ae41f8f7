"""Read sidecars: plain text files that each hold the words of one recording.

A sidecar has the name of its recording, and lies beside it or in a parallel folder.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from pstrain.corpus.layouts import line_ids, prompts
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.listing import FEW, FileIndex
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, Kind, some_of
from pstrain.storage import files

SUFFIXES = (".txt", ".lab")
_NOT_TRANSCRIPTS = ("readme", "license", "licence")  # file names, without suffix
# `pstrain align` writes these beside its TextGrids, which may be corrected and read again.
_REPORTS = ("fit.tsv", "mismatches.tsv", "phones.csv", "phone_map.txt", "alignments.jsonl")

# A .txt file may hold one of these other formats, whose times or tags would be taken for words.
_OTHER_FORMS = {
    re.compile(r"(WEBVTT\b|(\d+ )?[\d:]+[.,]\d+ --> \d)"): "subtitles; name it .srt or .vtt",
    re.compile(r"\[Script Info\]"): "subtitles; name it .ass",
    re.compile(r'File type = "ooTextFile'): "a TextGrid; name it .TextGrid",
    re.compile(r"<\?xml |<!DOCTYPE |\{\\rtf"): "markup; save it as plain text",
}
_TIMED_LINE = re.compile(r"(\d+(?:[.,]\d+)?)\s+(\d+(?:[.,]\d+)?)\s+[^\W\d]")  # HTK, Audacity, TIMIT
# YouTube's transcripts and SBV files begin lines with a clock. ELAN exports it between tabs.
_CLOCK = re.compile(r"(?:^|\t)(\d{1,2}):\d\d(?::\d\d)?(?:[.,]\d+)?(?:[\s,]|$)")
_LINES_FOR_A_CLOCK = 3  # a subtitle has its times, and up to two lines of text
_LEAST_SAMPLES = 2200  # a time in samples is larger than this, and a year that is spoken is not


def may_be_transcript(path: Path) -> bool:
    """Return False if a file's name shows that it holds no transcript."""
    return path.stem.lower() not in _NOT_TRANSCRIPTS and path.name not in _REPORTS


def pairs(audio: FileIndex, texts: FileIndex) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each recording, together with the text files that have the same name.

    `audio` is the index of the recordings, and `texts` is that of the text files. A recording
    without a text file is left out.
    """
    for path, name in audio.names.items():
        matches = texts.find(name)
        if not matches and "/" not in audio.id_of(path):
            matches = texts.find(audio.id_of(path))
        beside = [text for text in matches[:FEW] if text.parent == path.parent]
        matches = beside or [text for text in matches[:FEW] if not _is_taken(text, audio)]
        if matches:
            yield path, matches


def _is_taken(text: Path, audio: FileIndex) -> bool:
    """Return whether a recording with the same name lies in this text file's folder.

    If so, the text cannot be the transcript of a recording in another folder.
    """
    return any(path.parent == text.parent for path in audio.find(str(text.with_suffix("")))[:FEW])


def add(audio: Path, sources: list[Path], collector: Collector) -> None:
    """Add a whole recording to `collector` as one utterance, with the text in `sources`.

    `sources` has the recording's plain text files. If their texts differ, a fault is recorded.
    """
    name = collector.audio.id_of(audio)
    try:
        texts = {_text(source, audio.stem, collector) for source in sources}
    except InputError as error:
        collector.fault(Kind.BAD_FORM, error.cause, error.path, error.line)
        return
    twins = collector.audio.twins_of(audio)
    if twins:
        collector.fault_of_twins(sources[0], audio, twins[0])
    elif len(texts) > 1:
        cause = f"has text files that differ: {some_of(sources, 2)}; give --transcription"
        collector.fault(Kind.DIFFERENT_TEXTS, cause, audio, None)
    else:
        collector.add(Utterance(name, audio, texts.pop(), sources[0], 1))


def _text(path: Path, name: str, collector: Collector) -> str:
    """Return the words in the plain text file that holds one recording's transcript.

    If the text begins or ends with the recording's id, `name`, that id is removed. A file that has
    time stamps or markup raises an InputError.
    """
    lines = [line for _, line in files.read_lines(path)]
    text = " ".join(lines)
    for pattern, advice in _OTHER_FORMS.items():
        if pattern.match(text):
            raise InputError(f"is not plain text: it holds {advice}", path)
    if lines and all(map(_TIMED_LINE.match, lines)) and _begins_with_times(lines[-1]):
        cause = "has a start and an end before each line's words, which would be read as speech"
        advice = "remove them, or put them in a table with the columns path, start, end and text"
        raise InputError(f"{cause}; {advice}", path)
    if _has_clocks(lines):
        cause = "has times such as 0:00 among its words, which would be read as speech"
        advice = "remove them, put them in square brackets, or save it as subtitles (.srt or .vtt)"
        raise InputError(f"{cause}; {advice}", path)
    if len(lines) == 1 and _begins_with_id(text, name):
        collector.sidecars_with_ids.append(path)
        return text.removeprefix(name).strip()
    with_id = prompts.id_last(text)
    return with_id[1] if with_id and with_id[0] == name else text


def _has_clocks(lines: list[str]) -> bool:
    """Return whether many lines of a transcript have a time stamp such as 0:15.

    The first time stamp must begin with 0, so that a verse number such as 3:16 is not taken for
    one.
    """
    clocks = [match for match in map(_CLOCK.search, lines) if match]
    if len(clocks) < 2 or _LINES_FOR_A_CLOCK * len(clocks) < len(lines):
        return False
    return int(clocks[0][1]) == 0


def _begins_with_id(line: str, name: str) -> bool:
    """Return whether a transcript's line begins with its recording's `name` as an id.

    A name such as "yes" or "1984" may be a spoken word, so it counts only if a tab follows it.
    """
    first, *others = line.split()
    if first != name or not others:
        return False
    return line_ids.is_id_like(name) or line.startswith(f"{name}\t")


def _begins_with_times(line: str) -> bool:
    """Return whether a line of a transcript begins with a start time and an end time.

    Small whole numbers, as in "1 2 go", do not count, because they may be spoken.
    """
    match = _TIMED_LINE.match(line)
    if match is None:
        return False
    start, end = (float(number.replace(",", ".")) for number in match.groups())
    return start < end and (not match[2].isdecimal() or end >= _LEAST_SAMPLES)
