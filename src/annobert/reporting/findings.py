"""What a reader should take from the report, in plain words."""

from typing import Any

import pandas as pd

from annobert.annotators.audit import CARELESS, DIFFERENT, UNKNOWN
from annobert.data.coded import Coded
from annobert.errors import counted, listed, quoted

# Krippendorff's own cut-offs are 0.8 and 0.667.
_AGREEMENT = ((0.8, "well"), (0.667, "fairly well"), (0.3, "only in part"), (-2, "little"))
_FLAGS = {
    CARELESS: ("may not have read the texts", "Look at their work before relying on it."),
    DIFFERENT: ("took a consistently different view", "That is no fault: keep their votes."),
    UNKNOWN: ("cannot be judged", "Their votes are too few, or too alike, to show either way."),
}

# A heading, what follows it, and the section that has the evidence.
Finding = tuple[str, str, str]


def findings(
    facts: dict[str, Any], audited: pd.DataFrame | None, data: Coded, model: dict[str, Any] | None
) -> list[Finding]:
    found = [_agreement(facts, data), *_flags(audited)]
    if left_out := sum(entry["count"] for entry in facts["left_out"]):
        found.append(
            (f"{counted(left_out, 'row')} did not count.", "The last section says why.", "data")
        )
    return found if model is None else found + _model(model, facts["positive"])


def _flags(audited: pd.DataFrame | None) -> list[Finding]:
    if audited is None:
        return [("The votes have no ids.", "The audit and the map need to know who voted.", "data")]
    found = []
    for flag, (heading, advice) in _FLAGS.items():
        flagged = audited[audited["flag"] == flag].sort_values("votes", ascending=False).index
        if len(flagged):
            who = f"{len(flagged):,} of {counted(len(audited), 'annotator')}"
            found.append((f"{who} {heading}.", f"{listed(flagged, 4)}. {advice}", "audit"))
    if audited["flag"].eq("").all():
        found.append(("No annotator stands out.", "All follow the texts, and vote alike.", "audit"))
    return found


def _agreement(facts: dict[str, Any], data: Coded) -> Finding:
    if facts["why_undefined"]:
        return "Agreement cannot be measured.", facts["why_undefined"], "data"
    alpha = facts["alpha_ordinal"] if facts["ordered"] else facts["alpha"]
    how = next(words for least, words in _AGREEMENT if alpha >= least)
    disputed, compared = ((data.counts > 0).sum(axis=1) > 1).sum(), data.counts.sum(axis=1) > 1
    return (
        f"The annotators agree {how}.",
        f"Their votes differ on {disputed / compared.sum():.0%} of the texts with several votes. "
        f"Krippendorff's alpha is {alpha:.2f}, where 1 is full agreement and 0 is chance.",
        "disputed",
    )


def _model(model: dict[str, Any], positive: str | None) -> list[Finding]:
    scores, found = model["scores"], []
    flattered = " It was trained on some of them, which flatters it." if model["trained_on"] else ""
    basis = f"That is on {counted(model['items'], 'text')}.{flattered}"
    if scores["sensitivity"] is not None and scores["precision"] is not None:
        heading = f"The model catches {scores['sensitivity']:.0%} of the {quoted(positive)} texts."
        found.append((heading, f"Of those it flags, {scores['precision']:.0%} are so. {basis}"))
    elif scores["accuracy"] is not None:
        found.append((f"The model matches {scores['accuracy']:.0%} of the gold labels.", basis))
    if model["doubtful_count"]:
        heading = f"{counted(model['doubtful_count'], 'gold label')} may be wrong."
        found.append((heading, "The model is nearly sure of another, or the votes are split too."))
    for parting in model["partings"][:1]:
        heading = f"{' and '.join(map(quoted, parting['groups']))} would part ways"
        found.append((f"{heading} on {counted(parting['count'], 'text')}.", basis))
    return [(heading, detail, "model") for heading, detail in found]
