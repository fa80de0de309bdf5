"""A jury's reader, run by ONNX Runtime with no PyTorch."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from platformdirs import user_cache_path

from annobert.errors import AnnoBERTError, option
from annobert.models.jury.run.weights import Weights
from annobert.support import console, processes
from annobert.support.arrays import Floats, Ints
from annobert.support.files import CONFIG_FILE, atomic
from annobert.text.batching import prediction_batches
from annobert.text.tokens import InputBuilder, Tokens

GRAPH_FILE = "reader.onnx"
# For each kind of graph, the most tokens in a batch and the most padding. A traced int8 graph
# takes its scales from all that it is given, so a text's answer is its own only if it runs alone.
_BATCHING = {"padded": (512, 8), "unpadded": (512, 0), "alone": (0, 0)}
_TOKENS_IN_A_TASK = 2048
_CACHED_BYTES = 2**31

# Importing annobert sets this, which is too late if the program had imported ONNX Runtime first.
if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":
    onnxruntime.disable_telemetry_events()


class _Session:
    """Each core runs its own small batches, which beats sharing each matmul between cores."""

    def __init__(self, graph: bytes | Path, inputs: InputBuilder) -> None:
        self.inputs = inputs
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        properties = self._session.get_modelmeta().custom_metadata_map
        self._pad_id = int(properties["pad_id"])
        self._batching = _BATCHING[properties.get("batching", "padded")]
        self._shape = self._session.get_outputs()[0].shape[1:]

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
        # The batches are assigned round-robin, to balance the threads.
        tasks = min(max(processes.threads(), sum(lengths) // _TOKENS_IN_A_TASK), len(batches))
        with console.progress("Reading texts", len(windows), "texts") as bar:
            shares = (batches[at::tasks] for at in range(tasks))
            for done in _pool(os.getpid()).map(run_batches, shares):
                bar.update(done)
        return features


class BuiltReader(_Session):
    """Runs a graph that is built from the weights. It is the weights that it saves.

    A `key` tells these weights from any others, and the graph is then cached under it.
    """

    def __init__(
        self, weights: Callable[[], Weights], inputs: InputBuilder, *, int8: bool, key: str | None
    ) -> None:
        self.weights = weights
        file = key and _cache_file(f"{key} {int8} {inputs.settings.max_tokens}")
        if file:
            with suppress(Exception):  # One that is missing or damaged is built afresh.
                super().__init__(file, inputs)
                file.touch()
                return
        from annobert.models.jury.run.graph import reader_graph

        graph = reader_graph(weights(), inputs.settings.max_tokens, int8=int8)
        if file:
            _keep(graph, file)
        super().__init__(graph, inputs)

    def write(self, folder: Path) -> None:
        self.inputs.write(folder)
        self.weights().write(folder)


class ExportedReader(_Session):
    """Runs and saves a finished graph. Exports of formats 1 and 2 have no `config`."""

    def __init__(
        self, graph: bytes, inputs: InputBuilder, config: dict[str, object] | None
    ) -> None:
        super().__init__(graph, inputs)
        self._graph, self._config = graph, config

    @classmethod
    def read(cls, folder: Path, inputs: InputBuilder) -> "ExportedReader":
        has_config = (folder / CONFIG_FILE).exists()
        config = json.loads((folder / CONFIG_FILE).read_bytes()) if has_config else None
        return cls((folder / GRAPH_FILE).read_bytes(), inputs, config)

    def weights(self) -> Weights:
        from annobert.models.jury.run.graph import arrays_in

        if self._config is None or not (arrays := arrays_in(self._graph)):
            raise AnnoBERTError(
                "This export does not hold its weights in a form that can be trained. Give the "
                f"model that it was exported from, or use {option('start', 'auto')}."
            )
        return Weights(self._config, arrays)

    def write(self, folder: Path) -> None:
        self.inputs.write(folder)
        (folder / GRAPH_FILE).write_bytes(self._graph)
        if self._config is not None:
            Weights(self._config, {}).write_config(folder)


def _cache_file(key: str) -> Path:
    """The name also covers the code that writes graphs, so that an upgrade builds them anew."""
    digest = hashlib.sha256(key.encode() + Path(__file__).with_name("graph.py").read_bytes())
    folder = Path(os.environ.get("ANNOBERT_CACHE") or user_cache_path("annobert"))
    return folder / "graphs" / f"{digest.hexdigest()[:32]}.onnx"


def _keep(graph: bytes, file: Path) -> None:
    """The least recently used graphs make room. Where nothing can be written, nothing is kept."""
    with suppress(OSError, AnnoBERTError):
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        room = _CACHED_BYTES - len(graph)
        for other in sorted(file.parent.glob("*.onnx"), key=os.path.getmtime, reverse=True):
            if (room := room - other.stat().st_size) < 0:
                other.unlink()
        with atomic(file) as draft:
            draft.write_bytes(graph)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Each process has its own, since threads do not survive a fork."""
    return ThreadPoolExecutor(processes.threads())
