"""The variables of a project's etc/sphinx_train.cfg, typed, and with paths that follow it."""

import logging
import os
import re
from pathlib import Path
from typing import Any

from pstrain.cli import kinds
from pstrain.cli.kinds import Kind
from pstrain.errors import InputError
from pstrain.formats import perl_config

log = logging.getLogger(__name__)

CONFIG = Path("etc/sphinx_train.cfg")
NAME_RULE = "must not be empty, start with a dot, or hold a slash, a comma or a control character"

# SphinxTrain's scripts compare each of these switches with one word. Any other means the opposite.
_COMPARED_WITH = {
    **dict.fromkeys(("CFG_CD_TRAIN", "CFG_MAKE_QUESTS", "CFG_SKIPSTATE"), "no"),
    "CFG_MULTIPRON": "no",
    **dict.fromkeys(("CFG_CI_REESTIMATE_AFTER_MULTIPRON", "CFG_MULTIPRON_TRAINING"), "yes"),
    **dict.fromkeys(("CFG_CASEDSYMBOLS", "CFG_VOCAB_DICT"), "yes"),
    **dict.fromkeys(("CFG_CD_VITERBI", "CFG_CI_MGAU", "CFG_CROSS_PHONE_TREES"), "yes"),
    **dict.fromkeys(("CFG_FALIGN_CI_MGAU", "CFG_FORCEDALIGN", "CFG_FORCE_ALIGN_SPD"), "yes"),
    **dict.fromkeys(("CFG_G2P_MODEL", "CFG_LDA_MLLT", "CFG_MMIE"), "yes"),
    **dict.fromkeys(("CFG_VTLN", "DEC_CFG_ALIGN_CER"), "yes"),
}


def is_usable_name(name: str) -> bool:
    return bool(re.fullmatch(r"(?!\.)[^/,\x00-\x1f]+", name)) and "$(" not in name


class Config:
    """Read in the project's folder. Names are in full, as in CFG_NPART."""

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
        base = Path(self._base)
        if os.path.isdir(base) and base.samefile("."):  # noqa: PTH112 (it never raises)
            return
        if os.path.isdir(base / CONFIG.parent):  # noqa: PTH112
            raise self.error(
                "CFG_BASE_DIR",
                f"is {base}, another project, which a run would write to; "
                'set it to "." to work in this one',
            )
        log.warning("there is no project at CFG_BASE_DIR, %s, so this folder is used", base)

    def _check_switches(self) -> None:
        for name in _COMPARED_WITH:
            if (value := self.get(name)) not in (None, "yes", "no"):
                meant, other = ("yes", "no") if self.is_on(name) else ("no", "yes")
                cause = f"is '{value}', which SphinxTrain takes as '{meant}', and so does pstrain"
                log.warning("%s; write '%s' or '%s'", self.error(name, cause), meant, other)

    def error(self, name: str, cause: str) -> InputError:
        line = self.settings[name].line if name in self.settings else None
        return InputError(f"${name} {cause}", CONFIG, line)

    def get(self, name: str, kind: Kind = kinds.text, default: Any = None) -> Any:
        """Return a variable's typed value, or `default` if it is unset or empty."""
        if name not in self.settings or not (value := self.settings[name].value):
            return default
        try:
            return kind.parse(value if isinstance(value, str) else " ".join(value))
        except ValueError as expected:
            raise self.error(name, f"takes {expected}, not '{value}'") from None

    def is_on(self, name: str, default: bool = False) -> bool:
        """Read a switch as SphinxTrain's scripts do, or else as a program reads a flag."""
        if name in _COMPARED_WITH and (value := self.get(name)) is not None:
            return bool(value == "yes" if _COMPARED_WITH[name] == "yes" else value != "no")
        return bool(self.get(name, kinds.boolean, default))

    def is_verbose(self) -> bool:
        """Return whether to show progress: at any level above 0, but not for 'no' as in Perl."""
        is_off = self.get("CFG_VERBOSE") in (None, "0", "no")
        return "CFG_VERBOSE" not in self.settings or not is_off

    def optional_path(self, name: str) -> Path | None:
        """Return a path, relative if it is in the project, wherever that used to be."""
        if (text := self.get(name)) is None:
            return None
        if f"{text}/".startswith(f"{self._base}/"):
            return Path(text[len(self._base) :].lstrip("/"))
        path = Path(text)
        return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path

    def path(self, name: str, default: str | Path) -> Path:
        return self.optional_path(name) or Path(default)
