"""A jury's reader, run by ONNX Runtime with no PyTorch."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime

from annobert import console
from annobert.arrays import Floats, Ints
from annobert.encoders.batching import prediction_batches
from annobert.encoders.tokens import InputBuilder, Tokens
from annobert.inference.manifest import Manifest

GRAPH_FILE = "reader.onnx"
# For each kind of graph: the most tokens in a batch, and the most padding. int8 takes its scales
# from all that it is given, so a text's answer is its own only if it runs alone.
_BATCHING = {"padded": (512, 8), "unpadded": (512, 0), "alone": (0, 0)}
_TOKENS_IN_A_HAND = 2048


class OnnxReader:
    """Each core runs its own small batches, which beats sharing each matmul between cores."""

    def __init__(self, graph: bytes, text: InputBuilder) -> None:
        self._graph, self.inputs = graph, text
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        properties = self._session.get_modelmeta().custom_metadata_map
        self._pad_id = int(properties["pad_id"])
        self._batching = _BATCHING[properties.get("batching", "padded")]
        self._shape = self._session.get_outputs()[0].shape[1:]

    @classmethod
    def read(cls, folder: Path, manifest: Manifest) -> Self:
        return cls(
            (folder / GRAPH_FILE).read_bytes(), InputBuilder.read(folder, 0, manifest.settings)
        )

    def run(self, windows: Sequence[Tokens]) -> Floats:
        features = np.empty((len(windows), *self._shape))

        def run_batches(batches: list[Ints]) -> int:
            for rows in batches:
                ids, segments = self.inputs.pad([windows[row] for row in rows])
                feed = {"ids": np.where(segments > 0, ids, self._pad_id), "segments": segments}
                features[rows] = self._session.run(None, feed)[0]
            return sum(map(len, batches))

        budget, padding = self._batching
        lengths = [len(tokens.ids) for tokens in windows]
        batches = list(prediction_batches(lengths, budget, most_padding=padding))
        if len(batches) <= 1:
            run_batches(batches)
            return features
        # Dealt out like cards, so that each hand has as much work.
        hands = min(max(_cores(), sum(lengths) // _TOKENS_IN_A_HAND), len(batches))
        with console.progress("Reading texts", len(windows), "texts") as bar:
            for done in _pool(os.getpid()).map(
                run_batches, (batches[at::hands] for at in range(hands))
            ):
                bar.update(done)
        return features

    def write(self, folder: Path) -> None:
        self.inputs.write(folder)
        (folder / GRAPH_FILE).write_bytes(self._graph)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_cores())


def _cores() -> int:
    """OMP_NUM_THREADS limits these as it does PyTorch's."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(wanted), 1) if wanted.isdigit() else os.cpu_count() or 1
