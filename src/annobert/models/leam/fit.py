"""Training LEAM on gold, with a second loss that classifies each label's own vector."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from annobert.core.fit_job import FitJob
from annobert.core.thresholds import HeldOut
from annobert.data.label_words import label_words
from annobert.models.leam.run import Leam, LeamBackend
from annobert.models.leam.word_vectors import read_word_vectors
from annobert.networks.encoder import pretrained_encoder
from annobert.networks.epochs import fit_network
from annobert.support.arrays import Ints
from annobert.text.tokens import InputBuilder


class LeamTask:
    judged_by = "macro_f1"

    def __init__(self, job: FitJob) -> None:
        (data,), (held_out,), settings = job.training, job.validation, job.settings
        self._data, self._held_out, self._settings = data, held_out, settings
        names = label_words(data.classes, data.positive, settings)
        if settings.word_vectors:
            path = Path(settings.word_vectors).expanduser()
            tokenizer, vectors = read_word_vectors(path, [*data.texts, *names])
            words = torch.from_numpy(vectors)
        else:
            encoder = pretrained_encoder(settings)
            tokenizer, words = (
                encoder.text.tokenizer,
                encoder.words.weight.data,
            )
        self.text = InputBuilder(tokenizer, 0, settings)
        labels = torch.stack([words[ids or [0]].mean(dim=0) for ids in self.text.pieces(names)])
        # Noise breaks the symmetry between labels whose words are both unknown.
        leam = Leam(
            words, labels + 0.01 * words.std() * torch.randn_like(labels), dropout=settings.dropout
        )
        leam.words.requires_grad_(settings.train_word_embeddings)
        self.network: nn.Module = leam
        self._backend = LeamBackend(leam, self.text)
        self.inputs = self.text.encode(data.texts, data.contexts)
        self.lengths: Ints = np.array([len(tokens.ids) for tokens in self.inputs])
        self.total_lengths = self.lengths

    def instances(self, epoch: int) -> Ints:
        return np.flatnonzero(self._data.gold >= 0)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.network.parameters())}]

    def loss(self, batch: Ints, whole: Ints) -> Tensor:
        leam = self._backend.network
        logits = self._backend.logits([self.inputs[at] for at in batch]).float()
        on_gold = cross_entropy(
            logits, torch.as_tensor(self._data.gold[batch], device=logits.device)
        )
        own_classes = torch.arange(len(leam.labels), device=logits.device)
        return on_gold + cross_entropy(leam.classifier(leam.labels).float(), own_classes)

    def validate(self) -> tuple[LeamBackend, list[HeldOut]]:
        data = self._held_out
        probabilities = self._backend.probabilities(data.texts, data.contexts)
        return self._backend, [HeldOut(data, probabilities)]


make_task = LeamTask
fit = partial(fit_network, make_task=make_task)
