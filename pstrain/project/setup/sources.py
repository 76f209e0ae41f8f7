"""The sources of a project: the corpus, dictionaries and other files that it is set up from."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

from pstrain.text.dictionaries import dictionary_path, is_rule, language_of

log = logging.getLogger(__name__)

# The fields of `Sources` that hold one path.
PathField = Literal[
    "audio",
    "transcription",
    "test_audio",
    "test_transcription",
    "phoneset",
    "filler_dict",
    "config",
]
_CORPUS_FIELDS: tuple[PathField, ...] = "audio", "transcription", "test_audio", "test_transcription"


@dataclass(frozen=True)
class Sources:
    """The values of the options of `pstrain setup`. An option that was not given is empty."""

    audio: Path | None = None
    transcription: Path | None = None
    phoneset: Path | None = None
    filler_dict: Path | None = None
    config: Path | None = None  # a YAML file, or the name of a configuration
    dictionaries: tuple[Path, ...] = ()  # files, en-us, or pronunciation rules such as letters
    language: str | None = None
    copy_audio: bool = False
    keep_times: bool = False
    segment_with: Path | None = None  # a model folder, or en-us
    test_audio: Path | None = None
    test_transcription: Path | None = None
    encoder: str | None = None  # it is not remembered as a source, but written to config.yaml
    tiers: tuple[str, ...] = ()  # of TextGrid or ELAN files, in the training and test corpora

    @property
    def number_language(self) -> str | None:
        """The language in which numbers in the transcripts are expanded into words."""
        return language_of(self.language, self.dictionaries)

    def paths(self) -> dict[PathField, Path]:
        """Return {field name: path} for each given option that takes one path, such as --audio."""
        return {name: getattr(self, name) for name in get_args(PathField) if getattr(self, name)}

    def over(self, earlier: "Sources") -> "Sources":
        """Return these setup options, with the value from `earlier` for each one that is empty."""
        return replace(earlier, **{name: value for name, value in vars(self).items() if value})

    def without_missing(self, given: "Sources") -> "Sources":
        """Return these options of an earlier setup, without the paths that no longer exist.

        Warn about each missing path, unless the new options in `given` name a replacement.
        """
        missing = {name: path for name, path in self.paths().items() if not path.exists()}
        missing_dictionaries = [
            path for path in self.dictionaries if is_dictionary_file(path) and not path.exists()
        ]
        options = [
            f"--{name.replace('_', '-')} {path}"
            for name, path in missing.items()
            if getattr(given, name) is None
        ]
        if not given.dictionaries:
            options += [f"--dictionary {path}" for path in missing_dictionaries]
        if options:
            log.warning(
                "sources that this project was set up from are gone, so its own files are used "
                "as they are: %s. If they have moved, name their new places",
                ", ".join(options),
            )
        cleared: dict[str, Any] = dict.fromkeys(missing)
        names_corpus = given.audio or given.transcription
        if not names_corpus and missing.keys() & _CORPUS_FIELDS:
            # No part of the corpus can be read without the other parts.
            cleared |= dict.fromkeys(_CORPUS_FIELDS)
        if missing_dictionaries:
            cleared["dictionaries"] = ()
        return replace(self, **cleared)


def is_dictionary_file(given: Path) -> bool:
    """Return whether a value of --dictionary is a file, and not en-us or spelling rules."""
    return dictionary_path(given) == given and not is_rule(given)


def is_config_file(given: str | Path) -> bool:
    """Return whether --config names a file, and not a named configuration."""
    return Path(given).is_file() or "/" in str(given) or str(given).endswith((".yaml", ".yml"))
