"""The command lines of `pstrain train`, and of the commands that run one of its stages."""

import argparse
import io
import sys
from typing import Any

import pstrain
from pstrain.commands.options import (
    JOBS,
    RESOURCES,
    SPEECH,
    TIER,
    VERBOSE,
    Option,
    Reply,
    option,
    subcommand,
)
from pstrain.project import targets

_SOURCES = (
    *SPEECH,
    TIER,
    option("--test-audio FOLDER", "the recordings of a separate test corpus, in place of a split"),
    option(
        "--test-transcription FILE", "its text; either may be enough, as for the training speech"
    ),
    option("--phoneset FILE", "the phones (default: those of the dictionaries)"),
    option("--filler-dict FILE", "words for silence and noises (default: silence)"),
    option("--copy-audio", "copy the recordings instead of linking them"),
    option(
        "--segment-with MODEL",
        "the model that cuts long recordings (default: en-us if the phones are its own, or else "
        "one trained on the short utterances)",
    ),
    option(
        "--force",
        "replace files that you have edited, etc/config.yaml too, keeping each as NAME.bak",
    ),
)
_PROJECT = (
    option(
        "-C --project DIR", "the project (default: the current folder)", dest="folder", default="."
    ),
    option(
        "--config NAME",
        "a configuration to lay over etc/config.yaml: studio, telephone, sphinxtrain, wideband, or "
        "one of your own from etc/configs.yaml",
    ),
)
_EXPERIMENT = option("--experiment NAME", "an experiment, which has its own split and models")
_SPLIT = (
    option(
        "--test-fraction X",
        "the share kept for testing, 0 for none (default: split.test_fraction)",
        type=float,
    ),
    option("--seed N", "decides which utterances (default: split.seed)", type=int),
)
_LM = option("--lm FILE", "the test's language model (default: one built from the training text)")


def _target(default: str = "the one that train builds") -> tuple[Option, ...]:
    """Return TARGET, and the options that say where and how it is built."""
    help = f"one of {', '.join(targets.NAMES)} (default: {default})"
    return option("target TARGET", help, nargs="?"), *_PROJECT, _EXPERIMENT, JOBS, VERBOSE


@subcommand(
    option("folder DIR", "the project, which is made if need be"),
    *_SOURCES,
    option(
        "--config NAME|FILE",
        "a named configuration, such as studio, or a file to become etc/config.yaml",
    ),
    *(_EXPERIMENT, *_SPLIT, _LM, JOBS, VERBOSE, *RESOURCES),
)
def train(**options: Any) -> Reply:
    """Go from recordings to a tested, packaged model.

    This runs setup, validate, split, features, build, test and package in the project DIR, and
    leaves the model in DIR/model. Run again, it follows the corpus and the dictionary that it was
    set up from, and does only what is unfinished or out of date. With no dictionary, each word's
    letters stand for its phones.

    Example:
        pstrain train my-model --audio wav --transcription text.txt --dictionary en-us
    """
    package = pstrain.train(**options, progress=sys.stderr)
    return Reply(str(package), package)


@subcommand(
    option("folder DIR", "the project (default: here)", nargs="?", default="."),
    *_SOURCES,
    option(
        "--config FILE|NAME",
        "a file, or a named configuration such as telephone, to become etc/config.yaml",
    ),
    JOBS,
)
def setup(**options: Any) -> Reply:
    """Make a project from a corpus and a dictionary.

    It writes etc/config.yaml, etc/all.transcription and the dictionaries and phone set in shared/,
    and links the recordings into audio/. Those that must be cut or converted are written there as
    WAV. Recordings of over a minute are cut, as by pstrain segment. Recordings at 8 kHz get the
    telephone settings, unless you have set a rate.

    Repeating it is safe, and the sources need not be named again. A file is renewed if its source
    has changed, and kept if you have edited it. If both have happened, it stops.

    Example:
        pstrain setup my-model --audio wav --transcription text.txt --dictionary words.dict
    """
    config = pstrain.setup(**options, progress=sys.stderr)
    text = f"The settings are in {config}. Next, in that project: pstrain validate"
    return Reply(text, {"config": config})


@subcommand(*_PROJECT)
def validate(**options: Any) -> Reply:
    """Check a project's settings, audio, words and phones.

    Each kind of problem is reported once, and the status is 1 if any is an error. Words that the
    dictionary lacks are guessed, into shared/guessed.dict, or else listed in
    shared/unknown_words.txt. Put your corrections in shared/patch.dict.

    A sample of the recordings is checked for clipping, and for a lack of sound
    above 4 kHz. Last come the hours of speech and the rarest phones.

    Example:
        pstrain validate -C my-model
    """
    validation = pstrain.validate(**options)
    return Reply(str(validation), validation, 1 if validation.errors else 0)


