"""Build the ready models into the package. If it is stopped, the same command carries on.

annobert download moderation --data-dir DATA_FOLDER
python recipes/moderation/build.py DATA_FOLDER WORK_FOLDER
"""

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from augment import some
from corpus import (
    as_dataset,
    english_pass,
    finished,
    labelled_texts,
    mending_pass,
    other_languages_pass,
)
from designs import DESIGNS, SETTINGS, Design, Round
from finish import (
    EVERYDAY,
    for_long_texts,
    for_rare_abuse,
    on_perspectives_scale,
)
from labels import QUESTIONS
from lexicon import Lexicon
from package import add_screen, amend, pack, public_encoder
from transformers import AutoModel, AutoTokenizer
from word_table import chances_of_a_flag, distilled_words

import annobert
from annobert import ready
from annobert.core.model import predictor_of
from annobert.models.jury.run.weights import ENCODER
from annobert.support.files import atomic

_VALIDATION_FOR_A_QUESTION = 50
_TEXTS_FOR_INT8 = 1500
# Of the everyday texts, this share sets the screen's cut, and the rest help to make its vectors.
_SHARE_FOR_THE_CUT = 0.2


def kept(path: Path, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    if not path.exists():
        with atomic(path) as draft:
            make().to_parquet(draft)
    return pd.read_parquet(path)


def training_texts(own: Round, seed: int, table: pd.DataFrame, data: Path) -> pd.DataFrame:
    table, random = table[~table["held_out"]], np.random.default_rng(seed)
    passes = [english_pass(table, own.english_share, random)]
    lexicon = Lexicon(data) if own.other_share else None
    if lexicon:
        english = english_pass(table, 1, random)
        passes.append(other_languages_pass(table, english, lexicon, own.other_share, random))
    if own.mends:
        passes.append(mending_pass(table, lexicon, random))
    return finished(passes, data, random)[["text", "language", "source", *QUESTIONS]]


def validation_texts(table: pd.DataFrame) -> pd.DataFrame:
    """A few of each kind, which only show that training went well."""
    own = table[table["held_out"] & (table["language"] == "en")]
    random = np.random.default_rng(0)
    kinds = [own[own[name] >= 0.5] for name in QUESTIONS] + [own] * 4
    chosen = pd.concat(some(one, _VALIDATION_FOR_A_QUESTION, random) for one in kinds)
    return chosen.drop_duplicates("text")


def trained(name: str, table: pd.DataFrame, data: Path, work: Path) -> list[annobert.Model]:
    """A later round takes only the encoder, since a start would rehearse the plain cases."""
    design, models = DESIGNS[name], []
    for at, own in enumerate(design.rounds):
        if not (out := work / f"{name}-{at + 1}.trained").exists():
            texts = kept(out.with_suffix(".parquet"), partial(training_texts, own, at, table, data))
            encoder = out.with_suffix(".encoder") if models else design.encoder
            if models and not encoder.exists():
                write_encoder(models[-1], design, encoder)
            annobert.train(
                as_dataset(texts, validation_texts(table)),
                out=out,
                encoder=encoder,
                frozen_share=design.frozen_share,
                learning_rate=own.learning_rate,
                **SETTINGS,
            )
        models.append(annobert.load(out))
    return models


def write_encoder(model: annobert.Model, design: Design, out: Path) -> None:
    encoder = AutoModel.from_pretrained(design.encoder, revision=design.revision)
    arrays = predictor_of(model).backend.reader.weights().arrays
    for name, weight in arrays.items():
        if name.startswith(ENCODER):
            encoder.get_parameter(name.removeprefix(ENCODER)).data = torch.tensor(weight)
    with atomic(out) as draft:
        encoder.save_pretrained(draft)
        AutoTokenizer.from_pretrained(design.encoder, revision=design.revision).save_pretrained(
            draft
        )


def texts_for_int8(table: pd.DataFrame, random: np.random.Generator) -> list[str]:
    """Flags are lost near the thresholds, so most are everyday texts that are not plainly calm."""
    is_heated = table["source"].isin(EVERYDAY) & (table[QUESTIONS].max(axis=1) > 0.1)
    parts = ((table[is_heated], 2 / 3), (table, 1 / 3))
    return pd.concat(some(own, share * _TEXTS_FOR_INT8, random) for own, share in parts)[
        "text"
    ].tolist()


def screened(folder: Path, table: pd.DataFrame, work: Path) -> None:
    """The screen learns the model's own answers on everyday texts, and the labels of the rest."""
    model, random = annobert.load(folder), np.random.default_rng(0)
    is_everyday, held_out = table["source"].isin(EVERYDAY), table[table["held_out"]]
    # Each question needs flags of its own, which everyday texts have too few of.
    rare = [some(held_out[held_out[one] > 0.5], 150, random) for one in QUESTIONS]
    for_cut = pd.concat([table[is_everyday].sample(frac=_SHARE_FOR_THE_CUT, random_state=0), *rare])
    rest = table.drop(for_cut.index)
    everyday = rest[is_everyday[rest.index]]
    answers = kept(work / "answers.parquet", lambda: chances_of_a_flag(model, everyday["text"]))
    rest = pd.concat([rest.drop(everyday.index), *[everyday[["text"]].join(answers)] * 3])
    reader = predictor_of(model).backend.reader
    add_screen(
        folder, distilled_words(reader, rest), for_cut["text"].tolist(), table["text"].tolist()
    )


def packed(name: str, table: pd.DataFrame, data: Path, work: Path) -> Path:
    design, out, random = DESIGNS[name], work / f"{name}.packed", np.random.default_rng(0)
    if out.exists():
        return out
    rounds = trained(name, table, data, work)
    table = table[table["language"].isin(design.languages)]
    held_out = table[table["held_out"] & (table["source"] != "written")]
    with atomic(out) as draft:
        pack(
            rounds,
            public_encoder(design.encoder, design.revision),
            draft,
            texts=texts_for_int8(table, random),
            rank=design.rank,
            ready=ready.PREFIX + name,
            languages=design.languages,
            main_question="toxicity",
        )
        # The rest is fitted to the rounded weights, in int8, since that is what users run.
        quick = predictor_of(annobert.load(draft)).remembering()
        quick = for_rare_abuse(quick, held_out)
        amend(on_perspectives_scale(for_long_texts(quick, design.length_penalty), data), draft)
    return out


def main(data: Path, work: Path, models: list[str]) -> None:
    table = kept(work / "labelled.parquet", lambda: labelled_texts(data, work))
    for name in models:
        made, home = packed(name, table, data, work), ready.CARD.with_name(name)
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(made, home)
        if ready.PREFIX + name == ready.ENGLISH:
            screened(
                home, table[(table["language"] == "en") & (table["source"] != "written")], work
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--models", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    main(**vars(parser.parse_args()))
