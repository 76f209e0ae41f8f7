"""Make the ONNX file of a front end that is a pretrained speech encoder.

The encoder's hidden states are too long for Gaussians. So the file ends with a small network,
which is trained on aligned speech to turn them into short feature vectors. Its first layer comes
from LDA, and its output is decorrelated by MLLT. The classes are the states of an alignment by
sphinx3_align -s2stsegdir -s2cdsen yes, with any model. Its boundaries are first moved to suit the
encoder. The hidden states are never stored.

Give the result to sphinx_fe -encoder, and train on its files with -feat 1s_c -cmn none.

Example:
  mk_encoder -name whisper-base -layers 6 -ncep 48 -ctlfn train.fileids -di wav -ei wav \\
      -segdir states -moddeffn model/mdef -outfn encoder.onnx
"""

import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain import extras, limits, parallel
from pstrain.arrays import Float32, Int32
from pstrain.cli import REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import count, folder, index, list_of, output, path, real, text, whole
from pstrain.errors import InputError, UsageError
from pstrain.formats.features import segments
from pstrain.formats.model import mdef
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.text import control
from pstrain.frontend.augmentation import Degradation
from pstrain.frontend.conversion import Conversion, Reading
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.gmm import lda
from pstrain.neural import bottleneck, realignment
from pstrain.neural.bottleneck import Affine, Bottleneck
from pstrain.neural.lone_words import LoneWord, WordCutter
from pstrain.programs.shared import corpus, parts
from pstrain.storage import drafts

log = logging.getLogger(__name__)

_LABELS_PER_SECOND = 100
_LABELS_PER_TASK = 12_000  # two minutes of speech; this bounds the memory that one thread needs
_LDA_HOURS = 1  # LDA needs less speech than the layers after it
_N_REDUCED = 200  # values that LDA keeps
_N_ALIGNED = 48  # values with which the boundaries are moved
_RIDGE = 0.3
_FRAMES_AT_ONCE = 1 << 15

FLAGS = (
    Flag("-name", text, REQUIRED, "A Whisper or wav2vec2 model on Hugging Face, or its folder."),
    Flag("-layers", list_of(count), REQUIRED, "Layers whose outputs are joined, counted from 1."),
    Flag("-ncep", whole(2, limits.DECODER_FRAME_VALUES), REQUIRED, "Number of values in a frame."),
    Flag("-samprate", count, "16000", "The file's sample rate: 16000 or 8000."),
    Flag("-ctlfn", path, REQUIRED, "Control file of the utterances in -segdir."),
    Flag("-di", folder, REQUIRED, "Folder of the recordings."),
    Flag("-ei", text, "wav", "Extension of the recordings, without the dot."),
    *corpus.SEGMENTATION_FLAGS,
    Flag("-moddeffn", path, REQUIRED, "Model definition of the model that made -segdir."),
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
    Flag(
        "-lonewords",
        real(0, 10),
        "0",
        "For each second of that speech, also train on this many words that are cut out and "
        "encoded alone. The model of -segdir must have triphones.",
    ),
    parts.THREADS,
    Flag("-outfn", output, REQUIRED, "ONNX file to write."),
)


class _Example(NamedTuple):
    """A recording, an augmented copy of it, or a word of either, with the class of each frame."""

    audio: str
    version: int  # 0 for the recording itself, or the number of the copy
    labels: Int32
    word: LoneWord | None = None  # None for the whole recording


def run(args: Arguments) -> str:
    """Write the encoder's file, and return its checksum."""
    args.require("segdir")
    extras.require("encoder", "mk_encoder")
    from pstrain.neural.checkpoint import EncoderCheckpoint
    from pstrain.neural.export import Export, window_for

    speech = _AlignedSpeech(args)
    checkpoint = EncoderCheckpoint(args.name)
    export = Export(checkpoint, args.layers, args.samprate, window_for(speech.seconds))
    n_threads = parts.n_threads(args)
    # The workers of a cluster read this draft too, so it is kept beside the output.
    with drafts.folder_in(args.outfn.parent) as scratch:
        export.write_states(scratch / "states.onnx")
        versions = _versions(args, EncoderFrontEnd.read(scratch / "states.onnx"))
        tasks = speech.tasks(min(_LDA_HOURS, args.maxhours), len(versions))
        statistics = parallel.spread(_statistics, versions, tasks, n_threads)
        classes = lda.merged(statistics, versions[0].n_out, pooled=True)
        reduction = _lda_layer(classes, _N_REDUCED, _RIDGE)
        tasks = speech.tasks(args.maxhours, len(versions), args.lonewords)
        results = parallel.spread(_reduced, (versions, reduction), tasks, n_threads)
        reduced, labels = map(np.concatenate, zip(*results, strict=True))
    log.info("Training the network on %d frames", len(reduced))
    labels = _realigned(reduced, labels, speech.definition)
    network = bottleneck.train(reduction, reduced, labels, args.ncep)
    export.write_features(_decorrelated(network, reduced, labels), args.outfn)
    return EncoderFrontEnd.read(args.outfn).checksum


