"""One run of a grid: train, decide on the test items, and keep the decisions on disk."""

import hashlib
import json
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from annobert.core.conforming import conformed
from annobert.core.contract import RowQueries, answer_rows
from annobert.core.model import load, predictor_of
from annobert.core.predictor import Predictor
from annobert.core.thresholds import Rule, best_macro_f1
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, only_question
from annobert.data.label_words import label_words
from annobert.data.splits import fold_numbers
from annobert.errors import AnnoBERTError
from annobert.evaluation.predictions import Answers, answer
from annobert.evaluation.score_names import SCORE_NAMES
from annobert.experiments.estimate import estimate_seconds
from annobert.experiments.weighted_scores import Score, mean_of_defined, weighted_scores
from annobert.settings import FORMAT_1_BEHAVIOUR, Settings
from annobert.stats import metrics
from annobert.support import console
from annobert.support.arrays import Ints, as_json_values
from annobert.support.files import atomic, discard
from annobert.training.splitting import partition, strata
from annobert.training.train import train_model

# A table computes these from the stored decisions, at each threshold and on each subset.
ON_DECISIONS = ("macro_f1", "sensitivity", "specificity", "precision", "accuracy")


class Split:
    """A dataset's test items, and a digest of the whole that its runs are filed under.

    With folds, each part of the other items is the test in turn, and the real test is unread.
    """

    def __init__(self, data: Dataset, folds: int = 1) -> None:
        self.data = only_question(data, "An experiment")
        self.digest = Coded(data).digest() + data.items["split"].str.cat().encode()
        if not data.machine_votes.empty:
            machines = replace(data, votes=data.machine_votes)
            self.digest += Coded(machines).digest()
        self.rounds = [data]
        if folds > 1:
            self.digest += f"{folds} folds".encode()
            data = data.subset(data.items["split"] != "test")
            numbers = fold_numbers(data.items["text"].tolist(), strata(data), folds, seed=0)
            splits = (np.where(numbers == fold, "test", "train") for fold in range(folds))
            self.rounds = [
                replace(data, items=data.items.assign(split=own), has_splits=True) for own in splits
            ]
        self.with_ties = [one.subset(one.items["split"] == "test") for one in self.rounds]
        self.tests = [one.subset(one.items["gold"].notna()) for one in self.with_ties]
        if any(test.items.empty for test in self.tests):
            raise AnnoBERTError(
                "The data has no test item with an agreed label. Mark some as test."
            )


