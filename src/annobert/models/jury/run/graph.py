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
from annobert.support.arrays import Floats

_FUSED = "com.microsoft"
# Weights take 7 bits of the 8, since without VNNI a CPU's sums of larger ones overflow.
_LARGEST_WEIGHT = 63
# The power of a channel's gain that moves from the activations into the weights.
_MOVED_GAIN = 0.75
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
        if form in ("", "transposed") and not name.startswith(_UNNAMED):
            value = value.T if form else value
            scales = constants.get(f"{name}:scales")
            value = value if scales is None else from_steps(value, scales.reshape(-1, 1))
            spreads = constants.get(f"{name}:spreads")
            arrays[name] = value if spreads is None else value / spreads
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
        # For each layer norm's output, how much wider each channel is than the usual one.
        self._spreads: dict[str, Floats] = {}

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
            if spreads := self._constants.get(f"{name}:spreads"):
                value = value * numpy_helper.to_array(spreads)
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
            update = self._linear(wide, contract, after_gelu=True)
            states = self._normalised(update, states, second_norm)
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

    def _linear(self, states: str, name: str, *, after_gelu: bool = False) -> str:
        if self._int8:
            product = self._rounded_product(states, f"{name}.weight", after_gelu)
        else:
            product = self.node("MatMul", states, self._weight(f"{name}.weight", transposed=True))
        return self.node("Add", product, self._weight(f"{name}.bias"))

    def _rounded_product(self, states: str, name: str, after_gelu: bool) -> str:
        """Each token is rounded on its own scale, so a text's answer does not depend on its batch.

        A layer norm blows up a few channels, which would set that scale for all of them. So their
        gain moves into the weights, as in Outlier Suppression (Wei et al., 2022).
        """
        node = self.node
        if states in self._spreads:
            key = f"{self._weights.stored_name(self._branch, name)}:spreads"
            self._constants.setdefault(key, numpy_helper.from_array(self._spreads[states], key))
            states = node("Mul", states, 1 / numpy_helper.to_array(self._constants[key]))
        # GELU is never under -0.17, so most of the steps go to its positive values.
        zero, least_peak = (32, 1.2) if after_gelu else (128, 1e-6)
        sizes = states if after_gelu else node("Abs", states)
        peaks = node("Max", node("ReduceMax", sizes, axes=[-1]), least_peak)
        step, origin = 1 / (255 - zero), np.uint8(zero)
        steps = node("QuantizeLinear", node("Div", states, peaks), step, origin)
        weight = self._weight(name, transposed=True, largest=_LARGEST_WEIGHT)
        inputs = (steps, weight, step, self._scales(weight), origin)
        return node("Mul", node("MatMulIntegerToFloat", *inputs, domain=_FUSED), peaks)

    def _normalised(self, update: str, states: str, name: str) -> str:
        """The fused SkipLayerNormalization is slower than these two operators."""
        gain, bias = (self._weight(f"{name}.{part}") for part in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        total = self.node("Add", update, states)
        normalised = self.node("LayerNormalization", total, gain, bias, epsilon=epsilon)
        sizes = np.abs(self._weights.arrays[gain]) + 1e-6
        self._spreads[normalised] = np.maximum(sizes / np.median(sizes), 1) ** _MOVED_GAIN
        return normalised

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
        helper.set_model_props(model, {"pad_id": "0", "batching": "unpadded"})
        return model
