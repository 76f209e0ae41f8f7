"""The command line of the SphinxTrain programs: flag tables, parsing, help and errors."""

from pstrain.cli.flags import NO_EFFECT, REFUSED, REQUIRED, Arguments, Flag
from pstrain.cli.program import Program

__all__ = ["NO_EFFECT", "REFUSED", "REQUIRED", "Arguments", "Flag", "Program"]
