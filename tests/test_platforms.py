"""What pstrain does for systems other than Linux, as far as that can be imitated here."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import pstrain

ROOT = Path(__file__).resolve().parent.parent


def test_importing_on_windows_says_that_wsl_is_needed(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(ImportError, match="On Windows, pstrain needs WSL"):
        runpy.run_path(pstrain.__file__)


def test_building_on_windows_says_that_wsl_is_needed():
    script = (
        "import runpy, sys, Cython.Build, setuptools\n"
        "sys.platform = 'win32'\n"
        "runpy.run_path('setup.py')\n"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("On Windows, pstrain needs WSL")
