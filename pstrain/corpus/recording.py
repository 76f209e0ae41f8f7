"""An utterance of a corpus as users have it, whatever its layout."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Recording:
    id: str  # unique in its corpus, and safe as a relative path: no spaces, no ".."
    audio: Path | None  # None where no file was found
    text: str  # as typed, without its id
    source: Path  # the file that the text came from
    line: int
    speaker: str | None = None
    seconds: tuple[float, float] | None = None  # its start and end, if it is part of the audio
    metadata: Mapping[str, str] = field(default_factory=dict, compare=False)
