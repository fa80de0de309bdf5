"""A BERT-like reader's ONNX graph, written from its weights with ONNX Runtime's fused operators.

It takes windows of one length, so there is no padding and no mask. Each constant keeps its
weight's name, so that training can start from an export.
"""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from annobert.models.jury.run.jurors import RANK
from annobert.models.jury.run.weights import (
    EARLY_LAYERS,
    ENCODER,
    INT8_CORRECTION,
    Arrays,
    Weights,
    from_steps,
    in_steps,
    layout_of,
)

_FUSED = "com.microsoft"
# Weights take 7 bits of the 8, since without VNNI a CPU's sums of larger ones overflow.
_LARGEST_WEIGHT = 63
_UNNAMED = "value "


def reader_graph(weights: Weights, max_tokens: int, *, int8: bool) -> bytes:
    writer = _GraphWriter(weights, max_tokens, int8)
    branches = [writer.features(number) for number in range(len(weights.classes))]
    return writer.finished(writer.node("Concat", *branches, axis=2)).SerializeToString()


def arrays_in(graph: bytes) -> Arrays:
    """The weights that a graph was written from, as it rounded them. A traced graph gives none."""
    model = onnx.load_from_string(graph)
    if model.producer_name != "annobert":
        return {}
    constants = {one.name: numpy_helper.to_array(one) for one in model.graph.initializer}
    arrays: Arrays = {}
    for key, value in constants.items():
        name, _, form = key.partition(":")
        if form != "scales" and not name.startswith(_UNNAMED):
            value = value.T if form == "transposed" else value
            scales = constants.get(f"{name}:scales")
            arrays[name] = value if scales is None else from_steps(value, scales.reshape(-1, 1))
    return arrays


