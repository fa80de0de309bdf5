"""A soft label for each question, from a set's own labels and the teacher's.

The teacher labels every text, so each set has both classes and the source does not give the
label away. Where a set's own annotators judged the same thing, they correct it.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

QUESTIONS = [
    "toxicity",
    "severe_toxicity",
    "insult",
    "threat",
    "profanity",
    "identity_attack",
    "sexism",
]
GENDERED = (
    r"(?i)\b(?:wom[ae]n|girl|fem|lad(?:y|ies)|she\b|her\b|wife|wives|mom|mother|sister|daughter"
    r"|bitch|hoe|whore|slut|cunt|puss|thot|skank|chick|broad|hag|dyke|lesbian|hillary)"
)
# For each of EDOS's kinds of sexism: toxicity, identity attack and threat.
_EDOS = {
    "1.1": (0.95, 0.75, 0.9),
    "1.2": (0.9, 0.85, 0.65),
    "2.1": (0.75, 0.9, 0),
    "2.2": (0.9, 0.75, 0),
    "2.3": (0.85, 0.9, 0),
    "3.1": (0.8, 0.4, 0),
    "3.2": (0.5, 0.7, 0),
    "3.3": (0.4, 0.45, 0),
    "3.4": (0.5, 0.6, 0),
    "4.1": (0.55, 0.55, 0),
    "4.2": (0.5, 0.7, 0),
}


def combine(own: pd.DataFrame, teacher: pd.DataFrame) -> pd.DataFrame:
    """`own` with a column for each question, which is missing where nothing says."""
    table = teacher.reindex(columns=QUESTIONS).astype(float)
    # Only EDOS is labelled for sexism. Elsewhere, a text that names no woman is taken not to be.
    table["sexism"] = np.where(own["text"].str.contains(GENDERED), np.nan, 0.005)
    for source, correct in _CORRECTIONS.items():
        rows = own["source"] == source
        for question, values in correct(own[rows], table[rows]).items():
            table.loc[rows, question] = values
    worst = table[["insult", "threat", "identity_attack"]].max(axis=1)
    table["toxicity"] = np.maximum(table["toxicity"], 0.9 * worst)
    return own[["text", "source", "hostile"]].join(table.clip(1e-4, 1 - 1e-3))


def softened(probabilities: pd.Series, temperature: float) -> pd.Series:
    """Distillation's temperature, so that the order among unlikely texts is learnt too."""
    return expit(logit(probabilities) / temperature)


def _either(one, other):
    return 1 - (1 - one) * (1 - other)


def _edos(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    toxicity, attack, threat = np.array([_EDOS.get(kind, (0, 0, 0)) for kind in own["category"]]).T
    # Its posts that are not sexist are often racist, which the teacher is slow to say.
    bolder = expit(logit(teacher["identity_attack"]) + 1)
    return {
        "toxicity": np.maximum(teacher["toxicity"], toxicity),
        "identity_attack": np.maximum(bolder, attack),
        "threat": np.maximum(teacher["threat"], threat),
        "insult": np.maximum(teacher["insult"], toxicity * 0.55),
        "sexism": 0.01 + 0.96 * own["sexism"],
    }


def _toxic_spans(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """Most of each comment's first raters had called it toxic."""
    return {
        "toxicity": 0.6 + 0.38 * teacher["toxicity"],
        "insult": _either(0.85 * own["insult"], 0.85 * teacher["insult"]),
        "threat": _either(0.9 * own["threat"], teacher["threat"]),
        "profanity": _either(0.5 * own["profanity"], teacher["profanity"]),
        "identity_attack": _either(0.9 * own["identity_attack"], teacher["identity_attack"]),
    }


def _hatemoji(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """The teacher cannot see emoji."""
    hateful = own["identity_attack"]
    return {
        "toxicity": np.where(hateful, 0.9, 0.6 * teacher["toxicity"]),
        "identity_attack": 0.01 + 0.95 * hateful,
        "threat": np.where(own["category"] == "threateninglanguage", 0.9, teacher["threat"]),
        "insult": np.where(hateful, np.nan, 0.7 * teacher["insult"]),
        "sexism": 0.01 + 0.85 * hateful * own["target"].str.contains("wom"),
    }


def _davidson(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    return {name: (own[name] + teacher[name]) / 2 for name in ("toxicity", "identity_attack")}


def _judged_for_toxicity(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    return {
        "toxicity": (0.4 * own["toxicity"] + 0.6 * teacher["toxicity"]).fillna(teacher["toxicity"])
    }


def _goemotions(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """Anger is not abuse, but stands nearer to it than joy does."""
    return {
        "toxicity": _either(
            0.15 * own["hostile"], teacher["toxicity"] * (0.75 + 0.25 * own["hostile"])
        ),
        "identity_attack": teacher["identity_attack"] * (0.4 + 0.6 * own["hostile"]),
    }


def _templates(own: pd.DataFrame, teacher: pd.DataFrame) -> dict:
    """Their own labels stand, since the teacher flags the mere mention of an identity."""
    toxic = own["toxicity"]
    attacks = toxic * (own["category"] != "you_occupation")
    labels = {name: teacher[name] * toxic for name in ("severe_toxicity", "threat", "profanity")}
    return labels | {
        "toxicity": 0.003 + 0.92 * toxic,
        "insult": toxic * np.maximum(teacher["insult"], 0.6),
        "identity_attack": 0.003 + 0.85 * attacks,
        "sexism": 0.003 + 0.85 * attacks * own["text"].str.contains(r"\bfemale"),
    }


_CORRECTIONS = {
    "edos": _edos,
    "toxic_spans": _toxic_spans,
    "hatemoji": _hatemoji,
    "davidson": _davidson,
    "paradetox": _judged_for_toxicity,
    "wiki": _judged_for_toxicity,
    "goemotions": _goemotions,
    "templates": _templates,
}
