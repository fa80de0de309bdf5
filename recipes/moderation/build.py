"""Build the three ready models. If it is stopped, the same command carries on.

annobert download moderation --data-dir DATA_FOLDER
python recipes/moderation/build.py DATA_FOLDER WORK_FOLDER
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from augment import some
from corpus import as_dataset, english_pass, finished, labelled_texts, other_languages_pass
from designs import DESIGNS, SETTINGS, Design
from labels import QUESTIONS
from lexicon import Lexicon

import annobert
from annobert.support.files import atomic

_VALIDATION_FOR_A_QUESTION = 50


def kept(path: Path, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    if not path.exists():
        with atomic(path) as draft:
            make().to_parquet(draft)
    return pd.read_parquet(path)


def training_texts(design: Design, table: pd.DataFrame, data: Path) -> pd.DataFrame:
    table, random = table[~table["held_out"]], np.random.default_rng(0)
    passes = [english_pass(table, share, random) for share in design.english_shares]
    for share in design.other_shares:
        english = english_pass(table, 1, random)
        passes.append(other_languages_pass(table, english, Lexicon(data), share, random))
    return finished(passes, data, random)[["text", "language", "source", *QUESTIONS]]


def validation_texts(table: pd.DataFrame) -> pd.DataFrame:
    """A few of each kind, which only show that training went well."""
    own = table[table["held_out"] & (table["language"] == "en")]
    random = np.random.default_rng(0)
    kinds = [own[own[name] >= 0.5] for name in QUESTIONS] + [own] * 4
    chosen = pd.concat(some(one, _VALIDATION_FOR_A_QUESTION, random) for one in kinds)
    return chosen.drop_duplicates("text")


def trained(name: str, table: pd.DataFrame, data: Path, work: Path) -> annobert.Model:
    design, out = DESIGNS[name], work / f"{name}.trained"
    if not out.exists():
        texts = kept(work / f"{name}.parquet", lambda: training_texts(design, table, data))
        votes = as_dataset(texts, validation_texts(table))
        annobert.train(votes, out=out, encoder=design.encoder, **SETTINGS, **design.settings)
    return annobert.load(out)


def main(data: Path, work: Path, models: list[str]) -> None:
    table = kept(work / "labelled.parquet", lambda: labelled_texts(data, work))
    for name in models:
        trained(name, table, data, work)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--models", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    main(**vars(parser.parse_args()))
