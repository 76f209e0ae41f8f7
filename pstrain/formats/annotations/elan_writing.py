"""Write an ELAN file (EAF): a new one, or an existing one with more tiers.

An existing file is changed as a tree of XML elements. So all that it holds is kept, including the
parts that pstrain does not read.
"""

import itertools
import mimetypes
import os
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from pstrain.formats.annotations import elan
from pstrain.formats.annotations.intervals import Tier

_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
_DEFAULT_TYPE = "default-lt"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_RELATIVE_LINKS = "RELATIVE_MEDIA_URL", "RELATIVE_LINK_URL"
# The schema demands this order of the first elements. Vocabularies and the like follow them.
_ORDER = "LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE"


class ElanWriter:
    """Builds the ELAN file of the audio or video file `recording`, which is None for a stream.

    The file starts as a copy of the ELAN file `source`, or empty. It is to be saved in `folder`,
    which matters for its relative links. Times count from the start of the recording.
    """

    def __init__(self, recording: Path | None, folder: Path, source: Path | None = None) -> None:
        self._root = elan.parse(source) if source else _new_document(recording, folder)
        self._timeline = elan.Timeline(self._root, source or folder, recording)
        if source:
            self._redirect_links(source.parent, folder)
        slots = self._root.iterfind("TIME_ORDER/TIME_SLOT")
        self._slot_ids = _unused_ids("ts", [slot.get("TIME_SLOT_ID", "") for slot in slots])
        annotations = self._root.iterfind("TIER/ANNOTATION/*")
        used = [annotation.get("ANNOTATION_ID", "") for annotation in annotations]
        self._annotation_ids = _unused_ids("a", used)

    def _redirect_links(self, old_folder: Path, new_folder: Path) -> None:
        """Make the relative links to media and other files lead to the same files as before."""
        for link, name in itertools.product(self._root.iterfind("HEADER/*"), _RELATIVE_LINKS):
            url = link.get(name, "").removeprefix("file:")
            target = old_folder / unquote(url)
            if url and os.path.isfile(target):  # noqa: PTH113 (Path.is_file fails on a long name)
                link.set(name, _relative_url(target, new_folder))

    def remove(self, tier_names: Collection[str]) -> None:
        """Remove tiers that no other tier depends on, and the time slots that only they use."""
        used_before = self._used_slots()
        for tier in self._root.findall("TIER"):
            if tier.get("TIER_ID") in tier_names:
                self._root.remove(tier)
        freed = used_before - self._used_slots()
        for order in self._root.iterfind("TIME_ORDER"):
            order[:] = [slot for slot in order if slot.get("TIME_SLOT_ID") not in freed]

    def _used_slots(self) -> set[str | None]:
        annotations = self._root.iter("ALIGNABLE_ANNOTATION")
        return {element.get(f"TIME_SLOT_REF{n}") for element in annotations for n in (1, 2)}

    def add(self, tiers: Sequence[Tier]) -> None:
        """Add top-level tiers, whose names must be new and whose intervals must not overlap."""
        slots: list[tuple[int, str]] = []
        for tier in tiers:
            element = Element(
                "TIER",
                LINGUISTIC_TYPE_REF=self._top_level_type(tier.linguistic_type or _DEFAULT_TYPE),
                TIER_ID=_xml_text(tier.name),
            )
            if tier.participant:
                element.set("PARTICIPANT", _xml_text(tier.participant))
            for start, end, text in tier.intervals:
                times = self._timeline.value_at(start), self._timeline.value_at(end)
                if text and times[0] < times[1]:
                    slot_ids = next(self._slot_ids), next(self._slot_ids)
                    slots += zip(times, slot_ids, strict=True)
                    self._annotate(element, slot_ids, text)
            self._insert(element)
        self._add_slots(slots)

    def _annotate(self, tier: Element, slot_ids: tuple[str, str], text: str) -> None:
        annotation = SubElement(
            SubElement(tier, "ANNOTATION"),
            "ALIGNABLE_ANNOTATION",
            ANNOTATION_ID=next(self._annotation_ids),
            TIME_SLOT_REF1=slot_ids[0],
            TIME_SLOT_REF2=slot_ids[1],
        )
        SubElement(annotation, "ANNOTATION_VALUE").text = _xml_text(text)

    def _top_level_type(self, name: str) -> str:
        """Return `name`, after declaring it as a linguistic type if the file lacks it."""
        types = self._root.iterfind("LINGUISTIC_TYPE")
        if all(element.get("LINGUISTIC_TYPE_ID") != name for element in types):
            traits = {"GRAPHIC_REFERENCES": "false", "TIME_ALIGNABLE": "true"}
            self._insert(Element("LINGUISTIC_TYPE", traits, LINGUISTIC_TYPE_ID=name))
        return name

    def _insert(self, element: Element) -> None:
        """Put an element in the document, after the others of its kind."""
        earlier_tags = _ORDER[: _ORDER.index(element.tag) + 1]
        places = [n for n, child in enumerate(self._root, 1) if child.tag in earlier_tags]
        self._root.insert(max(places, default=0), element)

    def _add_slots(self, slots: Sequence[tuple[int, str]]) -> None:
        """Merge new time slots, each a value and an id, into the file's ordered list of slots."""
        order = self._root.find("TIME_ORDER")
        if order is None:
            order = Element("TIME_ORDER")
            self._insert(order)
        waiting = deque(
            Element("TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=str(value))
            for value, name in sorted(slots, key=lambda slot: slot[0])
        )
        merged = []
        for slot in order:
            while waiting and _value_of(waiting[0]) < _value_of(slot):
                merged.append(waiting.popleft())
            merged.append(slot)
        order[:] = [*merged, *waiting]

    def as_text(self) -> str:
        # ELAN numbers its new annotations from this property.
        for counter in self._root.iterfind("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']"):
            last = int(next(self._annotation_ids).removeprefix("a")) - 1
            typed = (counter.text or "").strip()
            if not re.fullmatch("[0-9]{1,15}", typed) or int(typed) < last:
                counter.text = str(last)
        ElementTree.indent(self._root, "    ")
        body = ElementTree.tostring(self._root, "unicode")
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _new_document(recording: Path | None, folder: Path) -> Element:
    # The schema demands a date. That of the recording keeps the file the same in every run.
    date = datetime.fromtimestamp(recording.stat().st_mtime if recording else 0, UTC)
    root = Element(
        "ANNOTATION_DOCUMENT",
        {_SCHEMA: "http://www.mpi.nl/tools/elan/EAFv3.0.xsd"},
        AUTHOR="",
        DATE=date.isoformat(timespec="seconds"),
        FORMAT="3.0",
        VERSION="3.0",
    )
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if recording:
        is_wave = recording.suffix.lower() == ".wav"
        mime_type = "audio/x-wav" if is_wave else mimetypes.guess_type(recording)[0]
        SubElement(
            header,
            "MEDIA_DESCRIPTOR",
            MEDIA_URL=(recording.parent.resolve() / recording.name).as_uri(),
            MIME_TYPE=mime_type or "audio/*",
            RELATIVE_MEDIA_URL=_relative_url(recording, folder),
        )
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = "0"
    return root


def _relative_url(path: Path, folder: Path) -> str:
    relative = os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
    # ELAN writes spaces and other letters as they are. Only "%" would be misread.
    url = _xml_text(relative).replace("%", quote("%"))
    return url if url.startswith("../") else f"./{url}"


def _unused_ids(prefix: str, used: Sequence[str]) -> Iterator[str]:
    """Yield ids such as a7, a8 and a9, with higher numbers than any of the `used` ids has."""
    matches = (re.fullmatch(f"{prefix}([0-9]{{1,15}})", name) for name in used)
    highest = max((int(match[1]) for match in matches if match), default=0)
    return (f"{prefix}{number}" for number in itertools.count(highest + 1))


def _value_of(slot: Element) -> float:
    """Return a slot's time. A slot with none gets -1, so that it stays next to the one before."""
    return float(slot.get("TIME_VALUE") or -1)


def _xml_text(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)
