"""Convert a model definition between text and PocketSphinx's binary form.

The input may be in either form. pstrain's programs read both, but other tools, such as Sphinx4
and SphinxTrain's, need the text. PocketSphinx loads the binary form faster.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from pstrain import __version__
from pstrain.cli import console

NAME = "pocketsphinx_mdef_convert"


def parser() -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(
        NAME,
        description=__doc__,
        epilog=f"Example:\n  {NAME} -text en-us/mdef en-us/mdef.txt",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    form = result.add_mutually_exclusive_group()
    form.add_argument("-text", action="store_true", help="write text")
    form.add_argument("-bin", action="store_true", help="write the binary form (the default)")
    result.add_argument("input", type=Path, metavar="INPUT", help="the model definition to read")
    result.add_argument("output", type=Path, metavar="OUTPUT", help="the file to write")
    result.add_argument("--version", action="version", version=f"{NAME} (pstrain) {__version__}")
    return result


def main(words: Sequence[str] | None = None) -> int:
    """Run the `pocketsphinx_mdef_convert` command, and return its exit status."""
    args = parser().parse_args(words)

    def convert() -> int:
        from pstrain.formats.model import mdef

        model = mdef.read(args.input)
        if args.text:
            mdef.write(args.output, model)
        else:
            mdef.write_binary(args.output, model)
        return 0

    return console.run(convert, {}, console.plain_report(NAME))
