"""The subcommands that use a finished model."""

import sys
from typing import Any

import pstrain
from pstrain.adaptation import methods
from pstrain.commands.options import (
    JOBS,
    MODEL,
    SPEECH,
    TIER,
    UNKNOWN_WORDS,
    Reply,
    option,
    printable,
    subcommand,
)
from pstrain.timings.output import FORMATS

_COMMON = MODEL, *SPEECH, TIER, UNKNOWN_WORDS, JOBS
_N_WORST, _N_WORDS_SHOWN = 10, 10


@subcommand(
    *_COMMON,
    option("--output FOLDER", "the new model folder", required=True),
    option(
        "--method NAME",
        "how to adapt (default: %(default)s, by the amount of speech and held-out likelihood)",
        choices=methods.NAMES,
        default="auto",
    ),
    option(
        "--no-screen",
        "use every utterance, even if its text does not fit its speech",
        dest="screen",
        action="store_false",
    ),
    option("--segment-with MODEL", "the model that cuts long recordings (default: MODEL)"),
    option("--test-transcription FILE", "the text of a test set, to decode before and after"),
    option("--test-audio FOLDER", "its recordings (default: --audio)"),
    option("--lm FILE", "its language model (default: PocketSphinx's general English one)"),
)
def adapt(**options: Any) -> Reply:
    """Adapt a model to a speaker, a microphone or a room.

    MODEL is a model folder of any type, or en-us for PocketSphinx's own. It is never changed: the
    output is a new, complete folder. MLLR, MAP or both are chosen to suit the speech, and even one
    sentence is safe to use. The likelihood of held-out speech is printed before and after, and with
    a test set, so is the word error rate. A bad utterance is reported and skipped, as is one whose
    text does not fit its speech. If most do not fit, nothing is written. Recordings of over a
    minute are first cut, as by pstrain segment.

    Example:
        pstrain adapt en-us --audio wav --transcription text.txt --output my-voice
    """
    result = pstrain.adapt(**options, progress=sys.stderr)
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
    return Reply("\n".join([*lines, f"Model: {result.output}"]), result)


@subcommand(
    *_COMMON,
    option(
        "--output PATH",
        "a folder, or one file that ends in .TextGrid, .ctm, .json, .jsonl, .srt, .vtt or .ass",
        required=True,
    ),
    option(
        "--format NAME",
        f"what to write in a folder (default: {FORMATS[0]})",
        choices=FORMATS,
        type=str.lower,
    ),
    option("--exact-text", "give every word a time: the text has all that was said, and no more"),
    option(
        "--no-refine",
        "leave the boundaries on the model's own frames",
        dest="refine",
        action="store_false",
    ),
)
def align(**options: Any) -> Reply:
    """Find when each word and phone was spoken.

    MODEL is a model folder of any type, or en-us for PocketSphinx's own. A recording may last for
    hours, and its text may be imperfect. Words that are not found get no time, and nor does a
    passage whose text is that of other speech. Speech that the text lacks is marked. The utterances
    that fit their text worst are listed. A bad utterance is reported and skipped.

    An output folder gets a TextGrid or subtitles for each recording, or words.ctm and phones.ctm,
    or alignments.jsonl. It also gets fit.tsv, which ranks every utterance, and mismatches.tsv.
    If the text is subtitles, and the output has their format, only their times change.

    Example:
        pstrain align en-us --audio wav --transcription text.txt --output aligned
    """
    result = pstrain.align(**options, progress=sys.stderr)
    ranked = result.worst_first()
    is_found = [bool(word.phones) for each in ranked for word in each.words]
    extra_ms = sum(x.end_ms - x.start_ms for each in ranked for x in each.untranscribed)
    lines = [
        f"Utterances: {len(ranked)} aligned, {len(result.skipped)} skipped",
        f"Words: {sum(is_found)} of {len(is_found)} found",
        f"Sound that the text lacks: {extra_ms / 1000:.0f} s",
        f"Times: {options['output']}",
        f"Worst fits of text to speech (the median is {ranked[len(ranked) // 2].fit:.2f}):",
    ]
    for utterance in ranked[:_N_WORST]:
        words = [word.word for word in utterance.words]
        start = words[:_N_WORDS_SHOWN] + ["..."] * (len(words) > _N_WORDS_SHOWN)
        lines.append(printable(f"{utterance.fit:8.2f}  {utterance.id}  {' '.join(start)}"))
    return Reply("\n".join(lines), result)


@subcommand(*_COMMON, option("--output FOLDER", "where to list the segments", required=True))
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
