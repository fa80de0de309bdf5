"""One run of a grid: train, decide on the test items, and keep the decisions on disk."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from annobert import console
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, only_question
from annobert.data.label_words import label_words
from annobert.decision.rules import Rule, best_macro_f1
from annobert.errors import AnnoBERTError
from annobert.files import atomic, discard
from annobert.inference.conforming import conformed
from annobert.inference.contract import RowQueries, answer_rows
from annobert.inference.loading import load
from annobert.inference.model import predictor_of
from annobert.inference.predictor import Predictor
from annobert.json_values import as_json_values
from annobert.settings import FORMAT_1_BEHAVIOUR, Settings
from annobert.stats import metrics
from annobert.training.pipeline import train_model
from annobert.training.splitting import partition


class Split:
    """A dataset's test items, and a digest of the whole that its runs are filed under."""

    def __init__(self, data: Dataset) -> None:
        self.data = only_question(data, "An experiment")
        self.test = data.subset((data.items["split"] == "test") & data.items["gold"].notna())
        if self.test.items.empty:
            raise AnnoBERTError(
                "The data has no test item with an agreed label. Mark some as test."
            )
        self.digest = Coded(data).digest() + data.items["split"].str.cat().encode()


@dataclass(frozen=True)
class Run:
    split: Split
    settings: Settings
    folder: Path

    @cached_property
    def key(self) -> str:
        """The same for all ways of asking for one model, so that tables share it."""
        settings, data = self.settings, self.split.data
        positive = None if data.positive is None else data.classes.index(data.positive)
        meant = {
            "freeze_embedding": settings.embedding_is_frozen,
            "label_words": label_words(data.classes, positive, settings),
        }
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

    def parts(self) -> tuple[Dataset, Dataset]:
        with console.quiet():
            return partition(self.split.data, self.settings)

    def execute(self) -> None:
        saved = self.folder / self.key
        model = (
            load(saved) if saved.exists() else train_model(self.split.data, self.settings, saved)
        )
        result = {
            "settings": self.settings.model_dump(mode="json"),
            "views": self._decisions(predictor_of(model)),
        }
        with atomic(self.file) as draft:
            draft.write_text(json.dumps(as_json_values(result)), encoding="utf-8")
        discard(saved)

    def views(self) -> dict[str, Any]:
        try:
            return json.loads(self.file.read_text(encoding="utf-8"))["views"]
        except (ValueError, KeyError, TypeError) as error:
            raise AnnoBERTError(
                f"{self.file} is damaged. Delete it, and it will be run again."
            ) from error

    def _decisions(self, predictor: Predictor) -> dict[str, Any]:
        """By how the model was asked and then by threshold: the test decisions, and a dev score."""
        ways = {"text": RowQueries.of_texts}
        if predictor.has_views and not self.settings.kind.predicts_votes:
            ways["annotators"] = RowQueries.of_items
        population = predictor.panel()
        validation = self.parts()[1]
        tuning, test = (
            Coded(conformed(predictor, part)[1], list(predictor.manifest.annotators))
            for part in (validation.subset(validation.items["gold"].notna()), self.split.test)
        )
        on_tuning, on_test = (
            answer_rows(predictor.backend, data, [ask(data, population) for ask in ways.values()])
            for data in (tuning, test)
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
        return views
