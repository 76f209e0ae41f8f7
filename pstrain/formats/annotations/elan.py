"""Read the tiers of an ELAN file (EAF).

An annotation either points to two time slots, or refers to an annotation in its parent tier and
inherits the times from there. A time slot may have no time. An ELAN file may also be linked to
several recordings, each with its own offset.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

from pstrain.errors import InputError, some_of
from pstrain.formats.annotations.intervals import Interval, Tier, read_bytes
from pstrain.formats.text.table import folded

SUFFIX = ".eaf"

_MS_IN_UNIT = {"milliseconds": 1, "PAL-frames": 40, "NTSC-frames": 1001 / 30}
# These XML errors mean that the file was cut off.
_EARLY_ENDS = (
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_PARTIAL_CHAR,
)


class _Slot(NamedTuple):
    """A time slot of an ELAN file: a point at which annotations start or end.

    A slot may have no time value. Such a slot sorts after the last slot before it that has one.
    """

    earliest_ms: float  # its value, or else that of the last slot before it that has one
    position: int  # in the file's list of slots
    is_aligned: bool  # whether it has a value


class _SlotPair(NamedTuple):
    start: _Slot
    end: _Slot


def read(path: Path, recording: Path | None = None) -> list[Tier]:
    """Return every tier of an ELAN file, in the file's order.

    The times count from the start of the audio or video file `recording`, which ELAN may link with
    an offset. If `recording` is None, they are the times that ELAN shows.
    """
    return _Document(parse(path), path, recording).tiers()


def parse(path: Path) -> Element:
    """Return the root of an ELAN file's tree of XML elements."""
    try:
        root = ElementTree.fromstring(read_bytes(path))
    except ElementTree.ParseError as error:
        reason = expat.ErrorString(error.code)
        cause = "is cut off" if reason in _EARLY_ENDS else "is damaged, or is not an ELAN file"
        raise InputError(f"{cause} ({reason})", path, error.position[0]) from None
    except (LookupError, ValueError):  # the XML parser has no codec for what the file declares
        raise InputError("is in an encoding that cannot be read; save it as UTF-8", path) from None
    if root.tag != "ANNOTATION_DOCUMENT":
        raise InputError("is not an ELAN file: it has no ANNOTATION_DOCUMENT", path)
    return root


class Timeline:
    """Converts between the time values of an ELAN file and the times in one of its recordings."""

    def __init__(self, root: Element, path: Path, recording: Path | None) -> None:
        self._path = path
        self._root = root
        header = root.find("HEADER")
        unit = "" if header is None else header.get("TIME_UNITS", "")
        self._ms_in_unit = _MS_IN_UNIT.get(unit, 1)
        self.origin_ms = self._origin_of(recording) if recording else 0

    def value_at(self, seconds: float) -> int:
        """Return the value of a time slot for a time in the recording. It is never negative."""
        return max(0, round((1000 * seconds - self.origin_ms) / self._ms_in_unit))

    def milliseconds(self, typed: str) -> float:
        if not re.fullmatch(r"[-+]?[0-9]{1,15}(\.[0-9]*)?", typed.strip()):
            raise InputError(f"is damaged: {typed[:40]!r} is not a time", self._path)
        return float(typed) * self._ms_in_unit

    def _origin_of(self, recording: Path) -> float:
        """Return the time in a recording, in milliseconds, that ELAN shows as zero."""
        media = self._root.findall("HEADER/MEDIA_DESCRIPTOR")
        likenesses = {linked: _likeness(linked, recording) for linked in media}
        best = [linked for linked in media if likenesses[linked] == max(likenesses.values())]
        origins = {self.milliseconds(linked.get("TIME_ORIGIN") or "0") for linked in best}
        if len(origins) > 1:
            names = some_of([_media_paths(linked)[0].name for linked in best])
            cause = (
                f"has different offsets for {names}, and does not show which of them is "
                f"{recording.name}; link that recording in ELAN, or give it the linked file's name"
            )
            raise InputError(cause, self._path)
        return origins.pop() if origins else 0


