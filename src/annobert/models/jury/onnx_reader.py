"""A jury's reader, run by ONNX Runtime with no PyTorch."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from annobert import console
from annobert.arrays import Floats, Ints
from annobert.encoders.batching import prediction_batches
from annobert.encoders.tokens import InputBuilder
from annobert.inference.contract import ENCODER_FOLDER, GRAPH_FILE, TOKENIZER_FILE
from annobert.inference.manifest import Manifest

_TOKENS_IN_A_BATCH = 512
# A server's batches are small, and would otherwise be largely padding.
_MOST_PADDING = 8


class OnnxReader:
    """Each core runs its own small batches, which beats all cores sharing every product."""

    def __init__(self, graph: bytes, text: InputBuilder) -> None:
        self._graph, self._text = graph, text
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._pad_id = int(self._session.get_modelmeta().custom_metadata_map["pad_id"])

    @classmethod
    def read(cls, folder: Path, manifest: Manifest) -> Self:
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        return cls(
            (folder / GRAPH_FILE).read_bytes(), InputBuilder(tokenizer, 0, manifest.settings)
        )

    def features(self, texts: Sequence[str], contexts: Sequence[str]) -> Floats:
        inputs = self._text.encode(texts, contexts)
        features = np.empty((len(texts), *self._session.get_outputs()[0].shape[1:]))

        def run(rows: Ints) -> int:
            ids, segments = self._text.pad([inputs[row] for row in rows])
            feed = {"ids": np.where(segments > 0, ids, self._pad_id), "segments": segments}
            features[rows] = self._session.run(None, feed)[0]
            return len(rows)

        lengths = [len(tokens.ids) for tokens in inputs]
        batches = prediction_batches(lengths, _TOKENS_IN_A_BATCH, most_padding=_MOST_PADDING)
        with (
            ThreadPoolExecutor(_cores()) as pool,
            console.progress("Reading texts", len(inputs), "texts") as bar,
        ):
            for done in pool.map(run, batches):
                bar.update(done)
        return features

    def write(self, folder: Path) -> None:
        (folder / ENCODER_FOLDER).mkdir()
        self._text.tokenizer.save(str(folder / TOKENIZER_FILE))
        (folder / GRAPH_FILE).write_bytes(self._graph)


def _cores() -> int:
    """OMP_NUM_THREADS limits these as it does PyTorch's."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(wanted), 1) if wanted.isdigit() else os.cpu_count() or 1
