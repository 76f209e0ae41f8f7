"""Run our programs and Debian's from tests."""

import contextlib
import importlib
import io
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from numpy._core._multiarray_umath import __cpu_features__

# The processor's features come from numpy, so that a fault in the kernels' own choice shows.
FEATURES_OF_PATH = {"portable": [], "avx2": ["AVX2", "FMA3"], "avx512": ["AVX512F", "AVX512DQ"]}
VECTOR_PATHS = [
    path for path, needed in FEATURES_OF_PATH.items() if all(map(__cpu_features__.get, needed))
]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def unavailable(reason):
    """Skip for want of outside material; CI must have it, so there the test fails."""
    if os.environ.get("PSTRAIN_NO_SKIP"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def command_line(flags):
    """`topn=4, _2passvar=True, lda=None` becomes `-topn 4 -2passvar yes`."""
    words = []
    for name, value in flags.items():
        if value is not None:
            text = ("yes" if value else "no") if isinstance(value, bool) else str(value)
            words += [f"-{name.lstrip('_')}", text]
    return words


def attempt(program, /, **flags):
    """Run one of our programs in this process, as its console script would."""
    main = importlib.import_module(f"pstrain.programs.{program}").main
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(command_line(flags))
    return Outcome(status, out.getvalue(), err.getvalue())


def ours(program, /, **flags):
    outcome = attempt(program, **flags)
    assert outcome.status == 0, outcome.err
    return outcome


def refusal(program, /, **flags):
    """Return the message of a run that must fail."""
    outcome = attempt(program, **flags)
    assert outcome.status != 0, outcome.out
    assert "FATAL" in outcome.err
    return outcome.err


class Stock:
    """Debian's programs by full path, since ours have the same names on PATH."""

    def __init__(self, installed):
        self.installed = installed

    @classmethod
    def find(cls):
        packages = ["sphinxtrain", "sphinxbase-utils"]
        listing = shutil.which("dpkg") and subprocess.run(
            ["dpkg", "-L", *packages], capture_output=True, text=True
        )
        if not listing or listing.returncode:
            unavailable("Debian's sphinxtrain and sphinxbase-utils are not installed")
        return cls([Path(line) for line in listing.stdout.splitlines()])

    def path(self, name):
        return next(p for p in self.installed if p.name == name and p.is_file())

    def __call__(self, program, /, stdin=None, **flags):
        if program == "bw":
            flags.setdefault("timing", False)  # its clocks cost several times the work itself
        done = subprocess.run(
            [self.path(program), *command_line(flags)],
            input=stdin,
            env={**os.environ, "LD_PRELOAD": ""},  # bin/sanitize is not after their faults
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=120,
        )
        assert done.returncode == 0, done.stderr[-2000:]
        return Outcome(done.returncode, done.stdout, done.stderr)


def model_flags(folder: Path, prefix=""):
    """The four parameter files of a model folder, as most programs name them."""
    names = {
        "meanfn": "means",
        "varfn": "variances",
        "mixwfn": "mixture_weights",
        "tmatfn": "transition_matrices",
    }
    return {prefix + flag: folder / name for flag, name in names.items()}
