"""Answers from a jury: a reader goes over each text once, and the jurors do the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from safetensors.numpy import load_file, save_file

from annobert.arrays import Floats
from annobert.inference.contract import Query
from annobert.inference.manifest import Manifest
from annobert.models.jury.jurors import Jurors
from annobert.settings import Hardware

_JURORS_FILE = "jurors.safetensors"


class Reader(Protocol):
    def features(self, texts: Sequence[str], contexts: Sequence[str]) -> Floats:
        """For each text, the shared logits and then the directions, as `Jurors` takes them."""
        ...

    def write(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class JuryBackend:
    reader: Reader
    jurors: Jurors

    def answer(
        self, texts: Sequence[str], contexts: Sequence[str], questions: Sequence[Query]
    ) -> list[Floats]:
        features = self.reader.features(texts, contexts)
        return [self.jurors.shares(features[rows], panel) for rows, panel in questions]

    def annotator_vectors(self) -> Floats:
        return self.jurors.table

    def write(self, folder: Path) -> None:
        self.reader.write(folder)
        arrays = {"table": self.jurors.table.copy("C"), "scale": np.array([self.jurors.scale])}
        save_file(arrays, folder / _JURORS_FILE)


def read(folder: Path, manifest: Manifest, hardware: Hardware) -> JuryBackend:
    arrays = load_file(folder / _JURORS_FILE)
    if len(arrays["table"]) != len(manifest.annotators):
        raise ValueError("the jurors and the annotators differ in number")
    jurors = Jurors(arrays["table"], float(arrays["scale"][0]))
    if manifest.runtime != "torch":
        from annobert.models.jury.onnx_reader import OnnxReader

        return JuryBackend(OnnxReader.read(folder, manifest), jurors)
    from annobert.models.jury.torch_reader import TorchReader

    return JuryBackend(TorchReader.read(folder, manifest, hardware), jurors)
