"""`annobert.JuryClassifier`: the jury as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from annobert.core.model import Model, predictor_of
from annobert.data.cells import cell
from annobert.data.dataset import Dataset
from annobert.data.labels import label_key
from annobert.errors import AnnoBERTError
from annobert.io.detection.part import UNNAMED
from annobert.io.read import read
from annobert.settings import DEFAULT_ENCODER
from annobert.support.arrays import Floats
from annobert.support.files import PathLike
from annobert.training.train import train


class JuryClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A jury for scikit-learn's pipelines, searches and cross-validation.

    `X` is texts, or a DataFrame with `text` and perhaps `annotator` and `context`. A row is one
    vote. Where a text has several rows, use `GroupKFold`, so that it is not on both sides.

    Args:
        encoder: As in `annobert.train`, and so too `start`, `epochs`, `learning_rate`, `folds`,
            `device` and `seed`.
        settings: Any other of its settings.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        model_: The trained `Model`.

    Example:
        >>> votes = data.votes.merge(data.items)
        >>> classifier = annobert.JuryClassifier(settings={"model": "tfidf"})
        >>> classifier.fit(votes["text"], votes["label"]).predict(["You idiot."]).tolist()
        ['rude']
    """

    def __init__(
        self,
        *,
        encoder: PathLike = DEFAULT_ENCODER,
        start: PathLike | Model = "auto",
        epochs: int | None = None,
        learning_rate: float | None = None,
        folds: int | None = None,
        device: str = "auto",
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.encoder, self.start, self.epochs = encoder, start, epochs
        self.learning_rate, self.folds = learning_rate, folds
        self.device, self.seed, self.settings = device, seed, settings

    def fit(self, X: Any, y: Any, annotators: Any = None) -> Self:
        """Train on every row.

        Args:
            X: The texts.
            y: A label for each.
            annotators: Who gave each label, if `X` does not say.

        Returns:
            Itself.

        Example:
            >>> annobert.JuryClassifier(settings={"model": "tfidf"}).fit(
            ...     data.items["text"], data.items["gold"] == "rude"
            ... ).classes_.tolist()
            [False, True]
        """
        rows, labels = _as_frame(X, annotators), np.asarray(y).ravel()
        if len(labels) != len(rows):
            raise AnnoBERTError(f"There are {len(rows):,} texts and {len(labels):,} labels.")
        self.classes_ = np.unique(labels)
        rows = rows.assign(label=[cell(label) for label in labels], split="train")
        rows = rows if "annotator" in rows else rows.assign(annotator=UNNAMED)
        data: Dataset = read(rows, format="long", repeats="last")
        defaults = JuryClassifier().get_params()
        given = {name: own for name, own in self.get_params().items() if own != defaults[name]}
        self.model_ = train(data, **{**(given.pop("settings", {})), **given})
        return self

    def predict_proba(self, X: Any, annotators: Any = None) -> Floats:
        """Give each class's probability.

        Args:
            X: The texts.
            annotators: Answer each row as this annotator. By default, the population answers.

        Returns:
            A row for each text, and a column for each of `classes_`.

        Example:
            >>> classifier.predict_proba(["Thanks!"]).shape
            (1, 2)
        """
        table = self._answers(X, annotators)
        return table[[f"p_{name}" for name in self._names()]].to_numpy()

    def predict(self, X: Any, annotators: Any = None) -> np.ndarray:
        """Give each text's label by the tuned threshold, which may not be the likeliest class.

        Args:
            X: The texts.
            annotators: Answer each row as this annotator.

        Returns:
            One of `classes_` for each text.

        Example:
            >>> classifier.predict(["Thanks, that works."]).tolist()
            ['fine']
        """
        return self.classes_[
            pd.Index(self._names()).get_indexer(self._answers(X, annotators)["label"])
        ]

    def _names(self) -> list[str]:
        check_is_fitted(self)
        known = {label_key(name): name for name in self.model_.classes}
        return [known[label_key(cell(label))] for label in self.classes_]

    def _answers(self, X: Any, annotators: Any) -> pd.DataFrame:
        check_is_fitted(self)
        rows = _as_frame(X, annotators)
        # scikit-learn has no empty answer, so a blank text is scored as a lone full stop.
        rows = rows.assign(text=[cell(text).strip() or "." for text in rows["text"]])
        if "annotator" in rows and predictor_of(self.model_).has_views:
            return self.model_.predict_votes(rows)
        uses_context = predictor_of(self.model_).manifest.uses_context
        return self.model_.predict(
            rows["text"], context=rows.get("context") if uses_context else None
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _as_frame(X: Any, annotators: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame) and "text" in X:
        rows = X.filter(["text", "annotator", "context"]).reset_index(drop=True)
    else:
        texts = np.asarray(X, dtype=object)
        if texts.ndim == 0 or texts.size != len(texts):
            raise AnnoBERTError("X must be texts, one column of them, or a DataFrame with 'text'.")
        rows = pd.DataFrame({"text": texts.ravel()})
    return rows if annotators is None else rows.assign(annotator=[cell(one) for one in annotators])
