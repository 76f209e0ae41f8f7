"""Score the goodness of pronunciation of each phone.

MODEL is a model folder of any type, or en-us for PocketSphinx's own. The expected phones are
aligned with the speech. A phone's gop is the mean, over its frames, of its log posterior among
all phones, and its probability is the exponential of that. A bad utterance is reported and
skipped.

The scores are JSON Lines, one utterance on each; they go to --output, or else down a pipe. A
terminal shows the sentences instead, with a wrong phone in red and as [EXPECTED>HEARD].

Example:
    pstrain gop en-us --audio wav --transcription text.txt --output scores.jsonl --html scores.html
"""

import argparse
import os
import sys
from pathlib import Path

from pstrain.alignment.time_files import json_lines
from pstrain.commands import model_options
from pstrain.commands.model_options import printable
from pstrain.commands.subcommands import Reply
from pstrain.pronunciation.assessment import gop
from pstrain.pronunciation.goodness import THRESHOLD, ScoredPhone, ScoredUtterance

_GREEN, _RED, _PLAIN = "\033[32m", "\033[1;31m", "\033[0m"


def configure(parser: argparse.ArgumentParser) -> None:
    model_options.add(parser)
    parser.add_argument(
        "--phones",
        type=Path,
        metavar="FILE",
        help="the expected phones, in place of the dictionary's: a line of 'id word phone ...' for "
        "each word, or a table with the columns utterance, word_index, word and phone",
    )
    parser.add_argument(
        "--threshold",
        type=float,
        default=THRESHOLD,
        metavar="P",
        help="the least probability of a correct phone (default: %(default)s)",
    )
    parser.add_argument("--output", type=Path, metavar="FILE", help="the JSON Lines to write")
    parser.add_argument(
        "--html", type=Path, metavar="FILE", help="a page on which to see and hear the phones"
    )


def run(args: argparse.Namespace) -> Reply:
    result = gop(
        **model_options.values(args),
        phones=args.phones,
        output=args.output,
        html=args.html,
        threshold=args.threshold,
    )
    if not (args.output or sys.stdout.isatty()):
        return Reply(json_lines(result.utterances).removesuffix("\n"), result)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    lines = [_sentence(each, colour) for each in result.utterances]
    verdicts = [phone.is_correct for each in result.utterances for phone in each.phones]
    lines.append(
        f"Utterances: {len(result.utterances)} scored, {len(result.skipped)} skipped; "
        f"{sum(verdicts)} of {len(verdicts)} phones correct"
    )
    return Reply("\n".join(lines), result)


def _sentence(utterance: ScoredUtterance, colour: bool) -> str:
    words = (
        f"{printable(word.word)} /{' '.join(_phone(phone, colour) for phone in word.phones)}/"
        for word in utterance.words
    )
    return f"{printable(utterance.id)}: {'  '.join(words)}"


def _phone(phone: ScoredPhone, colour: bool) -> str:
    heard = "?" if phone.heard == phone.phone else f">{phone.heard}"
    text = printable(phone.phone if phone.is_correct else f"[{phone.phone}{heard}]")
    return f"{_GREEN if phone.is_correct else _RED}{text}{_PLAIN}" if colour else text
