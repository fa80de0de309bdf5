"""`annobert.embed`: a vector for each annotator, by any of the paper's three methods."""

from typing import Any

import numpy as np
import pandas as pd

from annobert import limits
from annobert.annotators.ctr import CTR, count_words
from annobert.data.coded import Coded
from annobert.data.dataset import only_question, require_ids
from annobert.data.labels import scale_values
from annobert.errors import AnnoBERTError, counted
from annobert.io.read import as_dataset
from annobert.settings import Settings
from annobert.support import console
from annobert.support.arrays import Floats


def embed(
    data: Any, method: str = "ctr", *, topics: int = 10, iterations: int = 100, seed: int = 0
) -> pd.DataFrame:
    """Give each annotator a vector, fitted on the training items alone.

    Args:
        data: A Dataset of one question, or anything that `read` takes.
        method: "ctr" gives `topics` columns for each rating, and "history" one for each item and
            rating. "learnt" gives `topics` random ones, which training turns into
            `model.embeddings`.
        topics: The topics of Collaborative Topic Regression (CTR).
        iterations: CTR's iterations.
        seed: Fixes every random choice.

    Returns:
        A row for each annotator.

    Example:
        >>> annobert.embed(data, topics=4, iterations=5).shape
        (7, 4)
    """
    settings = Settings.of(embedding=method, topics=topics, ctr_iterations=iterations, seed=seed)
    data = only_question(as_dataset(data), "An embedding")
    require_ids(data, "An embedding")
    coded = Coded(data.subset(data.items["split"] == "train"))
    if not coded.annotators:
        raise AnnoBERTError("Embeddings are fitted on the train split, and it has no votes.")
    if absent := len(data.annotators) - len(coded.annotators):
        console.note(f"No vector for {counted(absent, 'annotator')} with no training votes.")
    vectors = annotator_vectors(coded, settings, learnt_size=topics)
    return pd.DataFrame(vectors, index=pd.Index(coded.annotators, name="annotator"))


def annotator_vectors(data: Coded, settings: Settings, *, learnt_size: int) -> Floats:
    if settings.embedding == "learnt":
        random = np.random.default_rng(settings.seed)
        return random.standard_normal((len(data.annotators), learnt_size))
    if settings.embedding == "history":
        return _history(data)
    return fit_ctr(data, settings).u.reshape(len(data.annotators), -1)


def fit_ctr(data: Coded, settings: Settings) -> CTR:
    model = ctr_for(data, settings)
    with console.progress("Fitting CTR", settings.ctr_iterations, "iterations") as bar:
        for _ in range(settings.ctr_iterations):
            model.step()
            bar.update()
    return model


def ctr_for(data: Coded, settings: Settings) -> CTR:
    return CTR(
        count_words(data.texts)[0],
        data.vote_item,
        data.vote_annotator,
        _ratings(data),
        topics=settings.topics,
        seed=settings.seed,
    )


def _ratings(data: Coded) -> Floats:
    """Votes from 0 to 1: whether positive, or the place on a scale, or a column for each class."""
    if data.positive is not None:
        return (data.vote_label == data.positive).astype(float)[:, None]
    if data.ordered:
        values = np.array(scale_values(data.classes))
        return ((values - values.min()) / np.ptp(values))[data.vote_label, None]
    return np.eye(len(data.classes))[data.vote_label]


def _history(data: Coded) -> Floats:
    """Ratings stretched to run from -1 to 1, and 0 for no vote."""
    ratings = _ratings(data)
    shape = (len(data.annotators), len(data.texts), ratings.shape[1])
    if np.prod(shape) > limits.HISTORY_CELLS:
        raise AnnoBERTError(
            f"The History embedding would have {np.prod(shape):,} cells, and the limit is "
            f"{limits.HISTORY_CELLS:,}. Use the ctr embedding."
        )
    history = np.zeros(shape, dtype=np.float32)
    history[data.vote_annotator, data.vote_item] = 2 * ratings - 1
    return history.reshape(shape[0], -1)
