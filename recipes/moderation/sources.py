"""The public sets that the ready models may train on, as one table of texts and their own labels.

A column that is named for a question holds the probability of "yes", and is missing where the set
does not say. `labels.py` turns the other columns into such probabilities.
"""

import html
import re
from pathlib import Path

import english_sets
import numpy as np
import other_sets
import pandas as pd

# Longer comments cost many tokens for one label. The models read long texts in windows.
MOST_WORDS = 64
_MOST_CHARACTERS_WITHOUT_SPACES = 110
# These marks are each found in one set only, and would tell a model which set a text is from.
_MARKS = re.compile(
    r"(?i)\[(?:user|url|linebreak|deleted|removed)\]|<(?:user|url|number|censored|percent|money"
    r"|time|date)>|\|LBR\||\brt\b ?:?|\burl\b|"
    r"@\w+:?|https?://\S*|={2,}|'{2,}|^[\s:*!\"-]+|[\s\"]{3,}$"
)


def read_sources(folder: Path) -> pd.DataFrame:
    """A translated text has its English in `english`, and takes that text's labels."""
    readers = (*english_sets.READERS, *other_sets.READERS)
    table = pd.concat([read(folder).assign(source=read.__name__) for read in readers])
    table["language"] = table["language"].fillna("en")
    table = table.dropna(subset="text")
    table["text"] = table["text"].map(without_source_marks)
    table["english"] = table["english"].map(without_source_marks, na_action="ignore")
    is_short = np.where(
        table["language"].isin(["zh", "ja"]),
        table["text"].str.len().between(2, _MOST_CHARACTERS_WITHOUT_SPACES),
        table["text"].str.split().str.len().between(1, MOST_WORDS),
    )
    table = table[is_short & (table["text"].str.len() <= 8 * MOST_WORDS)]
    return table.drop_duplicates("text").reset_index(drop=True)


def without_source_marks(text: str) -> str:
    text = _MARKS.sub(" ", html.unescape(text))
    # Several sets were published tokenised.
    text = re.sub(r" +(n't\b|'(?:s|re|m|ve|ll|d)\b|[.,!?])", r"\1", text)
    return " ".join(text.split())
