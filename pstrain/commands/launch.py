"""The entry points of the console scripts, each under its command's name.

A shell script may start hundreds of them, so this module imports as little as it can.
"""

import functools
import gc
import importlib
import os
import sys

from pstrain import __version__

HELP_FOLDER = "help"  # in etc/, where bin/make-docs writes each command's help
_HELP_REQUESTS = (["--help"], ["-h"])
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # as in malloc.h
_COMMANDS = {
    "pstrain": "commands.main",
    "sphinxtrain": "commands.sphinxtrain",
    "pocketsphinx_mdef_convert": "commands.mdef_convert",
}


def __getattr__(name: str) -> object:
    if name.startswith("_"):
        raise AttributeError(name)
    return functools.partial(_start, name)


def _start(name: str) -> int:
    words = sys.argv[1:]
    if words == ["--version"]:
        print(f"pstrain {__version__}" if name == "pstrain" else f"{name} (pstrain) {__version__}")
        return 0
    if text := _help(name, words):
        sys.stdout.write(text)
        return 0
    # Our own threads do the parallel work. BLAS threads would slow start-up, and would make the
    # rounding depend on the number of cores. This must precede the first import of numpy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The helper processes of a decoder's pool would import from the working folder.
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    if name in _COMMANDS:
        _keep_freed_memory()
    gc.disable()  # imports and corpora make many small objects, and hardly any cycles
    module = importlib.import_module(f"pstrain.{_COMMANDS.get(name, f'programs.{name}')}")
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
    status = module.main()
    gc.freeze()  # or Python would search them all as it exits
    return int(status)


def _keep_freed_memory() -> None:
    """Have glibc reuse the arrays of one pass for the next, which the system would clear again."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for parameter, megabytes in (_TRIM_THRESHOLD, 128), (_TOP_PAD, 16), (_MMAP_THRESHOLD, 32):
            mallopt(parameter, megabytes << 20)


def _help(name: str, words: list[str]) -> str | None:
    """Return the help that the words ask for. Making it afresh would load the whole program."""
    if name == "pstrain" and words[1:] and words[0].replace("-", "").isalnum():
        name, words = f"pstrain-{words[0]}", words[1:]
    if words not in _HELP_REQUESTS and (
        name.partition("-")[0] in _COMMANDS or words != ["-help", "yes"]
    ):
        return None
    from pathlib import Path

    path = Path(importlib.import_module("pstrain.etc").__path__[0], HELP_FOLDER, f"{name}.txt")
    return path.read_text(encoding="utf-8") if path.is_file() else None
