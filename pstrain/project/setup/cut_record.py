"""Remember how a project's long recordings were cut, and which of them could not be."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pstrain.corpus.layouts.times import segment_id
from pstrain.corpus.utterance import Utterance
from pstrain.errors import some_of
from pstrain.storage import files

FILE = Path("etc/.cuts.json")
_FAILURES = "failures"  # every other key of the file stands for one recording with its text
_LEAST_KEPT = 0.5  # the share of its text that a cut must keep, or else it has failed


class CutRecord:
    """The segments of each recording, by a key that changes with its audio and its text."""

    def __init__(self, root: Path) -> None:
        self._path = root / FILE
        self._saved = files.read_json(self._path)
        self._segments: dict[str, list[Any]] = dict(self._saved)
        self._segments.pop(_FAILURES, None)
        self._failures: dict[str, dict[str, Any]] = dict(self._saved.get(_FAILURES, {}))

    def segments(self, key: str, whole: Utterance) -> list[Utterance]:
        return [
            replace(whole, id=segment_id(whole.id, span), span=tuple(span), text=text, cues=())
            for span, text in self._segments.get(key, ())
        ]

    def is_success(self, key: str, whole: Utterance) -> bool:
        """Judge by the segments, since earlier versions stored a failure like any other cut."""
        kept = "".join(text for _, text in self._segments.get(key, ()))
        return bool(kept) and _n_letter(kept) >= _LEAST_KEPT * _n_letter(whole.text)

    def has_failed_with(self, key: str, tools: str) -> bool:
        """Return whether the same model, dictionary and language have failed already."""
        return self._failures.get(key, {}).get("tools") == tools

    def add(self, key: str, whole: Utterance, segments: Sequence[Utterance], tools: str) -> None:
        self._segments[key] = [[list(each.span or ()), each.text] for each in segments]
        self._failures.pop(key, None)
        if not self.is_success(key, whole):
            self._failures[key] = {"id": whole.id, "tools": tools}

    def save(self, long: Mapping[str, Utterance]) -> None:
        """Write the record, without the recordings that have left the corpus."""
        self._failures = {key: each for key, each in self._failures.items() if key in long}
        state: dict[str, Any] = {key: each for key, each in self._segments.items() if key in long}
        if self._failures:
            state[_FAILURES] = self._failures
        if state != self._saved:
            files.write_json(self._path, state)
            self._saved = state

    def warnings(self) -> list[str]:
        """Return a sentence on the recordings that were lost, and one on those mostly lost."""
        lost, mostly_lost = [], []
        for key, failure in self._failures.items():
            if self._segments.get(key):
                mostly_lost.append(failure["id"])
            else:
                lost.append(failure["id"])
        advice = (
            "Check their text. They are cut again when it changes, or when the dictionary, "
            "--language or the model of --segment-with does"
        )
        groups = {
            "could not be cut, and are left out": lost,
            "lost most of their text": mostly_lost,
        }
        return [
            f"long recordings that {what} ({len(names)}): {some_of(names, 3)}. {advice}"
            for what, names in groups.items()
            if names
        ]


def _n_letter(text: str) -> int:
    """Measure a text in letters, since not every script has spaces between its words."""
    return sum(map(str.isalnum, text))
