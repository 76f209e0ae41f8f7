"""Start a classic project."""

import re
import sysconfig
from importlib import resources
from pathlib import Path

from pstrain import ownership
from pstrain.classic.config import CONFIG, NAME_RULE, is_usable_name
from pstrain.errors import UsageError


def set_up(folder: Path, name: str, *, force: bool = False) -> Path:
    """Write the configuration and return its path. The user's files are kept as backups.

    A feat.params stays in use unless it belongs to a configuration that is replaced.
    """
    if not is_usable_name(name):
        raise UsageError(f"the task's name {NAME_RULE}")
    config, feat_params = folder / CONFIG, folder / "etc/feat.params"
    templates = resources.files("pstrain.etc")
    values = {"DB_NAME": name, "BIN_DIR": sysconfig.get_path("scripts")}
    text = re.sub(
        r"___(\w+?)___",
        lambda match: re.sub(r"['\\]", r"\\\g<0>", values[match[1]]),
        (templates / CONFIG.name).read_text(encoding="utf-8"),
    )
    texts = {config: text}
    if force or config.exists() or not feat_params.exists():
        texts[feat_params] = (templates / feat_params.name).read_text(encoding="utf-8")
    ownership.Ledger(config.parent / ownership.RECORD, folder).write(texts, force=True)
    return config
