"""Answers from a jury: a reader goes over each text once, and the jurors do the rest."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

from annobert.core import hub
from annobert.core.contract import Backend, Query
from annobert.core.manifest import Manifest
from annobert.core.predictor import Predictor
from annobert.errors import AnnoBERTError
from annobert.models.jury.run.jurors import RANK, Jurors, WindowFeatures
from annobert.models.jury.run.onnx_reader import BuiltReader, ExportedReader
from annobert.models.jury.run.screen import Screen, ScreenedReader
from annobert.models.jury.run.weights import Arrays, Reader, Weights, layout_of, with_head
from annobert.settings import Hardware
from annobert.support import console
from annobert.support.arrays import Floats
from annobert.support.extras import require_extra
from annobert.support.files import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE
from annobert.text.batching import runs_by_size
from annobert.text.tokens import InputBuilder

JURORS_FILE = "jurors.safetensors"
# Tokens are held as Python lists, so long texts are taken a run at a time.
_CHARACTERS_AT_ONCE = 2**21
_CHARACTERS_OF_STATES = 2**17


def read_texts(reader: Reader, texts: Sequence[str], contexts: Sequence[str]) -> WindowFeatures:
    runs = list(runs_by_size([len(text) for text in texts], _CHARACTERS_AT_ONCE)) or [slice(0)]

    def read(run: slice) -> WindowFeatures:
        windows = reader.inputs.windows(texts[run], contexts[run])
        counts = np.array([len(own) for own in windows], dtype=int)
        return WindowFeatures(reader.run(list(chain.from_iterable(windows))), counts)

    if len(runs) == 1:
        return read(runs[0])
    parts = []
    with console.progress("Reading texts", len(texts), "texts") as bar, console.only_this_bar():
        for run in runs:
            parts.append(read(run))
            bar.update(len(parts[-1].counts))
    return WindowFeatures.joined(parts)


@dataclass(frozen=True)
class JuryBackend(Backend):
    reader: Reader
    # There is one for each question.
    jurors: tuple[Jurors, ...]
    # While it is `remembering`, this holds the features of each text's windows.
    memory: dict[tuple[str, str], Floats] | None = None

    @property
    def inputs(self) -> InputBuilder:
        return self.reader.inputs

    def read(self, texts: Sequence[str], contexts: Sequence[str]) -> WindowFeatures:
        if self.memory is None or not texts:
            return read_texts(self.reader, texts, contexts)
        pairs = list(zip(texts, contexts, strict=True))
        if new := [pair for pair in dict.fromkeys(pairs) if pair not in self.memory]:
            read = read_texts(self.reader, *zip(*new, strict=True))
            self.memory.update(
                zip(new, np.split(read.values, read.counts.cumsum()[:-1]), strict=True)
            )
        kept = [self.memory[pair] for pair in pairs]
        return WindowFeatures(np.concatenate(kept), np.array([len(own) for own in kept]))

    def answer(
        self, texts: Sequence[str], contexts: Sequence[str], queries: Sequence[Query]
    ) -> list[Floats]:
        read = self.read(texts, contexts)
        features = {
            at: self.jurors[at].features(read) for at in {q.panel.question for q in queries}
        }
        return [
            self.jurors[panel.question].shares(features[panel.question][rows], panel)
            for rows, panel in queries
        ]

    def annotator_vectors(self) -> Floats:
        return np.hstack([one.table for one in self.jurors])

    def only(self, questions: Sequence[int]) -> Self:
        return replace(self, jurors=tuple(self.jurors[at] for at in questions))

    def of_annotators(self, positions: Sequence[int]) -> Self:
        chosen = (replace(one, table=one.table[list(positions)]) for one in self.jurors)
        return replace(self, jurors=tuple(chosen))

    def for_thresholds_lower_by(self, logits: float) -> Self:
        if not isinstance(self.reader, ScreenedReader):
            return self
        screen = replace(self.reader.screen, cut=self.reader.screen.cut - logits)
        return replace(self, reader=replace(self.reader, screen=screen))

    def remembering(self) -> Self:
        return replace(self, memory={}) if self.memory is None else self

    def write(self, folder: Path) -> None:
        self.reader.write(folder)
        write_jurors(self.jurors, folder)


def write_jurors(jurors: Sequence[Jurors], folder: Path) -> None:
    arrays = {
        f"{at}/{name}": np.array(array, order="C")
        for at, one in enumerate(jurors)
        for name, array in one.arrays().items()
    }
    save_file(arrays, folder / JURORS_FILE)


def read_jurors(folder: Path, manifest: Manifest) -> tuple[Jurors, ...]:
    by_question: dict[int, dict[str, Floats]] = {}
    for key, array in load_file(folder / JURORS_FILE).items():
        number, _, name = key.rpartition("/")  # Format 1 has no number.
        by_question.setdefault(int(number or 0), {})[name] = array
    jurors = tuple(
        Jurors.from_arrays(by_question[at], len(question.classes))
        for at, question in enumerate(manifest.questions)
    )
    if any(len(one.table) != len(manifest.annotators) for one in jurors):
        raise ValueError("the jurors and the annotators differ in number")
    return jurors


def load(folder: Path, manifest: Manifest, hardware: Hardware) -> JuryBackend:
    jurors, base = read_jurors(folder, manifest), manifest.base
    tokenizer = hub.base_file(base, "tokenizer.json") if base else folder / TOKENIZER_FILE
    inputs = InputBuilder(Tokenizer.from_file(str(tokenizer)), 0, manifest.settings)
    if manifest.runtime != "torch":
        exported = ExportedReader.read(folder, inputs)
        reader = ScreenedReader(exported, Screen.read(folder)) if manifest.small else exported
        return JuryBackend(reader, jurors)
    config = json.loads((folder / CONFIG_FILE).read_bytes())
    # A ready model's files stay where they are, so its weights are read only if they are needed.
    whole = None if base else Weights.read(folder)

    def weights() -> Weights:
        return whole or Weights.read(folder, base)

    key = manifest.checksums.get(WEIGHTS_FILE)
    key = key and f"{key} {config} {base}"
    return JuryBackend(reader_of(weights, config, inputs, hardware, manifest.int8, key), jurors)


def reader_of(
    weights: Callable[[], Weights],
    config: dict[str, Any],
    inputs: InputBuilder,
    hardware: Hardware,
    int8: bool = False,
    key: str | None = None,
) -> Reader:
    """ONNX Runtime runs a BERT-like encoder on a CPU, and PyTorch runs the rest."""
    if layout_of(config) and not _wants_torch(hardware):
        return BuiltReader(
            weights, inputs, int8=int8 and hardware.mixed_precision != "off", key=key
        )
    require_extra("train", "torch", "transformers")
    from annobert.models.jury.run.torch_reader import TorchReader

    return TorchReader.of_weights(weights(), inputs, hardware)


def _wants_torch(hardware: Hardware) -> bool:
    """PyTorch takes seconds to import, so it is asked about CUDA only where there is a driver."""
    if hardware.device == "auto" and shutil.which("nvidia-smi") and find_spec("torch"):
        import torch

        return torch.cuda.is_available()
    return hardware.device in ("cuda", "mps")


def jury_of(predictor: Predictor, verb: str) -> JuryBackend:
    if not isinstance(predictor.backend, JuryBackend):
        model = predictor.manifest.settings.model
        raise AnnoBERTError(f"Only a jury model can be {verb}, and this one is {model}.")
    return predictor.backend


def state_reader(
    config: dict[str, Any], arrays: Arrays, inputs: InputBuilder, hardware: Hardware
) -> Callable[[Sequence[str], Sequence[str]], WindowFeatures]:
    """Gives each window's pooled state, which is what a head reads, in place of its features."""
    width = len(arrays["head.weight"].T)
    identity = np.zeros((2 + RANK, width, width), np.float32)
    identity[1] = np.eye(width)
    weights = Weights(config, with_head(arrays, identity, np.zeros((2 + RANK, width))))
    reader = reader_of(lambda: weights, config, inputs, hardware)

    def read(texts: Sequence[str], contexts: Sequence[str]) -> WindowFeatures:
        runs = runs_by_size([len(text) + 100 for text in texts], _CHARACTERS_OF_STATES)
        parts = (read_texts(reader, texts[run], contexts[run]) for run in runs)
        return WindowFeatures.joined(
            [one._replace(values=one.values[:, 0].copy()) for one in parts]
        )

    return read


def backend_of(
    weights: Weights, jurors: Sequence[Jurors], inputs: InputBuilder, hardware: Hardware
) -> JuryBackend:
    return JuryBackend(reader_of(lambda: weights, weights.config, inputs, hardware), tuple(jurors))


def with_column(
    predictor: Predictor, weights: Weights, branch: int, change: Floats
) -> tuple[Predictor, int]:
    """The jury with one more column of features on a branch, which no question reads yet.

    `change` maps a pooled state, and then a constant, to that column. Its place is returned too.
    """
    backend, place = jury_of(predictor, "changed"), sum(weights.classes[: branch + 1])
    weights = weights.with_column(branch, change)
    jurors = [
        replace(one, columns=np.insert(one.columns, place, 0, axis=0)) for one in backend.jurors
    ]
    changed = backend_of(weights, jurors, backend.inputs, predictor.hardware)
    manifest = predictor.manifest.model_copy(
        update={"runtime": "torch", "int8": False, "base": None, "small": None}
    )
    return replace(predictor, manifest=manifest, backend=changed), place
