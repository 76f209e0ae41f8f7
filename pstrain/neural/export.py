"""Write a pretrained speech encoder as one ONNX file, which turns samples into frames.

The graph is built from the checkpoint's tensors, so this needs no torch and little memory. The same
arguments always give the same bytes. `frontend/encoder.py` runs the file.
"""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from pstrain.arrays import Floats
from pstrain.errors import InputError, UsageError
from pstrain.frontend import encoder
from pstrain.frontend.onnx_network import OnnxNetwork
from pstrain.neural import hub, notice, wav2vec2_graph, whisper_graph
from pstrain.neural.checkpoint import EncoderCheckpoint
from pstrain.neural.onnx_graph import GraphBuilder
from pstrain.neural.symbols import FRAME_SAMPLES, RATE, WINDOW_SAMPLES
from pstrain.storage import files

TELEPHONE_RATE = RATE // 2
_ARCHITECTURES = {"wav2vec2": wav2vec2_graph, "whisper": whisper_graph}
_ACTIVATION_SETTINGS = ("activation_function", "hidden_act", "feat_extract_activation")
_STATE_RATE = RATE // FRAME_SAMPLES  # hidden states in a second
_LEVEL = 0.05  # the root mean square to which audio is scaled; read speech is usually near it
_LOWEST_LEVEL = 1e-4  # three steps of a 16-bit sample; fainter audio is not raised all the way
_MOST_FEATURES = 255  # PocketSphinx keeps the length of a frame in one byte
_UPSAMPLING_REACH = 64  # taps on each side of the filter that doubles the sample rate


def write_states(
    checkpoint: EncoderCheckpoint, layers: Sequence[int], path: Path, sample_rate: int = RATE
) -> None:
    """Write an ONNX file that gives an encoder's hidden states, 50 in each second of audio.

    Each row of its output has the states of all the `layers` side by side. Layers are counted from
    1, and each one's state is normalised to a mean of 0 and a variance of 1. The file takes audio
    at `sample_rate`, which is 16000 or 8000.
    """
    if sample_rate not in (RATE, TELEPHONE_RATE):
        raise InputError(f"an encoder takes {RATE} or {TELEPHONE_RATE} Hz, not {sample_rate}")
    if not layers:
        raise UsageError("give at least one layer of the encoder")
    for layer in layers:
        checkpoint.check_layer(layer)
    graph = GraphBuilder()
    architecture = _ARCHITECTURES[checkpoint.kind]
    with checkpoint.loading():
        width, step = architecture.shape(checkpoint)
        _check_supported(checkpoint, step)
        samples = _prepared(graph, graph.add_input(encoder.INPUT), sample_rate)
        every_output = architecture.layer_outputs(graph, checkpoint, samples)
        outputs = list(itertools.islice(every_output, max(layers)))
    states = [graph.standardise(outputs[layer - 1], width) for layer in layers]
    graph.set_output(graph.op("Concat", *states, axis=1), "states", width * len(layers))
    properties = {
        encoder.SAMPLE_RATE: str(sample_rate),
        encoder.FRAME_RATE: str(_STATE_RATE),
        encoder.NOTICE: notice.text(checkpoint),
        "layers": ",".join(map(str, layers)),
    }
    contents = _serialised(graph, properties)
    try:
        OnnxNetwork(contents, path).run(np.zeros(sample_rate // 10, np.float32))
    except InputError:
        cause = f"cannot be loaded as an encoder: its {hub.CONFIG} does not fit its weights"
        raise InputError(cause, checkpoint.folder) from None
    files.write_bytes(path, contents)


def write_features(states: Path, matrix: Floats, offset: Floats, path: Path) -> None:
    """Write a model's encoder file, which gives 100 feature vectors in each second of audio.

    `states` is a file from `write_states`. Each of its rows is projected to matrix @ row + offset.
    The result is then interpolated linearly to twice as many frames.
    """
    graph = GraphBuilder(onnx.load_model_from_string(states.read_bytes()))
    (output,) = graph.model.graph.output
    n_out, width = matrix.shape
    if (width, len(offset)) != (output.type.tensor_type.shape.dim[1].dim_value, n_out):
        raise InputError(f"does not fit a projection from {width} to {len(offset)} values", states)
    if not 1 <= n_out <= _MOST_FEATURES:
        raise InputError(f"PocketSphinx takes from 1 to {_MOST_FEATURES} features, not {n_out}")
    properties = {item.key: item.value for item in graph.model.metadata_props}
    frame_rate = 2 * _STATE_RATE
    shift = int(properties[encoder.SAMPLE_RATE]) // frame_rate
    frames = graph.op("Gemm", output.name, graph.constant(matrix.T), graph.constant(offset))
    frames = graph.op("Resize", frames, "", graph.constant([2, 1]), mode="linear")
    rounded_up = graph.op("Add", graph.op("Shape", encoder.INPUT), graph.integers(shift - 1))
    n_frame = graph.op("Div", rounded_up, graph.integers(shift))
    graph.set_output(graph.first_rows(frames, n_frame), "features", n_out)
    properties[encoder.FRAME_RATE] = str(frame_rate)
    files.write_bytes(path, _serialised(graph, properties))


def _check_supported(checkpoint: EncoderCheckpoint, step: int) -> None:
    """Raise InputError if an encoder has a frame step or an activation that is not the usual."""
    name = checkpoint.name
    if (checkpoint.extractor()["sampling_rate"], step) != (RATE, FRAME_SAMPLES):
        raise InputError(f"the encoder {name} does not give a frame for every 20 ms at 16 kHz")
    for setting in _ACTIVATION_SETTINGS:
        activation = checkpoint.config.get(setting, "gelu")
        if activation != "gelu":
            raise InputError(f"the encoder {name} has the {setting} {activation}, not gelu")


def _prepared(graph: GraphBuilder, samples: str, sample_rate: int) -> str:
    """Bring audio to a fixed level and to 16 kHz, and pad it for the encoder's windows."""
    centred = graph.op("Sub", samples, graph.op("ReduceMean", samples))
    level = graph.op("Sqrt", graph.op("ReduceMean", graph.op("Mul", centred, centred)))
    floored = graph.op("Max", level, graph.constant(_LOWEST_LEVEL))
    scaled = graph.op("Mul", centred, graph.op("Div", graph.constant(_LEVEL), floored))
    if sample_rate != RATE:
        scaled = _upsampled(graph, scaled)
    # Each state's window is then centred on its own 20 ms, and a last part of 20 ms gets a state.
    before = (WINDOW_SAMPLES - FRAME_SAMPLES) // 2
    return graph.op("Pad", scaled, graph.integers(before, WINDOW_SAMPLES - before - 1))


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


def _serialised(graph: GraphBuilder, properties: dict[str, str]) -> bytes:
    onnx.helper.set_model_props(graph.model, properties)
    contents: bytes = graph.model.SerializeToString(deterministic=True)
    return contents
