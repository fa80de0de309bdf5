"""Machines in training: annotators of their own, whose votes teach but never test."""

from dataclasses import replace

import numpy as np
import pandas as pd

from annobert.data import gold
from annobert.data.dataset import Dataset, each_question, positions, with_questions
from annobert.errors import quoted
from annobert.settings import Settings
from annobert.support import console
from annobert.support.arrays import Bools

# A machine is heeded if it goes with people's votes by this many standard errors.
_EVIDENCE = 2.33
_SHARED_ITEMS = 50


def with_machines_as_annotators(data: Dataset, settings: Settings) -> Dataset:
    """One question's machines among its voters. They give its gold only if no person voted."""
    if data.machine_votes.empty:
        return data
    if data.votes.empty and data.items["gold"].isna().all():
        console.note(f"No person voted on {quoted(data.question)}, so it is model-labelled.")
        agreed = data.items["item"].map(gold.majority(data.machine_votes))
        items = data.items.assign(gold=agreed, tied=agreed.isna())
        return replace(data, items=items, votes=data.machine_votes)
    # Only a jury can learn how a machine differs from people.
    is_heeded = settings.kind.predicts_votes and settings.use_annotators
    known = data.subset(data.items["split"] != "test") if settings.hold_out_test else data
    useful = []
    for name, own in data.machine_votes.groupby("annotator"):
        if is_heeded and _goes_with_people(known, own):
            useful.append(own)
        else:
            why = "They do not go with people's" if is_heeded else "This model cannot use them"
            console.warn(f"Left out the votes of {quoted(name)} on {quoted(data.question)}. {why}.")
    data = replace(data, votes=pd.concat([data.votes, *useful], ignore_index=True))
    return data.subset(
        data.items["gold"].notna() | data.items["item"].isin(data.votes["item"].unique())
    )


def _goes_with_people(data: Dataset, machine: pd.DataFrame) -> bool:
    """Its votes, or a word model of them where few texts are shared, are set against gold."""
    golds = data.items.dropna(subset="gold").set_index("item")
    votes = machine[machine["item"].isin(data.items["item"])].set_index("item")["label"]
    shared = golds.index.intersection(votes.index)
    if len(shared) >= _SHARED_ITEMS:
        golds, scores = golds.loc[shared], pd.get_dummies(votes[shared], dtype=float)
    elif votes.nunique() > 1:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        words = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        texts = data.items.set_index("item").loc[votes.index, "text"]
        model = make_pipeline(words, LogisticRegression()).fit(texts, votes)
        scores = pd.DataFrame(model.predict_proba(golds["text"]), columns=model.classes_).rank()
    else:
        return False
    truth = (golds["gold"].to_numpy(str)[:, None] == scores.columns.to_numpy(str)).astype(float)
    products = ((truth - truth.mean(axis=0)) * (scores - scores.mean()).to_numpy()).sum(axis=1)
    return bool(products.sum() > _EVIDENCE * np.sqrt((products**2).sum()))


def is_tested_by_people(data: Dataset) -> Bools:
    """Whether each item may be held out. A model-labelled question has only machines to test it."""
    if not data.machines:
        return np.ones(len(data.items), dtype=bool)
    ids = pd.concat(
        own
        for one in each_question(for_validation(data))
        for own in (one.votes["item"], one.items.loc[one.items["gold"].notna(), "item"])
    )
    return positions(data.items["item"], ids.unique()) >= 0


def for_validation(data: Dataset) -> Dataset:
    """The same items, without machines' votes on any question that people voted on."""
    if not data.machines:
        return data
    questions = []
    for one in each_question(data):
        is_peoples = ~one.votes["annotator"].isin(data.machines)
        questions.append(replace(one, votes=one.votes[is_peoples]) if is_peoples.any() else one)
    return with_questions(data, questions)
