"""Read the variables of a SphinxTrain project's etc/sphinx_train.cfg as typed values.

Paths inside the project are made relative, so a project still works after it has been moved.
"""

import logging
import os
import re
from pathlib import Path
from typing import Any

from pstrain.cli import kinds
from pstrain.cli.kinds import ValueKind
from pstrain.errors import InputError
from pstrain.formats.config import perl_config

log = logging.getLogger(__name__)

CONFIG = Path("etc/sphinx_train.cfg")
NAME_RULE = "must not be empty, start with a dot, or hold a slash, a comma or a control character"

# SphinxTrain's scripts compare each of these switches with one word, "yes" or "no". Any other value
# has the opposite meaning. For example, 'true' turns CFG_VTLN off, because it is not "yes".
_COMPARED_WITH = {
    "CFG_CD_TRAIN": "no",
    "CFG_MAKE_QUESTS": "no",
    "CFG_SKIPSTATE": "no",
    "CFG_MULTIPRON": "no",
    "CFG_CI_REESTIMATE_AFTER_MULTIPRON": "yes",
    "CFG_MULTIPRON_TRAINING": "yes",
    "CFG_CASEDSYMBOLS": "yes",
    "CFG_VOCAB_DICT": "yes",
    "CFG_CD_VITERBI": "yes",
    "CFG_CI_MGAU": "yes",
    "CFG_CROSS_PHONE_TREES": "yes",
    "CFG_FALIGN_CI_MGAU": "yes",
    "CFG_FORCEDALIGN": "yes",
    "CFG_FORCE_ALIGN_SPD": "yes",
    "CFG_G2P_MODEL": "yes",
    "CFG_LDA_MLLT": "yes",
    "CFG_MMIE": "yes",
    "CFG_VTLN": "yes",
    "DEC_CFG_ALIGN_CER": "yes",
}


def is_usable_name(name: str) -> bool:
    """Return whether the name of a project or an experiment is safe in file names and flags."""
    return bool(re.fullmatch(r"(?!\.)[^/,\x00-\x1f]+", name)) and "$(" not in name


class Config:
    """The variables of etc/sphinx_train.cfg in the current folder.

    Methods take a variable's full name without the dollar sign, such as "CFG_NPART".
    """

    def __init__(self) -> None:
        if not CONFIG.exists():
            cause = "there is no such file; make one with: sphinxtrain -t NAME setup"
            raise InputError(cause, CONFIG.absolute())
        self.settings = perl_config.read(CONFIG)
        for name in "CFG_DB_NAME", "CFG_BASE_DIR":
            if not self.get(name):
                raise InputError(f"${name} is not set", CONFIG)
        self._base: str = self.get("CFG_BASE_DIR").rstrip("/")
        self._check_base()
        self._check_switches()

    def _check_base(self) -> None:
        """Check that CFG_BASE_DIR, the project's folder in sphinx_train.cfg, is the current one.

        Raise InputError if it names another project's folder. If it names a place that has no
        project, warn that the current folder is used instead.
        """
        base = Path(self._base)
        # Unlike Path.is_dir, os.path.isdir never raises an error.
        if os.path.isdir(base) and base.samefile("."):  # noqa: PTH112
            return
        if os.path.isdir(base / CONFIG.parent):  # noqa: PTH112
            raise self.error(
                "CFG_BASE_DIR",
                f"is {base}, another project, which a run would write to; "
                'set it to "." to work in this one',
            )
        log.warning("there is no project at CFG_BASE_DIR, %s, so this folder is used", base)

    def _check_switches(self) -> None:
        """Warn about each yes-or-no variable whose value is neither 'yes' nor 'no'.

        Such a value may not mean what the user expects. For example, 'true' turns CFG_VTLN off.
        """
        for name in _COMPARED_WITH:
            value = self.get(name)
            if value not in (None, "yes", "no"):
                meant, other = ("yes", "no") if self.is_on(name) else ("no", "yes")
                cause = f"is '{value}', which SphinxTrain takes as '{meant}', and so does pstrain"
                log.warning("%s; write '%s' or '%s'", self.error(name, cause), meant, other)

    def error(self, name: str, cause: str) -> InputError:
        """Return an InputError about the variable `name`, with its line in sphinx_train.cfg."""
        line = self.settings[name].line if name in self.settings else None
        return InputError(f"${name} {cause}", CONFIG, line)

    def get(self, name: str, kind: ValueKind = kinds.text, default: Any = None) -> Any:
        """Return the variable `name`, parsed as the type `kind`, or `default` if unset or empty."""
        value = self.settings[name].value if name in self.settings else None
        if not value:
            return default
        try:
            return kind.parse(value if isinstance(value, str) else " ".join(value))
        except ValueError as expected:
            raise self.error(name, f"takes {expected}, not '{value}'") from None

    def is_on(self, name: str, default: bool = False) -> bool:
        """Return whether the yes-or-no variable `name` is on, or `default` if it is not set.

        SphinxTrain's Perl scripts compare some variables with exactly "yes" or exactly "no". Those
        variables are compared in the same way here. The others are parsed like a boolean flag on a
        program's command line.
        """
        value = self.get(name)
        if name in _COMPARED_WITH and value is not None:
            return bool(value == "yes" if _COMPARED_WITH[name] == "yes" else value != "no")
        return bool(self.get(name, kinds.boolean, default))

    def is_verbose(self) -> bool:
        """Return whether to show progress. It is shown unless CFG_VERBOSE is empty, 0 or 'no'."""
        is_off = self.get("CFG_VERBOSE") in (None, "0", "no")
        return "CFG_VERBOSE" not in self.settings or not is_off

    def optional_path(self, name: str) -> Path | None:
        """Return the path in a variable, or None if the variable is not set.

        A path under CFG_BASE_DIR or under the current folder is made relative. It is then correct
        even if the project has moved and CFG_BASE_DIR is out of date.
        """
        text = self.get(name)
        if text is None:
            return None
        if f"{text}/".startswith(f"{self._base}/"):
            return Path(text[len(self._base) :].lstrip("/"))
        path = Path(text)
        return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path

    def path(self, name: str, default: str | Path) -> Path:
        """Return the path in the variable `name`, or `default` if the variable is not set.

        A path inside the project is made relative to the project's folder.
        """
        return self.optional_path(name) or Path(default)
