"""The entry points of all the commands that pstrain installs.

Each command's script calls the attribute of this module that has its name: `bw` calls
`launch.bw()`, for example. A training script may start hundreds of commands, so this module imports
as little as possible.
"""

import functools
import gc
import importlib
import os
import sys

from pstrain import __version__

HELP_FOLDER = "help"  # in etc/, where bin/make-docs writes each command's help
_HELP_REQUESTS = (["--help"], ["-h"])

_TRAINING_JOBS = ("train", "build", "demo")  # subcommands that reuse much memory, pass after pass

# New objects between garbage collections. A corpus makes many objects, but very few cycles.
_GC_THRESHOLD = 100_000

# The module of each command that is not in pstrain.programs.
_COMMANDS = {
    "pstrain": "commands.main",
    "sphinxtrain": "commands.sphinxtrain",
    "pocketsphinx_mdef_convert": "commands.mdef_convert",
}


def __getattr__(name: str) -> object:
    """Return the entry point of the command called `name`."""
    if name.startswith("_"):
        raise AttributeError(name)
    return functools.partial(_start, name)


def _start(name: str) -> int:
    """Import and run the command called `name`, and return its exit status."""
    words = sys.argv[1:]
    if words == ["--version"]:
        print(f"pstrain {__version__}" if name == "pstrain" else f"{name} (pstrain) {__version__}")
        return 0
    text = _help(name, words)
    if text:
        sys.stdout.write(text)
        return 0
    # Our own threads do the parallel work. BLAS threads would slow start-up, and would make the
    # rounding depend on the number of cores. This must precede the first import of numpy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")  # for Accelerate, the BLAS of macOS
    # Without this, the decoder's worker processes would import modules from the working folder.
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    if name == "sphinxtrain" or (name == "pstrain" and words and words[0] in _TRAINING_JOBS):
        from pstrain.storage import heap

        heap.keep_freed_memory()
    gc.disable()  # imports and corpora make many small objects, and hardly any cycles
    module = importlib.import_module(f"pstrain.{_COMMANDS.get(name, f'programs.{name}')}")
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    gc.enable()
    status = module.main()
    gc.freeze()  # otherwise Python would scan every object for cycles as it exits
    return int(status)


def _help(name: str, words: list[str]) -> str | None:
    """Return the stored help text if the command line `words` asks for help, or else None.

    Reading a stored text is faster than importing the program to build the help.
    """
    if name == "pstrain" and words[1:] and words[0].replace("-", "").isalnum():
        name = f"pstrain-{words[0]}"
        words = words[1:]
    accepts_help_yes = name.partition("-")[0] not in _COMMANDS
    asks_for_help = words in _HELP_REQUESTS or (accepts_help_yes and words == ["-help", "yes"])
    if not asks_for_help:
        return None
    from pathlib import Path

    path = Path(importlib.import_module("pstrain.etc").__path__[0], HELP_FOLDER, f"{name}.txt")
    return path.read_text(encoding="utf-8") if path.is_file() else None
