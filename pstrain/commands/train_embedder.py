"""The command line of `pstrain train-embedder`."""

import sys
from typing import Any

import pstrain
from pstrain.commands.options import (
    JOBS,
    RATINGS_FORM,
    SPEECH,
    TIER,
    UNKNOWN_WORDS,
    Reply,
    option,
    subcommand,
)
from pstrain.jobs.train_embedder import EPOCHS, TARGET_ERROR_RATE
from pstrain.neural.symbols import DEFAULT_ENCODER


@subcommand(
    option("folder DIR", "a new folder for the embedder, or that of an earlier run"),
    option("--model MODEL", "the model that labels the frames: a folder, or en-us", required=True),
    *SPEECH,
    TIER,
    UNKNOWN_WORDS,
    JOBS,
    option(
        "--encoder NAME",
        "a wav2vec2 or Whisper model, on Hugging Face or in a folder (default: %(default)s)",
        default=DEFAULT_ENCODER,
    ),
    option("--layer N", "the encoder's layer to use (default: one near the top)", type=int),
    option("--scores FILE", f"ratings of some or all utterances, to calibrate by: {RATINGS_FORM}"),
    option("--fine-tune", "also train the encoder, which needs a GPU to be practical"),
    option(
        "--epochs N",
        "the greatest number of epochs (default: %(default)s)",
        type=int,
        default=EPOCHS,
    ),
    option(
        "--target-error-rate P",
        "stop at this phone error rate (default: %(default)s)",
        type=float,
        default=TARGET_ERROR_RATE,
    ),
)
def train_embedder(**options: Any) -> Reply:
    """Train a neural phoneme embedder for pstrain gop.

    The speech is aligned with MODEL, in any language and with any phones. A pretrained encoder's
    output is cached in DIR, and a small head learns the phones from that output. The head is first
    trained on the label of each frame, and then with the CTC loss too. After each epoch, the phone
    error rate on held-out speakers is printed. To resume training, run the command again. It needs
    the extra [neural].

    Example:
        pstrain train-embedder my-embedder --model en-us --audio wav --transcription text.txt
    """
    result = pstrain.train_embedder(**options, progress=sys.stderr)
    last = result.epochs[-1]
    target = options["target_error_rate"]
    verdict = "meets" if last.phone_error_rate <= target else "misses"
    lines = [
        f"Phone error rate on held-out speech: {last.phone_error_rate:.1%} after epoch "
        f"{last.number}, which {verdict} the target of {target:.0%}"
    ]
    if result.calibration:
        correlation = result.calibration.reliability.correlation
        lines.append(f"Correlation with held-out ratings: {correlation:.2f}")
    return Reply("\n".join([*lines, f"Embedder: {result.folder}"]), result)
