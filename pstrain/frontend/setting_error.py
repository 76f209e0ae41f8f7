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
        """Return the error message, with each setting called by the name that the user knows.

        `names` maps a setting, such as "nfilt", to that name. A setting that is not in `names` is
        shown as its flag, such as -nfilt.
        """
        flags = {name: f"-{name}" for name in self._template.get_identifiers()}
        return self._template.safe_substitute(flags | dict(names))
