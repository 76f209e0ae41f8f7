"""Start a classic project."""

import re
import sysconfig
from importlib import resources
from pathlib import Path

from pstrain import ownership
from pstrain.classic.config import CONFIG, NAME_RULE, is_usable_name
from pstrain.errors import InputError, UsageError


def set_up(folder: Path, name: str, *, force: bool = False) -> Path:
    """Write the configuration and return its path. A feat.params that is there is kept."""
    if not is_usable_name(name):
        raise UsageError(f"the task's name {NAME_RULE}")
    config, feat_params = folder / CONFIG, folder / "etc/feat.params"
    if config.exists() and not force:
        raise InputError(
            "exists already; --force replaces it and feat.params, and keeps your edits", config
        )
    templates = resources.files("pstrain.etc")
    values = {"DB_NAME": name, "BIN_DIR": sysconfig.get_path("scripts")}
    text = re.sub(
        r"___(\w+?)___",
        lambda match: re.sub(r"['\\]", r"\\\g<0>", values[match[1]]),
        (templates / CONFIG.name).read_text(encoding="utf-8"),
    )
    texts = {config: text}
    if force or not feat_params.exists():
        texts[feat_params] = (templates / feat_params.name).read_text(encoding="utf-8")
    ownership.Ledger(config.parent / ownership.RECORD, folder).write(texts, force=force)
    return config
