"""A jury's reader as a PyTorch network, for training and for a GPU."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from annobert.models.jury.run.jurors import RANK
from annobert.models.jury.run.weights import EARLY_LAYERS, Arrays, Weights
from annobert.networks.encoder import Encoder, blank_encoder
from annobert.networks.hardware import choose_device, own_random_state, to_device
from annobert.networks.running import token_states
from annobert.settings import Hardware
from annobert.support.arrays import Floats
from annobert.text.tokens import InputBuilder, Tokens


class JuryNetwork(nn.Module):
    """For each text, 2 + RANK rows of logits: gold's, everyone's, then the directions.

    An annotator's logits are everyone's, plus their bias, plus their own mix of the directions.
    With `attends`, each row has its own attention over the tokens, so that an annotator's mix
    also decides which words they heed. Otherwise all rows are means over the text's tokens.
    """

    def __init__(
        self, encoder: Encoder, *, classes: int, attends: bool, early: Floats | None = None
    ) -> None:
        super().__init__()
        self.encoder, self.classes = encoder, classes
        if early is not None:
            encoder.early_layers = int(early[0])
            self.register_buffer(EARLY_LAYERS, torch.tensor(early))
        self.head = nn.Linear(encoder.width * (1 if early is None else 2), (2 + RANK) * classes)
        self.queries = nn.Parameter(torch.zeros(encoder.width, 2 + RANK)) if attends else None

    def forward(self, ids: Tensor, segments: Tensor) -> Tensor:
        return self.summarise(self.encoder(ids, segments).float(), segments)

    def summarise(self, states: Tensor, segments: Tensor) -> Tensor:
        in_text = (segments == 1)[:, :, None]
        with torch.autocast(states.device.type, enabled=False):
            if self.queries is None:
                mean = (states * in_text).sum(dim=1) / in_text.sum(dim=1).clamp(min=1)
                return self.head(mean).unflatten(-1, (2 + RANK, -1))
            scores = states[..., : len(self.queries)] @ self.queries
            attention = scores.masked_fill(~in_text, -1e30).softmax(dim=1)
            logits = self.head(states).unflatten(-1, (2 + RANK, -1))
            return (attention[..., None] * logits).sum(dim=1)


def network_of(config: dict[str, Any], arrays: Arrays, inputs: InputBuilder) -> JuryNetwork:
    encoder = blank_encoder(config, inputs.tokenizer, inputs.settings)
    classes = len(arrays["head.bias"]) // (2 + RANK)
    network = JuryNetwork(
        encoder, classes=classes, attends="queries" in arrays, early=arrays.get(EARLY_LAYERS)
    )
    network.load_state_dict({name: torch.tensor(value) for name, value in arrays.items()})
    return network


class TorchReader:
    """Runs a network for each branch of the weights."""

    def __init__(self, networks: Sequence[JuryNetwork], mixed_precision: str) -> None:
        self.networks, self._mixed_precision = networks, mixed_precision

    @classmethod
    @own_random_state()
    def of_weights(cls, weights: Weights, inputs: InputBuilder, hardware: Hardware) -> Self:
        device = choose_device(hardware.device)
        branches = map(weights.branch, range(len(weights.classes)))
        networks = [network_of(weights.config, arrays, inputs) for arrays in branches]
        return cls([to_device(one, device) for one in networks], hardware.mixed_precision)

    @property
    def inputs(self) -> InputBuilder:
        return self.networks[0].encoder.text

    def run(self, windows: Sequence[Tokens]) -> Floats:
        return np.concatenate([self._run(one.eval(), windows) for one in self.networks], axis=2)

    @torch.inference_mode()
    def _run(self, network: JuryNetwork, windows: Sequence[Tokens]) -> Floats:
        features = np.empty((len(windows), 1 + RANK, network.classes))
        for rows, states, segments in token_states(network.encoder, windows, self._mixed_precision):
            # The first row, gold's, only helps in training.
            features[rows] = network.summarise(states, segments)[:, 1:].cpu().numpy()
        return features

    def weights(self) -> Weights:
        branches = [
            {name: value.cpu().float().numpy() for name, value in one.state_dict().items()}
            for one in self.networks
        ]
        return Weights.of_branches(self.networks[0].encoder.config_values(), branches)

    def write(self, folder: Path) -> None:
        self.inputs.write(folder)
        self.weights().write(folder)
