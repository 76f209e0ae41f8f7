"""Remember the segments of a project's long recordings, and which recordings could not be cut."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pstrain.corpus.layouts.times import segment_id
from pstrain.corpus.utterance import Utterance
from pstrain.errors import some_of
from pstrain.storage import files

FILE = Path("etc/.cuts.json")
_FAILURES = "failures"  # every other key in the file stands for one recording
_LEAST_KEPT = 0.5  # the share of a recording's text that its segments must hold, or the cut failed


class _Segment(NamedTuple):
    span: tuple[float, float]  # its start and end in the recording, in seconds
    text: str


class _Failure(NamedTuple):
    id: str  # of the recording
    tools: str  # a digest of the model, dictionary and language with which the cut failed


class CutRecord:
    """The saved segments into which each long recording of the project at `root` was cut.

    In the methods, `key` identifies a recording. It is a digest that changes with the recording's
    audio and text. `whole` is the uncut recording, as one utterance.
    """

    def __init__(self, root: Path) -> None:
        self._path = root / FILE
        saved = files.read_json(self._path)
        self._failures = {
            key: _Failure(**failure) for key, failure in saved.pop(_FAILURES, {}).items()
        }
        self._segments = {
            key: [_Segment(tuple(span), text) for span, text in segments]
            for key, segments in saved.items()
        }
        self._saved = self._as_json()

    def segments(self, key: str, whole: Utterance) -> list[Utterance]:
        """Return the segments of the long recording `whole`, or an empty list if it was not cut.

        `key` is the digest under which the recording's segments were saved.
        """
        return [
            replace(whole, id=segment_id(whole.id, span), span=span, text=text, cues=())
            for span, text in self._segments.get(key, ())
        ]

    def is_success(self, key: str, whole: Utterance) -> bool:
        """Return whether a long recording was cut into segments with at least half its text."""
        # The list of failures cannot tell this: earlier versions saved a failure like a success.
        kept = "".join(segment.text for segment in self._segments.get(key, ()))
        return bool(kept) and _count_letters(kept) >= _LEAST_KEPT * _count_letters(whole.text)

    def has_failed_with(self, key: str, tools: str) -> bool:
        """Return whether cutting the recording `key` has already failed with the same `tools`.

        `tools` is a digest of the model, the dictionary and the language that are used for cutting.
        """
        return key in self._failures and self._failures[key].tools == tools

    def add(self, key: str, whole: Utterance, segments: Sequence[Utterance], tools: str) -> None:
        """Record the segments that were cut from the long recording `whole`, under `key`.

        If they hold too little of its text, a failure is recorded too. With it goes `tools`, a
        digest of the model, the dictionary and the language that were used.
        """
        self._segments[key] = [
            _Segment(segment.span, segment.text) for segment in segments if segment.span
        ]
        self._failures.pop(key, None)
        if not self.is_success(key, whole):
            self._failures[key] = _Failure(whole.id, tools)

    def save(self, long: Mapping[str, Utterance]) -> None:
        """Save the segments into which the long recordings were cut, and which cuts failed.

        `long` has the long recordings that are still in the corpus. Any others are forgotten.
        """
        self._failures = {key: value for key, value in self._failures.items() if key in long}
        self._segments = {key: value for key, value in self._segments.items() if key in long}
        state = self._as_json()
        if state != self._saved:
            files.write_json(self._path, state)
            self._saved = state

    def _as_json(self) -> dict[str, Any]:
        state: dict[str, Any] = dict(self._segments)
        if self._failures:
            state[_FAILURES] = {key: failure._asdict() for key, failure in self._failures.items()}
        return state

    def warnings(self) -> list[str]:
        """Return warnings about long recordings that lost all or most of their text in cutting."""
        lost = []
        mostly_lost = []
        for key, failure in self._failures.items():
            if self._segments.get(key):
                mostly_lost.append(failure.id)
            else:
                lost.append(failure.id)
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


def _count_letters(text: str) -> int:
    """Return the number of letters and digits in `text`, as a measure of its length.

    Words are not counted, because some languages are written without spaces between words.
    """
    return sum(map(str.isalnum, text))
