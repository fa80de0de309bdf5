"""Training the paper's network: every instance's target is its item's gold."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from annobert.arrays import Floats, Ints
from annobert.data.label_words import label_words
from annobert.decision.choosing import HeldOut
from annobert.embeddings.embed import annotator_vectors
from annobert.encoders.pretrained import pretrained_encoder
from annobert.fitting.job import FitJob
from annobert.fitting.loop import fit_network
from annobert.inference.contract import Panel, RowQueries, answer_rows
from annobert.models.annobert.backend import AnnoBERTBackend
from annobert.models.annobert.instances import make_instances
from annobert.models.annobert.network import AnnoBERT


class AnnoBERTTask:
    judged_by = "macro_f1"

    def __init__(self, job: FitJob) -> None:
        (data,), (held_out,), settings = job.training, job.validation, job.settings
        encoder = pretrained_encoder(settings)
        self._encoder, self._held_out, self._settings = encoder, held_out, settings
        self.text, self.words = encoder.text, encoder.words
        words = encoder.text.pieces(label_words(data.classes, data.positive, settings))
        segments = encoder.text.segments(data.texts, data.contexts)
        instances = make_instances(data, settings)
        self.inputs = [
            encoder.text.join(*segments[item], () if label is None else words[label])
            for item, label, _ in instances
        ]
        self.panels = [instance.annotators for instance in instances]
        self.targets = torch.from_numpy(data.gold[[instance.item for instance in instances]])
        self.lengths: Ints = np.array([len(tokens.ids) for tokens in self.inputs])
        self.total_lengths = self.lengths

        vectors: Floats = np.zeros((len(data.annotators), 0))
        if settings.use_annotators:
            vectors = annotator_vectors(data, settings, learnt_size=encoder.width)
        self._annobert = AnnoBERT(
            encoder,
            settings,
            classes=len(data.classes),
            vectors=torch.tensor(vectors, dtype=torch.float32),
            slots=int(data.counts.sum(axis=1).max()),
        )
        self.network: nn.Module = self._annobert

    def instances(self, epoch: int) -> Ints:
        return np.arange(len(self.inputs))

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.network.parameters())}]

    def loss(self, batch: Ints, whole: Ints) -> Tensor:
        padded = self._encoder.text.pad([self.inputs[at] for at in batch])
        logits = self.network(*self._encoder.tensors(padded), [self.panels[at] for at in batch])
        return nn.functional.cross_entropy(logits.float(), self.targets[batch].to(logits.device))

    def validate(self) -> tuple[AnnoBERTBackend, list[HeldOut]]:
        """As the paper does, each item is put to its own annotators."""
        backend, data = (
            AnnoBERTBackend(self._annobert, self._settings.mixed_precision),
            self._held_out,
        )
        everyone = Panel.equal(range(len(data.annotators)))
        (on_items,) = answer_rows(backend, data, [RowQueries.of_items(data, everyone)])
        return backend, [HeldOut(data, on_items)]


make_task = AnnoBERTTask
fit = partial(fit_network, make_task=make_task)
