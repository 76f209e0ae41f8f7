"""Start Debian's Chromium with no window."""

import os
import shutil

from support import unavailable

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
)


def command(folder):
    """Return the start of a command that runs the browser, with its profile in `folder`."""
    if not (program := shutil.which("chromium")):
        unavailable("chromium is not installed")
    return [program, *_FLAGS, f"--user-data-dir={folder / 'profile'}"]
