"""Build an ONNX graph from the layers that speech encoders are made of.

Only standard operators are used, so that any build of ONNX Runtime can run the graph.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from pstrain.arrays import Float32
from pstrain.neural.checkpoint import EncoderCheckpoint

_OPSET = 20  # the first that has Gelu
_IR_VERSION = 9
# A processor with AVX2 but without VNNI adds pairs of products in 16 bits. An input may be 255, so
# a larger weight than this would make that sum overflow.
_LARGEST_WEIGHT = 64
_TINY = 1e-12  # the lowest scale, so that a row of zeros can be divided by it


class GraphBuilder:
    """An ONNX graph under construction. A value in it is referred to by its name."""

    def __init__(self, outer: "GraphBuilder | None" = None) -> None:
        """Start an empty graph. If it is the body of a loop, it can use the values of `outer`."""
        self.graph = helper.make_graph([], "window" if outer else "encoder", [], [])
        self._numbers: Iterator[int] = outer._numbers if outer else itertools.count()

    def add_input(self, name: str) -> str:
        """Declare the graph's input, which is a vector of floats of any length."""
        self.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n"]))
        return name

    def set_output(self, frames: str, name: str, width: int) -> None:
        """Make `frames`, of the shape (n_frame, width), the graph's output."""
        self.graph.node.append(helper.make_node("Identity", [frames], [name]))
        shape: list[str | int] = [f"n_{name}", width]
        self.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def as_file(self, properties: dict[str, str]) -> bytes:
        """Return the contents of an ONNX file that has this graph, and the given metadata."""
        model = helper.make_model(
            self.graph,
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="pstrain",
        )
        helper.set_model_props(model, properties)
        contents: bytes = model.SerializeToString(deterministic=True)
        return contents

    def joined_loop(
        self, n_turn: str, width: int, add_body: Callable[["GraphBuilder", str], str]
    ) -> str:
        """Add a loop whose turns each give rows of `width` values, and return all their rows.

        `add_body(body, turn)` adds the operators of one turn to the graph `body`, and returns its
        rows. `turn` is the turn's number, counted from 0.
        """
        body = GraphBuilder(self)
        body.graph.input.extend(
            [
                helper.make_tensor_value_info("turn", TensorProto.INT64, []),
                helper.make_tensor_value_info("is_running", TensorProto.BOOL, []),
                helper.make_tensor_sequence_value_info("earlier", TensorProto.FLOAT, None),
            ]
        )
        so_far = body.op("SequenceInsert", "earlier", add_body(body, "turn"))
        continues = body.op("Identity", "is_running")
        body.graph.output.extend(
            [
                helper.make_tensor_value_info(continues, TensorProto.BOOL, []),
                helper.make_tensor_sequence_value_info(so_far, TensorProto.FLOAT, None),
            ]
        )
        no_rows = self.op("SequenceConstruct", self.constant(np.zeros((0, width))))
        n_turn = self.op("Squeeze", n_turn)
        parts = self.op("Loop", n_turn, self.constant(True, np.bool_), no_rows, body=body.graph)
        return self.op("ConcatFromSequence", parts, axis=0)

    def op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Add an operator that has one output, and return that output."""
        return self.ops(operator, 1, *inputs, **attributes)[0]

    def ops(self, operator: str, n_output: int, *inputs: str, **attributes: Any) -> list[str]:
        """Add an operator that has several outputs, and return them."""
        outputs = [f"{operator}_{next(self._numbers)}" for _ in range(n_output)]
        self.graph.node.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def constant(self, values: ArrayLike, dtype: type = np.float32) -> str:
        name = f"constant_{next(self._numbers)}"
        tensor = numpy_helper.from_array(np.asarray(values, dtype), name)
        self.graph.initializer.append(tensor)
        return name

    def integers(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def compact(self, values: ArrayLike) -> str:
        """Add a constant that the file stores in 16 bits, and that is used in 32."""
        return self.op("Cast", self.constant(values, np.float16), to=TensorProto.FLOAT)

    def divided_up(self, number: str, divisor: str) -> str:
        """Divide integers, and round the result up."""
        almost = self.op("Sub", divisor, self.integers(1))
        return self.op("Div", self.op("Add", number, almost), divisor)

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.integers(*shape))

    def first_rows(self, x: str, n_row: str) -> str:
        return self.op("Slice", x, self.integers(0), n_row)

    def standardise(self, x: str, width: int) -> str:
        """Give each row of `x` a mean of 0 and a variance of 1."""
        return self.op("LayerNormalization", x, self.constant(np.ones(width)))

    def linear(self, x: str, weight: Float32, bias: Float32) -> str:
        """Return x @ weight.T + bias, computed in 8 bits.

        Each frame and each output has its own scale. A few frames have huge values, and one scale
        for all the frames would leave the others with almost no precision.
        """
        peaks = self.op("ReduceMax", self.op("Abs", x), self.integers(1))
        peaks = self.op("Max", peaks, self.constant(_TINY))
        product = self._product(self.op("Div", x, peaks), weight)
        return self.op("Add", self.op("Mul", product, peaks), self.constant(bias))

    def _product(self, x: str, weight: Float32) -> str:
        """Return x @ weight.T, with both factors rounded to 8 bits."""
        scales = np.maximum(np.abs(weight).max(axis=1), _TINY) / _LARGEST_WEIGHT
        levels = self.constant(np.rint(weight.T / scales), np.int8)
        # ONNX Runtime fuses these operators into one.
        quantised, scale, zero = self.ops("DynamicQuantizeLinear", 3, x)
        zeros = self.constant(np.zeros(len(scales)), np.int8)
        sums = self.op("MatMulInteger", quantised, levels, zero, zeros)
        both_scales = self.op("Mul", scale, self.constant(scales))
        return self.op("Mul", self.op("Cast", sums, to=TensorProto.FLOAT), both_scales)


class PretrainedLayers:
    """Adds layers to a graph, with the weights of a checkpoint.

    Each method takes the layer's input, and its name in the checkpoint, such as "encoder.conv1".
    Frames have the shape (n_frame, width), except in convolutions.
    """

    def __init__(self, graph: GraphBuilder, checkpoint: EncoderCheckpoint) -> None:
        self._graph = graph
        self._checkpoint = checkpoint

    def parameters(self, name: str) -> tuple[Float32, Float32]:
        """Return a layer's weight and its bias. The bias is zero if the layer has none."""
        weight = self._checkpoint.tensor(f"{name}.weight")
        if self._checkpoint.has(f"{name}.bias"):
            return weight, self._checkpoint.tensor(f"{name}.bias")
        return weight, np.zeros(len(weight), np.float32)

    def linear(self, x: str, name: str) -> str:
        return self._graph.linear(x, *self.parameters(name))

    def layer_norm(self, x: str, name: str, epsilon: float = 1e-5) -> str:
        scale, offset = map(self._graph.constant, self.parameters(name))
        return self._graph.op("LayerNormalization", x, scale, offset, epsilon=epsilon)

    def convolution(self, x: str, name: str, stride: int, padding: int = 0) -> str:
        """Add a convolution over time. `x` has the shape (1, n_channel, n_frame)."""
        graph = self._graph
        weight, bias = self.parameters(name)
        inputs = x, graph.compact(weight), graph.constant(bias)
        return graph.op("Conv", *inputs, strides=[stride], pads=[padding, padding])

    def feed_forward(self, x: str, first: str, second: str) -> str:
        """Add two linear layers with a GELU between them."""
        return self.linear(self._graph.op("Gelu", self.linear(x, first)), second)

    def attention(self, x: str, name: str, n_head: int) -> str:
        """Add multi-head self-attention over all the frames."""
        graph = self._graph
        weights, biases = zip(*(self.parameters(f"{name}.{c}_proj") for c in "qkv"), strict=True)
        width = len(weights[0])
        head_width = width // n_head
        # One product gives the queries, the keys and the values, and it also scales the queries.
        scales = np.repeat(np.array([head_width**-0.5, 1, 1], np.float32), width)
        weight = np.concatenate(weights) * scales[:, np.newaxis]
        joined = graph.linear(x, weight, np.concatenate(biases) * scales)
        parts = graph.ops("Split", 3 * n_head, joined, axis=1, num_outputs=3 * n_head)
        # The heads are computed one by one, so that only one table of scores is in memory.
        mixed = []
        for head in range(n_head):
            queries, keys, values = parts[head::n_head]
            scores = graph.op("Gemm", queries, keys, transB=1)
            mixed.append(graph.op("MatMul", graph.op("Softmax", scores), values))
        return self.linear(graph.op("Concat", *mixed, axis=1), f"{name}.out_proj")
