"""Builds the ONNX graphs of a RoBERTa checkpoint, with int8 matrix products."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from scoring.embeddings.transformer.checkpoints import (
    CANDIDATES_NAME,
    EMBEDDINGS_FILE,
    HEAD_FILE,
    INPUT_NAME,
    OUTPUT_NAME,
    WEIGHTS_FILE,
    get_layer_file,
)

type TensorLoader = Callable[[str], NDArray[np.float32]]

CONTRIB_DOMAIN = "com.microsoft"
OPSET_VERSION, IR_VERSION = 21, 10
# Without VNNI, x86 adds pairs of uint8 * int8 products in saturating int16. 2 * 255 * 64 fits.
MAX_QUANTIZED_WEIGHT = 64
# ONNX Runtime memory-maps external data. Offsets are multiples of every platform's page size.
DATA_ALIGNMENT = 65_536


class GraphBuilder:
    """Accumulates the nodes and initialisers of graphs whose input is one unpadded sequence.

    `load_tensor` takes a parameter's name without the model prefix. `config` is config.json.
    """

    def __init__(
        self,
        load_tensor: TensorLoader,
        config: Mapping[str, Any],
        outlier_divisors: Mapping[int, int],
        *,
        quantize: bool = True,
    ) -> None:
        self.load_tensor = load_tensor
        self.config = config
        self.quantize = quantize
        self.divisors = np.ones(config["hidden_size"], dtype=np.float32)
        self.divisors[list(outlier_divisors)] = list(outlier_divisors.values())
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: dict[str, TensorProto] = {}
        # The initialisers that are not written yet.
        self.pending_arrays: dict[str, NDArray[Any]] = {}

    def write_graphs(self, directory: Path, layer_count: int, *, with_head: bool) -> None:
        """Write a graph for the embeddings, each layer and the head. They share `WEIGHTS_FILE`."""
        table = self.load_tensor("embeddings.word_embeddings.weight")
        table_name = self._add_constant(table.astype(np.float16) if self.quantize else table)
        width = self.config["hidden_size"]
        ids = helper.make_tensor_value_info(INPUT_NAME, TensorProto.INT64, [1, "length"])
        states = helper.make_tensor_value_info(INPUT_NAME, TensorProto.FLOAT, [1, "length", width])
        with (directory / WEIGHTS_FILE).open("wb") as weights_file:
            self._add_embeddings(table_name)
            self._write_graph(directory / EMBEDDINGS_FILE, [ids], weights_file)
            for index in range(layer_count):
                self._add_layer(INPUT_NAME, f"encoder.layer.{index}")
                self._write_graph(directory / get_layer_file(index), [states], weights_file)
            if with_head:
                self._add_head(table_name)
                candidates = helper.make_tensor_value_info(
                    CANDIDATES_NAME, TensorProto.INT64, ["n"]
                )
                self._write_graph(directory / HEAD_FILE, [states, candidates], weights_file)

    def _write_graph(
        self, path: Path, inputs: list[onnx.ValueInfoProto], weights_file: BinaryIO
    ) -> None:
        """Write the accumulated nodes, whose last is the output, and start a new graph."""
        self.nodes[-1].output[0] = OUTPUT_NAME
        for name, array in self.pending_arrays.items():
            self.initializers[name] = _write_initializer(name, array, weights_file)
        used_names = {name for node in self.nodes for name in node.input}
        graph = helper.make_graph(
            self.nodes,
            path.stem,
            inputs,
            [helper.make_tensor_value_info(OUTPUT_NAME, TensorProto.FLOAT, None)],
            [tensor for name, tensor in self.initializers.items() if name in used_names],
        )
        opsets = [helper.make_opsetid("", OPSET_VERSION), helper.make_opsetid(CONTRIB_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        path.write_bytes(model.SerializeToString())
        self.nodes, self.pending_arrays = [], {}

    def _add_head(self, table_name: str) -> str:
        """Add the logits of the candidate ids. The decoder's weights are the word embeddings."""
        weight, bias = self._load_linear("lm_head.dense")
        product = self._add_node("Add", self._add_node("MatMul", INPUT_NAME, weight), bias)
        activated = self._add_node("Gelu", product, domain=CONTRIB_DOMAIN)
        hidden = self._add_layer_norm(activated, None, "lm_head.layer_norm")
        rows = self._add_node("Gather", table_name, CANDIDATES_NAME)
        decoder = self._add_node("Transpose", self._add_node("Cast", rows, to=TensorProto.FLOAT))
        biases = self._add_node("Gather", self.load_tensor("lm_head.bias"), CANDIDATES_NAME)
        return self._add_node("Add", self._add_node("MatMul", hidden, decoder), biases)

    def _add_embeddings(self, table_name: str) -> str:
        rows = self._add_node("Gather", table_name, INPUT_NAME)
        # RoBERTa's position ids start after its padding id, and it has one token type.
        positions = (
            self.load_tensor("embeddings.position_embeddings.weight")
            + self.load_tensor("embeddings.token_type_embeddings.weight")[0]
        )[None, self.config["pad_token_id"] + 1 :]
        length = self._add_node("Shape", INPUT_NAME, start=1)
        return self._add_layer_norm(
            self._add_node("Cast", rows, to=TensorProto.FLOAT),
            self._add_node("Slice", positions, np.array([0]), length, np.array([1])),
            "embeddings.LayerNorm",
        )

    def _add_layer(self, states: str, prefix: str) -> str:
        scaled = self._add_node("Mul", states, 1 / self.divisors)
        projections = [
            self._add_linear(scaled, f"{prefix}.attention.self.{name}", self.divisors)
            for name in ("query", "key", "value")
        ]
        context = self._add_node(
            "MultiHeadAttention",
            *projections,
            num_heads=self.config["num_attention_heads"],
            domain=CONTRIB_DOMAIN,
        )
        attended = self._add_layer_norm(
            self._add_linear(context, f"{prefix}.attention.output.dense"),
            states,
            f"{prefix}.attention.output.LayerNorm",
        )
        return self._add_layer_norm(
            self._add_feed_forward(attended, prefix), attended, f"{prefix}.output.LayerNorm"
        )

    def _add_feed_forward(self, states: str, prefix: str) -> str:
        scaled = self._add_node("Mul", states, 1 / self.divisors)
        hidden = self._add_node(
            "Gelu",
            self._add_linear(scaled, f"{prefix}.intermediate.dense", self.divisors),
            domain=CONTRIB_DOMAIN,
        )
        # A few tokens' activations are ten times the others', and the quantiser has one scale for
        # the tensor. Dividing each token by its maximum gives it the whole uint8 range.
        maxima = self._add_node(
            "Max", self._add_node("ReduceMax", hidden, np.array([2])), np.ones(1, np.float32) / 4
        )
        weight, bias = self._load_linear(f"{prefix}.output.dense")
        product = self._add_product(self._add_node("Div", hidden, maxima), weight, bias * 0)
        return self._add_node("Add", self._add_node("Mul", product, maxima), bias)

    def _add_linear(
        self, value: str, name: str, input_divisors: NDArray[np.float32] | None = None
    ) -> str:
        """Apply the linear layer `name` to `value`, which has been divided by `input_divisors`."""
        weight, bias = self._load_linear(name)
        if input_divisors is not None:
            weight = weight * input_divisors[:, None]
        return self._add_product(value, weight, bias)

    def _load_linear(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self.load_tensor(f"{name}.weight").T, self.load_tensor(f"{name}.bias")

    def _add_product(
        self, value: str, weight: NDArray[np.float32], bias: NDArray[np.float32]
    ) -> str:
        if not self.quantize:
            return self._add_node("Add", self._add_node("MatMul", value, weight), bias)
        scales = np.abs(weight).max(axis=0) / MAX_QUANTIZED_WEIGHT
        quantized = np.rint(weight / scales).astype(np.int8)
        return self._add_node(
            "DynamicQuantizeMatMul", value, quantized, scales, "", bias, domain=CONTRIB_DOMAIN
        )

    def _add_layer_norm(self, value: str, residual: str | None, name: str) -> str:
        return self._add_node(
            "LayerNormalization",
            self._add_node("Add", value, residual) if residual else value,
            self.load_tensor(f"{name}.weight"),
            self.load_tensor(f"{name}.bias"),
            epsilon=self.config["layer_norm_eps"],
        )

    def _add_node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Append a node and return its output's name. An array in `inputs` is an initialiser."""
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        output = f"value_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _add_constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self.initializers) + len(self.pending_arrays)}"
        self.pending_arrays[name] = np.ascontiguousarray(array)
        return name


def _write_initializer(name: str, array: NDArray[Any], weights_file: BinaryIO) -> TensorProto:
    """Return the initialiser. From `DATA_ALIGNMENT` bytes, its data goes to `weights_file`."""
    if array.nbytes < DATA_ALIGNMENT:
        return numpy_helper.from_array(array, name)
    weights_file.write(bytes(-weights_file.tell() % DATA_ALIGNMENT))
    tensor = TensorProto(
        name=name,
        dims=array.shape,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        data_location=TensorProto.EXTERNAL,
    )
    entries = {"location": WEIGHTS_FILE, "offset": weights_file.tell(), "length": array.nbytes}
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    weights_file.write(array.data)
    return tensor
