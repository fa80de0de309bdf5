"""A jury's reader, run by PyTorch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file

from annobert.arrays import Floats
from annobert.encoders.encoder import saved_encoder
from annobert.encoders.hardware import choose_device
from annobert.encoders.runner import EncoderRunner, write_network
from annobert.inference.contract import ENCODER_FOLDER, WEIGHTS_FILE
from annobert.inference.manifest import Manifest
from annobert.models.jury.network import RANK, JuryReader
from annobert.settings import Hardware


class TorchReader:
    def __init__(self, network: JuryReader, mixed_precision: str) -> None:
        self.network = network
        self._runner = EncoderRunner(network.encoder, mixed_precision)

    @classmethod
    def read(cls, folder: Path, manifest: Manifest, hardware: Hardware) -> Self:
        network = JuryReader(
            saved_encoder(folder / ENCODER_FOLDER, manifest.settings),
            classes=len(manifest.classes),
            attends=manifest.settings.fusion_layers > 0,
        )
        network.load_state_dict(load_file(folder / WEIGHTS_FILE))
        return cls(network.to(choose_device(hardware.device)), hardware.mixed_precision)

    @torch.inference_mode()
    def features(self, texts: Sequence[str], contexts: Sequence[str]) -> Floats:
        network = self.network.eval()
        features = np.empty((len(texts), 1 + RANK, network.classes))
        for rows, states, segments in self._runner.states(texts, contexts):
            # The first row, gold's, only helps in training.
            features[rows] = network.summarise(states, segments)[:, 1:].cpu().numpy()
        return features

    def write(self, folder: Path) -> None:
        write_network(self.network, self.network.encoder, folder)
