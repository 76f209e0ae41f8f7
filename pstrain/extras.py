"""Check that the optional libraries for a feature are installed.

An extra is a named group of such libraries, which pip installs on request.
"""

import importlib.util

from pstrain.errors import InputError

_LIBRARIES = {
    "espeak": ("phonemizer",),
    "neural": ("torch", "transformers"),
    "parquet": ("pyarrow",),
    "plots": ("matplotlib",),
}


def require(extra: str, purpose: str) -> None:
    """Raise `InputError`, with the command that installs `extra`, if it is not installed.

    `purpose` names what needs the extra, and begins the message.
    """
    if not all(map(importlib.util.find_spec, _LIBRARIES[extra])):
        # Not "pip install pstrain[...]", since PyPI's pstrain is another project.
        command = f'pip install "/path/to/pstrain[{extra}]"'
        raise InputError(f"{purpose} needs the extra {extra}; install it with {command}")
