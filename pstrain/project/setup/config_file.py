"""Plan a project's etc/config.yaml, with the values that suit its recordings."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.utterance import Utterance
from pstrain.formats.config import yaml_tree
from pstrain.project import layout
from pstrain.project.config import config_text, configuration
from pstrain.project.config.settings import AudioSettings
from pstrain.project.layout import CONFIG
from pstrain.project.setup import audio_folder
from pstrain.project.setup.sources import is_config_file
from pstrain.storage import files, ownership

log = logging.getLogger(__name__)

_HEADING = "# Chosen by pstrain setup to suit the recordings."


class ConfigFile:
    """The config.yaml that setup leaves: a new one, a copy of the user's, or the existing one."""

    def __init__(
        self, root: Path, given: Path | None, ledger: ownership.Ledger, force: bool
    ) -> None:
        self._root, self._ledger = root, ledger
        self._file = given if given and is_config_file(given) else None
        source = self._file and ownership.digest(self._file.resolve())
        is_new_source = given and (not source or source != ledger.notes.get("config source"))
        self._kept = not (is_new_source or force) and (root / CONFIG).exists()
        if given:
            ledger.notes["config source"] = source
        if path := root / CONFIG if self._kept else self._file:
            self._node = yaml_tree.load(path)
        else:
            name = str(given or configuration.DEFAULT)
            self._node = configuration.named(name, root / layout.NAMED_CONFIGS)
        self.settings = configuration.load(self._node)
        self._lines = files.read_text(path).split("\n") if path else []
        self._earlier = self._earlier_choices() if self._kept else {}
        self._choices: dict[str, object] = dict(self._earlier)

    def _earlier_choices(self) -> dict[str, yaml_tree.Node]:
        """Return the values that we chose, if they still stand on lines of their own."""
        noted = self._ledger.notes.get("choices", {})
        return {
            name: node
            for name, node in configuration.written(self._node).items()
            if noted.get(name) == config_text.as_yaml(node)
            and re.match(rf"\s*{name.rpartition('.')[2]}:", self._lines[node.line - 1])
        }

    def suit(self, corpus: Sequence[Utterance]) -> None:
        """Choose, where the user has not, the format and the rate that the recordings have."""
        by_user = configuration.written(self._node).keys() - self._earlier.keys()
        choices: dict[str, object] = {}
        if "audio.format" not in by_user:
            extension = audio_folder.common_format(corpus)
            choices |= {"audio.format": extension} if extension != AudioSettings().format else {}
            audio = replace(self.settings.audio, format=extension)
            self.settings = replace(self.settings, audio=audio)
        if "audio.sample_rate" not in by_user:
            telephone = configuration.named("telephone")
            narrowband = configuration.load(telephone)
            rate = audio_folder.commonest_rate(corpus) or 0
            if narrowband.audio.sample_rate <= rate < AudioSettings().sample_rate:
                values = configuration.written(telephone)
                choices |= {name: values[name] for name in values if name not in by_user}
                if "audio.sample_rate" not in self._earlier:
                    message = "The recordings are at %g Hz, so %s has the telephone values."
                    log.info(message, rate, CONFIG)
        self._choices = choices
        self._ledger.notes["choices"] = _as_text(choices)

    def texts(self) -> dict[Path, str]:
        """Return the text of a file that is to be written afresh, by its path."""
        if self._kept:
            return {}
        if self._file:
            return {self._root / CONFIG: self._with_choices()}
        name = self._root.name.encode(errors="replace").decode()
        values = {"project.name": name, **configuration.written(self._node), **self._choices}
        return {self._root / CONFIG: config_text.config_template(values)}

    @property
    def needs_revising(self) -> bool:
        return self._kept and _as_text(self._choices) != _as_text(self._earlier)

    def revise(self) -> None:
        """Change our own lines in a file that is kept, and no others."""
        if self.needs_revising:
            path = self._root / CONFIG
            is_ours = not self._ledger.is_users(path)
            files.write_text(path, self._with_choices())
            self._ledger.claim({path: ownership.digest(path)} if is_ours else {})

    def _with_choices(self) -> str:
        outdated = {node.line for node in self._earlier.values()}
        kept = (x for n, x in enumerate(self._lines, 1) if n not in outdated and x != _HEADING)
        addition = config_text.config_lines(self._choices)
        return "\n".join(kept) + (addition and f"\n{_HEADING}{addition}")


def _as_text(values: Mapping[str, object]) -> dict[str, str]:
    return {name: config_text.as_yaml(value) for name, value in values.items()}