@dataclass(frozen=True)
class Run:
    split: Split
    settings: Settings
    folder: Path
    # Whether a stored run must hold the scores of `evaluate`, which older ones do not.
    needs_scores: bool = False

    @cached_property
    def key(self) -> str:
        """The same for all ways of asking for one model, so that tables share it."""
        settings, data = self.settings, self.split.data
        positive = None if data.positive is None else data.classes.index(data.positive)
        meant: dict[str, Any] = {
            "freeze_embedding": settings.embedding_is_frozen,
            "label_words": label_words(data.classes, positive, settings),
        }
        if settings.preset == "fast" and "frozen_share" in settings.kind.defaults:
            meant["frozen_share"] = settings.frozen_share or 0  # Stored keys hashed 0, not 0.0.
        # A newer setting counts only if it changes the model, so that older runs are still found.
        unchanged = {
            name
            for name, before in FORMAT_1_BEHAVIOUR.items()
            if getattr(settings, name) == before or not settings.heeds(name)
        }
        values = settings.model_dump(exclude={"preset", "checkpoint_seconds", *unchanged}) | meant
        digest = hashlib.sha256(self.split.digest + json.dumps(values, sort_keys=True).encode())
        return digest.hexdigest()[:20]

    @property
    def file(self) -> Path:
        return self.folder / f"{self.key}.json"

    @property
    def is_done(self) -> bool:
        return self.file.exists() and (not self.needs_scores or "scores" in self._stored())

    def training(self) -> Dataset:
        with console.quiet():
            return partition(self.split.rounds[0], self.settings).training

    def estimate_seconds(self) -> float:
        with console.quiet():
            split = partition(self.split.rounds[0], self.settings)
        runs = max(len(split.folds) - 1, 1) * len(self.split.rounds)
        return runs * estimate_seconds(split.training, self.settings)

    def execute(self) -> None:
        views, answers, folders = [], [], []
        for at, (data, test) in enumerate(zip(self.split.rounds, self.split.tests, strict=True)):
            folders.append(saved := self.folder / (f"{self.key}-{at}" if at else self.key))
            model = load(saved) if saved.exists() else train_model(data, self.settings, saved)
            predictor = predictor_of(model).remembering()
            views.append(self._decisions(predictor, data, test))
            asked = conformed(predictor, self.split.with_ties[at])[1]
            answers.append(answer(predictor, Coded(asked, list(predictor.manifest.annotators))))
        arrays = {
            f"{at}/{name}": np.ascontiguousarray(array)
            for at, one in enumerate(answers)
            for name, array in vars(one).items()
        }
        with atomic(self._answers_file) as draft:
            save_file(arrays, draft)
        ones = np.ones(sum(len(one.items) for one in self.split.with_ties), dtype=int)
        result = {
            "settings": self.settings.model_dump(mode="json"),
            "views": _joined(views),
            "scores": {name: score(ones) for name, score in self.weighted_scores().items()},
        }
        with atomic(self.file) as draft:
            draft.write_text(json.dumps(as_json_values(result)), encoding="utf-8")
        for saved in folders:
            discard(saved)

    def score(self, name: str) -> float:
        value = self._stored()["scores"].get(name)
        return np.nan if value is None else value

    @property
    def has_answers(self) -> bool:
        """Older runs kept their scores, but not the probabilities that an interval needs."""
        return self._answers_file.exists()

    @property
    def _answers_file(self) -> Path:
        return self.file.with_suffix(".safetensors")

    def weighted_scores(self) -> dict[str, Score]:
        """Each is given a count for every round's test items in turn, and is the rounds' mean."""
        try:
            arrays = load_file(self._answers_file)
        except SafetensorError as error:
            raise AnnoBERTError(
                f"{self._answers_file} is damaged. Delete {self.file}, and it will be run again."
            ) from error
        tests = [Coded(one) for one in self.split.with_ties]
        rounds = [
            weighted_scores(test, Answers(*(arrays[f"{at}/{f.name}"] for f in fields(Answers))))
            for at, test in enumerate(tests)
        ]
        ends = np.cumsum([len(test.texts) for test in tests])

        def mean(name: str, times: Ints) -> float:
            parts = zip(rounds, np.split(times, ends[:-1]), strict=True)
            return mean_of_defined(
                [one[name](own) for one, own in parts if name in one and own.any()]
            )

        return {name: partial(mean, name) for name in SCORE_NAMES if name not in ON_DECISIONS}

    def views(self) -> dict[str, Any]:
        return self._stored()["views"]

    def _stored(self) -> dict[str, Any]:
        try:
            stored = json.loads(self.file.read_text(encoding="utf-8"))
            return {**stored, "views": stored["views"]}
        except (ValueError, KeyError, TypeError) as error:
            raise AnnoBERTError(
                f"{self.file} is damaged. Delete it, and it will be run again."
            ) from error

    def _decisions(self, predictor: Predictor, data: Dataset, scored_on: Dataset) -> dict[str, Any]:
        """By how the model was asked and then by threshold: the test decisions, and a dev score."""
        ways = {"text": RowQueries.of_texts}
        if predictor.has_views and not self.settings.kind.predicts_votes:
            ways["annotators"] = RowQueries.of_items
        population = predictor.panel()
        with console.quiet():
            validation = partition(data, self.settings).validation
        tuning, test = (
            Coded(conformed(predictor, part)[1], list(predictor.manifest.annotators))
            for part in (validation.subset(validation.items["gold"].notna()), scored_on)
        )
        on_tuning, on_test = (
            answer_rows(predictor.answer, own, [ask(own, population) for ask in ways.values()])
            for own in (tuning, test)
        )
        views: dict[str, Any] = {name: {} for name in ways}
        for name, tuned_on, scored in zip(ways, on_tuning, on_test, strict=True):
            rules = {
                "default": Rule(),
                "tuned": best_macro_f1(tuned_on, tuning.gold, test.positive),
            }
            for threshold, rule in rules.items():
                decided = rule.decide(tuned_on, test.positive)
                views[name][threshold] = {
                    "test": rule.decide(scored, test.positive),
                    "validation": metrics.macro_f1(
                        metrics.confusion(tuning.gold, decided, len(test.classes))
                    ),
                }
            if predictor.manifest.folds > 1:  # It has trained on the validation items.
                question = predictor.question
                out_of_fold = metrics.macro_f1(np.array(question.validation_table))
                decided = question.rule.decide(scored, test.positive)
                views[name]["tuned"] = {"test": decided, "validation": out_of_fold}
                views[name]["default"]["validation"] = out_of_fold
        return views


# By dataset and then by row: a run for each seed.
Plan = dict[str, dict[str, list[Run]]]


def _joined(rounds: list[dict[str, Any]]) -> dict[str, Any]:
    """The folds' test decisions in turn, with the mean of their validation scores."""
    return {
        way: {
            rule: {
                "test": np.concatenate([one[way][rule]["test"] for one in rounds]),
                "validation": np.mean([one[way][rule]["validation"] for one in rounds]),
            }
            for rule in rules
        }
        for way, rules in rounds[0].items()
    }
