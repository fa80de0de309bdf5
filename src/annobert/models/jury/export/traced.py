"""The ONNX graph of a reader that is not BERT-like, traced from PyTorch."""

import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from annobert.errors import AnnoBERTError
from annobert.models.jury.run.torch_reader import JuryNetwork, TorchReader
from annobert.models.jury.run.weights import Weights
from annobert.settings import Hardware
from annobert.support import console
from annobert.text.tokens import InputBuilder

# What one ONNX file can hold.
_MOST_BYTES = 2 * 10**9


class _Features(nn.Module):
    def __init__(self, networks: Sequence[JuryNetwork]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)

    def forward(self, ids: Tensor, segments: Tensor) -> Tensor:
        return torch.cat([network(ids, segments)[:, 1:] for network in self.networks], dim=2)


def traced_graph(weights: Weights, inputs: InputBuilder, *, int8: bool) -> bytes:
    networks = TorchReader.of_weights(weights, inputs, Hardware(device="cpu")).networks
    if 4 * sum(p.numel() for one in networks for p in one.parameters()) > _MOST_BYTES:
        raise AnnoBERTError("This encoder is over the 2 GB that an export can hold. Use a smaller.")
    graph = _traced(networks, int8=int8)
    pad_id, batching = networks[0].encoder.text.pad_id, "alone" if int8 else "padded"
    onnx.helper.set_model_props(graph, {"pad_id": str(pad_id), "batching": batching})
    return graph.SerializeToString()


def _traced(networks: Sequence[JuryNetwork], *, int8: bool) -> onnx.ModelProto:
    console.note("Tracing the network. This takes up to a minute.")
    text, module = networks[0].encoder.text, _Features(networks).eval()
    for network in networks:
        # Fused attention is exported with guards against empty rows, which cost time and never act.
        network.encoder.model.set_attn_implementation("eager")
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