class _Document:
    """A parsed ELAN file, with its slots, tiers and annotations indexed by their ids."""

    def __init__(self, root: Element, path: Path, recording: Path | None) -> None:
        self._path = path
        self._root = root
        self._timeline = Timeline(root, path, recording)
        self._slots = self._read_slots()
        self._tiers = {tier.get("TIER_ID", ""): tier for tier in root.iterfind("TIER")}
        annotations = root.iterfind("TIER/ANNOTATION/*")
        self._annotations = {element.get("ANNOTATION_ID", ""): element for element in annotations}
        self._ranks: dict[Element, int] = {}

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"is damaged: {cause}", self._path)

    def _read_slots(self) -> dict[str, _Slot]:
        slots = {}
        latest_ms = 0.0
        for position, slot in enumerate(self._root.iterfind("TIME_ORDER/TIME_SLOT")):
            value = slot.get("TIME_VALUE")
            if value:
                latest_ms = self._timeline.milliseconds(value)
            slots[slot.get("TIME_SLOT_ID", "")] = _Slot(latest_ms, position, bool(value))
        return slots

    def tiers(self) -> list[Tier]:
        with_vocabulary = {
            element.get("LINGUISTIC_TYPE_ID")
            for element in self._root.iterfind("LINGUISTIC_TYPE")
            if element.get("CONTROLLED_VOCABULARY_REF")
        }
        tiers = []
        for element in self._root.iterfind("TIER"):
            ancestors = self._ancestors(element)
            lineage = [element, *(self._tiers[name] for name in ancestors)]
            participants = (member.get("PARTICIPANT", "").strip() for member in lineage)
            linguistic_type = element.get("LINGUISTIC_TYPE_REF", "")
            tier = Tier(
                name=element.get("TIER_ID", ""),
                intervals=list(self._intervals(element)),
                participant=next(filter(None, participants), ""),
                linguistic_type=linguistic_type,
                ancestors=ancestors,
                has_vocabulary=linguistic_type in with_vocabulary,
                has_own_times=element.find("ANNOTATION/REF_ANNOTATION") is None,
            )
            tiers.append(tier)
        return tiers

    def _ancestors(self, tier: Element) -> tuple[str, ...]:
        names: list[str] = []
        parent = tier.get("PARENT_REF")
        while parent and parent in self._tiers:
            if parent in names:
                raise self._damaged(f"the tier {parent!r} depends on itself")
            names.append(parent)
            parent = self._tiers[parent].get("PARENT_REF")
        return tuple(names)

    def _intervals(self, tier: Element) -> Iterator[Interval]:
        """Yield the annotations of a tier as intervals, in the order of time.

        Annotations become one interval if they have the same time slots, or if the file gives no
        time for the boundary between them.
        """
        by_stretch = defaultdict(list)
        for annotation in tier.iterfind("ANNOTATION/*"):
            stretch, order = self._place(annotation)
            by_stretch[stretch].append((order, annotation.findtext("ANNOTATION_VALUE", "")))
        stretches: list[_SlotPair] = []
        texts: list[list[str]] = []
        for stretch in sorted(by_stretch):
            values = [text for _, text in sorted(by_stretch[stretch], key=lambda pair: pair[0])]
            if stretches and not stretches[-1].end.is_aligned and not stretch.start.is_aligned:
                stretches[-1] = _SlotPair(stretches[-1].start, stretch.end)
                texts[-1] += values
            else:
                stretches.append(stretch)
                texts.append(values)
        for index, text in enumerate(texts):
            start_ms, end_ms = _bounds_ms(stretches, index)
            start = (self._timeline.origin_ms + start_ms) / 1000
            end = (self._timeline.origin_ms + end_ms) / 1000
            yield Interval(start, end, " ".join(text))

    def _place(self, annotation: Element) -> tuple[_SlotPair, list[int]]:
        """Return an annotation's start and end time slots, and a sort key.

        Annotations that inherit their times from one parent have the same slots. The key puts such
        annotations in order.
        """
        order: list[int] = []
        while annotation.tag == "REF_ANNOTATION":
            if len(order) > len(self._tiers):
                raise self._damaged("its annotations refer to each other in a circle")
            order.insert(0, self._rank(annotation))
            annotation = self._referred(annotation, "ANNOTATION_REF")
        slots = []
        for attribute in "TIME_SLOT_REF1", "TIME_SLOT_REF2":
            name = annotation.get(attribute, "")
            if name not in self._slots:
                raise self._damaged(f"it lacks the time slot {name!r}")
            slots.append(self._slots[name])
        return _SlotPair(*slots), order

    def _rank(self, annotation: Element) -> int:
        """Return an annotation's position, from 0, among the children of its parent annotation."""
        chain: list[Element] = []
        while annotation not in self._ranks and annotation.get("PREVIOUS_ANNOTATION"):
            if len(chain) > len(self._annotations):
                raise self._damaged("its annotations follow each other in a circle")
            chain.append(annotation)
            annotation = self._referred(annotation, "PREVIOUS_ANNOTATION")
        rank = self._ranks.get(annotation, 0)
        for later in reversed(chain):
            rank += 1
            self._ranks[later] = rank
        return rank

    def _referred(self, annotation: Element, attribute: str) -> Element:
        name = annotation.get(attribute, "")
        if name not in self._annotations:
            raise self._damaged(f"it lacks the annotation {name!r}")
        return self._annotations[name]


def _bounds_ms(stretches: Sequence[_SlotPair], index: int) -> tuple[float, float]:
    """Return the start and end, in milliseconds, of the interval `stretches[index]`.

    `stretches` has the start and end time slots of each interval of a tier. If a slot has no time,
    the neighbouring interval gives it. Without a neighbour, the start is 0 and the end is infinite.
    """
    start, end = stretches[index]
    start_ms = start.earliest_ms
    if not start.is_aligned:
        start_ms = stretches[index - 1].end.earliest_ms if index else 0
    end_ms = end.earliest_ms
    if not end.is_aligned:
        is_last = index == len(stretches) - 1
        end_ms = math.inf if is_last else stretches[index + 1].start.earliest_ms
    return start_ms, end_ms


def _media_paths(descriptor: Element) -> list[PurePosixPath]:
    urls = descriptor.get("MEDIA_URL", ""), descriptor.get("RELATIVE_MEDIA_URL", "")
    return [PurePosixPath(unquote(url).replace("\\", "/")) for url in urls]


def _likeness(descriptor: Element, recording: Path) -> tuple[int, bool, bool]:
    """Return a sort key for how well a media link in an ELAN file matches `recording`.

    `descriptor` is the link's XML element. The paths may differ, because the recording may have
    been moved or converted. The best link is the one whose path shares the most final parts with
    the recording's path. Next best is the same name with another extension, and there audio is
    better than video.
    """
    recording_parts = [folded(part) for part in reversed(recording.absolute().parts)]
    n_shared = 0
    has_stem = False
    for path in _media_paths(descriptor):
        has_stem |= folded(path.stem) == folded(recording.stem)
        parts = [folded(part) for part in reversed(path.parts)]
        for count, (part, expected) in enumerate(zip(parts, recording_parts, strict=False), 1):
            if part != expected:
                break
            n_shared = max(n_shared, count)
    is_sound = descriptor.get("MIME_TYPE", "").startswith("audio")
    return n_shared, has_stem, has_stem and is_sound
