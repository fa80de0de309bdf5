"""The LEAM baseline's network, and its answers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from annobert.core.contract import TextOnlyBackend
from annobert.core.manifest import Manifest
from annobert.networks.hardware import choose_device, own_random_state
from annobert.networks.running import write_weights
from annobert.settings import Hardware
from annobert.support.arrays import Floats
from annobert.support.files import WEIGHTS_FILE
from annobert.text.batching import prediction_batches
from annobert.text.tokens import InputBuilder, Tokens

_WINDOW = 5
_HIDDEN = 300


class Leam(nn.Module):
    def __init__(self, words: Tensor, labels: Tensor, *, dropout: float) -> None:
        super().__init__()
        classes, width = labels.shape
        self.words = nn.Embedding.from_pretrained(words, freeze=False)
        self.labels = nn.Parameter(labels)
        self.phrases = nn.Conv1d(classes, classes, _WINDOW, padding="same")
        self.classifier = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(width, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, classes)
        )

    def forward(self, ids: Tensor, segments: Tensor) -> Tensor:
        is_word = segments > 0
        vectors = self.words(ids) * is_word[..., None]
        likeness = functional.normalize(vectors, dim=-1) @ functional.normalize(self.labels).T
        salience = self.phrases(likeness.transpose(1, 2)).relu().amax(dim=1).float()
        attention = salience.masked_fill(~is_word, -1e30).softmax(dim=1)
        return self.classifier((attention[..., None] * vectors).sum(dim=1))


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
