"""A jury's reader, run by ONNX Runtime with no PyTorch."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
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
_TOKENS_IN_A_BATCH = 512
# A server's batches are small, and would otherwise be largely padding.
_MOST_PADDING = 8


class OnnxReader:
    """Each core runs its own small batches, which beats sharing each matmul between cores."""

    def __init__(self, graph: bytes, text: InputBuilder) -> None:
        self._graph, self.inputs = graph, text
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._pad_id = int(self._session.get_modelmeta().custom_metadata_map["pad_id"])

    @classmethod
    def read(cls, folder: Path, manifest: Manifest) -> Self:
        return cls(
            (folder / GRAPH_FILE).read_bytes(), InputBuilder.read(folder, 0, manifest.settings)
        )

    def run(self, windows: Sequence[Tokens]) -> Floats:
        features = np.empty((len(windows), *self._session.get_outputs()[0].shape[1:]))

        def run_batch(rows: Ints) -> int:
            ids, segments = self.inputs.pad([windows[row] for row in rows])
            feed = {"ids": np.where(segments > 0, ids, self._pad_id), "segments": segments}
            features[rows] = self._session.run(None, feed)[0]
            return len(rows)

        lengths = [len(tokens.ids) for tokens in windows]
        batches = prediction_batches(lengths, _TOKENS_IN_A_BATCH, most_padding=_MOST_PADDING)
        with (
            ThreadPoolExecutor(_cores()) as pool,
            console.progress("Reading texts", len(windows), "texts") as bar,
        ):
            for done in pool.map(run_batch, batches):
                bar.update(done)
        return features

    def write(self, folder: Path) -> None:
        self.inputs.write(folder)
        (folder / GRAPH_FILE).write_bytes(self._graph)


def _cores() -> int:
    """OMP_NUM_THREADS limits these as it does PyTorch's."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(wanted), 1) if wanted.isdigit() else os.cpu_count() or 1
