"""The command lines of `pstrain train`, and of the commands that run one of its stages."""

import argparse
import io
import sys
from typing import Any

import pstrain
from pstrain.commands.options import (
    JOBS,
    KEEP_TIMES,
    MIN_CONFIDENCE,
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
    KEEP_TIMES,
    option(
        "--test-audio FOLDER",
        "the recordings of a separate test corpus; the main corpus is then not split",
    ),
    option(
        "--test-transcription FILE",
        "the text of the test corpus, in any format that --transcription accepts",
    ),
    option("--phoneset FILE", "the list of phones (default: the phones in the dictionaries)"),
    option(
        "--filler-dict FILE", "the dictionary of silence and noise words (default: only silence)"
    ),
    option(
        "--encoder NAME",
        "a pretrained speech encoder to use in place of cepstra, for far fewer errors: "
        "whisper-tiny, whisper-base, whisper-small, a Whisper or wav2vec2 model on Hugging Face, "
        "or a folder. It is saved as the setting encoder.name, and needs the extra encoder",
    ),
    option("--copy-audio", "copy the recordings instead of linking them"),
    option(
        "--segment-with MODEL",
        "the model that cuts long recordings into segments (default: en-us if the dictionary uses "
        "its phones, or else a model trained on the corpus's short utterances)",
    ),
    option(
        "--force",
        "replace files that you have edited, even etc/config.yaml; each is kept as NAME.bak",
    ),
)
_PROJECT = (
    option(
        "-C --project DIR", "the project (default: the current folder)", dest="folder", default="."
    ),
    option(
        "--config NAME",
        "named settings that override etc/config.yaml: studio, telephone, sphinxtrain, wideband, "
        "or one of your own from etc/configs.yaml",
    ),
)
_EXPERIMENT = option(
    "--experiment NAME", "the experiment to work in; each has its own split and models"
)
_SPLIT = (
    option(
        "--test-fraction X",
        "the fraction of the corpus to keep for testing, or 0 (default: split.test_fraction)",
        type=float,
    ),
    option("--seed N", "the random seed for choosing the test set (default: split.seed)", type=int),
)
_LM = option("--lm FILE", "the test's language model (default: one built from the training text)")


def _target(default: str = "the one that train builds") -> tuple[Option, ...]:
    """Return TARGET, and the options that say where and how it is built."""
    help = f"the model: one of {', '.join(targets.NAMES)} (default: {default})"
    return option("target TARGET", help, nargs="?"), *_PROJECT, _EXPERIMENT, JOBS, VERBOSE


@subcommand(
    option("folder DIR", "the project's folder, which is created if it does not exist"),
    *_SOURCES,
    option(
        "--config NAME|FILE",
        "a named configuration, such as studio, or a file to copy to etc/config.yaml",
    ),
    *(_EXPERIMENT, *_SPLIT, _LM, JOBS, VERBOSE, *RESOURCES),
)
def train(**options: Any) -> Reply:
    """Go from recordings to a tested, packaged model.

    This command runs setup, validate, split, features, build, test and package in the project DIR,
    and leaves the model in DIR/model. If you give no dictionary, the letters of each word are used
    as its phones.

    It is safe to run again. It picks up any changes in your corpus and dictionary, and does only
    the work that is unfinished or out of date.

    It prints a line for each stage, any warnings, and the result. The details are in the project's
    logs, and --verbose shows every step and training pass.

    Example:
        pstrain train my-model --audio wav --transcription text.txt --dictionary en-us
    """
    package = pstrain.train(**options, progress=sys.stderr)
    return Reply(str(package), package)


@subcommand(
    option("folder DIR", "the project (default: the current folder)", nargs="?", default="."),
    *_SOURCES,
    option(
        "--config FILE|NAME",
        "a file, or a named configuration such as telephone, from which etc/config.yaml is made",
    ),
    JOBS,
)
def setup(**options: Any) -> Reply:
    """Make a project from a corpus and a dictionary.

    This command writes etc/config.yaml and etc/all.transcription, puts the dictionaries and the
    phone set in shared/, and links the recordings into audio/. A recording that must be cut or
    converted is written there as a WAV file. Recordings longer than a minute are cut into segments,
    as pstrain segment does. Recordings at 8 kHz get the telephone settings, unless you have set a
    sample rate.

    It is safe to run again, and you need not name the corpus again. A file in the project is
    rewritten if its source has changed, and kept if you have edited it. If both are true, the
    command stops.

    Example:
        pstrain setup my-model --audio wav --transcription text.txt --dictionary words.dict
    """
    config = pstrain.setup(**options, progress=sys.stderr)
    text = f"The settings are in {config}. Next, in that project: pstrain validate"
    return Reply(text, {"config": config})


