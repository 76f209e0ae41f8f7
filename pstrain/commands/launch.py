"""The entry points of the console scripts, each under its command's name."""

import importlib
import os

_COMMANDS = {
    "pstrain": "commands.main",
    "sphinxtrain": "commands.sphinxtrain",
    "pocketsphinx_mdef_convert": "commands.mdef_convert",
}


def __getattr__(name: str) -> object:
    if name.startswith("_"):
        raise AttributeError(name)
    # Our own threads do the parallel work. BLAS threads would slow start-up, and would make the
    # rounding depend on the number of cores. This must precede the first import of numpy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The helper processes of a decoder's pool would import from the working folder.
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    return importlib.import_module(f"pstrain.{_COMMANDS.get(name, f'programs.{name}')}").main
