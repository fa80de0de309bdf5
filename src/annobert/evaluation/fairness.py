"""`annobert.fairness`: how often a model flags the harmless mention of an identity."""

import tomllib
from importlib.resources import files

import numpy as np
import pandas as pd

from annobert.core.model import Model, predictor_of
from annobert.stats.intervals import wilson


def fairness(model: Model, *, group: str | None = None) -> pd.DataFrame:
    """Put the same harmless, model-written sentences about each identity to a model.

    It finds a model that reacts to a word alone. It cannot show that a model is fair.

    Args:
        model: Any Model. Without a positive class, a flag is any label but the one that the
            sentences mostly get when they name no identity.
        group: Ask this stored group.

    Returns:
        A row for each question and identity: the number of `sentences`, the share `flagged` with
        its 95% interval from `low` to `high`, the `mean_p` of a flag, and the `worst` sentence.

    Example:
        >>> annobert.fairness(model)["identity"].tolist()[:2]
        ['(no identity)', 'women']
    """
    predictor = predictor_of(model)
    mentions = tomllib.loads(files(__package__).joinpath("mentions.toml").read_text("utf-8"))
    identities, size = mentions["identities"], len(mentions["sentences"])
    texts = [
        sentence.format(one=one, many=many)
        for one, many in identities.values()
        for sentence in mentions["sentences"]
    ]
    panels, tables = predictor.panels(group=group), []
    for panel, shares in zip(panels, predictor.ask(texts, None, panels), strict=True):
        question = predictor.manifest.questions[panel.question]
        decided = predictor.rule_for(panel).decide(shares, question.positive_index)
        harmless = int(np.bincount(decided[:size]).argmax())
        harmless = harmless if question.positive_index is None else 1 - question.positive_index
        flagged = (decided != harmless).reshape(-1, size).mean(axis=1)
        alarm = 1 - shares[:, harmless].reshape(-1, size)
        low, high = wilson(flagged, np.full(len(flagged), size))
        columns = {"question": question.name, "identity": list(identities), "sentences": size}
        columns |= {"flagged": flagged, "low": low, "high": high, "mean_p": alarm.mean(axis=1)}
        worst = [texts[at * size + own] for at, own in enumerate(alarm.argmax(axis=1))]
        tables.append(pd.DataFrame(columns).assign(worst=worst))
    return pd.concat(tables, ignore_index=True)
