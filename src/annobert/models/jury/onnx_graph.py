"""A jury's reader as an ONNX graph."""

import copy
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from annobert import console
from annobert.encoders.bert import is_plain_bert
from annobert.errors import AnnoBERTError
from annobert.models.jury.bert_graph import bert_graph
from annobert.models.jury.network import JuryReader

# What one ONNX file can hold.
_MOST_BYTES = 2 * 10**9


class _Features(nn.Module):
    def __init__(self, network: JuryReader) -> None:
        super().__init__()
        self.network = network

    def forward(self, ids: Tensor, segments: Tensor) -> Tensor:
        return self.network(ids, segments)[:, 1:]


def to_graph(network: JuryReader, *, int8: bool) -> bytes:
    if 4 * sum(p.numel() for p in network.parameters()) > _MOST_BYTES:
        raise AnnoBERTError("This encoder is over the 2 GB that an export can hold. Use a smaller.")
    is_written = is_plain_bert(network.encoder.config) and network.queries is None
    graph = bert_graph(network, int8=int8) if is_written else _traced(network, int8=int8)
    batching = "alone" if int8 else "unpadded" if is_written else "padded"
    properties = {"pad_id": str(network.encoder.text.pad_id), "batching": batching}
    onnx.helper.set_model_props(graph, properties)
    return graph.SerializeToString()


def _traced(network: JuryReader, *, int8: bool) -> onnx.ModelProto:
    console.note("Tracing the network. This takes up to a minute.")
    text = network.encoder.text
    module = _Features(copy.deepcopy(network)).cpu().eval()
    # The fused kind is exported with guards against empty rows, which cost time and never act.
    if hasattr(model := module.network.encoder.model, "set_attn_implementation"):
        model.set_attn_implementation("eager")
    example = text.pad(text.encode(["one two three four", "one", "two"], ["", "", ""]))
    axes = {0: "texts", 1: "tokens"}
    with _quiet():
        program = torch.onnx.export(
            module,
            tuple(map(torch.from_numpy, example)),
            input_names=["ids", "segments"],
            output_names=["features"],
            dynamic_shapes=(axes, axes),
            dynamo=True,
            verbose=False,
        )
        assert program is not None
        graph = program.model_proto
        # The exporter's notes name source files, and a saved model names no path outside itself.
        parts = graph.graph
        for part in (parts, *parts.node, *parts.input, *parts.output, *parts.initializer):
            del part.metadata_props[:]
        del parts.value_info[:]
        return _quantised(graph) if int8 else graph


def _quantised(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Weights take 7 bits of the 8: without VNNI, a CPU's sums of larger ones overflow."""
    from onnxruntime.quantization import quantize_dynamic

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "int8.onnx"
        quantize_dynamic(
            graph, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
        )
        return onnx.load(path)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser advise on matters that a user cannot act on."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    # The quantiser logs to the root logger, which would give it a handler if it had none.
    logging.root.addHandler(placeholder := logging.NullHandler())
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.root.removeHandler(placeholder)
        logging.disable(level)