class _GraphWriter:
    """Equal nodes are written once, so branches share the layers that they have in common."""

    def __init__(self, weights: Weights, max_tokens: int, int8: bool) -> None:
        self._weights, self._max_tokens, self._int8 = weights, max_tokens, int8
        layout = layout_of(weights.config)
        assert layout is not None
        self._layout, self._config, self._branch = layout, weights.config, 0
        self._nodes: dict[str, onnx.NodeProto] = {}
        self._constants: dict[Any, onnx.TensorProto] = {}

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is another node's output, a weight's name, "" for none, or a small constant."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        made = helper.make_node(kind, names, [f"{kind} {len(self._nodes)}"], **attributes)
        return self._nodes.setdefault(repr((kind, names, attributes)), made).output[0]

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        made = numpy_helper.from_array(array, f"{_UNNAMED}{len(self._constants)}")
        return self._constants.setdefault((array.shape, array.dtype, array.tobytes()), made).name

    def _has(self, name: str) -> bool:
        return self._weights.stored_name(self._branch, name) in self._weights.arrays

    def _weight(self, name: str, *, transposed: bool = False, largest: int = 0) -> str:
        """With `largest`, it is stored in whole steps, and `_scales` names their size."""
        name = self._weights.stored_name(self._branch, name)
        key = f"{name}:transposed" if transposed else name
        if key not in self._constants:
            value = self._weights.arrays[name]
            if largest:
                value, scales = in_steps(value, largest)
                scales = scales.ravel() if transposed else scales
                self._constants[self._scales(key)] = numpy_helper.from_array(
                    scales, self._scales(key)
                )
            self._constants[key] = numpy_helper.from_array(value.T if transposed else value, key)
        return key

    @staticmethod
    def _scales(weight: str) -> str:
        return f"{weight.partition(':')[0]}:scales"

    def features(self, branch: int) -> str:
        self._branch = branch
        states, layout = self._embeddings(), self._layout
        heads, bias = self._config[layout.heads], self._distance_bias()
        by_layer = [states]
        for number in range(self._config[layout.depth]):
            query, key, value, mix, first_norm, expand, contract, second_norm = (
                f"{ENCODER}{layout.layers}.{number}.{name}" for name in layout.parts
            )
            projected = [self._linear(states, name) for name in (query, key, value)]
            attended = self.node(
                "MultiHeadAttention", *projected, "", "", bias, domain=_FUSED, num_heads=heads
            )
            states = self._normalised(self._linear(attended, mix), states, first_norm)
            wide = self.node("Gelu", self._linear(states, expand), domain=_FUSED)
            states = self._normalised(self._by_token(wide, contract), states, second_norm)
            by_layer.append(states)
        if not self._has(EARLY_LAYERS):
            return self._head(states, states)
        # No node reads this constant, but training from the export needs it.
        early = by_layer[int(self._weights.arrays[self._weight(EARLY_LAYERS)][0])]
        return self._head(states, self.node("Concat", states, early, axis=2))

    def _up_to_length(self, table: Any, first: int = 0, axes: int = 1) -> str:
        ends = [self.node("Add", self.node("Shape", "ids", start=1), [first])] * axes
        return self.node("Slice", table, [first] * axes, self.node("Concat", *ends, axis=0))

    def _embeddings(self) -> str:
        node, tables = self.node, f"{ENCODER}embeddings."
        table = self._weight(f"{tables}word_embeddings.weight", largest=127 * self._int8)
        words = node("Gather", table, "ids")
        if self._int8:
            words = node("Cast", words, to=TensorProto.FLOAT)
            words = node("Mul", words, node("Gather", self._scales(table), "ids"))
        if self._has(types := f"{tables}token_type_embeddings.weight"):
            by_segment = [0, 0, min(1, self._config["type_vocab_size"] - 1)]
            rows = node("Gather", node("Gather", self._weight(types), by_segment), "segments")
            words = node("Add", words, rows)
        first = self._config["pad_token_id"] + 1 if self._layout.counts_from_padding else 0
        places = self._up_to_length(self._weight(f"{tables}position_embeddings.weight"), first)
        return self._normalised(words, places, f"{tables}LayerNorm")

    def _distance_bias(self) -> str:
        """MPNet adds a learnt term to attention for each of 32 buckets of distance, as T5 does."""
        if not self._has(name := f"{ENCODER}encoder.relative_attention_bias.weight"):
            return ""
        places = np.arange(self._max_tokens)
        offsets = places[None, :] - places[:, None]
        distances = np.abs(offsets).astype(np.float32)
        far = 8 + np.log(np.maximum(distances, 8) / 8) / np.float32(np.log(16)) * 8
        buckets = np.where(distances < 8, distances, np.minimum(far, 15)) + 16 * (offsets > 0)
        own = self._up_to_length(buckets.astype(np.int32), axes=2)
        by_head = self.node(
            "Transpose", self.node("Gather", self._weight(name), own), perm=[2, 0, 1]
        )
        return self.node("Unsqueeze", by_head, [0])

    def _head(self, last: str, states: str) -> str:
        """The text's own tokens are pooled, and not its context's."""
        node = self.node
        in_text = node("Unsqueeze", node("Equal", "segments", 1), [1])
        scores: Any = 0.0
        if self._has("queries"):
            scores = node("MatMul", last, self._weight("queries"))
            scores = node("Transpose", scores, perm=[0, 2, 1])
        attention = node("Softmax", node("Where", in_text, scores, -1e30))
        # Texts by one pooling, or one for each row of features, by one, by width.
        pooled = node("Unsqueeze", node("MatMul", attention, states), [2])
        shape = [2 + RANK, self._weights.classes[self._branch]]
        weight = node("Reshape", self._weight("head.weight"), [*shape, -1])
        logits = node("MatMul", pooled, node("Transpose", weight, perm=[0, 2, 1]))
        bias = node("Reshape", self._weight("head.bias"), shape)
        logits = node("Add", node("Squeeze", logits, [2]), bias)
        # The first row, gold's, only helps in training.
        features = node("Slice", logits, [1], [2 + RANK], [1])
        if self._int8 and self._has(INT8_CORRECTION):
            slope, shift = (node("Gather", self._weight(INT8_CORRECTION), at) for at in (0, 1))
            features = node("Add", node("Mul", features, slope), shift)
        return features

    def _product(self, states: str, name: str, bias: str = "") -> str:
        weight = self._weight(f"{name}.weight", transposed=True, largest=_LARGEST_WEIGHT)
        inputs = (states, weight, self._scales(weight), "", bias)
        return self.node("DynamicQuantizeMatMul", *inputs, domain=_FUSED)

    def _linear(self, states: str, name: str) -> str:
        bias = self._weight(f"{name}.bias")
        if self._int8:
            return self._product(states, name, bias)
        product = self.node("MatMul", states, self._weight(f"{name}.weight", transposed=True))
        return self.node("Add", product, bias)

    def _by_token(self, states: str, name: str) -> str:
        """int8 has one scale for a window, which a few tokens' large activations would set.

        So each token is scaled by its own largest value before it is rounded.
        """
        if not self._int8:
            return self._linear(states, name)
        node = self.node
        peaks = node("Max", node("ReduceMax", states, axes=[-1]), 0.2)
        product = node("Mul", self._product(node("Div", states, peaks), name), peaks)
        return node("Add", product, self._weight(f"{name}.bias"))

    def _normalised(self, update: str, states: str, name: str) -> str:
        """The fused SkipLayerNormalization is slower than these two operators."""
        weights = (self._weight(f"{name}.{part}") for part in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        total = self.node("Add", update, states)
        return self.node("LayerNormalization", total, *weights, epsilon=epsilon)

    def finished(self, features: str) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"])
            for name in ("ids", "segments")
        ]
        shape: list[Any] = ["texts", 1 + RANK, sum(self._weights.classes)]
        output = helper.make_tensor_value_info(features, TensorProto.FLOAT, shape)
        graph = helper.make_graph(list(self._nodes.values()), "reader", inputs, [output])
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=8, producer_name="annobert"
        )
        # One at a time, so that a large word table is not held in several copies.
        while self._constants:
            model.graph.initializer.append(self._constants.popitem()[1])
        batching = "alone" if self._int8 else "unpadded"
        helper.set_model_props(model, {"pad_id": "0", "batching": batching})
        return model
