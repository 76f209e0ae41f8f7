"""Check that the optional libraries for a feature are installed.

An extra is a named group of such libraries, which pip installs on request.
"""

import importlib.util

from pstrain.errors import InputError

_LIBRARIES = {
    "encoder": ("huggingface_hub", "ml_dtypes", "onnx", "onnxruntime", "safetensors"),
    "encoder-runtime": ("onnxruntime",),
    "espeak": ("phonemizer",),
    "neural": ("ml_dtypes", "torch", "transformers"),
    "parquet": ("pyarrow",),
    "plots": ("matplotlib",),
}
_PARTS_OF_NEURAL = ("encoder", "encoder-runtime")


def require(extra: str, purpose: str) -> None:
    """Raise InputError if the optional libraries of the pip extra `extra` are not installed.

    The message gives the command that installs them. It begins with `purpose`, which names the
    feature that needs them, such as "the report".
    """
    if not all(map(importlib.util.find_spec, _LIBRARIES[extra])):
        # Not "pip install pstrain[...]", since PyPI's pstrain is another project.
        command = f'pip install "/path/to/pstrain[{extra}]"'
        also = " (the extra neural includes it)" if extra in _PARTS_OF_NEURAL else ""
        raise InputError(f"{purpose} needs the extra {extra}{also}; install it with {command}")
