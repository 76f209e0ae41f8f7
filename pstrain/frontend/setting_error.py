"""An error in the settings of features, which each command words with its own names for them."""

from collections.abc import Mapping
from string import Template

from pstrain.errors import InputError


class SettingError(InputError):
    """`template` has $nfilt, for example, where the cause names the setting behind -nfilt."""

    def __init__(self, template: str) -> None:
        self._template = Template(template)
        super().__init__(self.naming({}))
        self.args = (template,)  # from which pickle rebuilds it

    def naming(self, names: Mapping[str, str]) -> str:
        """Return the cause. A setting that `names` lacks is called by its flag."""
        flags = {name: f"-{name}" for name in self._template.get_identifiers()}
        return self._template.safe_substitute(flags | dict(names))
