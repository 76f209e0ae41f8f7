"""The libraries that come only with an extra."""

import importlib.util

from pstrain.errors import InputError

_LIBRARIES = {
    "espeak": ("phonemizer",),
    "neural": ("torch", "transformers"),
    "parquet": ("pyarrow",),
    "plots": ("matplotlib",),
}


def require(extra: str, purpose: str) -> None:
    """Say how to install an extra, unless it is there."""
    if not all(map(importlib.util.find_spec, _LIBRARIES[extra])):
        # Not "pip install pstrain[...]", since PyPI's pstrain is another project.
        command = f'pip install "/path/to/pstrain[{extra}]"'
        raise InputError(f"{purpose} needs the extra {extra}; install it with {command}")
