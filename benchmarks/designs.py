"""What each idea adds to the jury, by paired two-fold cross-validation on the training splits.

python benchmarks/designs.py DATA_FOLDER WORK_FOLDER [--datasets ...] [--designs ...] [--seeds ...]

The held-out half also sets the calibration and the kept share, as a large dev split would, and
interpolated features stand in for interpolated weights. Each run's predictions are kept in
WORK_FOLDER, so a stopped run carries on.
"""

import argparse
import math
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from accuracy import DATASETS
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from timing import quiet

from annobert.core.contract import Panel
from annobert.core.fit_job import FitJob
from annobert.core.thresholds import best_macro_f1
from annobert.data.coded import Coded, code_questions, joined
from annobert.data.splits import fold_numbers
from annobert.experiments.datasets import DatasetCatalogue
from annobert.models.jury.fit.first_weights import Start
from annobert.models.jury.fit.objective import JuryTask
from annobert.models.jury.fit.probabilities import Unseen, fit_calibration, predictions
from annobert.models.jury.fit.rehearsal import rehearsal
from annobert.models.jury.run.jurors import RANK
from annobert.networks.epochs import count_epochs
from annobert.networks.hardware import seed_generators
from annobert.networks.stepper import Stepper
from annobert.settings import Settings
from annobert.stats import metrics
from annobert.text.batching import training_batches
from annobert.training.start import open_start

KEPT_SHARES = (0, 0.25, 0.5, 0.75, 1)


class WithNoProbe(Start):
    def __init__(self, job: FitJob) -> None:
        super().__init__(job)
        weight, bias = self._heads
        self.early_layers, self._heads = None, (weight[..., : weight.shape[2] // 2], bias)

    def add_probe(self, *_: object) -> None:
        pass


class FromTheProbe(Start):
    """Fine-tuning goes on from the probe's slopes, since it returns none to be taken out."""

    def add_probe(self, *arguments) -> None:
        super().add_probe(*arguments)


DESIGNS = {
    "no-start": (None, {"start": "none"}),
    "no-probe": (WithNoProbe, {}),
    "from-the-probe": (FromTheProbe, {}),
    "default": (Start, {}),
    "best": (Start, {"preset": "best"}),
}


@cache
def halves(folder: Path, name: str) -> list[Coded]:
    data = DatasetCatalogue(folder, "test").get(name)
    data = replace(data.subset(data.items["split"] == "train"), has_splits=True)
    numbers = fold_numbers(data.items["text"].tolist(), data.items["gold"].astype(int).values, 2, 0)
    return [code_questions(data.subset(numbers == half), data.annotators)[0] for half in (0, 1)]


def trained_on(training: Coded, held_out: Coded, design: str, seed: int) -> list[Unseen]:
    """The held-out half's features, for each share of the change that might be kept."""
    kind, options = DESIGNS[design]
    start, settings = open_start(Settings(seed=seed, **options), None, {"en": 1})
    job = FitJob([training], [held_out], settings, start=start and start.predictor)
    seed_generators(seed, torch.device("cpu"))
    rehearsed = rehearsal(job)
    task = JuryTask(job, kind and kind(job), rehearsed)
    before = start and task.read([held_out]).values
    task.part_from_the_probe()
    steps = math.ceil(len(task.instances(0)) / settings.batch_size)
    # The epochs are as many as the whole split would get.
    epochs = count_epochs(settings, 2 * steps)
    stepper = Stepper(task, settings, steps * epochs)
    for epoch in range(epochs):
        random = np.random.default_rng([seed, epoch])
        batches = training_batches(task.instances(epoch), task.lengths, settings.batch_size, random)
        for number, batch in enumerate(batches, epoch * steps):
            stepper.step(batch, number)
    read, (jurors,) = task.read([held_out]), task.raw_jurors()
    each = [before + kept * (read.values - before) for kept in KEPT_SHARES] if start else [read[0]]
    return [Unseen(jurors, read._replace(values=values), held_out) for values in each]


def answers(choices: list[Unseen], population: Panel) -> dict[str, np.ndarray]:
    """Shares of items, and chances of votes with the annotators' biases alone and with all."""
    calibration, (jurors, read, data) = min(
        ((fit_calibration([one]), one) for one in choices), key=lambda pair: pair[0].loss
    )
    jurors = calibration.applied(jurors)
    table = jurors.table.copy()
    table[:, -RANK:] = table[:, -RANK:].mean(axis=0)
    whole, biased = (
        predictions(one, read, data, population) for one in (jurors, replace(jurors, table=table))
    )
    return {"items": whole.on_items, "votes": whole.on_votes, "biased": biased.on_votes}


def out_of_fold(parts: list[Coded], design: str, seed: int, stem: Path) -> dict[str, np.ndarray]:
    files = [Path(f"{stem}-{design}-{seed}-{half}.npz") for half in (0, 1)]
    for file, held_out, training in zip(files, parts, parts[::-1], strict=True):
        if not file.exists():
            choices = trained_on(training, held_out, design, seed)
            np.savez(file, **answers(choices, Panel.equal(training.population)))
    return {
        name: np.concatenate([np.load(file)[name] for file in files])
        for name in ("items", "votes", "biased")
    }


def macro_f1(chances: np.ndarray, truth: np.ndarray) -> float:
    decided = best_macro_f1(chances, truth, 1).decide(chances, 1)
    return metrics.macro_f1(metrics.confusion(truth, decided, 2))


def with_true_shares(data: Coded) -> np.ndarray:
    """Each vote from its item's own shares, which count that vote, and its annotator's bias."""
    shares = logit(data.shares[data.vote_item, 1].clip(0.02, 0.98))
    terms = np.column_stack([shares, np.eye(len(data.annotators), dtype="f4")[data.vote_annotator]])
    return LogisticRegression(max_iter=300).fit(terms, data.vote_label).predict_proba(terms)


def scores(data: Coded, own: dict[str, np.ndarray]) -> dict[str, float]:
    labels = data.vote_label
    return {
        "average precision": average_precision_score(data.gold, own["items"][:, 1]),
        "cross-entropy": metrics.cross_entropies(data.shares, own["items"]).mean(),
        "votes: text": metrics.log_loss(labels, own["items"][data.vote_item]),
        "and bias": metrics.log_loss(labels, own["biased"]),
        "and views": metrics.log_loss(labels, own["votes"]),
        "F1 on votes": float(macro_f1(own["votes"], labels)),
    }


def main(folder: Path, work: Path, datasets: list[str], designs: list[str], seeds: list[int]):
    work.mkdir(parents=True, exist_ok=True)
    for name in datasets:
        parts, rows = halves(folder, name), []
        data = joined(parts)
        for design, seed in product(designs, seeds):
            own = out_of_fold(parts, design, seed, work / name)
            rows.append({"design": design, "seed": seed, **scores(data, own)})
        print(name, pd.DataFrame(rows).round(4).to_string(index=False), sep="\n")
        ideal = with_true_shares(data)
        print(
            f"With true shares: {metrics.log_loss(data.vote_label, ideal):.3f} on votes, and an F1 "
            f"of {macro_f1(ideal, data.vote_label):.3f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--datasets", nargs="+", default=DATASETS)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS)[:-1])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    quiet()
    main(**vars(parser.parse_args()))
