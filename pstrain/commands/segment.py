"""The command line of `pstrain segment`."""

import sys
from typing import Any

import pstrain
from pstrain.commands.options import (
    ADAPT,
    MODEL_AND_SPEECH,
    PHONE_MAP,
    Reply,
    option,
    subcommand,
)


@subcommand(
    *MODEL_AND_SPEECH,
    option("--output FOLDER", "where to list the segments", required=True),
    PHONE_MAP,
    ADAPT,
)
def segment(**options: Any) -> Reply:
    """Cut long recordings into a corpus of short segments.

    MODEL is a model folder of any type, or en-us for PocketSphinx's own. The text is aligned, and
    cut in pauses into segments of at most 15 seconds. Speech and text that do not match are left
    out, and listed in mismatches.tsv. The output folder gets metadata.csv, which has each segment's
    recording, times, speaker and text. Give that folder to another command as --audio.

    Example:
        pstrain segment en-us --audio chapters --output segments
    """
    result = pstrain.segment(**options, progress=sys.stderr)
    return Reply(f"{result.summary}\nSegments: {result.table}", result)
