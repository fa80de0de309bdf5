"""Answers from the BERT and CrowdLayer baselines."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from annobert.arrays import Floats
from annobert.encoders.encoder import saved_encoder
from annobert.encoders.hardware import choose_device, own_random_state
from annobert.encoders.runner import EncoderRunner, write_network
from annobert.encoders.tokens import ENCODER_FOLDER, InputBuilder
from annobert.files import WEIGHTS_FILE
from annobert.inference.contract import TextOnlyBackend
from annobert.inference.manifest import Manifest
from annobert.models.bert.network import Classifier
from annobert.settings import Hardware


class ClassifierBackend(TextOnlyBackend):
    def __init__(self, network: Classifier, mixed_precision: str) -> None:
        self._network = network
        self._runner = EncoderRunner(network.encoder, mixed_precision)

    @torch.inference_mode()
    def probabilities(self, texts: Sequence[str], contexts: Sequence[str]) -> Floats:
        network = self._network.eval()
        answers = np.empty((len(texts), network.output.out_features))
        for rows, states, _ in self._runner.states(self.inputs.encode(texts, contexts)):
            answers[rows] = network.classify(states).cpu().double().softmax(dim=-1).numpy()
        return answers

    @property
    def inputs(self) -> InputBuilder:
        return self._network.encoder.text

    def write(self, folder: Path) -> None:
        write_network(self._network, self._network.encoder, folder)


@own_random_state()
def load(folder: Path, manifest: Manifest, hardware: Hardware) -> ClassifierBackend:
    encoder = saved_encoder(folder / ENCODER_FOLDER, manifest.settings)
    network = Classifier(encoder, classes=len(manifest.questions[0].classes), dropout=0)
    network.load_state_dict(load_file(folder / WEIGHTS_FILE))
    return ClassifierBackend(network.to(choose_device(hardware.device)), hardware.mixed_precision)
