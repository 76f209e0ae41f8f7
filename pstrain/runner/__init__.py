"""Run the steps of training in a project folder.

The runner skips steps whose results are up to date, resumes interrupted steps, keeps logs, and
shows progress.
"""

from pstrain.runner.fingerprints import FileSet, digest_of
from pstrain.runner.run import Run
from pstrain.runner.step import Flags, Step

__all__ = ["FileSet", "Flags", "Run", "Step", "digest_of"]
