"""The command line of `pstrain adapt`."""

import sys
from typing import Any

import pstrain
from pstrain.adaptation import methods
from pstrain.commands.options import (
    KEEP_TIMES,
    MODEL_AND_SPEECH,
    PHONE_MAP,
    Reply,
    option,
    subcommand,
)


@subcommand(
    *MODEL_AND_SPEECH,
    KEEP_TIMES,
    option("--output FOLDER", "the new model folder", required=True),
    option(
        "--method NAME",
        "how to adapt (default: %(default)s, by the amount of speech and held-out likelihood)",
        choices=methods.NAMES,
        default="auto",
    ),
    option(
        "--no-screen",
        "use every utterance, even if its text does not fit or its words are unsure",
        dest="screen",
        action="store_false",
    ),
    PHONE_MAP,
    option("--segment-with MODEL", "the model that cuts long recordings (default: MODEL)"),
    option("--test-transcription FILE", "the text of a test set, to decode before and after"),
    option("--test-audio FOLDER", "the test set's recordings (default: --audio)"),
    option("--lm FILE", "the language model for the test set, and for recordings with no text"),
)
def adapt(**options: Any) -> Reply:
    """Adapt a model to the voices in some recordings.

    Adapting helps the voices that it hears, with their microphone and room. It does not help new
    voices.

    MODEL is a model folder of any type, or en-us for PocketSphinx's own. It is never changed: the
    output is a new, complete folder. MLLR, MAP or both are chosen to suit the speech, and even one
    sentence is safe to use. The likelihood of held-out speech is printed before and after, and with
    a test set, so is the word error rate. A bad utterance is reported and skipped, as is one whose
    text does not fit its speech. If most do not fit, nothing is written. Recordings of over a
    minute are first cut, as by pstrain segment.

    Recordings with no text at all are transcribed first, as by pstrain transcribe. Only the
    segments whose words are sure are used. If too few are, nothing is written.

    If the dictionary is in IPA or letters that the model lacks, the new model has those phones.

    Example:
        pstrain adapt en-us --audio wav --transcription text.txt --output my-voice
        pstrain adapt en-us --audio recordings-with-no-text --output my-voice
    """
    result = pstrain.adapt(**options, progress=sys.stderr)
    likelihood = result.log_likelihood
    rate = result.error_rate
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
    if not result.had_text:
        used = "only what was sure" if options["screen"] else "all that had words"
        lines.insert(0, f"The recordings have no text, so they were transcribed; {used} was kept.")
    if rate:
        lines.append(
            f"Word error rate on {result.n_test_word} test words: "
            f"{rate.before:.1%} before, {rate.after:.1%} after"
        )
    return Reply("\n".join([*lines, f"Model: {result.output}"]), result)
