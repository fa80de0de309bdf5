"""The built-in sample: model-written forum comments, labelled by simulated annotators."""

from importlib.resources import files

import numpy as np
import pandas as pd

_KINDS = ("plain", "sarcastic", "swearing", "insulting")
# Each annotator's chance of calling each kind rude.
_ANNOTATORS = {
    "minds_sarcasm": (0.02, 0.95, 0.05, 0.97),
    "minds_swearing": (0.02, 0.05, 0.95, 0.97),
    "easygoing_1": (0.01, 0.05, 0.03, 0.92),
    "easygoing_2": (0.02, 0.08, 0.05, 0.95),
    "easygoing_3": (0.02, 0.10, 0.08, 0.95),
    "easygoing_4": (0.03, 0.12, 0.10, 0.97),
    "flips_a_coin": (0.5, 0.5, 0.5, 0.5),
}
_VOTES_PER_ITEM = 5

NEW_COMMENTS = {
    "plain": "Thanks, the new hinge fits perfectly.",
    "sarcastic": "Oh sure, because your last brilliant plan went so well.",
    "swearing": "Damn, this bloody hinge is a pain in the arse.",
    "insulting": "You are a clueless fool and nobody wants you here.",
}


def two_question_votes() -> pd.DataFrame:
    """The sample with a column for each of two questions: rudeness and sarcasm."""
    table = sample_votes().rename(columns={"label": "rudeness"})
    random = np.random.default_rng(1)
    slips = np.where(table["annotator"] == "flips_a_coin", 0.5, 0.04)
    says_yes = (table["kind"] == "sarcastic") != (random.random(len(table)) < slips)
    return table.assign(sarcasm=np.where(says_yes, "yes", "no"))


def forum_posts() -> pd.DataFrame:
    """The posts that wait in the demo's inbox, with the columns text and context."""
    with files(__name__).joinpath("posts.tsv").open(encoding="utf-8") as file:
        return pd.read_csv(file, sep="\t", keep_default_na=False)


def sample_votes() -> pd.DataFrame:
    """A long table with the columns text, kind, annotator and label, the same on every call."""
    random = np.random.default_rng(0)
    rows = []
    for at, kind in enumerate(_KINDS):
        for text in files(__name__).joinpath(f"{kind}.txt").read_text("utf-8").splitlines():
            for name in sorted(random.choice(list(_ANNOTATORS), _VOTES_PER_ITEM, replace=False)):
                is_rude = random.random() < _ANNOTATORS[name][at]
                rows.append((text, kind, name, "rude" if is_rude else "fine"))
    return pd.DataFrame(rows, columns=["text", "kind", "annotator", "label"])
