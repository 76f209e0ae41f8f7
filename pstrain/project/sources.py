"""The files that a project is set up from, remembered so that later runs follow their changes."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pstrain.text.dictionaries import dictionary_path

log = logging.getLogger(__name__)

CORPUS = ("audio", "transcription")
_PATHS = (*CORPUS, "dictionary", "phoneset", "filler_dict", "config")


@dataclass(frozen=True)
class Sources:
    audio: Path | None = None
    transcription: Path | None = None
    dictionary: Path | None = None  # or en-us
    phoneset: Path | None = None
    filler_dict: Path | None = None
    config: Path | None = None  # a YAML file, or the name of a configuration
    copy_audio: bool = False

    @classmethod
    def from_note(cls, note: Mapping[str, Any], root: Path) -> "Sources":
        paths = {name: root / note[name] for name in _PATHS if name in note}
        if "built-in dictionary" in note:
            paths["dictionary"] = Path(note["built-in dictionary"])
        return cls(**paths, copy_audio=note.get("copy_audio", False))

    def as_note(self, root: Path) -> dict[str, Any]:
        """Return JSON data, in which a source inside the project moves with it."""
        note: dict[str, Any] = {"copy_audio": self.copy_audio}
        for name, path in self._paths().items():
            if name == "dictionary" and dictionary_path(path) != path:
                note["built-in dictionary"] = str(path)
            elif name != "config" or is_config_file(path):
                # A link among the sources is kept as one, since it may be pointed elsewhere.
                whole = path.parent.resolve() / path.name if path.name != ".." else path.resolve()
                note[name] = os.path.relpath(whole, root) if root in whole.parents else str(whole)
        return note

    def over(self, earlier: "Sources") -> "Sources":
        """Return these sources, with the earlier ones wherever none is named."""
        return replace(earlier, **self._paths(), copy_audio=self.copy_audio or earlier.copy_audio)

    def present(self, given: "Sources") -> "Sources":
        """Leave out the sources that are gone, and say so unless `given` replaces them."""
        paths, names_corpus = self._paths(), given.audio or given.transcription
        gone = [name for name, path in paths.items() if not dictionary_path(path).exists()]
        if news := [name for name in gone if getattr(given, name) is None]:
            listed = ", ".join(f"--{name.replace('_', '-')} {paths[name]}" for name in news)
            log.warning(
                "sources that this project was set up from are gone, so its own files are used "
                "as they are: %s. If they have moved, name their new places",
                listed,
            )
        if not names_corpus and not set(gone).isdisjoint(CORPUS):
            gone += CORPUS  # neither can be read without the other
        return replace(self, **dict.fromkeys(gone))  # type: ignore[arg-type]

    def _paths(self) -> dict[str, Any]:
        return {name: path for name in _PATHS if (path := getattr(self, name))}


def is_config_file(given: str | Path) -> bool:
    """Return whether --config names a file, and not a configuration."""
    return Path(given).is_file() or "/" in str(given) or str(given).endswith((".yaml", ".yml"))
