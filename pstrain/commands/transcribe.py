"""The command line of `pstrain transcribe`."""

import sys
from typing import Any

import pstrain
from pstrain.commands.options import (
    JOBS,
    MIN_CONFIDENCE,
    Reply,
    dictionary_option,
    option,
    subcommand,
)
from pstrain.timings.output import TRANSCRIPTS
from pstrain.transcription import streaming


@subcommand(
    option("model MODEL", "a model folder, or en-us"),
    option("audio AUDIO", "recordings, or folders of them; or - for a stream", nargs="+"),
    option("--lm FILE", "a language model, or en-us (default: the model's own, or else en-us)"),
    option("--grammar FILE", "a grammar, in JSGF or PocketSphinx's finite-state form"),
    option("--keywords FILE", "phrases to spot, one on each line, with an optional /threshold/"),
    MIN_CONFIDENCE,
    dictionary_option(),
    option("--adapt", "adapt to each speaker from a first pass, and decode again"),
    option("--channels", "take each channel of a recording as a speaker, and decode it alone"),
    option(
        "--format NAME",
        "what to write (default: txt)",
        choices=TRANSCRIPTS.names,
        type=str.lower,
    ),
    option("-o --output PATH", "one file, or a folder in which each recording gets a file"),
    option("--rate HZ", "the sample rate of a raw stream (default: the model's)", type=int),
    JOBS,
)
def transcribe(**options: Any) -> Reply:
    """Recognise the words of recordings, or of a stream.

    Recordings may have any format and any length. They are cut at pauses, and decoded on all cores
    with PocketSphinx's default settings, or with those in the decoder.params of a model that has an
    encoder. The result is printed unless --output is given. Text has a line of 'id words' for each
    recording, or just the words of a single one. The other formats have each word's times, and json
    and ctm also its confidence.

    With a grammar, speech that is none of its sentences gives no words.

    With -, audio is read from standard input, in any format or as raw 16-bit samples. Each phrase
    is printed at the pause that ends it. Ctrl-C, SIGTERM and SIGHUP keep all that was heard.

    Example:
        pstrain transcribe my-model/model lecture.mp3 --lm topic.lm --output lecture.srt
    """
    if str(options["output"]) == "-":  # the usual name of standard output
        options["output"] = None
    is_stream = any(map(streaming.is_stream, options["audio"]))
    result = pstrain.transcribe(**options, progress=sys.stderr, live=sys.stdout)
    if is_stream:
        return Reply("", result)
    summary = f"Recordings: {len(result.transcripts)} transcribed, {len(result.skipped)} skipped"
    return Reply(summary if options["output"] else str(result).removesuffix("\n"), result)
