"""Whisper's encoder as an ONNX graph, from samples to the output of each layer."""

from collections.abc import Iterator

import numpy as np

from pstrain.arrays import Float64
from pstrain.neural.checkpoint import EncoderCheckpoint
from pstrain.neural.onnx_graph import GraphBuilder, PretrainedLayers
from pstrain.neural.symbols import FRAME_SAMPLES, RATE, WINDOW_SAMPLES

_DYNAMIC_RANGE = 8  # in powers of ten; Whisper raises weaker energies to this far below the peak
# Slaney's mel scale is linear up to 1000 Hz, which is 15 mels, and logarithmic above that.
_KNEE_HZ = 1000
_KNEE_MELS = 15
_LOG_STEP = np.log(6.4) / 27  # of the frequency, for each mel above the knee


def shape(checkpoint: EncoderCheckpoint) -> tuple[int, int]:
    """Return the number of values in a hidden state, and the samples from one state to the next."""
    return checkpoint.config["d_model"], 2 * checkpoint.extractor()["hop_length"]


def layer_outputs(
    graph: GraphBuilder, checkpoint: EncoderCheckpoint, samples: str
) -> Iterator[str]:
    """Add one transformer layer after another to `graph`, and yield each one's output.

    Unlike Whisper itself, the graph does not pad the audio to 30 seconds.
    """
    config = checkpoint.config
    layers = PretrainedLayers(graph, checkpoint)
    x = _log_mel(graph, samples, config["num_mel_bins"])
    x = graph.op("Gelu", layers.convolution(x, "encoder.conv1", stride=1, padding=1))
    x = graph.op("Gelu", layers.convolution(x, "encoder.conv2", stride=2, padding=1))
    x = graph.op("Transpose", graph.reshape(x, config["d_model"], -1))
    positions = graph.compact(checkpoint.tensor("encoder.embed_positions.weight"))
    x = graph.op("Add", x, graph.first_rows(positions, graph.op("Shape", x, end=1)))
    for number in range(checkpoint.depth):
        name = f"encoder.layers.{number}"
        normal = layers.layer_norm(x, f"{name}.self_attn_layer_norm")
        attended = layers.attention(normal, f"{name}.self_attn", config["encoder_attention_heads"])
        x = graph.op("Add", x, attended)
        normal = layers.layer_norm(x, f"{name}.final_layer_norm")
        x = graph.op("Add", x, layers.feed_forward(normal, f"{name}.fc1", f"{name}.fc2"))
        yield x


def _log_mel(graph: GraphBuilder, samples: str, n_mel: int) -> str:
    """Add Whisper's log mel spectrogram, of the shape (1, n_mel, n_frame)."""
    # The Fourier transform is a convolution here. ONNX's own is slow for a size of 400.
    window = np.hanning(WINDOW_SAMPLES + 1)[:-1]
    transform = np.fft.rfft(np.diag(window)).T
    kernels = graph.constant(np.concatenate([transform.real, transform.imag])[:, np.newaxis])
    signal = graph.reshape(samples, 1, 1, -1)
    parts = graph.op("Conv", signal, kernels, strides=[FRAME_SAMPLES // 2])
    filters = graph.constant(np.tile(_mel_filters(n_mel), 2))  # for the real and imaginary parts
    energies = graph.op("MatMul", filters, graph.op("Mul", parts, parts))
    peak = graph.op("ReduceMax", energies)
    floor = graph.op("Mul", peak, graph.constant(10.0**-_DYNAMIC_RANGE))
    floored = graph.op("Max", energies, graph.op("Max", floor, graph.constant(1e-10)))
    quarter_logs = graph.op("Mul", graph.op("Log", floored), graph.constant(0.25 / np.log(10)))
    return graph.op("Add", quarter_logs, graph.constant(1))


def _mel_filters(n_mel: int) -> Float64:
    """Return Whisper's triangular filters, (n_mel, n_bin). They all have the same area."""
    top = _KNEE_MELS + np.log(RATE / 2 / _KNEE_HZ) / _LOG_STEP
    mels = np.linspace(0, top, n_mel + 2)
    above_knee = _KNEE_HZ * np.exp(_LOG_STEP * (mels - _KNEE_MELS))
    corners = np.where(mels < _KNEE_MELS, mels * _KNEE_HZ / _KNEE_MELS, above_knee)
    bins = np.fft.rfftfreq(WINDOW_SAMPLES, 1 / RATE)
    triangles = np.array([np.interp(bins, corners[i : i + 3], (0, 1, 0)) for i in range(n_mel)])
    return np.asarray(triangles * 2 / (corners[2:] - corners[:-2])[:, np.newaxis])
