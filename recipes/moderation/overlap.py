"""The sets that the ready models are judged on, read only to keep their texts out of training."""

import csv
import json
from functools import cache
from pathlib import Path

import pandas as pd

from annobert.io.formats.lewidi import text_and_context

_TABLES = {
    "guest/text_gold_eacl.csv": ["text"],
    "dynabench/dynabench.csv": ["text"],
    "hatecheck/test_suite_cases.csv": ["test_case"],
    "multilingual_hatecheck/*.csv": ["test_case"],
    "perspective_2025/*.csv": ["content", "original_text"],
    "queer_reclaim_lex/*.csv": ["template"],
}


def is_judged_on(texts: pd.Series, folder: Path) -> pd.Series:
    return _letters(texts).isin(_judged(folder))


@cache
def _judged(folder: Path) -> set[str]:
    texts = []
    for pattern, columns in _TABLES.items():
        tables = pd.concat(map(pd.read_csv, folder.glob(pattern)))
        texts += [tables[name] for name in columns]
    for path in folder.glob("lewidi*/*/*.json"):
        if "annotators_meta" not in path.name:
            records = json.loads(path.read_text("utf-8")).values()
            texts.append(pd.Series([text_and_context(one["text"])["text"] for one in records]))
    texts.append(pd.read_json(folder / "openai_moderation/samples.jsonl", lines=True)["prompt"])
    swad = pd.read_csv(folder / "swad/SWAD v2.tsv", sep="\t", header=None, quoting=csv.QUOTE_NONE)
    texts.append(swad[1].str.replace("</?b>", "", regex=True))
    return set(_letters(pd.concat(texts).dropna()))


def _letters(texts: pd.Series) -> pd.Series:
    """Copies differ in case, spacing, punctuation and how they mask users and links."""
    marks = r"(?i)[<\[](?:user|url)[>\]]|@\w+|https?://\S+"
    unmasked = texts.astype(str).str.replace(marks, "", regex=True).str.lower()
    return unmasked.str.replace("[\x00-/:-@\\[-`{-\x7f\u3001\u3002\u0964\u0965]", "", regex=True)
