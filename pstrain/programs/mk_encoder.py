"""Make the ONNX file of a front end that is a pretrained speech encoder.

The encoder's hidden states are too long for Gaussians. So the file ends with a projection, which
is solved by LDA on aligned speech. The classes are the states of an alignment by sphinx3_align
-s2stsegdir -s2cdsen yes, with any model. The hidden states are never stored.

Give the result to sphinx_fe -encoder, and train on its files with -feat 1s_c -cmn none.

Example:
  mk_encoder -name whisper-base -layers 4,5,6 -ldadim 40 -ctlfn train.fileids -di wav -ei wav \\
      -segdir states -outfn encoder.onnx
"""

import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain import extras, limits, parallel
from pstrain.arrays import Int32
from pstrain.cli import REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import count, folder, index, list_of, output, path, real, text, whole
from pstrain.errors import InputError, UsageError
from pstrain.formats.features import segments
from pstrain.formats.text import control
from pstrain.frontend.augmentation import Degradation
from pstrain.frontend.conversion import Conversion, Reading
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.gmm import lda
from pstrain.programs.shared import corpus, parts
from pstrain.storage import drafts

log = logging.getLogger(__name__)

_LABELS_PER_SECOND = 100
_LABELS_PER_TASK = 12_000  # two minutes of speech; this bounds the memory that one thread needs
_RIDGE = 0.01

FLAGS = (
    Flag("-name", text, REQUIRED, "A Whisper or wav2vec2 model on Hugging Face, or its folder."),
    Flag("-layers", list_of(count), REQUIRED, "Layers whose outputs are joined, counted from 1."),
    Flag("-ldadim", whole(2, limits.FILTERS), REQUIRED, "Number of values after the projection."),
    Flag("-samprate", count, "16000", "The file's sample rate: 16000 or 8000."),
    Flag("-ctlfn", path, REQUIRED, "Control file of the utterances in -segdir."),
    Flag("-di", folder, REQUIRED, "Folder of the recordings."),
    Flag("-ei", text, "wav", "Extension of the recordings, without the dot."),
    *corpus.SEGMENTATION_FLAGS,
    Flag(
        "-speeds",
        list_of(real(0.5, 2)),
        None,
        "The speed of each augmented copy of the speech, as for sphinx_fe -speed.",
    ),
    Flag(
        "-degrades",
        list_of(index),
        None,
        "The random seed of each augmented copy, as for sphinx_fe -degrade.",
    ),
    Flag("-noisedir", folder, None, "Recordings of noise for -degrades."),
    Flag("-roomdir", folder, None, "Room impulse responses for -degrades."),
    Flag(
        "-maxhours",
        real(0.001),
        "2",
        "Use about this much speech at most. It is drawn evenly from the utterances and from "
        "their augmented copies.",
    ),
    parts.THREADS,
    Flag("-outfn", output, REQUIRED, "ONNX file to write."),
)


class _Example(NamedTuple):
    """One recording, or an augmented copy of it, with the class of each of its frames."""

    audio: str
    version: int  # 0 for the recording itself, or the number of the copy
    labels: Int32


def run(args: Arguments) -> str:
    """Write the encoder's file, and return its checksum."""
    args.require("segdir")
    extras.require("encoder", "mk_encoder")
    from pstrain.neural.checkpoint import EncoderCheckpoint
    from pstrain.neural.export import Export, window_for

    entries = _entries(args)
    seconds = [len(_labels(args, entry)) / _LABELS_PER_SECOND for entry in entries]
    checkpoint = EncoderCheckpoint(args.name)
    export = Export(checkpoint, args.layers, args.samprate, window_for(seconds))
    # The workers of a cluster read this draft too, so it is kept beside the output.
    with drafts.folder_in(args.outfn.parent) as scratch:
        states = scratch / "states.onnx"
        export.write_states(states)
        classes = _classes(args, EncoderFrontEnd.read(states), entries, sum(seconds) / 3600)
        matrix = lda.whitening_lda(classes, args.ldadim, _RIDGE)
        mean = np.average(classes.means, axis=0, weights=classes.sizes)
        export.write_features(matrix, -matrix @ mean, args.outfn)
    log.info("LDA from %.0f states of %d classes", classes.sizes.sum(), len(classes.sizes))
    return EncoderFrontEnd.read(args.outfn).checksum


