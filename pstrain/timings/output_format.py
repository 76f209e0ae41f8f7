"""The format of an output: the one that was chosen, or that the output's name implies."""

from collections.abc import Mapping
from pathlib import Path

from pstrain.errors import UsageError

Suffixes = Mapping[str, str]  # by format, the default first


def implied(output: Path | None, suffixes: Suffixes) -> str | None:
    """Return the format of an output that is one file, or None if it is a folder."""
    if output is None or output.is_dir():
        return None
    suffix = output.suffix.lower().replace(".jsonl", ".json").replace(".ssa", ".ass")
    return next((name for name, own in suffixes.items() if own.lower() == suffix), None)


def checked(output: Path | None, chosen: str | None, suffixes: Suffixes) -> str:
    if chosen not in (None, *suffixes):
        raise UsageError(f"the format {chosen} is none of {', '.join(suffixes)}")
    named = implied(output, suffixes)
    if named and chosen not in (None, named):
        raise UsageError(f"is named as {named}, but the format is {chosen}", output)
    if output and not named and output.exists() and not output.is_dir():
        raise UsageError(f"is no folder; a file must end in {', '.join(suffixes.values())}", output)
    return named or chosen or next(iter(suffixes))