@subcommand(
    *_PROJECT,
    _EXPERIMENT,
    *_SPLIT,
    option("--force", "replace your own lists, keeping each as NAME.bak"),
)
def split(**options: Any) -> Reply:
    """Divide the corpus into training and test sets.

    The lists are experiments/NAME/etc/{train,test}.{fileids,transcription}. Where there are enough
    speakers, each is on one side only. Later commands keep to --test-fraction and --seed, until you
    change those settings in etc/config.yaml.

    Lists that you have supplied or edited are checked against the corpus, and never changed.

    Example:
        pstrain split --test-fraction 0.1
    """
    summary = pstrain.split(**options)
    return Reply(str(summary), summary)


@subcommand(*_PROJECT, _EXPERIMENT, JOBS, VERBOSE, *RESOURCES)
def features(**options: Any) -> Reply:
    """Compute the features of every utterance.

    They go to shared/features/ID, with feat.params, globalmean and globalvar. ID follows from the
    audio and feature settings, so experiments share the folder. Only new or changed recordings are
    read.

    Example:
        pstrain features --config telephone
    """
    folder = pstrain.features(**options, progress=sys.stderr)
    return Reply(f"Features: {folder}", {"features": folder})


@subcommand(
    *_target(),
    option(
        "--from-ci-config NAME", "start the triphones from the ci-1g model of this configuration"
    ),
    option("--save-alignments", "also write the phones and times of each training utterance"),
    option("--dry-run", "only print the plan", default=argparse.SUPPRESS),
    *RESOURCES,
)
def build(**options: Any) -> Reply:
    """Train a model, doing only what is missing or out of date.

    ci-Ng models phones alone, with N Gaussians in each state. cd-untied gives every triphone that
    was seen its own states, and cd-Ng ties them by decision trees. The model goes to
    experiments/NAME/models/ci or cd, then TARGET-CONFIG/model/hmm (model/flat for the flat start).
    The same work is left in commands.sh, as calls of the separate programs.

    Example:
        pstrain build cd-8g --config sphinxtrain -j 4
    """
    if options["dry_run"]:
        pstrain.build(**options, progress=(plan := io.StringIO()))
        return Reply(plan.getvalue().rstrip(), {"plan": plan.getvalue().splitlines()})
    target = pstrain.build(**options, progress=sys.stderr)
    alignments = f"\nAlignments: {target.alignments}" if target.alignments else ""
    return Reply(f"Model: {target.model}{alignments}", target)


@subcommand(*_target(), _LM)
def test(**options: Any) -> Reply:
    """Decode the test set with a model, and count the errors.

    The target is first brought up to date. Word, sentence and phone error rates come with 95%
    intervals, from a bootstrap over utterances. Phones are those of the words of the reference and
    the hypothesis. Without --lm, the language model is a trigram model of the training text, with
    every other word of the dictionary as a unigram; it never sees the test text, nor a training
    sentence that repeats it. The decoder has its default settings, as in an application.

    Example:
        pstrain test cd-8g --lm commands.lm
    """
    scores = pstrain.test(**options, progress=sys.stderr)
    return Reply("\n".join([*scores.summary(), f"Alignments: {scores.alignments}"]), scores)


@subcommand(
    *_target(), option("-o --output DIR", "where to put it (default: model in the project)")
)
def package(**options: Any) -> Reply:
    """Put a model in a folder that is ready for PocketSphinx.

    The target is first brought up to date, and loaded in PocketSphinx. Beside the model are
    feat.params, noisedict, dictionary.dict, a language model of the training text (training.lm) and
    a card that says how it was made (README.md). An earlier package is replaced, and your edits
    there are kept, in place or as NAME.bak. Any other folder is left alone.

    Example:
        pstrain package cd-8g --output dist/my-model
    """
    packaged = pstrain.package(**options, progress=sys.stderr)
    return Reply(str(packaged), packaged)


@subcommand(
    *_target("the furthest that has been built"),
    option("-o --output FILE", "the page (default: report.html, by the model)"),
)
def report(**options: Any) -> Reply:
    """Write one HTML page on how a model's training went.

    It shows the test's result and commonest errors, likelihood by pass, time by stage, the data for
    each phone, and the utterances that were skipped or fit worst. The page needs no other file. The
    target is first brought up to date. Its plots need matplotlib, which the extra [plots] installs.

    Example:
        pstrain report -C my-model -o report.html
    """
    page = pstrain.report(**options, progress=sys.stderr)
    return Reply(f"Report: {page}", {"report": page})
