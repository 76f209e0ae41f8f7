"""Write a pretrained speech encoder as one ONNX file, which turns samples into frames.

The graph is built from the checkpoint's tensors, so this needs no torch and little memory. The same
arguments always give the same bytes. `frontend/encoder.py` runs the file.
"""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy

from pstrain import limits
from pstrain.errors import InputError, UsageError
from pstrain.frontend import encoder
from pstrain.frontend.onnx_network import OnnxNetwork
from pstrain.neural import hub, notice, wav2vec2_graph, whisper_graph
from pstrain.neural.bottleneck import Affine, Bottleneck
from pstrain.neural.checkpoint import EncoderCheckpoint
from pstrain.neural.onnx_graph import GraphBuilder
from pstrain.neural.symbols import FRAME_SAMPLES, HEAD_SCALE, RATE, WINDOW_SAMPLES, check_head
from pstrain.storage import files

TELEPHONE_RATE = RATE // 2
LONGEST_WINDOW = 30  # seconds; Whisper has no position embeddings for more
_SHORTEST_WINDOW = 5  # seconds; a shorter one would be mostly overlap
_WINDOW_QUANTILE = 0.95  # the share of the training utterances that fit into one window
_ARCHITECTURES = {"wav2vec2": wav2vec2_graph, "whisper": whisper_graph}
_ACTIVATION_SETTINGS = ("activation_function", "hidden_act", "feat_extract_activation")
_STATE_RATE = RATE // FRAME_SAMPLES  # hidden states in a second
_CONTEXT = _STATE_RATE  # at each cut, a window hears this many states beyond those that it gives
_LEVEL = 0.05  # the root mean square to which audio is scaled; read speech is usually near it
_LOWEST_LEVEL = 1e-4  # three steps of a 16-bit sample; fainter audio is not raised all the way
_UPSAMPLING_REACH = 64  # taps on each side of the filter that doubles the sample rate


def window_for(seconds: Sequence[float]) -> int:
    """Return the window, in seconds, for a model whose training utterances have these lengths.

    A hidden state depends on its position in the window. A model that was trained only on short
    utterances makes many errors at later positions, so it must never meet them.
    """
    usual = np.ceil(np.quantile(seconds, _WINDOW_QUANTILE))
    return int(np.clip(usual, _SHORTEST_WINDOW, LONGEST_WINDOW))


