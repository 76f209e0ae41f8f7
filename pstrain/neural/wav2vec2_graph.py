"""A wav2vec2 encoder as an ONNX graph, from samples to the output of each layer."""

import math
from collections.abc import Iterator

import numpy as np

from pstrain.neural.checkpoint import EncoderCheckpoint
from pstrain.neural.onnx_graph import GraphBuilder, PretrainedLayers

_POSITIONS = "encoder.pos_conv_embed.conv"


def shape(checkpoint: EncoderCheckpoint) -> tuple[int, int]:
    """Return the number of values in a hidden state, and the samples from one state to the next."""
    return checkpoint.config["hidden_size"], math.prod(checkpoint.config["conv_stride"])


def layer_outputs(
    graph: GraphBuilder, checkpoint: EncoderCheckpoint, samples: str
) -> Iterator[str]:
    """Add one transformer layer after another to `graph`, and yield each one's output."""
    config = checkpoint.config
    layers = PretrainedLayers(graph, checkpoint)
    n_head = config["num_attention_heads"]
    normalises_first = config["do_stable_layer_norm"]

    def normalised(x: str, name: str) -> str:
        return layers.layer_norm(x, name, config["layer_norm_eps"])

    x = normalised(_convolutions(graph, checkpoint, samples), "feature_projection.layer_norm")
    x = layers.linear(x, "feature_projection.projection")
    x = graph.op("Add", x, _positions(graph, checkpoint, x))
    if not normalises_first:
        x = normalised(x, "encoder.layer_norm")
    for number in range(checkpoint.depth):
        name = f"encoder.layers.{number}"
        attention = f"{name}.attention"
        dense = f"{name}.feed_forward.intermediate_dense", f"{name}.feed_forward.output_dense"
        first_norm = f"{name}.layer_norm"
        second_norm = f"{name}.final_layer_norm"
        if normalises_first:
            x = graph.op("Add", x, layers.attention(normalised(x, first_norm), attention, n_head))
            x = graph.op("Add", x, layers.feed_forward(normalised(x, second_norm), *dense))
            if config.get("adapter_attn_dim"):
                x = graph.op("Add", x, _adapter(graph, layers, x, f"{name}.adapter_layer"))
        else:
            x = normalised(graph.op("Add", x, layers.attention(x, attention, n_head)), first_norm)
            x = normalised(graph.op("Add", x, layers.feed_forward(x, *dense)), second_norm)
        yield x


def _adapter(graph: GraphBuilder, layers: PretrainedLayers, x: str, name: str) -> str:
    """Add the small network by which a multilingual model, such as MMS, suits one language."""
    narrow = layers.linear(layers.layer_norm(x, f"{name}.norm"), f"{name}.linear_1")
    return layers.linear(graph.op("Relu", narrow), f"{name}.linear_2")


def _convolutions(graph: GraphBuilder, checkpoint: EncoderCheckpoint, samples: str) -> str:
    """Add the convolutions that turn samples into frames, of the shape (n_frame, n_channel)."""
    config = checkpoint.config
    layers = PretrainedLayers(graph, checkpoint)
    x = graph.reshape(samples, 1, 1, -1)
    if checkpoint.extractor().get("do_normalize", True):
        x = graph.op(
            "InstanceNormalization", x, graph.constant([1]), graph.constant([0]), epsilon=1e-7
        )
    for number, stride in enumerate(config["conv_stride"]):
        name = f"feature_extractor.conv_layers.{number}"
        x = layers.convolution(x, f"{name}.conv", stride)
        if config["feat_extract_norm"] == "layer":
            frames = graph.op("Transpose", x, perm=[0, 2, 1])
            frames = layers.layer_norm(frames, f"{name}.layer_norm")
            x = graph.op("Transpose", frames, perm=[0, 2, 1])
        elif number == 0:  # each channel is normalised over time
            scale, offset = map(graph.constant, layers.parameters(f"{name}.layer_norm"))
            x = graph.op("InstanceNormalization", x, scale, offset)
        x = graph.op("Gelu", x)
    return graph.op("Transpose", graph.reshape(x, config["conv_dim"][-1], -1))


def _positions(graph: GraphBuilder, checkpoint: EncoderCheckpoint, frames: str) -> str:
    """Add the wide convolution from which the transformer learns the order of the frames."""
    # The kernel is stored as a length and a direction, under names that depend on the file's age.
    names = "weight_g", "weight_v"
    if not checkpoint.has(f"{_POSITIONS}.{names[0]}"):
        names = "parametrizations.weight.original0", "parametrizations.weight.original1"
    length, direction = (checkpoint.tensor(f"{_POSITIONS}.{name}") for name in names)
    kernel = length * direction / np.linalg.norm(direction, axis=(0, 1), keepdims=True)
    width, group_width, n_tap = kernel.shape
    convolved = graph.op(
        "Conv",
        graph.reshape(graph.op("Transpose", frames), 1, width, -1),
        graph.compact(kernel),
        graph.constant(checkpoint.tensor(f"{_POSITIONS}.bias")),
        group=width // group_width,
        pads=[n_tap // 2, (n_tap - 1) // 2],
    )
    return graph.op("Transpose", graph.reshape(graph.op("Gelu", convolved), width, -1))