class _AlignedSpeech:
    """The utterances in -ctlfn. `seconds` has the length of each one."""

    def __init__(self, args: Arguments) -> None:
        self._args = args
        self._audio_folder = parallel.for_workers(args.di)
        self._extension = args.ei
        self.definition = mdef.read(args.moddeffn)
        self._entries = control.read(args.ctlfn)
        if not self._entries:
            raise InputError("there are no utterances", args.ctlfn)
        if any(entry.first or entry.last is not None for entry in self._entries):
            raise InputError("has frame ranges, but an encoder takes whole recordings", args.ctlfn)
        self.seconds = [len(self._labels(entry)) / _LABELS_PER_SECOND for entry in self._entries]

    def _labels(self, entry: control.ControlEntry) -> Int32:
        path = corpus.segmentation(self._args, entry)
        labels = segments.read_v8(path)[0]
        if not len(labels):
            raise InputError("has no frames", path)
        if labels.max() >= self.definition.n_senone:
            raise InputError(f"has senones that {self._args.moddeffn} lacks", path)
        return labels

    def tasks(self, hours: float, n_version: int, word_rate: float = 0) -> Iterator[list[_Example]]:
        """Choose at most `hours` of speech from the utterances and their copies, in groups.

        Different utterances teach more than copies of one. So an utterance is used a second time
        only if all the others have been used once. The groups do not depend on the threads.
        For each second of that speech, `word_rate` lone words are added.
        """
        entries = self._entries
        uses_per_utterance = min(n_version, 3600 * hours / sum(self.seconds))
        n_example = math.ceil(uses_per_utterance * len(entries))
        cutter = WordCutter(self.definition)
        rng = np.random.default_rng(0)
        task: list[_Example] = []
        for number in range(n_example):
            entry = entries[number * len(entries) // n_example]
            audio = f"{self._audio_folder}/{entry.name}.{self._extension}"
            version = number % n_version
            labels = self._labels(entry)
            task.append(_Example(audio, version, labels))
            n_word = rng.poisson(word_rate * len(labels) / _LABELS_PER_SECOND)
            words = cutter.cut(labels, n_word, rng) if n_word else ()
            task += [_Example(audio, version, word.labels, word) for word in words]
            if sum(len(example.labels) for example in task) >= _LABELS_PER_TASK:
                yield task
                task = []
        if task:
            yield task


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


def _states(versions: Sequence[Conversion], example: _Example) -> tuple[Float32, Int32]:
    """Return the encoder's hidden states for one example, and two labels for each state."""
    conversion = versions[example.version]
    sound, _ = conversion.read(example.audio)
    if example.word:
        sound = sound._replace(values=example.word.cut_from(sound.values))
    states, _ = conversion.compute(sound)
    if not len(states):
        raise InputError("holds no samples", Path(example.audio))
    return states, lda.stretched(example.labels, 2 * len(states))


def _statistics(versions: Sequence[Conversion], task: list[_Example]) -> lda.PartialClasses:
    states, labels = zip(*(_states(versions, example) for example in task), strict=True)
    return lda.of_frames(np.concatenate(states), np.concatenate(labels)[1::2], pooled=True)


def _lda_layer(classes: lda.Classes, n_out: int, ridge: float) -> Affine:
    matrix = lda.whitening_lda(classes, n_out, ridge)
    mean = np.average(classes.means, axis=0, weights=classes.sizes)
    return Affine(matrix.T.astype(np.float32), (-matrix @ mean).astype(np.float32))


def _reduced(
    common: tuple[Sequence[Conversion], Affine], task: list[_Example]
) -> tuple[Float32, Int32]:
    """Return the examples' states after LDA, and two labels for each state."""
    versions, reduction = common
    all_reduced = []
    all_labels = []
    for example in task:
        states, labels = _states(versions, example)
        all_reduced.append(reduction(states))
        all_labels.append(labels)
    return np.concatenate(all_reduced), np.concatenate(all_labels)


def _classes(frames: Float32, labels: Int32, *, pooled: bool) -> lda.Classes:
    """Return the class statistics of frames, which are summed in blocks to save memory."""
    blocks = (slice(n, n + _FRAMES_AT_ONCE) for n in range(0, len(labels), _FRAMES_AT_ONCE))
    statistics = (lda.of_frames(frames[block], labels[block], pooled=pooled) for block in blocks)
    return lda.merged(statistics, frames.shape[1], pooled=pooled)


def _realigned(reduced: Float32, labels: Int32, definition: ModelDef) -> Int32:
    """Move the boundaries in `labels`, and return one label for each frame of `reduced`.

    The alignment uses the directions that separate the states of base phones. Those that separate
    senones would mostly repeat the boundaries from which they were learnt.
    """
    base_states = np.zeros(definition.n_senone, np.int32)
    base_states[definition.senones] = definition.senones[definition.triphones[:, 0]]
    classes = _classes(reduced, base_states[labels[1::2]], pooled=True)
    projection = _lda_layer(classes, _N_ALIGNED, ridge=0)
    return realignment.realigned(projection(reduced), labels)[1::2]


def _decorrelated(network: Bottleneck, reduced: Float32, labels: Int32) -> Bottleneck:
    """Add LDA and MLLT to the network's last layer, so that diagonal Gaussians suit its output."""
    blocks = np.array_split(reduced, math.ceil(len(reduced) / _FRAMES_AT_ONCE))
    features = np.concatenate([network.features(block) for block in blocks])
    classes = _classes(features, labels, pooled=False)
    mean = np.average(classes.means, axis=0, weights=classes.sizes)
    return network._replace(output=network.output.followed_by(lda.decorrelation(classes), mean))


main = Program("mk_encoder", __doc__, FLAGS, run)
