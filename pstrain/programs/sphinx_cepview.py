"""Print the frames of a cepstrum file.

Each line shows the first values of one frame. Files in either byte order are read. The flags
may also be in a file, named as the only argument.

Example:
  sphinx_cepview -f feat/an251-fash-b.mfc -d 13 -header 1 -describe 1
"""

from pstrain.cli import REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import count, index, integer, path
from pstrain.errors import UsageError
from pstrain.formats.features import mfc
from pstrain.programs.shared import argument_file

FLAGS = (
    Flag("-f", path, REQUIRED, "Cepstrum file to print."),
    Flag("-i", count, "13", "Number of values in each frame."),
    Flag("-d", count, "10", "Number of values to show of each frame."),
    Flag("-b", index, "0", "First frame to show, counting from 0."),
    Flag("-e", index, "2147483647", "Frame to stop before."),
    Flag("-header", integer, "0", "1 to label the columns."),
    Flag("-describe", integer, "0", "1 to number the frames."),
)


def run(args: Arguments) -> None:
    if args.b >= args.e:
        raise UsageError(f"-e {args.e} must be greater than -b {args.b}")
    frames = mfc.read(args.f, args.i)[args.b : args.e, : args.d]
    if args.header:
        labels = "".join(f" c[{column:3}] " for column in range(frames.shape[1]))
        print("\nframe#:" if args.describe else "", labels, sep="")
    for number, frame in enumerate(frames.tolist(), args.b):
        values = "".join(f"{value:7.3f} " for value in frame)
        print(f"{number:6}:" if args.describe else "", values, sep="")


main = Program("sphinx_cepview", __doc__, FLAGS, run, argument_file.expand)
