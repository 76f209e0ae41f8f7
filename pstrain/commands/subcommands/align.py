"""Find when each word and phone was spoken.

MODEL is a model folder of any type, or en-us for PocketSphinx's own. Each word gets its likeliest
pronunciation, and pauses are placed between words. The utterances that fit their text worst are
listed, since those are where wrong transcripts are. A bad utterance is reported and skipped.

An output folder gets ID.TextGrid for each utterance, or words.ctm and phones.ctm, or
alignments.jsonl; and fit.tsv, which ranks every utterance.

Example:
    pstrain align en-us --audio wav --transcription text.txt --output aligned
"""

import argparse
from pathlib import Path

from pstrain.alignment.aligning import FORMATS, align
from pstrain.commands import model_options
from pstrain.commands.subcommands import Reply

_N_WORST, _N_WORDS_SHOWN = 10, 10


def configure(parser: argparse.ArgumentParser) -> None:
    model_options.add(parser)
    parser.add_argument(
        "--output",
        type=Path,
        required=True,
        metavar="PATH",
        help="a folder, or one file that ends in .TextGrid, .ctm, .json or .jsonl",
    )
    parser.add_argument(
        "--format",
        choices=FORMATS,
        type=str.lower,
        help=f"what to write in a folder (default: {FORMATS[0]})",
    )


def run(args: argparse.Namespace) -> Reply:
    result = align(**model_options.values(args), output=args.output, format=args.format)
    ranked = result.worst_first()
    lines = [
        f"Utterances: {len(ranked)} aligned, {len(result.skipped)} skipped",
        f"Times: {args.output}",
        f"Worst fits of text to speech (the median is {ranked[len(ranked) // 2].fit:.2f}):",
    ]
    for utterance in ranked[:_N_WORST]:
        words = [word.word for word in utterance.words]
        start = words[:_N_WORDS_SHOWN] + ["..."] * (len(words) > _N_WORDS_SHOWN)
        lines.append(
            model_options.printable(f"{utterance.fit:8.2f}  {utterance.id}  {' '.join(start)}")
        )
    return Reply("\n".join(lines), result)
