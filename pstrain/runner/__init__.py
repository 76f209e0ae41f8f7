"""Run steps: reuse finished work, resume, keep logs and show progress."""

from pstrain.runner.fingerprints import FileSet, digest_of
from pstrain.runner.run import Run
from pstrain.runner.step import Flags, Step

__all__ = ["FileSet", "Flags", "Run", "Step", "digest_of"]
