"""Create the configuration files of a new SphinxTrain project (`sphinxtrain setup`)."""

import re
import sysconfig
from importlib import resources
from pathlib import Path

from pstrain.classic.config import CONFIG, NAME_RULE, is_usable_name
from pstrain.errors import UsageError
from pstrain.storage import ownership


def set_up(folder: Path, name: str, *, force: bool = False) -> Path:
    """Write etc/sphinx_train.cfg in `folder` for the project `name`, and return its path.

    etc/feat.params is written too, with one exception: an existing feat.params is kept if `folder`
    had no sphinx_train.cfg and `force` is false. A file that the user wrote or edited is backed up
    before it is replaced.
    """
    if not is_usable_name(name):
        raise UsageError(f"the task's name {NAME_RULE}")
    config = folder / CONFIG
    feat_params = folder / "etc/feat.params"
    templates = resources.files("pstrain.etc")
    values = {"DB_NAME": name, "BIN_DIR": sysconfig.get_path("scripts")}
    # Fill in placeholders such as ___DB_NAME___, escaped for Perl's single-quoted strings.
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
