"""A jury's reader, run by PyTorch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file

from annobert.arrays import Floats
from annobert.encoders.encoder import saved_encoder
from annobert.encoders.hardware import choose_device, own_random_state
from annobert.encoders.runner import EncoderRunner, write_network
from annobert.encoders.tokens import ENCODER_FOLDER, InputBuilder, Tokens
from annobert.files import WEIGHTS_FILE
from annobert.inference.manifest import Manifest
from annobert.models.jury import deltas
from annobert.models.jury.jurors import RANK
from annobert.models.jury.network import JuryReader
from annobert.settings import Hardware


class TorchReader:
    def __init__(self, network: JuryReader, mixed_precision: str) -> None:
        self.network = network
        self._runner = EncoderRunner(network.encoder, mixed_precision)

    @classmethod
    @own_random_state()
    def read(cls, folder: Path, manifest: Manifest, hardware: Hardware) -> Self:
        weights = load_file(folder / WEIGHTS_FILE)
        if manifest.base is None:
            encoder = saved_encoder(folder / ENCODER_FOLDER, manifest.settings)
        else:
            encoder = deltas.base_encoder(manifest.base, folder, manifest.settings)
            weights = deltas.restored(weights, manifest.base)
        network = JuryReader(
            encoder, classes=len(weights["head.bias"]) // (2 + RANK), attends="queries" in weights
        )
        network.load_state_dict(weights)
        return cls(network.to(choose_device(hardware.device)), hardware.mixed_precision)

    @property
    def inputs(self) -> InputBuilder:
        return self.network.encoder.text

    @torch.inference_mode()
    def run(self, windows: Sequence[Tokens]) -> Floats:
        network = self.network.eval()
        features = np.empty((len(windows), 1 + RANK, network.classes))
        # The first row, gold's, only helps in training.
        read = [
            (rows, network.summarise(states, segments)[:, 1:])
            for rows, states, segments in self._runner.states(windows)
        ]
        if read:  # Copied back once, so that a GPU does not wait after each batch.
            order, values = zip(*read, strict=True)
            features[np.concatenate(order)] = torch.cat(values).cpu().numpy()
        return features

    def write(self, folder: Path) -> None:
        write_network(self.network, self.network.encoder, folder)
