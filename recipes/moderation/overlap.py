"""The sets that the ready model is judged on, read only to keep their texts out of training."""

import json
from pathlib import Path

import pandas as pd

from annobert.io.formats.lewidi import text_and_context

_TABLES = {
    "guest/text_gold_eacl.csv": "text",
    "dynabench/dynabench.csv": "text",
    "hatecheck/test_suite_cases.csv": "test_case",
}


def is_judged_on(texts: pd.Series, folder: Path) -> pd.Series:
    judged = [pd.read_csv(folder / path)[column] for path, column in _TABLES.items()]
    for path in folder.glob("lewidi*/*/*.json"):
        if "annotators_meta" not in path.name:
            records = json.loads(path.read_text("utf-8")).values()
            judged.append(pd.Series([text_and_context(one["text"])["text"] for one in records]))
    return _letters(texts).isin(set(_letters(pd.concat(judged).dropna())))


def _letters(texts: pd.Series) -> pd.Series:
    """Copies differ in case, spacing, punctuation and how they mask users and links."""
    unmasked = texts.str.replace(r"(?i)[<\[](?:user|url)[>\]]|@\w+|https?://\S+", "", regex=True)
    return unmasked.str.lower().str.replace(r"[\x00-/:-@\[-`{-\x7f]", "", regex=True)
