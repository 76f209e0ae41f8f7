"""An error in the settings of the front end.

One setting has different names in a program's flags, in config.yaml and in sphinx_train.cfg. This
error lets each command use the name that its user knows.
"""

from collections.abc import Mapping
from string import Template

from pstrain.errors import InputError


class SettingError(InputError):
    """An error whose message has a placeholder for the name of each setting, such as $nfilt."""

    def __init__(self, template: str) -> None:
        self._template = Template(template)
        super().__init__(self.naming({}))
        self.args = (template,)  # pickle rebuilds the error from these

    def naming(self, names: Mapping[str, str]) -> str:
        """Return the message with the settings named as in `names`, or else by their flags."""
        flags = {name: f"-{name}" for name in self._template.get_identifiers()}
        return self._template.safe_substitute(flags | dict(names))