def _entries(args: Arguments) -> list[control.ControlEntry]:
    entries = control.read(args.ctlfn)
    if not entries:
        raise InputError("there are no utterances", args.ctlfn)
    if any(entry.first or entry.last is not None for entry in entries):
        raise InputError("has frame ranges, but an encoder takes whole recordings", args.ctlfn)
    return entries


def _labels(args: Arguments, entry: control.ControlEntry) -> Int32:
    return segments.read_v8(corpus.segmentation(args, entry))[0]


def _classes(
    args: Arguments, encoder: EncoderFrontEnd, entries: Sequence[control.ControlEntry], hours: float
) -> lda.Classes:
    """Run the encoder on the aligned speech, and return the class statistics of its states."""
    if args.ldadim > encoder.n_out:
        raise InputError(f"the layers give {encoder.n_out} values, too few for {args.ldadim}")
    versions = _versions(args, encoder)
    tasks = _in_tasks(_examples(args, entries, hours, len(versions)))
    statistics = parallel.spread(_statistics, versions, tasks, parts.n_threads(args))
    return lda.merged(statistics, encoder.n_out, pooled=True)


def _versions(args: Arguments, encoder: EncoderFrontEnd) -> list[Conversion]:
    """Return the conversions from audio to states: the plain one, and one for each copy."""
    speeds = args.speeds or ()
    seeds = args.degrades or (0,) * len(speeds)
    if len(speeds) != len(seeds):
        raise UsageError("-speeds needs one value for each value of -degrades")
    if (args.noisedir or args.roomdir) and not any(seeds):
        raise UsageError("-noisedir and -roomdir need -degrades")
    versions = []
    for speed, seed in [(1.0, 0), *zip(speeds, seeds, strict=True)]:
        reading = Reading("ANY", mixdown=True, resample="down", speed=speed)
        degradation = Degradation.of(seed, args.noisedir, args.roomdir) if seed else None
        versions.append(Conversion(encoder, reading, degradation=degradation))
    return versions


def _examples(
    args: Arguments, entries: Sequence[control.ControlEntry], hours: float, n_version: int
) -> Iterator[_Example]:
    """Choose at most -maxhours of speech from the utterances, which last `hours`, and their copies.

    Different utterances teach more than copies of one. So an utterance is used a second time only
    if all the others have been used once.
    """
    uses_per_utterance = min(n_version, args.maxhours / hours)
    n_example = math.ceil(uses_per_utterance * len(entries))
    for number in range(n_example):
        chosen = number * len(entries) // n_example
        audio = f"{parallel.for_workers(args.di)}/{entries[chosen].name}.{args.ei}"
        yield _Example(audio, number % n_version, _labels(args, entries[chosen]))


def _in_tasks(examples: Iterator[_Example]) -> Iterator[list[_Example]]:
    """Group examples into tasks. The groups do not depend on the number of threads."""
    task: list[_Example] = []
    for example in examples:
        task.append(example)
        if sum(len(each.labels) for each in task) >= _LABELS_PER_TASK:
            yield task
            task = []
    if task:
        yield task


def _statistics(versions: Sequence[Conversion], task: list[_Example]) -> lda.PartialClasses:
    states = []
    labels = []
    for example in task:
        conversion = versions[example.version]
        sound, _ = conversion.read(example.audio)
        states.append(conversion.compute(sound)[0])
        if not len(states[-1]):
            raise InputError("holds no samples", Path(example.audio))
        labels.append(lda.stretched(example.labels, len(states[-1])))
    return lda.of_frames(np.concatenate(states), np.concatenate(labels), pooled=True)


main = Program("mk_encoder", __doc__, FLAGS, run)
