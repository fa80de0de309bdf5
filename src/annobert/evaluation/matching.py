"""Putting a model's scores on another service's scale, by matching their quantiles on its log."""

from typing import Any

import numpy as np
import pandas as pd

from annobert.core.manifest import Manifest, Question, Scale
from annobert.core.predictor import Predictor
from annobert.core.served_names import TOXICITY, attribute_meant, served_names
from annobert.data.cells import find_column, key, words
from annobert.errors import AnnoBERTError, counted, listed, option, quoted
from annobert.io import names
from annobert.io.sources.source import flat_table
from annobert.support import console
from annobert.support.arrays import Floats

_FEWEST_TEXTS = 50
# Bots act on the highest scores, so the knots lie closer together towards the top.
_KNOTS = 60
_OTHER_WORDS = {"attribute", "scores", "score", "summary", "value", "perspective", "category", "p"}
_EDGE = 1e-6


def matched(
    predictor: Predictor, log: pd.DataFrame, texts: list[str], score: str | None
) -> Manifest:
    theirs = _score_columns(predictor.manifest, log, score)
    cautions = predictor.cautions(texts, [""] * len(texts))
    is_read = np.array([bool(text.strip()) for text in texts])
    is_read[[at for at, one in cautions.items() if one.language]] = False
    texts = [text for text, own in zip(texts, is_read, strict=True) if own]
    answers = predictor.backend.answer(texts, [""] * len(texts), predictor.queries(len(texts)))
    questions = list(predictor.manifest.questions)
    for name, values in theirs.items():
        at, wanted = predictor.names.index(name), values.to_numpy()[is_read]
        ours = answers[at][np.isfinite(wanted), questions[at].positive_index]
        if len(ours) < _FEWEST_TEXTS:
            raise AnnoBERTError(
                f"{quoted(values.name)} has scores for {counted(len(ours), 'text')} that the model "
                f"reads. A scale needs {_FEWEST_TEXTS} at least, and is better with thousands."
            )
        wanted = wanted[np.isfinite(wanted)]
        questions[at] = rescaled(questions[at], quantile_scale(ours, wanted))
        console.note(
            f"{quoted(name)} is now on the scale of {quoted(values.name)}, from "
            f"{counted(len(ours), 'text')}, of which {(wanted >= 0.8).sum():,} score 0.8 or more. "
            "Their ranks have a correlation of "
            f"{pd.Series(ours).corr(pd.Series(wanted), method='spearman'):.2f}."
        )
    return predictor.manifest.with_questions(questions)


def quantile_scale(ours: Floats, theirs: Floats) -> Scale:
    from_top = np.unique(np.geomspace(1, len(ours), _KNOTS).round().astype(int))
    ranks = np.unique([*(len(ours) - from_top), *np.linspace(0, len(ours) - 1, 20).astype(int)])
    # The scale must rise strictly, so that it keeps our order and can be undone.
    rise = _EDGE * np.arange(1, len(ranks) + 1) / len(ranks)
    knots = (np.sort(one)[ranks] * (1 - 2 * _EDGE) + rise for one in (ours, theirs))
    return Scale(**dict(zip(("ours", "theirs"), (one.tolist() for one in knots), strict=True)))


def rescaled(question: Question, scale: Scale) -> Question:
    """The thresholds move with the scores, so every text keeps its label."""
    changes: dict[str, Any] = {"scale": scale}
    for name in ("rule", "vote_rule"):
        rule = getattr(question, name)
        plain = np.array(question.plain_threshold(rule))
        changes[name] = rule.model_copy(update={"threshold": float(scale.of(plain))})
    return question.model_copy(update=changes)


def _score_columns(
    manifest: Manifest, log: pd.DataFrame, score: str | None
) -> dict[str, pd.Series]:
    """By question, the column of scores that is named for it or for a name that it answers to."""
    flat = flat_table(log.rename(columns=str).to_dict("records"), range(len(log)))
    numbers = flat.apply(lambda own: pd.to_numeric(own.str.replace(",", "."), errors="coerce"))
    scores = [
        name
        for name, own in numbers.items()
        if own.dropna().between(0, 1).all() and own.nunique() > 2 and not names.is_bookkeeping(name)
    ]
    if score is not None:
        if (column := find_column(score, scores)) is None:
            raise AnnoBERTError(
                f"{quoted(score)} is not a column of scores from 0 to 1. Those are "
                f"{listed(scores)}."
            )
        scores = [column]
    served = served_names(manifest)
    binary = [one.name for one in manifest.questions if one.positive]
    by_key = {key(name): name for name in binary}
    # What clients get under a name comes before a question that merely has that name.
    by_key |= {key(name): one.question for name, one in served.items() if one.question in binary}
    found: dict[str, pd.Series] = {}
    for column in scores:
        meant = "_".join(word for word in words(column) if word not in _OTHER_WORDS)
        if question := by_key.get(key(attribute_meant(meant.upper()))):
            found.setdefault(question, numbers[column].rename(column))
    general = (
        served[TOXICITY].question if TOXICITY in served else binary[0] if len(binary) == 1 else None
    )
    if not found and len(scores) == 1 and general in binary:
        return {str(general): numbers[scores[0]].rename(scores[0])}
    if not found:
        raise AnnoBERTError(
            f"The log's columns of scores from 0 to 1 are {listed(scores)}, and the model's yes/no "
            f"questions are {listed(binary)}. Name each column for its question or attribute, or "
            f"choose one with {option('score')}."
        )
    return found
