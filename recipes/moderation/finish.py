"""What training leaves to be set: probabilities and thresholds for traffic in which abuse is rare,
the pooling of long texts, and Perspective's scale.
"""

import ast
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from corpus import TEMPERATURE
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from annobert.core.manifest import Scale
from annobert.core.predictor import Predictor
from annobert.core.thresholds import Rule
from annobert.data.splits import fingerprints
from annobert.evaluation.matching import rescaled
from annobert.models.jury.run.jurors import Jurors, WindowFeatures

EVERYDAY = ["goemotions", "wiki", "news", "subtitles"]
# The other sets were gathered for their abuse, and together stand for this share of traffic.
_GATHERED_SHARE = 0.08
_TOXIC_SHARE = 0.05
# A miss costs more than a false alarm, which a moderator can dismiss, and more so for grave kinds.
_BETA, _GRAVE_BETA = 1.5, 2.5
_GRAVE = ("threat", "identity_attack", "sexism", "self_harm", "sexually_explicit")
_SHARPNESS = 4.0
_ON_PERSPECTIVES_SCALE = ("toxicity", "insult", "profanity")
# Its file has few texts, so the scale has few knots.
_KNOTS = (0.2, 0.4, 0.55, 0.7, 0.8, 0.9)


def _read(model: Predictor, texts: list[str]) -> WindowFeatures:
    return model.backend.read(texts, [""] * len(texts))


def _logits(jurors: Jurors, read: WindowFeatures) -> np.ndarray:
    shared = jurors.features(read)[:, 0]
    return jurors.scale * (shared[:, 1] - shared[:, 0]) + jurors.table[0, 1] - jurors.table[0, 0]


def _with(model: Predictor, jurors: list[Jurors], questions: list) -> Predictor:
    backend = replace(model.backend, jurors=tuple(jurors))
    return replace(model, backend=backend, manifest=model.manifest.with_questions(questions))


def _as_traffic(held_out: pd.DataFrame) -> np.ndarray:
    """Weights under which the texts are mostly everyday ones, and few are toxic."""
    is_everyday, is_toxic = held_out["source"].isin(EVERYDAY), held_out["toxicity"] > 0.5
    weights = np.ones(len(held_out))
    for side, share in ((~is_everyday, _GATHERED_SHARE), (is_toxic, _TOXIC_SHARE)):
        weights *= np.where(side, share / weights[side].sum(), (1 - share) / weights[~side].sum())
    return weights


def for_rare_abuse(model: Predictor, held_out: pd.DataFrame) -> Predictor:
    """Platt scaling, and then the threshold with the best F-measure, on reweighted texts."""
    weights, read = _as_traffic(held_out), _read(model, held_out["text"].tolist())
    calibrated, questions = [], []
    for jurors, question in zip(model.backend.jurors, model.manifest.questions, strict=True):
        jurors = replace(jurors, table=np.zeros_like(jurors.table), scale=1.0)
        logits, labels = _logits(jurors, read), held_out[question.name].to_numpy()
        # The teacher hardly ever gives severe toxicity more than a half, so its labels stay soft.
        # The other questions' small floors would flatten the fit, and cap plain cases near 0.5.
        is_severe = question.name == "severe_toxicity"
        # A label is missing just where a text has the question's words. Leaving those texts out
        # would make it seem far rarer than it is, so the model's own answer stands in.
        known = labels if is_severe else labels >= 0.5
        labels = np.where(np.isnan(labels), expit(TEMPERATURE * logits), known)
        platt = LogisticRegression(C=1e6, tol=1e-8).fit(
            np.tile(logits, 2)[:, None],
            np.repeat([0, 1], len(logits)),
            np.concatenate([1 - labels, labels]) * np.tile(weights, 2) * len(logits),
        )
        jurors.table[0, 1] = platt.intercept_[0]
        calibrated.append(replace(jurors, scale=float(platt.coef_[0, 0])))
        is_yes = labels >= (0.2 if is_severe else 0.5)
        beta = _GRAVE_BETA if question.name in _GRAVE else _BETA
        rule = Rule(threshold=_best_threshold(_logits(calibrated[-1], read), is_yes, weights, beta))
        changes = {"rule": rule, "vote_rule": rule, "validation_table": [], "trial": None}
        questions.append(question.model_copy(update=changes))
    return _with(model, calibrated, questions)


def _best_threshold(
    logits: np.ndarray, is_yes: np.ndarray, weights: np.ndarray, beta: float
) -> float:
    """The cut is blurred, since with few positives the exact peak is mostly luck."""
    cuts = np.arange(10, 76) / 100
    flagged = expit((logits - logit(cuts)[:, None]) / 0.3)
    measure = flagged @ (weights * is_yes) / (beta**2 * weights @ is_yes + flagged @ weights)
    return float(cuts[measure.argmax()])


def for_long_texts(model: Predictor, penalty: float) -> Predictor:
    """A text scores about as its worst window does, less a penalty for how many it has."""
    changes = {"sharpness": _SHARPNESS, "length_penalty": penalty}
    pooled = [replace(one, pooling=replace(one.pooling, **changes)) for one in model.backend.jurors]
    return _with(model, pooled, list(model.manifest.questions))


def on_perspectives_scale(model: Predictor, data: Path) -> Predictor:
    """It is fitted to the texts with an even hash, so that the rest can check it."""
    posts = pd.read_csv(data / "perspective_2025/perspective-api-jigsaw-en.csv")
    posts = posts[fingerprints(posts["original_text"].tolist()) % 2 == 0]
    theirs = posts["toxicity_score"].map(ast.literal_eval).apply(pd.Series)
    read, questions = _read(model, posts["original_text"].tolist()), list(model.manifest.questions)
    for name in _ON_PERSPECTIVES_SCALE:
        at, scores = model.names.index(name), theirs[name.upper()]
        knots = [knot for knot in _KNOTS if (scores >= knot).sum() >= 3]
        ours = expit(_logits(model.backend.jurors[at], read))
        ours = np.quantile(ours, [(scores < knot).mean() for knot in knots])
        questions[at] = rescaled(questions[at], Scale(ours=ours.tolist(), theirs=knots))
    return _with(model, list(model.backend.jurors), questions)
