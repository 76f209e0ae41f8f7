"""The files that a project is set up from, remembered so that later runs follow their changes."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pstrain.storage import ownership
from pstrain.text.dictionaries import dictionary_path, is_rule, language_of

log = logging.getLogger(__name__)

TEST_CORPUS = ("test_audio", "test_transcription")
CORPUS = ("audio", "transcription", *TEST_CORPUS)
LEDGER = Path("etc", ownership.RECORD)
_PATHS = (*CORPUS, "phoneset", "filler_dict", "config")


@dataclass(frozen=True)
class Sources:
    audio: Path | None = None
    transcription: Path | None = None
    phoneset: Path | None = None
    filler_dict: Path | None = None
    config: Path | None = None  # a YAML file, or the name of a configuration
    dictionaries: tuple[Path, ...] = ()  # files, en-us, or rules
    language: str | None = None
    copy_audio: bool = False
    segment_with: Path | None = None  # a model folder, or en-us
    test_audio: Path | None = None
    test_transcription: Path | None = None
    tiers: tuple[str, ...] = ()  # of TextGrids or ELAN files, in both corpora

    @classmethod
    def remembered(cls, root: Path) -> "Sources":
        note = ownership.Ledger(root / LEDGER, root).notes.get("sources", {})
        return cls(
            **{name: root / note[name] for name in _PATHS if name in note},
            dictionaries=tuple(
                root / name if is_file else Path(name)
                for name, is_file in note.get("dictionaries", ())
            ),
            language=note.get("language"),
            copy_audio=note.get("copy_audio", False),
            segment_with=Path(name) if (name := note.get("segment_with")) else None,
            tiers=tuple(note.get("tiers", ())),
        )

    def as_note(self, root: Path) -> dict[str, Any]:
        """Return JSON data, in which a source inside the project moves with it."""
        note: dict[str, Any] = {"copy_audio": self.copy_audio, "language": self.language}
        note["dictionaries"] = [
            [_noted(path, root), True] if _is_file(path) else [str(path), False]
            for path in self.dictionaries
        ]
        if model := self.segment_with:
            note["segment_with"] = str(model.absolute() if model.exists() else model)
        if self.tiers:
            note["tiers"] = list(self.tiers)
        paths = self._paths().items()
        return note | {n: _noted(p, root) for n, p in paths if n != "config" or is_config_file(p)}

    @property
    def number_language(self) -> str | None:
        return language_of(self.language, self.dictionaries)

    def over(self, earlier: "Sources") -> "Sources":
        """Return these sources, with the earlier ones wherever none is named."""
        return replace(earlier, **{name: value for name, value in vars(self).items() if value})

    def present(self, given: "Sources") -> "Sources":
        """Leave out the sources that are gone, and say so unless `given` replaces them."""
        paths, names_corpus = self._paths(), given.audio or given.transcription
        gone = [name for name, path in paths.items() if not path.exists()]
        lost = [path for path in self.dictionaries if _is_file(path) and not path.exists()]
        news = [f"--{x.replace('_', '-')} {paths[x]}" for x in gone if getattr(given, x) is None]
        news += [f"--dictionary {path}" for path in lost if not given.dictionaries]
        if news:
            log.warning(
                "sources that this project was set up from are gone, so its own files are used "
                "as they are: %s. If they have moved, name their new places",
                ", ".join(news),
            )
        if not names_corpus and not set(gone).isdisjoint(CORPUS):
            gone += CORPUS  # none can be read without the others
        kept = () if lost else self.dictionaries
        return replace(self, **dict.fromkeys(gone), dictionaries=kept)  # type: ignore[arg-type]

    def _paths(self) -> dict[str, Any]:
        return {name: path for name in _PATHS if (path := getattr(self, name))}


def _is_file(dictionary: Path) -> bool:
    return dictionary_path(dictionary) == dictionary and not is_rule(dictionary)


def _noted(path: Path, root: Path) -> str:
    # A link among the sources is kept as one, since it may be pointed elsewhere.
    whole = path.parent.resolve() / path.name if path.name != ".." else path.resolve()
    return os.path.relpath(whole, root) if root in whole.parents else str(whole)


def is_config_file(given: str | Path) -> bool:
    """Return whether --config names a file, and not a configuration."""
    return Path(given).is_file() or "/" in str(given) or str(given).endswith((".yaml", ".yml"))
