"""Answers from the TF-IDF baseline, which needs no PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from annobert.arrays import Floats
from annobert.files import WEIGHTS_FILE
from annobert.inference.contract import TextOnlyBackend
from annobert.inference.manifest import Manifest
from annobert.models.tfidf.classifier import Tfidf
from annobert.settings import Hardware


@dataclass(frozen=True)
class TfidfBackend(TextOnlyBackend):
    model: Tfidf

    def probabilities(self, texts: Sequence[str], contexts: Sequence[str]) -> Floats:
        return self.model.probabilities(texts)

    def write(self, folder: Path) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(self.model).items()}
        save_file(arrays, folder / WEIGHTS_FILE)


def load(folder: Path, manifest: Manifest, hardware: Hardware) -> TfidfBackend:
    return TfidfBackend(Tfidf(**load_file(folder / WEIGHTS_FILE)))
