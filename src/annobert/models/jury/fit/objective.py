"""A jury's loss: every vote as its own annotator's, and gold where there is one."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from annobert import ready
from annobert.annotators.attribute_effects import Design, attribute_effects
from annobert.core.contract import Panel
from annobert.core.fit_job import FitJob
from annobert.core.thresholds import HeldOut
from annobert.data.coded import Coded, joined
from annobert.models.jury.fit.first_weights import (
    JurorTable,
    Slopes,
    Start,
    relative_biases,
    start_head,
)
from annobert.models.jury.fit.probabilities import Unseen, fit_calibration, predictions
from annobert.models.jury.fit.probing import JUROR_PENALTY
from annobert.models.jury.fit.sampling import ItemSampler, question_weights
from annobert.models.jury.run.backend import JuryBackend, read_texts
from annobert.models.jury.run.jurors import RANK, Jurors, WindowFeatures, default_pooling
from annobert.models.jury.run.torch_reader import JuryNetwork, TorchReader
from annobert.networks.encoder import pretrained_encoder
from annobert.networks.stepper import votes_in_share
from annobert.support.arrays import Floats, Ints
from annobert.text.batching import prediction_batches
from annobert.text.tokens import InputBuilder, keep_ends

_HEAD_RATE = 5e-4
_JUROR_RATE = 5e-3
_GOLD_WEIGHT = 0.5
# In cross-validation, fine-tuning from the probe was better with 400 items, and worse with 1,200.
_ITEMS_TO_LEARN_APART = 1000
# This bounds the time that one text takes. Prediction reads up to max_windows.
_WINDOWS_TRAINED = 8
# A batch's windows go through the encoder in groups of like length.
_MOST_PADDING = 24
_TOKENS_IN_A_GROUP = 2**16


class JuryTask:
    judged_by = "vote_loss"
    # These are the features of the validation texts, as `validate` last read them.
    last_read: WindowFeatures

    def __init__(
        self, job: FitJob, start: Start | None = None, rehearsal: Sequence[Coded] = ()
    ) -> None:
        self._settings = settings = job.settings
        own = [data.with_gold_as_votes() for data in job.training]
        self._questions = [joined(pair) for pair in zip(own, rehearsal, strict=False)] or own
        self._validation, first = job.validation, self._questions[0]
        edges = list(accumulate((len(data.classes) for data in self._questions), initial=0))
        self._columns = [slice(*pair) for pair in pairwise(edges)]
        self._question_weights = question_weights(own)
        self._poolings = [default_pooling(data) for data in own]

        encoder = start.encoder(settings) if start else pretrained_encoder(settings)
        self.text = encoder.text
        self._windows = [
            keep_ends(own, _WINDOWS_TRAINED, settings.truncation)
            for own in encoder.text.windows(first.texts, first.contexts)
        ]
        self.lengths: Ints = np.array([len(own[0].ids) for own in self._windows])
        self.total_lengths: Ints = np.array(
            [sum(len(window.ids) for window in own) for own in self._windows]
        )
        self._sampler = ItemSampler(own, len(first.texts), settings.easy_share, settings.seed)

        self.reader = JuryNetwork(
            encoder,
            classes=edges[-1],
            attends=settings.fusion_layers > 0,
            early=start.early_layers if start else None,
        )
        self._jurors = JurorTable(
            torch.tensor(self._known_vectors(job), dtype=torch.float32),
            classes=edges[-1],
            frozen=settings.embedding_is_frozen or not settings.use_annotators,
        )
        self.network: nn.Module = nn.ModuleList([self.reader, self._jurors])
        self._members = job.design.members if job.design else None
        self._effects = [
            self._set_first_weights(data, columns, start, job.design)
            for data, columns in zip(job.training, self._columns, strict=True)
        ]
        self._slopes_to_relearn: list[Slopes] = []
        if start:
            most = {"max_windows": min(settings.max_windows, _WINDOWS_TRAINED)}
            inputs = InputBuilder(self.text.tokenizer, 0, settings.model_copy(update=most))
            count = len(own[0].texts)
            for data, real, columns in zip(self._questions, own, self._columns, strict=True):
                slopes = start.add_probe(self.reader, self._jurors, columns, data, count, inputs)
                is_enough = real.is_labelled.sum() >= _ITEMS_TO_LEARN_APART
                # Learning apart is untested from the large start, which makes few passes.
                if slopes and is_enough and settings.start != ready.LARGE:
                    self._slopes_to_relearn.append(slopes)

    def part_from_the_probe(self) -> None:
        """With enough labels, fine-tuning learns its own slopes, and the probe is mixed in after.

        A probe fits its own texts too well to leave the encoder much to learn from them, and two
        models that were fitted apart make the better ensemble.
        """
        for slopes in self._slopes_to_relearn:
            slopes.take_from(self.reader)

    def _set_first_weights(
        self, data: Coded, columns: slice, start: Start | None, design: Design | None
    ) -> Floats | None:
        """Returns the effects of the annotators' attributes, which are the prior of their rows."""
        table, effects = self._jurors, None
        start_head(self.reader, columns, data.with_gold_as_votes(), self._settings)
        prior = np.zeros((len(data.annotators), len(data.classes)))
        if design and self._settings.use_annotators:
            effects = attribute_effects(data, design)
            prior = design.members @ effects
            table.prior[:, columns] = torch.from_numpy(prior)
        if table.own.requires_grad and (data.with_known_voters().counts.sum(axis=1) > 1).any():
            table.own.data[:, columns] = torch.from_numpy(relative_biases(data, prior))
        if start:
            start.set_head(self.reader, table, columns, data.with_gold_as_votes())
        return effects

    def _known_vectors(self, job: FitJob) -> Floats:
        if not job.settings.use_annotators or job.settings.embedding == "learnt":
            return np.zeros((len(job.training[0].annotators), 0))
        from annobert.annotators.embed import annotator_vectors

        return np.hstack([annotator_vectors(d, job.settings, learnt_size=0) for d in job.training])

    def instances(self, epoch: int) -> Ints:
        return self._sampler.items(epoch)

    def parameter_groups(self) -> list[dict[str, Any]]:
        head = [p for name, p in self.reader.named_parameters() if not name.startswith("encoder")]
        return [
            {"params": list(self.reader.encoder.parameters())},
            {"params": head, "lr": _HEAD_RATE},
            {"params": list(self._jurors.parameters()), "lr": _JUROR_RATE},
        ]

    def loss(self, batch: Ints, whole: Ints) -> Tensor:
        read, is_window = self._read(batch)
        with torch.autocast(read.device.type, enabled=False):
            table = self._jurors()
            # The last row, which the annotator -1 selects, answers for anonymous votes.
            table = torch.cat([table, table.mean(dim=0, keepdim=True)])
            losses = []
            for data, columns, pooling in zip(
                self._questions, self._columns, self._poolings, strict=True
            ):
                features = read[..., columns]
                scores = pooling.sharpness * features[:, :, 1] @ read.new_tensor(pooling.alarm)
                attention = scores.masked_fill(~is_window, -torch.inf).softmax(dim=1)
                pooled = (attention[..., None, None] * features).sum(dim=1)
                rows = torch.cat([table[:, columns], table[:, -RANK:]], dim=1)
                losses.append(self._question_loss(data, pooled, rows, batch, whole))
        votes = sum(data.vote_weight.sum() for data in self._questions)
        on_questions = torch.stack(losses) @ read.new_tensor(self._question_weights)
        return on_questions + JUROR_PENALTY * self._jurors.own.square().sum() / votes

    def _read(self, batch: Ints) -> tuple[Tensor, Tensor]:
        """Features by item and window, and which of those windows exist."""
        encoder, windows = self.reader.encoder, [one for at in batch for one in self._windows[at]]
        lengths = [len(tokens.ids) for tokens in windows]
        groups = list(prediction_batches(lengths, _TOKENS_IN_A_GROUP, most_padding=_MOST_PADDING))
        read = torch.cat(
            [
                self.reader(*encoder.tensors(encoder.text.pad([windows[at] for at in group])))
                for group in groups
            ]
        )
        counts = np.array([len(self._windows[at]) for at in batch])
        is_window = np.arange(counts.max()) < counts[:, None]
        places = np.zeros(is_window.shape, dtype=int)
        places[is_window] = np.argsort(np.concatenate(groups))
        by_item = read.index_select(0, torch.as_tensor(places.ravel(), device=read.device))
        return by_item.unflatten(0, places.shape), torch.as_tensor(is_window, device=read.device)

    def _question_loss(
        self, data: Coded, read: Tensor, table: Tensor, batch: Ints, whole: Ints
    ) -> Tensor:
        def indices(values: Ints) -> Tensor:
            return torch.as_tensor(values, device=read.device)

        (votes, places), weights = data.votes_of_batch(batch), self._sampler.weights[batch]
        rows = table.index_select(0, indices(data.vote_annotator[votes] % len(table)))
        bias, mix = rows.tensor_split([len(data.classes)], dim=1)
        of_vote = read.index_select(0, indices(places))
        logits = of_vote[:, 1] + bias + (mix[:, :, None] * of_vote[:, 2:]).sum(dim=1)
        on_votes = _losses(logits, indices(data.vote_label[votes]), data.ordered)
        on_votes = on_votes @ read.new_tensor(weights[places] * data.vote_weight[votes])
        gold = data.gold[batch]
        on_gold = _losses(read[:, 0], indices(gold.clip(min=0)), data.ordered)
        on_gold = on_gold @ read.new_tensor(weights * (gold >= 0))
        return on_votes / votes_in_share(data, batch, whole) + _GOLD_WEIGHT * on_gold / len(batch)

    def validate(self) -> tuple[JuryBackend, list[HeldOut]]:
        self.last_read = read = self.read(self._validation)
        calibrated, held_out = [], []
        for raw, data, trained in zip(
            self.raw_jurors(), self._validation, self._questions, strict=True
        ):
            jurors = fit_calibration([Unseen(raw, read, data.with_gold_as_votes())]).applied(raw)
            calibrated.append(jurors)
            held_out.append(predictions(jurors, read, data, Panel.equal(trained.population)))
        return JuryBackend(self.runner(), tuple(calibrated)), held_out

    def runner(self) -> TorchReader:
        """A reader over the current weights."""
        return TorchReader([self.reader], self._settings.mixed_precision)

    def read(self, questions: list[Coded]) -> WindowFeatures:
        return read_texts(self.runner(), questions[0].texts, questions[0].contexts)

    @torch.no_grad()
    def raw_jurors(self) -> list[Jurors]:
        table, identity = self._jurors().cpu().double().numpy(), np.eye(self.reader.classes)
        return [
            Jurors(
                np.hstack([table[:, own], table[:, -RANK:]]),
                1.0,
                identity[:, own],
                pooling,
                effects,
                self._members,
            )
            for own, pooling, effects in zip(
                self._columns, self._poolings, self._effects, strict=True
            )
        ]


def _losses(logits: Tensor, labels: Tensor, ordered: bool) -> Tensor:
    """Cross-entropy and, on a scale, the ranked probability score: near misses cost less."""
    losses = nn.functional.cross_entropy(logits, labels, reduction="none")
    if ordered:
        gaps = logits.softmax(dim=1) - nn.functional.one_hot(labels, logits.shape[1])
        losses = losses + gaps.cumsum(dim=1).square().sum(dim=1)
    return losses
