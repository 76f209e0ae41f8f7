"""Read the timed text of Praat's TextGrids, of ELAN files, and of SRT and WebVTT subtitles."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pstrain import files
from pstrain.errors import InputError

TIER_SUFFIXES, SUBTITLE_SUFFIXES = (".textgrid", ".eaf"), (".srt", ".vtt")
SUFFIXES = (*TIER_SUFFIXES, *SUBTITLE_SUFFIXES)

_MARKUP = re.compile(r"</?(?:[biusc]|font|v|lang|ruby|rt)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}", re.I)
_SPACES_IN_CUE = re.compile(r"(?<=\S\n) +\n(?!.*-->|.*\n.*-->)")
_ROLLED_SECONDS = 0.05


class Interval(NamedTuple):
    start: float  # in seconds, as is the next
    end: float
    text: str


def read_tiers(path: Path) -> dict[str, list[Interval]]:
    """Return the intervals that have text, in order, by the name of their tier or participant."""
    tiers = defaultdict(list)
    for name, (start, end, text) in _elan(path) if path.suffix.lower() == ".eaf" else _praat(path):
        if text := " ".join(text.split()):
            tiers[" ".join(name.split())].append(Interval(start, end, text))
    return {name: sorted(intervals) for name, intervals in tiers.items()}


@contextmanager
def _parsing(path: Path, kind: str) -> Iterator[None]:
    """Name the file in a library's failure, which can be an exception of any class."""
    try:
        yield
    except (InputError, OSError):
        raise
    except UnicodeError:
        raise InputError(
            f"is binary or in an old encoding; save it as {kind} in UTF-8", path
        ) from None
    except Exception as error:
        raise InputError(f"is damaged, or is not {kind} ({str(error)[:100]})", path) from None


def _praat(path: Path) -> Iterator[tuple[str, Interval]]:
    from praatio import textgrid

    with _parsing(path, "a text TextGrid"):
        grid = textgrid.openTextgrid(str(path), False, "silence", duplicateNamesMode="rename")
    for tier in grid.tiers:
        if isinstance(tier, textgrid.IntervalTier):
            yield from ((tier.name, Interval(*entry)) for entry in tier.entries)


def _elan(path: Path) -> Iterator[tuple[str, Interval]]:
    """Yield the annotations of the top tiers. Those below are glosses or translations."""
    from pympi.Elan import Eaf

    with _parsing(path, "an ELAN file"):
        document = Eaf(str(path), suppress_version_warning=True)
        # ELAN counts from this place in the audio, once that is synchronised with a video.
        sounds = (m for m in document.media_descriptors if "audio" in m.get("MIME_TYPE", ""))
        origin = next((int(media.get("TIME_ORIGIN", 0)) for media in sounds), 0)
        for name in document.get_tier_names():
            if (traits := document.get_parameters_for_tier(name)).get("PARENT_REF"):
                continue
            for start, end, text in document.get_annotation_data_for_tier(name):
                interval = Interval((origin + start) / 1000, (origin + end) / 1000, text or "")
                yield traits.get("PARTICIPANT") or name, interval


def read_cues(path: Path) -> list[Interval]:
    """Return the subtitles in order, without their markup but with their line breaks."""
    text, is_srt = files.read_text(path), path.suffix.lower() == ".srt"
    with _parsing(path, "SRT" if is_srt else "WebVTT"):
        cues = sorted(_srt(text) if is_srt else _webvtt(text), key=lambda cue: cue.start)
    return list(
        _unrolled(cue._replace(text=html.unescape(_MARKUP.sub("", cue.text))) for cue in cues)
    )


def _srt(text: str) -> Iterator[Interval]:
    import pysubs2

    # The library takes a number that ends a subtitle for the next one's, so the last needs one too.
    for cue in pysubs2.SSAFile.from_string(f"{text}\n\n0", "srt", keep_html_tags=True):
        yield Interval(cue.start / 1000, cue.end / 1000, cue.text.replace(r"\N", "\n"))


def _webvtt(text: str) -> Iterator[Interval]:
    import webvtt

    # The library takes a line of spaces, which automatic captions have, for the end of a cue.
    for cue in webvtt.from_string(_SPACES_IN_CUE.sub("", text)).captions:
        times = (cue.start_time.to_tuple(), cue.end_time.to_tuple())
        start, end = (3600 * h + 60 * m + s + ms / 1000 for h, m, s, ms in times)
        yield Interval(start, end, cue.raw_text)


def _unrolled(cues: Iterable[Interval]) -> Iterator[Interval]:
    """Drop the line that a rolling caption repeats from the one before it."""
    last = ""
    for start, end, text in cues:
        lines = [" ".join(line.split()) for line in text.split("\n") if line.strip()]
        if lines[:1] == [last] and (lines[1:] or end - start < _ROLLED_SECONDS):
            del lines[0]
        if lines:
            last = lines[-1]
            yield Interval(start, end, "\n".join(lines))
