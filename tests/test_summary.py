"""How a run of these tests ends."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parent
SKIPPING_TESTS = """\
import pytest
def test_one(): pytest.skip("no corpus")
def test_two(): pytest.skip("no corpus")
def test_three(): pytest.skip("no browser")
def test_four(): pass
"""


def test_it_ends_with_a_line_for_each_reason_to_skip_and_the_count(tmp_path):
    (tmp_path / "test_skipping.py").write_text(SKIPPING_TESTS)
    search_path = [str(TESTS), str(TESTS / "helpers"), os.environ.get("PYTHONPATH", "")]
    options = ["--quiet", "-p", "conftest", "-c", TESTS.parent / "pyproject.toml"]
    options += ["--rootdir", tmp_path, "--basetemp", tmp_path / "base"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "test_skipping.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path), "PYTEST_XDIST_WORKER": ""},
        capture_output=True,
        text=True,
    )
    lines = run.stdout.splitlines()
    assert lines[-3:-1] == ["2 skipped: no corpus", "1 skipped: no browser"], run
    assert lines[-1].startswith("1 passed, 3 skipped in ")
