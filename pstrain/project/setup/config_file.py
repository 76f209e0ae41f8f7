"""Write a project's etc/config.yaml, and keep its audio settings suited to the recordings.

Where the user has not set them, setup chooses the audio format, and the settings for telephone
speech. It remembers those choices, so that it can revise them if the recordings change. The value
of --encoder is written and revised in the same way.
"""

import contextlib
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.formats.config import yaml_tree
from pstrain.project import layout
from pstrain.project.config import config_text, configuration
from pstrain.project.config.settings import AudioSettings
from pstrain.project.layout import CONFIG
from pstrain.project.setup import audio_folder
from pstrain.project.setup.record import ProjectRecord
from pstrain.project.setup.sources import is_config_file
from pstrain.storage import files, ownership

log = logging.getLogger(__name__)

_HEADING = "# Chosen by pstrain setup to suit the recordings."
_ENCODER_HEADING = "# Set by --encoder. To train an ordinary model, remove the encoder's name."
_ENCODER = "encoder.name"


class ConfigFile:
    """The config.yaml that a project will have after `pstrain setup`.

    `given` is the value of --config. It is a file to copy, or the name of a set of settings, such
    as `telephone`, to write into a new file. The project's existing file is kept, unless `force` is
    true, or `given` is a name, or `given` is a file that differs from the one copied before.
    """

    def __init__(self, record: ProjectRecord, given: Path | None, force: bool) -> None:
        self._record = record
        self._path = record.root / CONFIG
        self._given_file = given if given and is_config_file(given) else None
        digest = ownership.digest(self._given_file.resolve()) if self._given_file else None
        is_new_source = given and (not digest or digest != record.config_digest)
        self._is_kept = not (is_new_source or force) and self._path.exists()
        if given:
            record.config_digest = digest
        source = self._path if self._is_kept else self._given_file
        if source:
            self._node = yaml_tree.load(source)
        else:
            name = str(given or configuration.DEFAULT)
            self._node = configuration.named(name, record.root / layout.NAMED_CONFIGS)
        self.settings = configuration.load(self._node)
        self._lines = files.read_text(source).split("\n") if source else []
        self._earlier = self._earlier_choices() if self._is_kept else {}
        self._choices: dict[str, object] = dict(self._earlier)

    def _earlier_choices(self) -> dict[str, yaml_tree.Node]:
        """Return the audio settings that an earlier setup put in config.yaml, if still unchanged.

        A setting is included only if it starts its line, because `revise` removes whole lines.
        """
        return {
            name: node
            for name, node in configuration.written(self._node).items()
            if self._record.audio_choices.get(name) == config_text.as_yaml(node)
            and re.match(rf"\s*{name.rpartition('.')[2]}:", self._lines[node.line - 1])
        }

    def choose_encoder(self, name: str | None) -> None:
        """Make `name`, the value of --encoder, the project's encoder. None keeps the present one.

        Raise InputError if the user has set another encoder, or settings that conflict with one.
        """
        written = configuration.written(self._node).get(_ENCODER)
        if name is None and not (self._is_kept or written):
            name = self._replaced_encoder()
        if name is None:
            return
        if written and _ENCODER not in self._earlier:
            if written.value != name:
                raise written.error(f"sets another encoder than --encoder {name}; keep one")
            return
        choice = yaml_tree.Node({"name": yaml_tree.Node(name, self._path, 1)}, self._path, 1)
        section = yaml_tree.Node({"encoder": choice}, self._path, 1)
        self.settings = configuration.load(yaml_tree.merged(self._node, section))
        self._choices[_ENCODER] = name
        self._record.audio_choices = _as_text(self._choices)

    def _replaced_encoder(self) -> str | None:
        """Return the earlier value of --encoder, if the file to be replaced still has it."""
        earlier = self._record.audio_choices.get(_ENCODER)
        with contextlib.suppress(InputError, OSError):  # a damaged file may be replaced too
            node = configuration.written(yaml_tree.load(self._path)).get(_ENCODER)
            if node and config_text.as_yaml(node) == earlier:
                return str(node.value)
        return None

    def suit(self, corpus: Sequence[Utterance]) -> None:
        """Choose the project's audio format and sample rate to match the corpus's recordings.

        Recordings at telephone rates also get the other `telephone` settings. A setting that the
        user has made is not changed.
        """
        by_user = configuration.written(self._node).keys() - self._earlier.keys()
        usual = AudioSettings()
        choices = {name: value for name, value in self._choices.items() if name == _ENCODER}
        if "audio.format" not in by_user:
            extension = audio_folder.common_format(corpus)
            if extension != usual.format:
                choices["audio.format"] = extension
            audio = replace(self.settings.audio, format=extension)
            self.settings = replace(self.settings, audio=audio)
        if "audio.sample_rate" not in by_user:
            telephone = configuration.named("telephone")
            telephone_rate = configuration.load(telephone).audio.sample_rate
            rate = audio_folder.commonest_rate(corpus) or 0
            if telephone_rate <= rate < usual.sample_rate:
                values = configuration.written(telephone)
                choices |= {name: values[name] for name in values if name not in by_user}
                if "audio.sample_rate" not in self._earlier:
                    message = "The recordings are at %g Hz, so %s has the telephone values."
                    log.info(message, rate, CONFIG)
        self._choices = choices
        self._record.audio_choices = _as_text(choices)

    def texts(self) -> dict[Path, str]:
        """Return {path: text} for a new config.yaml, or nothing if the existing one is kept."""
        if self._is_kept:
            return {}
        if self._given_file:
            return {self._path: self._with_choices()}
        name = self._record.root.name.encode(errors="replace").decode()  # YAML must be valid UTF-8
        values = {"project.name": name, **configuration.written(self._node), **self._choices}
        return {self._path: config_text.config_template(values)}

    @property
    def needs_revising(self) -> bool:
        """Whether the existing config.yaml is kept, but setup must update its audio settings."""
        return self._is_kept and _as_text(self._choices) != _as_text(self._earlier)

    def revise(self) -> None:
        """Update the audio settings that setup wrote in an existing config.yaml.

        No other line of the file changes.
        """
        if not self.needs_revising:
            return
        ledger = self._record.ledger
        is_edited = ledger.is_users(self._path)
        files.write_text(self._path, self._with_choices())
        if not is_edited:
            ledger.claim({self._path: ownership.digest(self._path)})

    def _with_choices(self) -> str:
        """Return the text of config.yaml, with the audio settings that suit the recordings now.

        The audio settings that an earlier setup added are removed, and the new ones go at the end.
        """
        outdated = {node.line for node in self._earlier.values()}
        text = "\n".join(
            line
            for number, line in enumerate(self._lines, 1)
            if number not in outdated and line not in (_HEADING, _ENCODER_HEADING)
        )
        for_audio = {name: value for name, value in self._choices.items() if name != _ENCODER}
        if for_audio:
            text += f"\n{_HEADING}{config_text.config_lines(for_audio)}"
        if name := self._choices.get(_ENCODER):
            text += f"\n{_ENCODER_HEADING}{config_text.config_lines({_ENCODER: name})}"
        return text


def _as_text(values: Mapping[str, object]) -> dict[str, str]:
    return {name: config_text.as_yaml(value) for name, value in values.items()}
