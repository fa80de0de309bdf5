"""Training a jury: every vote as its own annotator's, and gold where there is one."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from annobert.annotators.peers import Peers
from annobert.arrays import Bools, Floats, Ints
from annobert.data.coded import Coded
from annobert.data.label_words import label_words
from annobert.decision.choosing import Validation, validate
from annobert.embeddings.embed import annotator_vectors
from annobert.encoders.encoder import Encoder
from annobert.inference.contract import Panel, RowQueries
from annobert.models.jury.backend import JuryBackend
from annobert.models.jury.jurors import Jurors
from annobert.models.jury.network import RANK, JurorTable, JuryReader
from annobert.models.jury.torch_reader import TorchReader
from annobert.settings import Settings
from annobert.stats.regression import fit_softmax

_HEAD_RATE = 5e-4
_JUROR_RATE = 5e-3
_GOLD_WEIGHT = 0.5
# A Gaussian prior on each annotator's row, which holds those with few votes near the population.
_JUROR_PENALTY = 4.0
# How far calibration may be expected to move a scale or a class's offset.
_CALIBRATION_SPREAD = 0.5


class JuryTask:
    judged_by = "vote_loss"

    def __init__(self, encoder: Encoder, data: Coded, held_out: Coded, settings: Settings) -> None:
        self._encoder, self._data, self._held_out = encoder, data, held_out
        self._settings, self.text, self.words = settings, encoder.text, encoder.words
        self.inputs = encoder.text.encode(data.texts, data.contexts)
        self.lengths: Ints = np.array([len(tokens.ids) for tokens in self.inputs])

        classes = len(data.classes)
        self._reader = JuryReader(encoder, classes=classes, attends=settings.fusion_layers > 0)
        known: Floats = np.zeros((len(data.annotators), 0))
        if settings.use_annotators and settings.embedding != "learnt":
            known = annotator_vectors(data, settings, learnt_size=0)
        self._jurors = JurorTable(
            torch.tensor(known, dtype=torch.float32),
            classes=classes,
            frozen=settings.embedding_is_frozen or not settings.use_annotators,
        )
        self.network: nn.Module = nn.ModuleList([self._reader, self._jurors])

        is_easy = _easy_items(data)
        self._hard = np.flatnonzero(~is_easy)
        self._easy = np.random.default_rng(settings.seed).permutation(np.flatnonzero(is_easy))
        # Never fewer than the rest, so that balanced data is read whole.
        wanted = max(math.ceil(settings.easy_share * len(self._easy)), len(self._hard))
        self._easy_in_epoch = min(wanted, len(self._easy))
        # Half of the way, in logarithms, to standing for those not read. Calibration does the rest.
        easy_weight = math.sqrt(len(self._easy) / max(self._easy_in_epoch, 1))
        self._weights = np.where(is_easy, easy_weight, 1.0)
        self._weights /= self._weights[self.instances(0)].mean()
        self._start_head()
        if self._jurors.own.requires_grad:
            self._jurors.own.data[:, :classes] = torch.from_numpy(_leanings(data))

    @torch.no_grad()
    def _start_head(self) -> None:
        """Start from the classes' frequencies and, if asked, from their label words."""
        data, encoder, head = self._data, self._encoder, self._reader.head
        classes = len(data.classes)
        log_frequency = torch.from_numpy(data.counts.sum(axis=0) + 1.0).log()
        head.weight[2 * classes :], head.bias[2 * classes :] = 0, 0
        head.bias[: 2 * classes] = (log_frequency - log_frequency.mean()).repeat(2)
        if self._settings.label_text:
            words = label_words(data.classes, data.positive, self._settings)
            ids, segments = encoder.tensors(
                encoder.text.pad(encoder.text.encode(words, [""] * classes))
            )
            states = encoder.eval()(ids, segments) * (segments > 0)[..., None]
            meanings = nn.functional.normalize(states.sum(dim=1), dim=1)
            contrasts = nn.functional.normalize(meanings - meanings.mean(dim=0), dim=1)
            head.weight[: 2 * classes] = contrasts.repeat(2, 1) / 2

    def instances(self, epoch: int) -> Ints:
        """Every other item, and the easy ones by turns."""
        turn = np.arange(epoch * self._easy_in_epoch, (epoch + 1) * self._easy_in_epoch)
        return np.concatenate([self._hard, self._easy.take(turn, mode="wrap")])

    def parameter_groups(self) -> list[dict[str, Any]]:
        head = [p for name, p in self._reader.named_parameters() if not name.startswith("encoder")]
        return [
            {"params": list(self._encoder.parameters())},
            {"params": head, "lr": _HEAD_RATE},
            {"params": list(self._jurors.parameters()), "lr": _JUROR_RATE},
        ]

    def loss(self, batch: Ints) -> Tensor:
        data, encoder = self._data, self._encoder
        read = self._reader(*encoder.tensors(encoder.text.pad([self.inputs[at] for at in batch])))

        def tensor(values: Any) -> Tensor:
            return torch.as_tensor(values, device=read.device)

        votes, owners = data.votes_of_batch(batch)
        places = tensor(owners)
        weights, gold = tensor(self._weights[batch].astype(np.float32)), tensor(data.gold[batch])
        with torch.autocast(read.device.type, enabled=False):
            rows = self._jurors(tensor(data.vote_annotator[votes]))
            bias, mix = rows.tensor_split([len(data.classes)], dim=1)
            of_vote = read.index_select(0, places)
            logits = of_vote[:, 1] + bias + (mix[:, :, None] * of_vote[:, 2:]).sum(dim=1)
            on_votes = self._losses(logits, tensor(data.vote_label[votes])) * weights[places]
            on_gold = self._losses(read[:, 0], gold.clamp(min=0)) * weights * (gold >= 0)
        penalty = _JUROR_PENALTY * self._jurors.own.square().sum() / len(data.vote_item)
        return on_votes.sum() / max(len(votes), 1) + _GOLD_WEIGHT * on_gold.mean() + penalty

    def _losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Cross-entropy and, on a scale, the ranked probability score: near misses cost less."""
        losses = nn.functional.cross_entropy(logits, labels, reduction="none")
        if self._data.ordered:
            gaps = logits.softmax(dim=1) - nn.functional.one_hot(labels, logits.shape[1])
            losses = losses + gaps.cumsum(dim=1).square().sum(dim=1)
        return losses

    def validate(self) -> tuple[JuryBackend, Validation]:
        data = self._held_out
        with torch.no_grad():
            everyone = torch.arange(len(data.annotators), device=self._jurors.own.device)
            raw = Jurors(self._jurors(everyone).cpu().double().numpy(), scale=1.0)
        reader = TorchReader(self._reader, self._settings.mixed_precision)
        features = reader.features(data.texts, data.contexts)
        jurors = _calibrated(raw, features, data)
        population = Panel.equal(range(len(data.annotators)))
        survey = RowQueries.of_votes(data, population)
        answers = [jurors.shares(features[rows], panel) for rows, panel in survey.questions]
        on_votes = survey.gather(answers, len(data.classes))
        on_items = jurors.shares(features, population)
        return JuryBackend(reader, jurors), validate(data, self._settings, on_items, on_votes)


def _leanings(data: Coded) -> Floats:
    """Each annotator's bias beside the others on the same items.

    A run has too few steps to learn these from nothing, and the directions would stand in for them.
    """
    peers, classes = Peers(data), len(data.classes)
    leanings, logits = np.zeros((len(data.annotators), classes)), np.log(peers.expected)
    for annotator, votes in peers.votes_of.items():
        leanings[annotator] = fit_softmax(
            logits[votes],
            np.zeros((len(votes), 0, classes)),
            peers.label[votes],
            mean=np.zeros(classes),
            covariance=np.eye(classes) / (2 * _JUROR_PENALTY),
        )
    return leanings


def _easy_items(data: Coded) -> Bools:
    """Those that everyone put in the commonest class. With a rare class, that is most of them."""
    commonest = data.counts.sum(axis=0).argmax()
    return (data.shares[:, commonest] == 1) & (data.gold == commonest)


def _calibrated(jurors: Jurors, features: Floats, data: Coded) -> Jurors:
    """Refit, to held-out votes, each class's offset and how much each part of a logit counts."""
    classes = len(data.classes)
    of_vote = features[data.vote_item]
    parts = np.stack([of_vote[:, 0], *jurors.personal_logits(of_vote, data.vote_annotator)], axis=1)
    fitted = fit_softmax(
        np.zeros((len(parts), classes)),
        parts,
        data.vote_label,
        mean=np.array([0.0] * classes + [1, 1, 1]),
        covariance=_CALIBRATION_SPREAD**2 * np.eye(classes + 3),
    )
    shared_scale, bias_scale, weight_scale = np.maximum(fitted[classes:], 0.05)
    table = jurors.table * np.repeat([bias_scale, weight_scale], [classes, RANK])
    table[:, :classes] += fitted[:classes]
    return Jurors(table, float(shared_scale))