@subcommand(*_PROJECT)
def validate(**options: Any) -> Reply:
    """Check a project's settings, audio, words and phones.

    Each kind of problem is reported once, and the exit status is 1 if there is an error. For words
    that are not in the dictionary, pronunciations are guessed and written to shared/guessed.dict.
    Words that get no guess are listed in shared/unknown_words.txt. Put your corrections in
    shared/patch.dict.

    A sample of the recordings is checked for clipping, and for a lack of sound above 4 kHz. The
    output ends with the hours of speech and the rarest phones.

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

    The lists are written to experiments/NAME/etc/{train,test}.{fileids,transcription}. If there are
    enough speakers, no speaker is in both sets. Later commands remember --test-fraction and --seed,
    until you change those settings in etc/config.yaml.

    Lists that you have supplied or edited are checked against the corpus. They are replaced only if
    you give --force.

    Example:
        pstrain split --test-fraction 0.1
    """
    summary = pstrain.split(**options)
    return Reply(str(summary), summary)


@subcommand(*_PROJECT, _EXPERIMENT, JOBS, VERBOSE, *RESOURCES)
def features(**options: Any) -> Reply:
    """Compute the features of every utterance.

    The features are written to shared/features/ID, with feat.params, globalmean and globalvar. ID
    is derived from the audio and feature settings, so experiments with the same settings share the
    folder. Only new or changed recordings are read.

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

    The target ci-Ng has context-independent phones, with N Gaussians in each state. cd-untied has
    separate states for every triphone in the training text. cd-Ng ties those states by decision
    trees, and has N Gaussians in each.

    The model is written to experiments/NAME/models/KIND/TARGET-CONFIG/model/hmm, where KIND is ci
    or cd. For the target flat, the last folder is flat. The script commands.sh can repeat the same
    work with the separate programs.

    Example:
        pstrain build cd-8g --config sphinxtrain -j 4
    """
    if options["dry_run"]:
        plan = io.StringIO()
        pstrain.build(**options, progress=plan)
        return Reply(plan.getvalue().rstrip(), {"plan": plan.getvalue().splitlines()})
    target = pstrain.build(**options, progress=sys.stderr)
    alignments = f"\nAlignments: {target.alignments}" if target.alignments else ""
    return Reply(f"Model: {target.model}{alignments}", target)


@subcommand(
    *_target(),
    _LM,
    option("--grammar FILE", "test the commands of this grammar, and how it rejects other speech"),
    option("--keywords FILE", "test this list of phrases, and tune a threshold for each"),
    MIN_CONFIDENCE,
)
def test(**options: Any) -> Reply:
    """Decode the test set with a model, and count the errors.

    The model is first trained if it is missing or out of date. The decoder has the same
    settings as in an application. The word, sentence and phone error rates come with 95%
    confidence intervals, from a bootstrap over utterances. The phone error rate compares the
    pronunciations of the reference words and the recognised words.

    Without --lm, the language model is a trigram model of the training text, with the dictionary's
    other words as unigrams. It never sees the test text. Training sentences that repeat a test
    sentence are left out too, unless they are short or form a small set of commands.

    With --grammar, the test utterances that are sentences of the grammar are counted as right,
    wrong or missed, and the others show its false accepts. With --keywords, the test counts the
    keywords that are found and the false alarms an hour. It also writes a list with a tuned
    threshold for each phrase, which PocketSphinx can use. The report shows both tests.

    Example:
        pstrain test cd-8g --lm commands.lm
    """
    from pstrain.project.evaluation import Evaluation  # too slow to load for every command

    scores = pstrain.test(**options, progress=sys.stderr)
    lines = scores.summary()
    if isinstance(scores, Evaluation):
        lines.append(f"Alignments: {scores.alignments}")
    return Reply("\n".join(lines), scores)


@subcommand(
    *_target(),
    option("-o --output DIR", "the folder to write (default: model in the project)"),
    option("--vocabulary FILE", "keep only what this word list, grammar or keyword list needs"),
)
def package(**options: Any) -> Reply:
    """Put a model in a folder that is ready for PocketSphinx.

    The model is first trained if it is missing or out of date, and is loaded in PocketSphinx as a
    check. The folder also gets feat.params, noisedict, dictionary.dict, a language model of the
    training text (training.lm), and a README.md that says how the model was made.

    With --vocabulary, the model is cut down for a small device, and its size, memory and decoding
    speed are measured. It never replaces a full model. For a file such as NAME.gram, the default
    folder is model-NAME in the project.

    An earlier package in the folder is replaced. Files that you edited there are kept, in place or
    as NAME.bak. A folder that holds anything else is never replaced.

    Example:
        pstrain package cd-8g --output dist/my-model
        pstrain package --vocabulary commands.gram
    """
    packaged = pstrain.package(**options, progress=sys.stderr)
    return Reply(str(packaged), packaged)


@subcommand(
    *_target("the most advanced one that has been built"),
    option("-o --output FILE", "the page to write (default: report.html in the target's folder)"),
)
def report(**options: Any) -> Reply:
    """Write one HTML page on how a model's training went.

    The page shows the error rates and the commonest errors, the likelihood in each pass, the time
    of each stage, the amount of speech for each phone, and the utterances that were skipped or fit
    worst. It needs no other file. The model is first trained if it is out of date.

    The plots need matplotlib, which pstrain's optional extra [plots] installs.

    Example:
        pstrain report -C my-model -o report.html
    """
    page = pstrain.report(**options, progress=sys.stderr)
    return Reply(f"Report: {page}", {"report": page})
