"""The plain classifier, and answers from the BERT and CrowdLayer baselines."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from annobert.core.contract import TextOnlyBackend
from annobert.core.manifest import Manifest
from annobert.models.annobert.network import initialise_like_bert
from annobert.networks.encoder import Encoder, saved_encoder
from annobert.networks.hardware import choose_device, own_random_state, to_device
from annobert.networks.running import token_states, write_network
from annobert.settings import Hardware
from annobert.support.arrays import Floats
from annobert.support.files import WEIGHTS_FILE
from annobert.text.tokens import InputBuilder


class Classifier(nn.Module):
    def __init__(self, encoder: Encoder, *, classes: int, dropout: float) -> None:
        super().__init__()
        self.encoder = encoder
        self.pooler = nn.Linear(encoder.width, encoder.width)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(encoder.width, classes)
        for module in (self.pooler, self.output):
            initialise_like_bert(module)

    def forward(self, ids: Tensor, segments: Tensor) -> Tensor:
        return self.classify(self.encoder(ids, segments))

    def classify(self, states: Tensor) -> Tensor:
        return self.output(self.dropout(self.pooler(states[:, 0]).tanh()))


class ClassifierBackend(TextOnlyBackend):
    def __init__(self, network: Classifier, mixed_precision: str) -> None:
        self._network = network
        self._mixed_precision = mixed_precision

    @torch.inference_mode()
    def probabilities(self, texts: Sequence[str], contexts: Sequence[str]) -> Floats:
        network = self._network.eval()
        inputs = self.inputs.encode(texts, contexts)
        answers = np.empty((len(texts), network.output.out_features))
        for rows, states, _ in token_states(network.encoder, inputs, self._mixed_precision):
            answers[rows] = network.classify(states).cpu().double().softmax(dim=-1).numpy()
        return answers

    @property
    def inputs(self) -> InputBuilder:
        return self._network.encoder.text

    def write(self, folder: Path) -> None:
        write_network(self._network, self._network.encoder, folder)


@own_random_state()
def load(folder: Path, manifest: Manifest, hardware: Hardware) -> ClassifierBackend:
    encoder = saved_encoder(folder, manifest.settings)
    network = Classifier(encoder, classes=len(manifest.questions[0].classes), dropout=0)
    network.load_state_dict(load_file(folder / WEIGHTS_FILE))
    return ClassifierBackend(
        to_device(network, choose_device(hardware.device)), hardware.mixed_precision
    )
