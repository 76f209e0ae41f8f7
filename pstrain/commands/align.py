"""The command line of `pstrain align`."""

import argparse
import re
import sys
from typing import Any

import pstrain
from pstrain.commands.options import (
    ADAPT,
    KEEP_TIMES,
    MODEL_AND_SPEECH,
    PHONE_MAP,
    Reply,
    option,
    printable,
    subcommand,
)
from pstrain.timings.output import ALIGNMENTS

_N_WORST = 10  # utterances that the summary lists
_N_WORDS_SHOWN = 10  # of each of those, so that it fits on one line


def _speaker_and_channel(typed: str) -> tuple[str, int]:
    match = re.fullmatch(r"(.+)=([1-9][0-9]{0,2})", typed)
    if not match:
        raise argparse.ArgumentTypeError("takes a speaker and a channel from 1, as in Ann=2")
    return match[1], int(match[2])


@subcommand(
    *MODEL_AND_SPEECH,
    option(
        "--output PATH",
        "a folder, or one file that ends in .TextGrid, .eaf, .csv, .ctm, .json, .jsonl, .srt, "
        ".vtt or .ass",
        required=True,
    ),
    option(
        "--format NAME",
        f"what to write in a folder (default: {ALIGNMENTS.names[0]})",
        choices=ALIGNMENTS.names,
        type=str.lower,
    ),
    PHONE_MAP,
    ADAPT,
    option("--exact-text", "give every word a time: the text has all that was said, and no more"),
    option(
        "--no-refine",
        "leave the boundaries on the model's own frames",
        dest="refine",
        action="store_false",
    ),
    KEEP_TIMES,
    option("--channels", "align each speaker on the channel on which they are loudest"),
    option(
        "--channel SPEAKER=N",
        "the channel of a speaker, counted from 1; repeat it for each. This implies --channels",
        type=_speaker_and_channel,
        action="append",
    ),
)
def align(**options: Any) -> Reply:
    """Find when each word and phone was spoken.

    MODEL is a model folder of any type, or en-us for PocketSphinx's own. A recording may last for
    hours, and its text may be imperfect. Words that are not found get no time, and nor does a
    passage whose text is that of other speech. Speech that the text lacks is marked. The utterances
    that fit their text worst are listed. A bad utterance is reported and skipped.

    For a language that has no model, give en-us and a dictionary in IPA, or espeak:LANGUAGE, or
    letters. Its phones are mapped to the model's, and the results show your own symbols.

    An output folder gets a TextGrid, an ELAN file or subtitles for each recording, or phones.csv,
    or words.ctm and phones.ctm, or alignments.jsonl. It also gets fit.tsv, which ranks every
    utterance, and mismatches.tsv. The tiers of a TextGrid or an ELAN file with the text are kept.
    If the text is subtitles, and the output has their format, only their times change.

    Example:
        pstrain align en-us --audio wav --transcription text.txt --output aligned
    """
    options["channel"] = dict(options["channel"] or ())
    result = pstrain.align(**options, progress=sys.stderr)
    ranked = result.worst_first()
    words = [word for utterance in ranked for word in utterance.words]
    found = [word for word in words if word.phones]
    extra_ms = sum(stretch.duration_ms for timed in ranked for stretch in timed.untranscribed)
    advice = ""
    if 0 < len(words) - len(found) < len(found) and not options["exact_text"]:
        advice = "; if the text is right, --exact-text gives times to the others too"
    lines = [
        f"Utterances: {len(ranked)} aligned, {len(result.skipped)} skipped",
        f"Words: {len(found)} of {len(words)} found{advice}",
        f"Sound that the text lacks: {extra_ms / 1000:.0f} s",
        f"Times: {options['output']}",
        f"Worst fits of text to speech (the median is {ranked[len(ranked) // 2].fit:.2f}):",
    ]
    for utterance in ranked[:_N_WORST]:
        start = [word.word for word in utterance.words[:_N_WORDS_SHOWN]]
        if len(utterance.words) > _N_WORDS_SHOWN:
            start.append("...")
        lines.append(printable(f"{utterance.fit:8.2f}  {utterance.id}  {' '.join(start)}"))
    return Reply("\n".join(lines), result)
