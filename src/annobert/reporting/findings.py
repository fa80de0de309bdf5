"""What a reader should take from the report, in plain words."""

from typing import Any

from annobert.annotators.verdicts import CARELESS, DIFFERENT, SWAPPED, UNKNOWN
from annobert.data.coded import Coded
from annobert.errors import counted, listed, quoted

# Krippendorff's own cut-offs are 0.8 and 0.667.
_AGREEMENT = ((0.8, "well"), (0.667, "fairly well"), (0.3, "only in part"), (-2, "little"))
_FLAGS = {
    CARELESS: ("may not have read the texts", "Look at their work before relying on it."),
    SWAPPED: ("voted against the others throughout", "Check whether their labels are swapped."),
    DIFFERENT: ("took a consistently different view", "That is no fault: keep their votes."),
    UNKNOWN: ("cannot be judged", "Their votes are too few, or too alike, to show either way."),
}

# A heading, what follows it, and the section that has the evidence.
Finding = tuple[str, str, str]


def findings(section: dict[str, Any], data: Coded) -> list[Finding]:
    facts = section["facts"]
    found = [_agreement(facts, data), *_flags(section["people"]), *_groups(section["groups"])]
    if left_out := sum(entry["count"] for entry in facts["left_out"]):
        heading = f"{counted(left_out, 'row')} did not count."
        found.append((heading, "The last section says why.", "data"))
    if count := section["doubtful"]["count"]:
        by_votes = section["doubtful"]["contradicted"]
        reasons = [f"Every voter contradicts {by_votes:,}."] * bool(by_votes)
        reasons += [f"The model doubts {count - by_votes:,}{' more' * bool(by_votes)}."] * (
            count > by_votes
        )
        found.append((f"{counted(count, 'gold label')} may be wrong.", " ".join(reasons), "gold"))
    return found + (_model(section["model"], facts["positive"]) if section["model"] else [])


def _flags(people: dict[str, Any] | None) -> list[Finding]:
    if people is None:
        return [("The votes have no ids.", "The audit and the map need to know who voted.", "data")]
    rows, found = people["rows"], []
    kinds = [SWAPPED if row["evidence"] == SWAPPED else row["flag"] for row in rows]
    for kind, (heading, advice) in _FLAGS.items():
        if flagged := [
            row["annotator"] for row, own in zip(rows, kinds, strict=True) if own == kind
        ]:
            who = f"{len(flagged):,} of {counted(len(rows), 'annotator')}"
            found.append((f"{who} {heading}.", f"{listed(flagged, 4)}. {advice}", "audit"))
    detail = "Each follows the texts, and none differs from the rest in a consistent way."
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
            f"{quoted(most['value'])} differ from the rest by {most['difference']:+.2f}, in "
            f"{groups['unit']}."
        )
        return [*found, ("Groups of annotators judge differently.", detail, "groups")]
    detail = f"That is over {counted(len(compared), 'group')}. A small difference could be missed."
    return found + [("No group of annotators clearly differs.", detail, "groups")] * bool(compared)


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
        always = f"Always giving the commonest label would match {model['majority_accuracy']:.0%}."
        heading = f"The model matches {scores['accuracy']:.0%} of the gold labels."
        found.append((heading, f"{always} {basis}"))
    for parting in model["partings"][:1]:
        sizes = " and ".join(counted(size, "annotator") for size in parting["groups"].values())
        heading = f"{' and '.join(map(quoted, parting['groups']))} would part ways"
        detail = f"Those groups have {sizes}. {basis}"
        found.append((f"{heading} on {counted(parting['count'], 'text')}.", detail))
    return [(heading, detail, "model") for heading, detail in found]
