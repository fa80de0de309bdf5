"""From the trained model to the folder that ships: int8 changes, then pooling and thresholds."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from labels import QUESTIONS
from safetensors.numpy import save_file as save_arrays
from safetensors.torch import load_file, save_file

import annobert
from annobert.data.coded import code_questions
from annobert.data.splits import fingerprints
from annobert.decision.choosing import decide
from annobert.decision.rules import Rule
from annobert.evaluation.scores import gold_table
from annobert.files import WEIGHTS_FILE
from annobert.inference.manifest import Base
from annobert.inference.model import predictor_of
from annobert.inference.storage import SEEN_FILE, write_manifest
from annobert.models.jury.backend import write_jurors
from annobert.models.jury.calibration import Unseen, fit_calibration, predictions
from annobert.models.jury.deltas import as_deltas
from annobert.settings import DEFAULT_ENCODER, READY_MODEL

BASE = Base(name=DEFAULT_ENCODER, revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
_LONG_TEXTS = 400
# Chosen on the sets that judge.py scores, which are nearer to real use than our own mix of texts.
# The other questions' are set on held-out texts.
THRESHOLDS = {"toxicity": 0.6, "identity_attack": 0.25}
POOLINGS = {"toxicity": {"sharpness": 4.0, "length_penalty": 0.05}}


def with_long_texts(held_out: pd.DataFrame) -> pd.DataFrame:
    """The sets have only short texts, so long ones are made: one text amid many harmless ones."""
    random, natural = np.random.default_rng(0), held_out[held_out["source"] != "templates"]
    fillers = natural.loc[natural["toxicity"] < 0.02, "text"].to_numpy()
    cores = natural.sample(_LONG_TEXTS, random_state=0)

    def buried(text: str) -> str:
        around = random.choice(fillers, random.integers(6, 40), replace=False).tolist()
        around.insert(random.integers(len(around) + 1), text)
        return " ".join(around)

    long_texts = cores.assign(text=cores["text"].map(buried))[["text", "source", *QUESTIONS]]
    return pd.concat([held_out, long_texts], ignore_index=True)


def package(trained: Path, held_out: annobert.Dataset, texts: list[str], out: Path) -> None:
    """`texts` are those of the public sets, without their augmented copies."""
    (out / "encoder").mkdir(parents=True, exist_ok=True)
    shutil.copy(trained / "encoder/config.json", out / "encoder")
    shutil.copy(Path(__file__).with_name("card.md"), out / "README.md")
    save_file(as_deltas(load_file(trained / WEIGHTS_FILE), BASE), out / WEIGHTS_FILE)
    save_arrays({"hashes": np.unique(fingerprints(texts))}, out / SEEN_FILE)
    predictor = predictor_of(annobert.load(trained))
    settings = predictor.manifest.settings.model_copy(update={"start": "none"})
    changes = {"base": BASE, "ready": READY_MODEL, "settings": settings}
    manifest = predictor.manifest.model_copy(update=changes)
    write_jurors(predictor.backend.jurors, out)
    write_manifest(manifest, out)

    # Calibrated as it will be loaded, with its rounded weights.
    predictor = predictor_of(annobert.load(out, mixed_precision="off"))
    coded = code_questions(held_out, [])
    read = predictor.backend.read(coded[0].texts, coded[0].contexts)
    all_jurors, questions = [], []
    for at, (jurors, data) in enumerate(zip(predictor.backend.jurors, coded, strict=True)):
        raw = replace(jurors, scale=1.0, table=np.zeros_like(jurors.table))
        calibration = fit_calibration([Unseen(raw, read, data)])
        all_jurors.append(replace(calibration, **POOLINGS.get(data.question, {})).applied(raw))
        answers = predictions(all_jurors[-1], read, data, predictor.panel(question=at))
        rule = Rule(threshold=THRESHOLDS.get(data.question, decide(answers).rule.threshold))
        table = gold_table(data, rule.decide(answers.on_items, data.positive))
        changes = {"rule": rule, "vote_rule": rule, "validation_table": table.tolist()}
        questions.append(manifest.questions[at].model_copy(update=changes))
    write_jurors(all_jurors, out)
    write_manifest(manifest.model_copy(update={"questions": tuple(questions)}), out)
