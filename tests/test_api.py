"""The Python API: its page's examples, its likeness to the commands, and bad arguments."""

import argparse
import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pstrain
from pstrain.commands import main

ROOT = Path(__file__).parents[1]
# It runs in a process of its own, which has imported nothing of ours yet.
WATCH = """
import os, sys
def watch(event, arguments):
    if event in ("os.chdir", "os.putenv", "os.unsetenv"):
        frame = sys._getframe(1)
        while frame.f_globals["__name__"] in ("os", "collections.abc", "contextlib"):
            frame = frame.f_back
        assert not frame.f_globals["__name__"].startswith("pstrain"), (event, arguments)
sys.addaudithook(watch)
before = os.getcwd(), os.environ.get("OPENBLAS_NUM_THREADS"), sys.stdout
print = lambda *values: None
"""
CHECK = '\nassert before == (os.getcwd(), os.environ.get("OPENBLAS_NUM_THREADS"), sys.stdout)'


@pytest.mark.slow
def test_the_pages_examples_work_and_leave_the_process_alone(demo_project, tmp_path, monkeypatch):
    shutil.copytree(demo_project, tmp_path / "demo", symlinks=True)  # which saves training again
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text())
    assert len(blocks) > 5
    (script := tmp_path / "examples.py").write_text(WATCH + "\n".join(blocks) + CHECK)
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr[-2000:]


def test_every_subcommand_has_a_function_with_its_options():
    actions = main.parser()._actions
    (subcommands,) = (a.choices for a in actions if isinstance(a, argparse._SubParsersAction))
    assert len(subcommands) >= 15
    for name, parser in subcommands.items():
        options = {action.dest for action in parser._actions} - {"help", "json"}
        assert (
            options <= inspect.signature(getattr(pstrain, name.replace("-", "_"))).parameters.keys()
        ), name


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("align", {"model": "en-us", "audio": np.zeros(9)}, "audio takes text or a path"),
        ("gop", {"model": "en-us", "audio": "absent"}, "absent: No such file"),
        ("train", {"folder": 3}, "folder takes text or a path, not int"),
        ("build", {"jobs": 0}, "jobs takes a whole number from 1"),
        ("split", {"test_fraction": "a tenth"}, "test_fraction takes a number"),
        ("mix", {"recipe": "absent.yaml"}, "absent.yaml: No such file"),
        ("fetch", {"corpus": "timit"}, "timit"),
    ],
)
def test_a_bad_argument_raises_input_error(name, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(pstrain.InputError, match=cause):
        getattr(pstrain, name)(**arguments)
    assert not list(tmp_path.iterdir())
