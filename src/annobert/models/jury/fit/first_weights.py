"""The weights that training begins from: fresh heads and annotators, or another jury's."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from annobert.annotators.peers import Peers, leaning_directions
from annobert.core.fit_job import FitJob
from annobert.data.coded import Coded
from annobert.data.label_words import label_words
from annobert.models.jury.fit.mixing import fit_mix, sample_for_a_mix, scores_of_questions
from annobert.models.jury.fit.probing import (
    JUROR_PENALTY,
    Probed,
    best_spread,
    fit_probe,
    pooled_states,
    views_of,
)
from annobert.models.jury.fit.wording import with_likeness
from annobert.models.jury.run.backend import jury_of, state_reader
from annobert.models.jury.run.jurors import RANK, WindowFeatures, default_pooling
from annobert.models.jury.run.torch_reader import JuryNetwork
from annobert.models.jury.run.weights import EARLY_LAYERS, ENCODER, Weights, with_early_states
from annobert.networks.encoder import Encoder, blank_encoder
from annobert.settings import Settings
from annobert.stats.regression import fit_softmax
from annobert.support.arrays import Floats
from annobert.text.tokens import InputBuilder

# This speeds up the annotators' weights, which otherwise learn only once the encoder has
# overfitted.
_WEIGHT_GAIN = 4.0
# A probe gains little from more items than this, and fine-tuning reads them all.
_ITEMS_FOR_A_PROBE = 20_000


class JurorTable(nn.Module):
    """A row for each annotator: a bias for each class, then a weight for each direction.

    The weights are shared between questions, each of which has its own directions.

    With `known` vectors (CTR's, say), a row is a linear map of those plus, unless `frozen`,
    a part of its own. That part is held near zero, and so the row near its `prior`.
    """

    known: Tensor
    prior: Tensor

    def __init__(self, known: Tensor, *, classes: int, frozen: bool) -> None:
        super().__init__()
        centred = known - known.mean(dim=0)
        self.register_buffer("known", centred / centred.norm(dim=1).mean().clamp(min=1e-6))
        self.register_buffer("prior", torch.zeros(len(known), classes + RANK))
        self.map = nn.Parameter(torch.zeros(known.shape[1], classes + RANK))
        # The directions start at zero, so their gradient is zero unless these weights are not.
        own = torch.cat([torch.zeros(len(known), classes), 0.3 * torch.randn(len(known), RANK)], 1)
        self.own = nn.Parameter(torch.zeros_like(own) if frozen else own, requires_grad=not frozen)

    def forward(self) -> Tensor:
        rows = self.own + self.known @ self.map
        return self.prior + torch.cat([rows[:, :-RANK], _WEIGHT_GAIN * rows[:, -RANK:]], dim=1)


def head_rows(reader: JuryNetwork) -> tuple[torch.Tensor, torch.Tensor]:
    """Views of the head's weights and biases, by row of features and then by class."""
    head = reader.head
    return head.weight.data.view(2 + RANK, reader.classes, -1), head.bias.data.view(2 + RANK, -1)


@torch.no_grad()
def start_head(reader: JuryNetwork, columns: slice, data: Coded, settings: Settings) -> None:
    """One question's head, from its classes' frequencies and, if asked, their label words."""
    weight, bias = (rows[:, columns] for rows in head_rows(reader))
    votes = np.bincount(data.vote_label, data.vote_weight, len(data.classes))
    log_frequency = torch.from_numpy(votes + 1.0).log()
    weight[2:], bias[2:] = 0, 0
    bias[:2] = log_frequency - log_frequency.mean()
    if settings.label_text:
        encoder, words = reader.encoder, label_words(data.classes, data.positive, settings)
        ids, segments = encoder.tensors(
            encoder.text.pad(encoder.text.encode(words, [""] * len(words)))
        )
        states = encoder.eval()(ids, segments) * (segments > 0)[..., None]
        meanings = nn.functional.normalize(states.sum(dim=1), dim=1)
        weight[:2] = nn.functional.normalize(meanings - meanings.mean(dim=0), dim=1) / 2


def relative_biases(data: Coded, prior: Floats) -> Floats:
    """Each annotator's bias beyond their `prior`, relative to the others on the same items.

    A run has too few steps to learn these from zero, and the directions would absorb them.
    """
    peers, classes = Peers(data.with_known_voters()), len(data.classes)
    biases, logits = np.zeros((len(data.annotators), classes)), np.log(peers.expected)
    for annotator, votes in peers.votes_of.items():
        biases[annotator] = fit_softmax(
            logits[votes] + prior[annotator],
            np.zeros((len(votes), 0, classes)),
            peers.label[votes],
            mean=np.zeros(classes),
            covariance=np.eye(classes) / (2 * JUROR_PENALTY),
        )
    return biases


class Slopes(NamedTuple):
    """What a probe added to some columns of the head, about the `centre` of its texts' states."""

    columns: slice
    weight: Floats
    centre: Floats

    def take_from(self, reader: JuryNetwork) -> None:
        weight, bias = (rows[:2, self.columns] for rows in head_rows(reader))
        weight -= weight.new_tensor(self.weight)
        bias += bias.new_tensor(self.weight @ self.centre)


class Start:
    """Another jury's encoder, heads and annotators, for a job to take over."""

    def __init__(self, job: FitJob) -> None:
        assert job.start is not None
        rules = {name: rule for name, rule in job.rules.items() if name not in job.inherited}
        start, self._likenesses = with_likeness(job.start, rules, job.training[0].texts)
        self._manifest, self._backend = start.manifest, jury_of(start, "started from")
        self._inherited = {name: job.start.names.index(name) for name in job.inherited}
        stored = self._backend.reader.weights()
        branches = (stored.branch(at) for at in range(len(stored.classes)))
        weights = Weights.of_branches(
            stored.config, [with_early_states(stored.config, one) for one in branches]
        )
        # Training carries on from the latest branch that any of its questions was on.
        used = (
            weights.branches_of(self._backend.jurors[at].columns) for at in self._inherited.values()
        )
        self._arrays = weights.branch(max(chain.from_iterable(used), default=0))
        self._config, self._heads = weights.config, weights.heads()
        self.early_layers = self._arrays[EARLY_LAYERS]
        self._hardware = job.settings.hardware
        # Folds and questions share these states of each text's windows.
        self._states: dict[tuple[str, str], Floats] = {}

    def encoder(self, settings: Settings) -> Encoder:
        """A copy, which reads texts and freezes layers by the new settings."""
        encoder = blank_encoder(self._config, self._backend.inputs.tokenizer, settings)
        encoder.model.load_state_dict(
            {
                name.removeprefix(ENCODER): torch.tensor(value)
                for name, value in self._arrays.items()
                if name.startswith(ENCODER)
            }
        )
        return encoder

    @torch.no_grad()
    def set_head(self, reader: JuryNetwork, table: JurorTable, columns: slice, data: Coded) -> None:
        """An inherited question keeps its head and annotators. Another mixes the start's heads."""
        weight, bias = (rows[:, columns] for rows in head_rows(reader))
        old_weight, old_bias = (rows.astype(float) for rows in self._heads)
        if reader.queries is not None and "queries" in self._arrays:
            reader.queries.copy_(torch.tensor(self._arrays["queries"]))
        if (at := self._inherited.get(data.question)) is None:
            items, weights = sample_for_a_mix(data)
            read = self._backend.read(
                [data.texts[i] for i in items], [data.contexts[i] for i in items]
            )
            likeness = self._likenesses.get(data.question)
            scores = scores_of_questions(self._manifest, self._backend.jurors, read, data, likeness)
            mix = fit_mix(scores, data, items, weights)
            weight[:2] = torch.from_numpy(mix.columns.T @ old_weight[1])
            bias[:2] = torch.from_numpy(old_bias[1] @ mix.columns + mix.bias)
            return

        question, jurors = self._manifest.questions[at], self._backend.jurors[at]
        order = [question.classes.index(name) for name in data.classes]
        mapping, usual = (
            jurors.columns[:, order],
            jurors.table[list(question.population)].mean(axis=0),
        )
        places = pd.Index(data.annotators).get_indexer(self._manifest.annotators)
        kept, rows = places[places >= 0], jurors.table[places >= 0]
        if not table.prior[:, -RANK:].any():
            table.prior[:, -RANK:] = torch.from_numpy(usual[-RANK:])
            table.prior[kept, -RANK:] = torch.from_numpy(rows[:, -RANK:]).float()
        # Questions share the annotators' weights, which calibration had scaled for each apart.
        shared = table.prior[kept, -RANK:].double().numpy().ravel()
        ratio = shared @ rows[:, -RANK:].ravel() / max(shared @ shared, 1e-12)
        scales = np.array([jurors.scale] * 2 + [ratio] * RANK)[:, None]
        taken = [1, *range(1, 2 + RANK)]
        weight.copy_(torch.from_numpy(scales[..., None] * (mapping.T @ old_weight[taken])))
        bias.copy_(torch.from_numpy(scales * (old_bias[taken] @ mapping)))
        bias[:2] += torch.from_numpy(usual[order]).float()
        table.prior[kept, columns] = torch.from_numpy(rows[:, order] - usual[order]).float()
        table.own.data[kept, columns], table.own.data[kept, -RANK:] = 0, 0

    @torch.no_grad()
    def add_probe(
        self,
        reader: JuryNetwork,
        table: JurorTable,
        columns: slice,
        data: Coded,
        own_items: int,
        inputs: InputBuilder,
    ) -> Slopes | None:
        """A new question's head gains a probe of the start's states, fitted with the annotators.

        `data` has the job's own items, and then any rehearsed cases. Questions share the
        annotators' weights, so only the first may set those.
        """
        if data.question in self._inherited:
            return None
        weight, bias = (rows[:, columns].numpy() for rows in head_rows(reader))
        items = np.flatnonzero(data.is_labelled)
        items = items[:: 1 + len(items) // _ITEMS_FOR_A_PROBE]
        read = self._read_states(inputs, [(data.texts[at], data.contexts[at]) for at in items])
        states = pooled_states(read, read.values @ weight[1].T, default_pooling(data))
        probed = Probed(items, states, states @ weight[1].T + bias[1])
        leaning, is_free = leaning_directions(data), table.own.requires_grad
        has_views = is_free and not self._inherited and not columns.start and len(leaning) == 1
        centre, views = states.mean(axis=0), views_of(states) if has_views else None
        biases = table.prior[:, columns].double().numpy() if is_free else None
        spread = best_spread(probed, data, own_items)
        seen = None if views is None else (states - centre) @ views
        probe = fit_probe(probed, data, spread, biases, seen)
        weight[:2] += probe.weight
        bias[:2] += probe.bias
        if is_free:
            table.own[:, columns] = torch.from_numpy(probe.rows[:, :-RANK])
        if views is not None:
            table.own[:, -RANK:] = torch.from_numpy(probe.rows[:, -RANK:])
            weight[2:] = views.T[:, None] * leaning.T / _WEIGHT_GAIN
            bias[2:] = -weight[2:] @ centre
        return Slopes(columns, probe.weight, centre)

    def _read_states(self, inputs: InputBuilder, texts: list[tuple[str, str]]) -> WindowFeatures:
        if new := [pair for pair in dict.fromkeys(texts) if pair not in self._states]:
            reader = state_reader(self._config, self._arrays, inputs, self._hardware)
            values, counts = reader(*zip(*new, strict=True))
            parts = np.split(values.astype(np.float32), counts.cumsum()[:-1])
            self._states.update(zip(new, parts, strict=True))
        kept = [self._states[pair] for pair in texts]
        return WindowFeatures(np.concatenate(kept), np.array([len(own) for own in kept]))
