"""What a reader should take from the report, in plain words."""

from typing import Any

import numpy as np

from annobert.annotators.stand_in import FEWEST_PEOPLE
from annobert.annotators.verdicts import CARELESS, DIFFERENT, SWAPPED, UNKNOWN
from annobert.data.coded import Coded
from annobert.errors import counted, listed, quoted
from annobert.support.wording import hundredths, percent

# Krippendorff's own cut-offs are 0.8 and 0.667.
_AGREEMENT = ((0.8, "well"), (0.667, "fairly well"), (0.3, "only in part"), (-np.inf, "little"))
_FLAGS = {
    CARELESS: ("may not have read the texts", "Look at their work before relying on it."),
    SWAPPED: ("voted against the others throughout", "Check whether their labels are swapped."),
    DIFFERENT: ("took a consistently different view", "That is no fault: keep their votes."),
    UNKNOWN: ("cannot be judged", "The audit says why for each."),
}
# When one label has this share of the votes, agreement is about the exceptions to it.
_DOMINANT = 0.9
_FEWEST_EXCEPTIONS = 20

# A heading, what follows it, and the section that has the evidence.
Finding = tuple[str, str, str]


def findings(section: dict[str, Any], data: Coded) -> list[Finding]:
    return [
        _agreement(section["facts"], data),
        *_flags(section["people"], data),
        *_groups(section["groups"]),
        *map(_machine, section["machines"]),
        *_gold(section["doubtful"]),
        *(_model(section["model"]) if section["model"] else []),
    ]


def _compared(data: Coded) -> np.ndarray:
    """The counts of the texts that have several votes."""
    return data.counts[data.counts.sum(axis=1) > 1]


def too_few_exceptions(data: Coded) -> str | None:
    """A sentence that says so, if nearly every vote that can be compared is the same label."""
    votes = _compared(data).sum(axis=0)
    exceptions, commonest = int(votes.sum() - votes.max()), quoted(data.classes[votes.argmax()])
    if exceptions >= _FEWEST_EXCEPTIONS or votes.max() < _DOMINANT * votes.sum():
        return None
    but = f" but {exceptions}" * bool(exceptions)
    return f"All{but} of the {votes.sum():,} votes that can be compared are {commonest}."


def _agreement(facts: dict[str, Any], data: Coded) -> Finding:
    if facts["why_undefined"]:
        return "Agreement cannot be measured.", facts["why_undefined"], "data"
    counts = _compared(data)
    disputed, votes = int(((counts > 0).sum(axis=1) > 1).sum()), counts.sum(axis=0)
    differ = (
        f"Votes differ on {disputed:,} of {counted(len(counts), 'text')} with several votes "
        f"({percent(disputed / len(counts))})."
    )
    if too_few := too_few_exceptions(data):
        return "The exceptions are too few to measure agreement.", f"{too_few} {differ}", "disputed"
    alpha = facts["alpha_ordinal"] if data.ordered else facts["alpha"]
    how = next(words for least, words in _AGREEMENT if alpha >= least)
    if votes.max() >= _DOMINANT * votes.sum():
        commonest = quoted(data.classes[votes.argmax()])
        how += f" on which texts are not {commonest}"
        share = percent(votes.max() / votes.sum())
        differ += f" But {share} of the votes are {commonest}, so chance too would mostly agree."
    return (
        f"The annotators agree {how}.",
        f"{differ} Krippendorff's {'ordinal ' * data.ordered}alpha is {alpha:z.2f}, where 1 is "
        "full agreement and 0 is chance.",
        "disputed",
    )


def _flags(people: dict[str, Any] | None, data: Coded) -> list[Finding]:
    if people is None:
        unnamed = (
            "The votes have no ids.",
            "The audit and the map need to know who voted.",
            "data",
        )
        return [unnamed] * bool(len(data.vote_label))
    rows, found = people["rows"], []
    if len(rows) == 1:
        return [("Only one annotator is named.", "There is nobody to compare them with.", "audit")]
    kinds = [SWAPPED if row["evidence"] == SWAPPED else row["flag"] for row in rows]
    for kind, (heading, advice) in _FLAGS.items():
        if flagged := [
            row["annotator"] for row, own in zip(rows, kinds, strict=True) if own == kind
        ]:
            who = f"{len(flagged):,} of {len(rows):,}" if rows[len(flagged) :] else "The"
            found.append(
                (f"{who} annotators {heading}.", f"{listed(flagged, 4)}. {advice}", "audit")
            )
    detail = "Each follows the texts, and none clearly differs from the rest."
    return found or [("No annotator stands out.", detail, "audit")]