class Export:
    """Writes the chosen layers of an encoder as ONNX files, which take audio of any length.

    `layers` are counted from 1. The files take audio at `sample_rate`, which is 16000 or 8000. They
    divide audio that is longer than `window_seconds` into overlapping windows of equal length.
    """

    def __init__(
        self,
        checkpoint: EncoderCheckpoint,
        layers: Sequence[int],
        sample_rate: int = RATE,
        window_seconds: int = LONGEST_WINDOW,
    ) -> None:
        if sample_rate not in (RATE, TELEPHONE_RATE):
            raise InputError(f"an encoder takes {RATE} or {TELEPHONE_RATE} Hz, not {sample_rate}")
        if not layers:
            raise UsageError("give at least one layer of the encoder")
        for layer in layers:
            checkpoint.check_layer(layer)
        self._checkpoint = checkpoint
        self._layers = layers
        self._sample_rate = sample_rate
        self._window = window_seconds * _STATE_RATE
        self._architecture = _ARCHITECTURES[checkpoint.kind]
        with checkpoint.loading():
            self._layer_width, step = self._architecture.shape(checkpoint)
            _check_supported(checkpoint, step)
        self._properties = {
            encoder.SAMPLE_RATE: str(sample_rate),
            encoder.NOTICE: notice.text(checkpoint),
            "layers": ",".join(map(str, layers)),
            "window_seconds": str(window_seconds),
        }

    def write_states(self, path: Path) -> None:
        """Write a file that gives the encoder's hidden states, 50 in each second of audio.

        Each row of its output has the states of all the layers side by side. Each layer's state is
        normalised to a mean of 0 and a variance of 1.
        """
        graph = GraphBuilder()
        with self._checkpoint.loading():
            width = self._layer_width * len(self._layers)
            graph.set_output(self._in_windows(graph, width, None), "states", width)
        self._write(graph, _STATE_RATE, path)

    def write_features(self, network: Bottleneck, path: Path) -> None:
        """Write a model's encoder file, which gives 100 feature vectors in each second of audio.

        `network` turns the states into features. They are then interpolated linearly to twice as
        many frames.
        """
        n_in = len(network.reduction.weights)
        n_out = len(network.output.bias)
        if n_in != self._layer_width * len(self._layers):
            raise InputError(f"a projection from {n_in} values does not fit the layers")
        if not 1 <= n_out <= limits.DECODER_FRAME_VALUES:
            most = limits.DECODER_FRAME_VALUES
            raise InputError(f"PocketSphinx takes from 1 to {most} features, not {n_out}")
        graph = GraphBuilder()
        frame_rate = 2 * _STATE_RATE
        with self._checkpoint.loading():
            frames = self._in_windows(graph, n_out, network)
        frames = graph.op("Resize", frames, "", graph.constant([2, 1]), mode="linear")
        shift = graph.integers(self._sample_rate // frame_rate)
        n_frame = graph.divided_up(graph.op("Shape", encoder.INPUT), shift)
        graph.set_output(graph.first_rows(frames, n_frame), "features", n_out)
        self._write(graph, frame_rate, path)

    def write_posteriors(self, head: Path, n_phone: int, path: Path) -> None:
        """Write an embedder's file, which gives log posteriors, 50 in each second of audio.

        `head` is the file of the embedder's output layer, which `head.py` describes.
        """
        try:
            saved = safetensors.numpy.load(head.read_bytes())
        except safetensors.SafetensorError as error:
            raise InputError(f"cannot be read as safetensors: {error}", head) from None
        tensors = {name: values.astype(np.float32) for name, values in saved.items()}
        width = self._layer_width * len(self._layers)
        check_head(tensors, width, n_phone, head)
        projection = tensors["projection"] / tensors["spreads"]
        bias = tensors["bias"] - projection @ tensors["centres"]

        graph = GraphBuilder()
        with self._checkpoint.loading():
            states = self._in_windows(graph, width, None)
        vectors = graph.op("Gemm", states, graph.constant(projection.T), graph.constant(bias))
        units = [
            graph.op("LpNormalization", rows, axis=1)
            for rows in (vectors, graph.constant(tensors["embeddings"]))
        ]
        logits = graph.op("Gemm", *units, transB=1, alpha=float(HEAD_SCALE))
        graph.set_output(graph.op("LogSoftmax", logits), "posteriors", len(tensors["embeddings"]))
        self._write(graph, _STATE_RATE, path)

    def _in_windows(self, graph: GraphBuilder, n_out: int, network: Bottleneck | None) -> str:
        """Add the input and the loop over its windows. Return the states, projected if asked."""
        samples = _at_fixed_level(graph, graph.add_input(encoder.INPUT))
        step = graph.integers(self._sample_rate // _STATE_RATE)
        n_state = graph.divided_up(graph.op("Shape", samples), step)
        window = graph.integers(self._window)
        is_long = graph.op("Greater", n_state, window)
        most_given = graph.op("Where", is_long, graph.integers(self._window - 2 * _CONTEXT), window)
        n_window = graph.divided_up(n_state, most_given)

        def add_window(body: GraphBuilder, number: str) -> str:
            # All these positions are counted in states.
            first, end = (
                body.op("Div", body.op("Mul", each, n_state), n_window)
                for each in (number, body.op("Add", number, body.integers(1)))
            )
            context = body.integers(_CONTEXT)
            heard_from = body.op("Max", body.op("Sub", first, context), body.integers(0))
            heard = heard_from, body.op("Add", end, context)
            audio = body.op("Slice", samples, *(body.op("Mul", edge, step) for edge in heard))
            given = (body.op("Sub", edge, heard_from) for edge in (first, end))
            frames = self._states(body, audio)
            if network:  # Projecting here keeps the long states of only one window in memory.
                frames = _projected(body, frames, network)
            return body.op("Slice", frames, *given)

        return graph.joined_loop(n_window, n_out, add_window)

    def _states(self, graph: GraphBuilder, samples: str) -> str:
        """Add the encoder itself, and return the normalised states of one window."""
        if self._sample_rate != RATE:
            samples = _upsampled(graph, samples)
        # This centres each state's input on its own 20 ms, and gives a state to a last part.
        before = (WINDOW_SAMPLES - FRAME_SAMPLES) // 2
        padded = graph.op("Pad", samples, graph.integers(before, WINDOW_SAMPLES - before - 1))
        every_output = self._architecture.layer_outputs(graph, self._checkpoint, padded)
        outputs = list(itertools.islice(every_output, max(self._layers)))
        states = [graph.standardise(outputs[n - 1], self._layer_width) for n in self._layers]
        return graph.op("Concat", *states, axis=1)

    def _write(self, graph: GraphBuilder, frame_rate: int, path: Path) -> None:
        """Write a finished graph, after checking that it runs."""
        with self._checkpoint.loading():
            contents = graph.as_file(self._properties | {encoder.FRAME_RATE: str(frame_rate)})
        try:
            OnnxNetwork(contents, path).run(np.zeros(self._sample_rate // 10, np.float32))
        except InputError:
            cause = f"cannot be loaded as an encoder: its {hub.CONFIG} does not fit its weights"
            raise InputError(cause, self._checkpoint.folder) from None
        files.write_bytes(path, contents)


def _projected(graph: GraphBuilder, states: str, network: Bottleneck) -> str:
    """Add the layers that turn hidden states into features."""

    def layer(rows: str, affine: Affine) -> str:
        return graph.op("Gemm", rows, *map(graph.constant, affine))

    reduced = layer(states, network.reduction)
    return layer(graph.op("Relu", layer(reduced, network.hidden)), network.output)


def _check_supported(checkpoint: EncoderCheckpoint, step: int) -> None:
    """Raise InputError if an encoder has a frame step or an activation that is not the usual."""
    name = checkpoint.name
    if (checkpoint.extractor()["sampling_rate"], step) != (RATE, FRAME_SAMPLES):
        raise InputError(f"the encoder {name} does not give a frame for every 20 ms at 16 kHz")
    for setting in _ACTIVATION_SETTINGS:
        activation = checkpoint.config.get(setting, "gelu")
        if activation != "gelu":
            raise InputError(f"the encoder {name} has the {setting} {activation}, not gelu")


def _at_fixed_level(graph: GraphBuilder, samples: str) -> str:
    """Remove any constant offset from audio, and scale it to a fixed level.

    This is done before the audio is divided, so that a window that holds only a pause stays quiet.
    """
    centred = graph.op("Sub", samples, graph.op("ReduceMean", samples))
    level = graph.op("Sqrt", graph.op("ReduceMean", graph.op("Mul", centred, centred)))
    floored = graph.op("Max", level, graph.constant(_LOWEST_LEVEL))
    return graph.op("Mul", centred, graph.op("Div", graph.constant(_LEVEL), floored))


def _upsampled(graph: GraphBuilder, samples: str) -> str:
    """Double the sample rate, with a windowed sinc filter."""
    taps = np.arange(-_UPSAMPLING_REACH, _UPSAMPLING_REACH + 1)
    kernel = np.sinc(taps / 2) * np.kaiser(len(taps), 9)
    doubled = graph.op(
        "ConvTranspose",
        graph.reshape(samples, 1, 1, -1),
        graph.constant(kernel.reshape(1, 1, -1)),
        strides=[2],
        pads=[_UPSAMPLING_REACH, _UPSAMPLING_REACH - 1],
    )
    return graph.reshape(doubled, -1)
