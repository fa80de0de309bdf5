"""Training the paper's network on gold, with each item's annotators and label words."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from annobert.annotators.embed import annotator_vectors
from annobert.core.contract import Panel, RowQueries, answer_rows
from annobert.core.fit_job import FitJob
from annobert.core.thresholds import HeldOut
from annobert.data.coded import Coded
from annobert.data.label_words import label_words
from annobert.models.annobert.network import AnnoBERT
from annobert.models.annobert.run import AnnoBERTBackend
from annobert.networks.encoder import pretrained_encoder
from annobert.networks.epochs import fit_network
from annobert.settings import Settings
from annobert.support.arrays import Floats, Ints


class Instance(NamedTuple):
    item: int
    label: int | None
    annotators: list[int]


def make_instances(data: Coded, settings: Settings) -> list[Instance]:
    """An item without gold gives no instance. Without label text, any other gives one."""
    instances = []
    for item, votes in enumerate(data.votes_of_item):
        if data.gold[item] < 0:
            continue
        voters, given = data.vote_annotator[votes], data.vote_label[votes]
        if not settings.label_text:
            instances.append(Instance(item, None, sorted(voters.tolist())))
            continue
        received = sorted(set(given.tolist())) or [int(data.gold[item])]
        for label in range(len(data.classes)) if settings.instances == "per_class" else received:
            instances.append(Instance(item, label, sorted(voters[given == label].tolist())))
    return instances


class AnnoBERTTask:
    judged_by = "macro_f1"

    def __init__(self, job: FitJob) -> None:
        (data,), (held_out,), settings = job.training, job.validation, job.settings
        encoder = pretrained_encoder(settings)
        self._encoder, self._held_out, self._settings = encoder, held_out, settings
        self.text = encoder.text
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
        (on_items,) = answer_rows(backend.answer, data, [RowQueries.of_items(data, everyone)])
        return backend, [HeldOut(data, on_items)]


make_task = AnnoBERTTask
fit = partial(fit_network, make_task=make_task)
