"""Answers from the LEAM baseline."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from annobert.arrays import Floats
from annobert.encoders.batching import prediction_batches
from annobert.encoders.hardware import choose_device, own_random_state
from annobert.encoders.runner import write_weights
from annobert.encoders.tokens import InputBuilder, Tokens
from annobert.files import WEIGHTS_FILE
from annobert.inference.contract import TextOnlyBackend
from annobert.inference.manifest import Manifest
from annobert.models.leam.network import Leam
from annobert.settings import Hardware


class LeamBackend(TextOnlyBackend):
    def __init__(self, network: Leam, text: InputBuilder) -> None:
        self.network, self.text = network, text

    def logits(self, inputs: Sequence[Tokens]) -> torch.Tensor:
        device = self.network.labels.device
        return self.network(*(torch.from_numpy(part).to(device) for part in self.text.pad(inputs)))

    @torch.inference_mode()
    def probabilities(self, texts: Sequence[str], contexts: Sequence[str]) -> Floats:
        inputs = self.text.encode(texts, contexts)
        answers = np.empty((len(texts), len(self.network.eval().labels)))
        for rows in prediction_batches([len(tokens.ids) for tokens in inputs]):
            logits = self.logits([inputs[row] for row in rows])
            answers[rows] = logits.cpu().double().softmax(dim=-1).numpy()
        return answers

    @property
    def inputs(self) -> InputBuilder:
        return self.text

    def write(self, folder: Path) -> None:
        self.text.write(folder)
        write_weights(self.network, folder)


@own_random_state()
def load(folder: Path, manifest: Manifest, hardware: Hardware) -> LeamBackend:
    weights = load_file(folder / WEIGHTS_FILE)
    network = Leam(weights["words.weight"].clone(), weights["labels"].clone(), dropout=0)
    network.load_state_dict(weights)
    text = InputBuilder.read(folder, 0, manifest.settings)
    return LeamBackend(network.to(choose_device(hardware.device)), text)
