"""Adapt a model to a speaker, a microphone or a room.

MODEL is a model folder of any type, or en-us for PocketSphinx's own. It is never changed: the
output is a new, complete folder. MLLR, MAP or both are chosen to suit the speech, and even one
sentence is safe to use. The likelihood of held-out speech is printed before and after, and with
a test set, so is the word error rate. A bad utterance is reported and skipped, as is one whose
text does not fit its speech. If most do not fit, nothing is written.

Example:
    pstrain adapt en-us --audio wav --transcription text.txt --output my-voice
"""

import argparse
from pathlib import Path

from pstrain.adaptation import methods
from pstrain.adaptation.adapting import Adaptation, adapt
from pstrain.commands import model_options
from pstrain.commands.subcommands import Reply


def configure(parser: argparse.ArgumentParser) -> None:
    model_options.add(parser)
    parser.add_argument(
        "--output", type=Path, required=True, metavar="FOLDER", help="the new model folder"
    )
    parser.add_argument(
        "--method",
        choices=methods.NAMES,
        default="auto",
        help="how to adapt (default: %(default)s, by the amount of speech and held-out likelihood)",
    )
    parser.add_argument(
        "--no-screen",
        dest="screen",
        action="store_false",
        help="use every utterance, even if its text does not fit its speech",
    )
    parser.add_argument(
        "--test-transcription",
        type=Path,
        metavar="FILE",
        help="the text of a test set, to decode before and after",
    )
    parser.add_argument(
        "--test-audio", type=Path, metavar="FOLDER", help="its recordings (default: --audio)"
    )
    parser.add_argument(
        "--lm",
        type=Path,
        metavar="FILE",
        help="its language model (default: PocketSphinx's general English one)",
    )


def run(args: argparse.Namespace) -> Reply:
    result = adapt(
        **model_options.values(args),
        output=args.output,
        method=args.method,
        test_audio=args.test_audio,
        test_transcription=args.test_transcription,
        lm=args.lm,
        screen=args.screen,
    )
    return Reply("\n".join(_summary(result)), result)


def _summary(result: Adaptation) -> list[str]:
    likelihood, rate = result.log_likelihood, result.error_rate
    scored_on = (
        f"held-out speech ({result.n_held_out} of the utterances)"
        if result.n_held_out
        else "the same speech (one utterance leaves none to hold out)"
    )
    lines = [
        f"Utterances: {result.n_utterance} ({result.seconds:.0f} s); {len(result.skipped)} skipped",
        f"Method: {result.method}",
        f"Log likelihood per frame of {scored_on}: "
        f"{likelihood.before:.2f} before, {likelihood.after:.2f} after",
    ]
    if rate:
        lines.append(
            f"Word error rate on {result.n_test_word} test words: "
            f"{rate.before:.1%} before, {rate.after:.1%} after"
        )
    return [*lines, f"Model: {result.output}"]
