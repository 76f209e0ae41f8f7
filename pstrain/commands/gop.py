"""The command line of `pstrain gop`."""

import os
import sys
from collections import Counter
from typing import Any

import pstrain
from pstrain.commands.options import (
    JOBS,
    MODEL,
    RATINGS_FORM,
    SPEECH,
    TIER,
    UNKNOWN_WORDS,
    Reply,
    option,
    printable,
    subcommand,
)
from pstrain.pronunciation import fluency, self_test
from pstrain.pronunciation.goodness import THRESHOLD, ScoredPhone, ScoredUtterance, shown
from pstrain.pronunciation.self_test import DamageResult
from pstrain.timings.time_files import json_lines

# Escape codes for the colours of a terminal.
_COLOURS = {"green": "\033[32m", "amber": "\033[1;33m", "red": "\033[1;31m"}
_PLAIN = "\033[0m"


@subcommand(
    MODEL,
    *SPEECH,
    TIER,
    UNKNOWN_WORDS,
    JOBS,
    option(
        "--phones FILE",
        "the expected phones, in place of the dictionary's: a line of 'id word phone ...' "
        "for each word, or a table with the columns utterance, word_index, word and phone",
    ),
    option("--embedder NAME", "also score with a neural embedder: en-us, or a folder"),
    option("--calibrate SCORES", f"fit the scores to your own ratings: {RATINGS_FORM}"),
    option(
        "--calibration FILE",
        "a calibration to use; or, with --calibrate, where to keep it (default: beside the output)",
    ),
    option("--trim", "cut each utterance to its speech first, as pstrain mix can"),
    option(
        "--noise-subtraction N",
        "first subtract N times the power of the steady noise; 1 to 3 is usual",
        type=float,
        default=0,
    ),
    option("--self-test", "damage phones of these recordings, and count how many are flagged"),
    option(
        "--threshold P",
        "the least probability for is_correct; needs_work does not use it (default: %(default)s)",
        type=float,
        default=THRESHOLD,
    ),
    option("--ipa", "show the phones in IPA, in the terminal and on the page"),
    option("--output FILE", "the JSON Lines to write"),
    option("--html FILE", "a page on which to see and hear the phones"),
)
def gop(**options: Any) -> Reply:
    """Score the pronunciation of each phone, word and utterance.

    MODEL is a model folder of any type, or en-us for PocketSphinx's own. The expected phones are
    aligned with the speech. Each phone gets a score from 0 to 2, as experts would give, and a flag
    if it needs work. A phone's gop is the mean, over its frames, of its log posterior among all
    phones. Its probability is the exponential of the gop. An embedder makes the scores much better,
    and needs the extra [encoder]. An utterance that cannot be scored is reported and skipped.

    A word that was not spoken counts as 0. A recording with no speech, or with a different
    sentence, is reported as such and scores 0 or little more.

    The scores are JSON Lines, with one utterance on each line. They go to --output, or else to
    standard output if it is redirected. A terminal shows the sentences instead. There, a flagged
    phone is amber or red. It is written as [EXPECTED>SAID] if another phone was clearly said, and
    else as [EXPECTED?].

    Example:
        pstrain gop en-us --audio wav --transcription text.txt --output gop.jsonl --html gop.html
    """
    result = pstrain.gop(**options, progress=sys.stderr)
    if result.self_test:
        return Reply(_damage_table(result.self_test), result)
    if not (options["output"] or sys.stdout.isatty()):
        return Reply(json_lines(result.utterances).removesuffix("\n"), result)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    lines = [_sentence(utterance, colour, options["ipa"]) for utterance in result.utterances]
    lines.append(_summary(result.utterances, len(result.skipped)))
    return Reply("\n".join([*lines, result.calibration.trust()]), result)


def _summary(utterances: list[ScoredUtterance], n_skipped: int) -> str:
    problems = Counter(utterance.problem for utterance in utterances if utterance.problem)
    counts = ", ".join(f"{problem}: {count}" for problem, count in problems.items())
    scored = f"{len(utterances)} scored ({counts})" if counts else f"{len(utterances)} scored"
    flags = [bool(phone.needs_work) for utterance in utterances for phone in utterance.phones]
    parts = [
        f"Utterances: {scored}, {n_skipped} skipped",
        f"{sum(flags)} of {len(flags)} phones need work",
    ]
    words = [word for utterance in utterances for word in utterance.words]
    n_unspoken = sum(not word.phones for word in words)
    if n_unspoken:
        parts.append(f"{n_unspoken} of {len(words)} words not spoken")
    return "; ".join(parts)


def _sentence(utterance: ScoredUtterance, colour: bool, ipa: bool) -> str:
    heading = f"{printable(utterance.id)} ({shown(utterance.score)} of 2)"
    if utterance.problem:
        return f"{heading}: {utterance.problem}"
    words = []
    for word in utterance.words:
        phones = " ".join(_phone(phone, colour, ipa) for phone in word.phones)
        note = "(guessed) " if word.guessed else ""
        said = f"{note}/{phones}/" if phones else "(not spoken)"
        words.append(f"{printable(word.word)} {said}")
    return f"{heading}: {'  '.join(words)}\n  {fluency.summary(utterance)}"


def _phone(phone: ScoredPhone, colour: bool, ipa: bool) -> str:
    name, substitute = (phone.ipa, phone.substitute_ipa) if ipa else (phone.phone, phone.substitute)
    said = f">{substitute}" if substitute else "?"
    text = printable(f"[{name}{said}]" if phone.needs_work else f"{name}")
    return f"{_COLOURS[phone.colour]}{text}{_PLAIN}" if colour and phone.colour else text


def _damage_table(results: list[DamageResult]) -> str:
    lines = ["Damage    Trials  Flagged  Others pass  Boundaries held"]
    for row in results:
        shares = row.flagged, row.others_pass, row.boundaries_held
        flagged, passed, held = ("" if share is None else f"{share:.1%}" for share in shares)
        lines.append(f"{row.kind:9} {row.n_trial:6} {flagged:>8} {passed:>12} {held:>16}".rstrip())
    lines.append(
        f"Each trial damages one phone. A boundary over {self_test.DISTANT_MS} ms from it holds "
        f"if it moves by at most {self_test.HELD_MS} ms."
    )
    return "\n".join(lines)
