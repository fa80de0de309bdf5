"""Answers from a jury: a reader goes over each text once, and the jurors do the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

from annobert import console
from annobert.arrays import Floats
from annobert.encoders.batching import runs_by_size
from annobert.encoders.tokens import InputBuilder
from annobert.errors import AnnoBERTError
from annobert.inference.contract import Backend, Query
from annobert.inference.manifest import Manifest
from annobert.inference.predictor import Predictor
from annobert.models.jury.jurors import Jurors
from annobert.models.jury.screen import ScreenedReader
from annobert.models.jury.windows import Reader, WindowFeatures
from annobert.settings import Hardware

JURORS_FILE = "jurors.safetensors"
# Tokens are held as Python lists, so long texts are taken a run at a time.
_CHARACTERS_AT_ONCE = 2**21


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
    # For each question.
    jurors: tuple[Jurors, ...]
    # Each text's windows' features, if it is `remembering`.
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
    jurors = read_jurors(folder, manifest)
    if manifest.runtime != "torch":
        from annobert.models.jury.onnx_reader import OnnxReader

        reader = OnnxReader.read(folder, manifest)
        return JuryBackend(
            ScreenedReader.read(folder, reader) if manifest.small else reader, jurors
        )
    from annobert.models.jury.torch_reader import TorchReader

    return JuryBackend(TorchReader.read(folder, manifest, hardware), jurors)


def jury_of(predictor: Predictor, verb: str) -> JuryBackend:
    if not isinstance(predictor.backend, JuryBackend):
        model = predictor.manifest.settings.model
        raise AnnoBERTError(f"Only a jury model can be {verb}, and this one is {model}.")
    return predictor.backend
