"""A BERT reader's ONNX graph, written node by node with ONNX Runtime's fused operators.

It takes texts of one length, so there is no padding and no mask.
"""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from annobert.arrays import Floats
from annobert.models.jury.jurors import RANK
from annobert.models.jury.network import JuryReader

_FUSED = "com.microsoft"
# Weights take 7 bits of the 8: without VNNI, a CPU's sums of larger ones overflow.
_LARGEST_WEIGHT = 63


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().float().numpy()


def _in_steps(values: Floats, axis: int, largest: int) -> tuple[Any, Floats]:
    scales = np.maximum(np.abs(values).max(axis=axis, keepdims=True), 1e-12) / largest
    return np.round(values / scales).astype(np.int8), scales.astype(np.float32)


class GraphWriter:
    def __init__(self, network: JuryReader, *, int8: bool) -> None:
        self._network, self._int8 = network, int8
        self._model, self._config = network.encoder.model, network.encoder.config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._names = 0

    def node(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """An input is another node's output, "" for none, or a constant."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        results = [self._name() for _ in range(outputs)]
        self._nodes.append(helper.make_node(kind, names, results, **attributes))
        return results if outputs > 1 else results[0]

    def _name(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def _constant(self, value: Any) -> str:
        array = _array(value) if isinstance(value, Tensor) else np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, self._name()))
        return self._constants[-1].name

    def embeddings(self) -> str:
        tables, node = self._model.embeddings, self.node
        if self._int8:
            steps, scales = _in_steps(_array(tables.word_embeddings.weight), 1, 127)
            words = node("Cast", node("Gather", steps, "ids"), to=TensorProto.FLOAT)
            words = node("Mul", words, node("Gather", scales, "ids"))
        else:
            words = node("Gather", tables.word_embeddings.weight, "ids")
        most = self._network.encoder.text.settings.max_tokens
        length = node("Shape", "ids", start=1)
        places = node("Slice", tables.position_embeddings.weight[:most], [0], length, [0])
        types = tables.token_type_embeddings.weight
        by_segment = node("Gather", types[[0, 0, min(1, len(types) - 1)]], "segments")
        return self._normalised(node("Add", words, places), by_segment, tables.LayerNorm)

    def layers(self, states: str) -> str:
        for layer in self._model.encoder.layer:
            mixed = self._linear(
                self._attention(states, layer.attention.self), layer.attention.output.dense
            )
            states = self._normalised(mixed, states, layer.attention.output.LayerNorm)
            wide = self.node("Gelu", self._linear(states, layer.intermediate.dense), domain=_FUSED)
            states = self._normalised(
                self._linear(wide, layer.output.dense), states, layer.output.LayerNorm
            )
        return states

    def mean(self, states: str) -> str:
        """Over the text's own tokens, and not its context's."""
        node = self.node
        in_text = node("Cast", node("Equal", "segments", 1), to=TensorProto.FLOAT)
        shares = node("Div", in_text, node("ReduceSum", in_text, [1]))
        return node("Squeeze", node("MatMul", node("Unsqueeze", shares, [1]), states), [1])

    def head(self, states: str) -> str:
        """The first rows, gold's, only help in training."""
        head, classes = self._network.head, self._network.classes
        logits = self.node("Gemm", self.mean(states), head.weight[classes:].T, head.bias[classes:])
        return self.node("Reshape", logits, [-1, 1 + RANK, classes])

    def _attention(self, states: str, own: Any) -> str:
        parts, heads = (own.query, own.key, own.value), self._config.num_attention_heads
        weight = np.hstack([_array(part.weight).T for part in parts])
        bias = np.concatenate([_array(part.bias) for part in parts])
        if not self._int8:
            return self.node("Attention", states, weight, bias, domain=_FUSED, num_heads=heads)
        steps, scales = _in_steps(weight, 0, _LARGEST_WEIGHT)
        inputs, scale, zero = self.node("DynamicQuantizeLinear", states, outputs=3)
        return self.node(
            "QAttention",
            inputs,
            steps,
            bias,
            scale,
            scales[0],
            "",
            zero,
            domain=_FUSED,
            num_heads=heads,
        )

    def _linear(self, states: str, layer: Any) -> str:
        if not self._int8:
            return self.node("Add", self.node("MatMul", states, layer.weight.T), layer.bias)
        steps, scales = _in_steps(_array(layer.weight).T, 0, _LARGEST_WEIGHT)
        return self.node(
            "DynamicQuantizeMatMul", states, steps, scales[0], "", layer.bias, domain=_FUSED
        )

    def _normalised(self, update: str, states: str, norm: Any) -> str:
        """The fused SkipLayerNormalization is slower: it took 30% of an int8 graph's time."""
        total = self.node("Add", update, states)
        return self.node("LayerNormalization", total, norm.weight, norm.bias, epsilon=norm.eps)

    def finished(self, features: str) -> onnx.ModelProto:
        self._nodes.append(helper.make_node("Identity", [features], ["features"]))
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"])
            for name in ("ids", "segments")
        ]
        shape = ["texts", 1 + RANK, self._network.classes]
        output = helper.make_tensor_value_info("features", TensorProto.FLOAT, shape)  # type: ignore[arg-type]
        graph = helper.make_graph(self._nodes, "reader", inputs, [output], self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def bert_graph(network: JuryReader, *, int8: bool) -> onnx.ModelProto:
    writer = GraphWriter(network, int8=int8)
    return writer.finished(writer.head(writer.layers(writer.embeddings())))
