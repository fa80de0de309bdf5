"""What a new model must not lose, however well it scores: plain cases, and a team's own."""

from typing import Any

import numpy as np
import pandas as pd

from annobert.core.conforming import conformed
from annobert.core.predictor import Predictor
from annobert.data.coded import Coded
from annobert.data.dataset import each_question
from annobert.io.read import as_dataset
from annobert.ready.cases import HARMLESS, plain_cases
from annobert.support.arrays import Bools

# A kind of case concerns a question if the old model got at least this share of it right.
_KNOWN_SHARE = 0.75
# Equally good models differ on a few cases, so a kind is lost only past both of these.
_FEWEST_LOST, _LOST_SHARE = 3, 0.1


def lost_plain_cases(new: Predictor, old: Predictor) -> list[dict[str, Any]]:
    """Of one question of each model, the kinds of case that the new one has come to get wrong."""
    if new.question.positive is None or old.question.positive is None:
        return []
    cases = plain_cases("gate", old.manifest.languages)
    is_abuse = cases["kind"] != HARMLESS
    cases = cases.assign(
        old=_flags(old, cases["text"]) == is_abuse,
        new=_flags(new, cases["text"]) == is_abuse,
        languages=np.where(cases["language"] == "en", "English", "other languages"),
    )
    # A model that flags most harmless talk catches abuse by luck, and sets no standard.
    passes = cases[~is_abuse].groupby("languages")["old"].mean()
    groups = cases[cases["languages"].map(passes) > 0.5].groupby(["languages", "kind"])
    known = [(key, own) for key, own in groups if own["old"].mean() >= _KNOWN_SHARE]
    # A question such as sarcasm passes harmless talk and abuse alike, and is not judged by either.
    if all(kind == HARMLESS for (_, kind), _ in known):
        return []
    return [
        {
            "kind": kind,
            "languages": languages,
            "cases": len(own),
            "old_right": own["old"].sum(),
            "new_right": own["new"].sum(),
            "texts": own.loc[own["old"] & ~own["new"], "text"].tolist(),
        }
        for (languages, kind), own in known
        if own["old"].sum() - own["new"].sum() >= max(_FEWEST_LOST, _LOST_SHARE * len(own))
    ]


def _flags(predictor: Predictor, texts: pd.Series) -> Bools:
    (shares,), question = predictor.ask(texts, None, predictor.panels()), predictor.question
    return question.rule.decide(shares, question.positive_index) == question.positive_index


def must_hold_results(predictor: Predictor, cases: Any) -> dict[str, Any]:
    """Every one of the team's cases must get its label, whatever the old model said of it."""
    given = as_dataset(cases, labels_are_gold=True)
    asked, data = conformed(predictor, given)
    count, failed = 0, []
    for own in each_question(data):
        coded, one = Coded(own.subset(own.items["gold"].notna())), asked.only(own.question)
        (shares,) = one.ask(coded.texts, coded.contexts, one.panels())
        decided = one.question.rule.decide(shares, coded.positive)
        unread = [
            at for at, said in one.cautions(coded.texts, coded.contexts).items() if said.language
        ]
        decided[unread] = -1
        count += len(decided)
        failed += [
            {
                "question": own.question,
                "text": coded.texts[at],
                "wanted": own.classes[coded.gold[at]],
                "given": own.classes[decided[at]] if decided[at] >= 0 else None,
            }
            for at in np.flatnonzero(decided != coded.gold)
        ]
    # A case of a question that the model lacks cannot hold.
    if len(data.questions) < len(given.questions):
        for own in each_question(given):
            if own.question not in data.questions and not own.is_decision:
                count += len(own.items)
                failed += [
                    {"question": own.question, "text": text, "wanted": gold, "given": None}
                    for text, gold in zip(own.items["text"], own.items["gold"], strict=True)
                ]
    return {"cases": count, "failed": failed}
