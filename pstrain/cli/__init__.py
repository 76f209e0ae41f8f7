"""Flag tables, and the parser, help and error reporting that they drive."""

from pstrain.cli.flags import NO_EFFECT, REFUSED, REQUIRED, Arguments, Flag
from pstrain.cli.program import Program

__all__ = ["NO_EFFECT", "REFUSED", "REQUIRED", "Arguments", "Flag", "Program"]
