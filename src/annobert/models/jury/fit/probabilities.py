"""Calibrating a jury on held-out votes: class offsets, the scale of each part, and the pooling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from annobert.core.contract import Panel, RowQueries
from annobert.core.thresholds import HeldOut
from annobert.data.coded import Coded
from annobert.models.jury.run.jurors import RANK, Jurors, WindowFeatures
from annobert.stats import metrics
from annobert.stats.regression import fit_softmax
from annobert.support.arrays import Floats

# The prior's standard deviation for an offset, a scale or the length penalty.
_SPREAD = 0.5
_LEAST_SCALE = 0.05
_SHARPNESSES = (0.0, 1.0, 4.0)
# The log-likelihood, in nats, by which another sharpness must beat the one that was trained.
_EVIDENCE_TO_CHANGE = 3.0


class Unseen(NamedTuple):
    """One question's votes, with their texts' features from a reader that never saw them."""

    jurors: Jurors
    read: WindowFeatures
    data: Coded


@dataclass(frozen=True)
class Calibration:
    offsets: Floats
    # These scale the shared logits, the annotators' biases and their weights.
    scales: Floats
    sharpness: float
    length_penalty: float
    # This is the summed log loss of the votes that it was fitted on.
    loss: float
    effect_scale: float = 1.0

    def applied(self, jurors: Jurors) -> Jurors:
        shared, bias, weight = self.scales
        table = jurors.table * np.repeat([bias, weight], [len(self.offsets), RANK])
        table[:, : len(self.offsets)] += self.offsets
        pooling = replace(
            jurors.pooling, sharpness=self.sharpness, length_penalty=self.length_penalty
        )
        effects = None if jurors.effects is None else self.effect_scale * jurors.effects
        return replace(jurors, table=table, scale=float(shared), pooling=pooling, effects=effects)


def fit_calibration(parts: Sequence[Unseen]) -> Calibration:
    """`parts` have uncalibrated jurors: one validation set, or each of several folds."""
    trained = parts[0].jurors.pooling.sharpness
    best = _fit_at(parts, trained)
    if any((part.read.counts > 1).any() for part in parts):
        others = [_fit_at(parts, sharpness) for sharpness in _SHARPNESSES if sharpness != trained]
        other = min(others, key=lambda one: one.loss)
        best = other if other.loss < best.loss - _EVIDENCE_TO_CHANGE else best
    return replace(best, effect_scale=_effect_scale(parts, best))


def _effect_scale(parts: Sequence[Unseen], calibration: Calibration) -> float:
    """The attributes' effects are scaled as if each voter were a newcomer."""
    bases, shifts, labels = [], [], []
    for jurors, read, data in parts:
        if jurors.effects is None or jurors.members is None or not jurors.effects.any():
            continue
        own, known = calibration.applied(jurors), data.with_known_voters()
        shares = own.shares(own.features(read), Panel.equal(np.arange(len(own.table))))
        bases.append(np.log(shares[known.vote_item]))
        shifts.append((jurors.members @ jurors.effects)[known.vote_annotator, None])
        labels.append(known.vote_label)
    if not bases:
        return 1.0
    slope = np.append(np.zeros(bases[0].shape[1]), 1)
    fitted = fit_softmax(
        np.concatenate(bases),
        np.concatenate(shifts),
        np.concatenate(labels),
        mean=slope,
        covariance=np.diag(slope * _SPREAD**2),
    )
    return max(float(fitted[-1]), 0)


def _fit_at(parts: Sequence[Unseen], sharpness: float) -> Calibration:
    terms = np.concatenate([_logit_terms(part, sharpness) for part in parts])
    labels = np.concatenate([part.data.vote_label for part in parts])
    weights = np.concatenate([part.data.vote_weight for part in parts])
    classes = terms.shape[2]
    mean = np.array([0.0] * classes + [1, 1, 1, parts[0].jurors.pooling.length_penalty])

    def fitted(spread_of_penalty: float) -> Floats:
        spreads = np.append(np.full(classes + 3, _SPREAD), spread_of_penalty)
        base = np.zeros((len(labels), classes))
        return fit_softmax(
            base, terms, labels, mean=mean, covariance=np.diag(spreads**2), weights=weights
        )

    values = fitted(_SPREAD)
    if values[-1] < 0:  # Length alone must never raise an alarm.
        mean[-1] = 0
        values = fitted(0)
    offsets, scales = values[:classes], np.maximum(values[classes:-1], _LEAST_SCALE)
    predicted = softmax(offsets + np.einsum("f,nfc->nc", values[classes:], terms), axis=1)
    loss = metrics.log_loss(labels, predicted, weights) * weights.sum() if len(labels) else 0.0
    return Calibration(offsets, scales, sharpness, float(values[-1] / scales[0]), loss)


def _logit_terms(part: Unseen, sharpness: float) -> Floats:
    """For each vote: the shared logits, the bias, the mix of directions, and less the length."""
    jurors, read, data = part
    pooling = replace(jurors.pooling, sharpness=sharpness, length_penalty=0.0)
    of_vote = replace(jurors, pooling=pooling).features(read)[data.vote_item]
    personal = jurors.personal_logits(of_vote, data.vote_annotator)
    length = pooling.length_logits(read.counts)[data.vote_item]
    return np.stack([of_vote[:, 0], *personal, -length], axis=1)


def predictions(jurors: Jurors, read: WindowFeatures, data: Coded, population: Panel) -> HeldOut:
    features, of_votes = jurors.features(read), RowQueries.of_votes(data, population)
    answers = [jurors.shares(features[rows], panel) for rows, panel in of_votes.queries]
    return HeldOut(
        data, jurors.shares(features, population), of_votes.gather(answers, len(data.classes))
    )