def _groups(groups: dict[str, Any] | None) -> list[Finding]:
    if groups is None:
        return []
    found = [
        ("The flags fall mostly on one group.", one, "groups") for one in groups["flagged"][:1]
    ]
    compared = [row for row in groups["rows"] if row["difference"] is not None]
    if differing := [row for row in compared if row["finding"]]:
        most = max(differing, key=lambda row: (round(abs(row["difference"]), 9), row["difference"]))
        detail = (
            f"The {most['annotators']:,} people whose {most['attribute']} is "
            f"{quoted(most['value'])} differ from the rest by "
            f"{hundredths(most['difference'], '+')}, in {groups['unit']}."
        )
        return [*found, ("Groups of annotators judge differently.", detail, "groups")]
    detail = f"That is over {counted(len(compared), 'group')}. A small difference could be missed."
    return found + [("No group of annotators clearly differs.", detail, "groups")] * bool(compared)


def _machine(row: dict[str, Any]) -> Finding:
    name = quoted(row["machine"])
    if row["people"] < FEWEST_PEOPLE:
        heading = f"{name} cannot be tested as a stand-in."
    elif not row["passes"]:
        heading = f"{name} is not shown to stand in for a person."
    elif row["constant_passes"]:
        heading = f"{name} passes as a stand-in, but so would a constant answer."
    else:
        heading = f"{name} may stand in for a person."
    return heading, row["finding"], "machines"


def _gold(doubtful: dict[str, Any]) -> list[Finding]:
    count, by_votes, found = doubtful["count"], doubtful["contradicted"], []
    if doubtful["is_unused"]:
        detail = "They are in other classes than the votes, so gold is the majority."
        found.append(("The data's own gold labels were not used.", detail, "gold"))
    if count:
        reasons = [f"Every voter contradicts {by_votes:,}."] * bool(by_votes)
        if count > by_votes:
            reasons.append(
                f"The model doubts {count - by_votes:,}{' more' * bool(by_votes)} of the "
                f"{doubtful['checked_by_model']:,} that it could check."
            )
        found.append((f"{counted(count, 'gold label')} may be wrong.", " ".join(reasons), "gold"))
    return found


def _model(model: dict[str, Any]) -> list[Finding]:
    table, found = np.array(model["confusion"]), []
    basis = f" It was asked {quoted(model['asked'])}." if model["asked"] else ""
    if model["trained_on"]:
        basis += f" It has learnt from {model['trained_on']:,} of these texts, which flatters it."
    positive = model["positive"] and model["classes"].index(model["positive"])
    if positive is not None and (wanted := table[positive].sum()):
        caught, flagged = table[positive, positive], table[:, positive].sum()
        share = percent(caught / wanted)
        heading = f"The model catches {share} of the {quoted(model['positive'])} texts."
        detail = (
            f"That is {caught:,} of {wanted:,}. It wrongly flags {flagged - caught:,} of the "
            f"other {table.sum() - wanted:,}."
        )
        found.append((heading, detail + basis))
    elif total := table.sum():
        heading = f"The model matches {percent(table.trace() / total)} of the gold labels."
        detail = (
            f"That is {table.trace():,} of {total:,}. Always giving the commonest label would "
            f"match {percent(table.sum(axis=1).max() / total)}."
        )
        found.append((heading, detail + basis))
    for parting in model["partings"][:1]:
        first, second = parting["groups"].values()
        heading = (
            f"{' and '.join(map(quoted, parting['groups']))} would part ways on "
            f"{parting['count']:,} of {counted(model['items'], 'text')}."
        )
        detail = f"That is the model's forecast. The groups' sizes are {first:,} and {second:,}."
        found.append((heading, detail))
    return [(heading, detail, "model") for heading, detail in found]
