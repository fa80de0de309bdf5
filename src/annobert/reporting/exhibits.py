"""What a paper shows of each kind of result: a table with its caption, and a figure's panels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from annobert.annotators.attribute_effects import SMALLEST_GROUP
from annobert.annotators.verdicts import FLAG_ORDER
from annobert.errors import AnnoBERTError, counted
from annobert.evaluation.score_names import SCORE_NAMES
from annobert.stats.metrics import RESAMPLES
from annobert.support.wording import hundredths, typeset

_BASELINES = {"majority": "Majority", "tfidf": "TF-IDF", "annotator_base_rate": "Base rate"}
# These run from 0 to 1, and higher is better. For every other score, lower is.
_HIGHER_IS_BETTER = (
    *("macro_f1", "sensitivity", "specificity", "precision", "accuracy", "average_precision"),
    *("vote_macro_f1", "vote_accuracy"),
)
_SPLITS = {"all": "all of the data", "unseen": "the data that it was not trained on"}


@dataclass(frozen=True)
class Panel:
    """A dot with an interval for each name."""

    axis: str
    names: Sequence[str]
    # A row for each name: the value, and the low and the high end of its interval.
    values: Any
    # What each dot is called in the legend.
    kinds: Sequence[str]
    # Other figures to mark beside the dots, by what the legend calls them.
    beside: Mapping[str, Any] = field(default_factory=dict)
    marks_zero: bool = False
    # A trend has the names along the bottom, under this title. Those in an order are joined.
    along: str | None = None
    is_joined: bool = False


@dataclass(frozen=True)
class Exhibit:
    caption: str
    header: list[str]
    # Both are by question, which is "" where there is only one.
    rows: dict[str, list[list[str]]]
    panels: dict[str, list[Panel]]


def exhibit_of(result: Any) -> Exhibit:
    if isinstance(result, Mapping) and {"questions", "per_class"} & set(result):
        return _evaluation(result)
    kinds: dict[str, Callable[[pd.DataFrame], Exhibit]] = {
        "share low high labelled texts flagged": _prevalence,
        "votes flag leniency low_leniency high_leniency agreement low_agreement high_agreement": (
            _audit
        ),
        "attribute value annotators difference low high finding": _differences,
    }
    for columns, make in kinds.items():
        if isinstance(result, pd.DataFrame) and set(columns.split()) <= set(result) and len(result):
            return make(result)
    raise AnnoBERTError(
        "Give what `prevalence`, `audit`, `differences` or `evaluate` returned, with all of its "
        "columns and at least one row."
    )


def _cell(form: Callable[[float], str], value: Any, interval: Any = None) -> str:
    if value is None or np.isnan(value):
        return "\N{EN DASH}"
    bounds = "" if interval is None else f" [{form(interval[0])}, {form(interval[1])}]"
    return (form(value) + bounds).replace("-", "\N{MINUS SIGN}")


def _per_cent(share: float) -> str:
    return hundredths(100 * share) if 0 < abs(share) < 0.01 else f"{100 * share:z.1f}"


def _three_places(value: float) -> str:
    return f"{value:z.3f}"


def _questions(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return dict(list(table.groupby("question", sort=False))) if "question" in table else {"": table}


def _units(table: pd.DataFrame) -> dict[str, str]:
    """A table that was saved and read again has lost its `attrs`, and so its units."""
    known = table.attrs.get("units", {})
    return {name: known.get(name, "the units of the votes") for name in _questions(table)}


def _all_units(table: pd.DataFrame, before: str) -> str:
    users: dict[str, list[str]] = {}
    for name, unit in _units(table).items():
        users.setdefault(unit, []).append(name)
    return "; ".join(
        f"{before} {unit}" + f" ({', '.join(names)})" * (len(users) > 1)
        for unit, names in users.items()
    )


def _prevalence(table: pd.DataFrame) -> Exhibit:
    about, by = table.attrs, str(table.index.name or "")
    lines = [(str(name), line) for name, line in table.to_dict("index").items()]
    overall = [("all", about["overall"])] if by and "overall" in about else []
    rows = [
        [
            name,
            _cell(_per_cent, one["share"], (one["low"], one["high"])),
            _cell(_per_cent, one["flagged"]),
            f"{one['labelled']:,}",
            f"{one['texts']:,}",
        ]
        for name, one in lines + overall
    ]
    label = " or ".join(map(typeset, about.get("positive", ()))) or "as positive"
    share = "share of texts" if about.get("majority", True) else "mean share of a text's votes"
    caption = (
        f"The {share} that people would label {label}{f', by {by}' * bool(by)}, with 95% "
        "intervals. It is estimated from people's labels on texts drawn by known chances, with a "
        "model's scores on all the texts. Flagged is the share that the model flags, uncorrected."
    )
    if trend := about.get("trend"):
        way = "rises" if trend["change"] > 0 else "falls"
        change = _cell(
            lambda one: hundredths(100 * one, "+"), trend["change"], (trend["low"], trend["high"])
        )
        caption += f" The rate clearly {way}" if trend["is_clear"] else " No trend is clear"
        caption += f": {change} points for each step of {by}."
    panel = Panel(
        "Share (%)",
        [name for name, _ in lines],
        100 * table[["share", "low", "high"]].to_numpy(),
        ["Estimated rate, with 95% interval"] * len(table),
        {"Flagged by the model": 100 * table["flagged"].to_numpy()},
        along=by,
        is_joined=bool(trend),
    )
    header = [by, "Rate (%)", "Flagged (%)", "Labelled", "Texts"]
    return Exhibit(caption, header, {"": rows}, {"": [panel]})


def _audit(table: pd.DataFrame) -> Exhibit:
    rows, panels = {}, {}
    for question, own in _questions(table).items():
        own = own.sort_values("leniency", kind="stable")
        names, flags = [str(name) for name in own.index], own["flag"].fillna("").tolist()
        leanings = -own[["leniency", "high_leniency", "low_leniency"]].to_numpy()
        agreements = own[["agreement", "low_agreement", "high_agreement"]].to_numpy()
        rows[question] = [
            [
                names[at],
                f"{own['votes'].iloc[at]:,}",
                *(_cell(_per_cent, one[at, 0], one[at, 1:]) for one in (leanings, agreements)),
                flags[at],
            ]
            for at in sorted(range(len(own)), key=lambda at: FLAG_ORDER[flags[at]])
        ]
        kinds = [flag or "no flag" for flag in flags]
        axis = f"Leaning: percentage points of {_units(table)[question]}"
        panels[question] = [
            Panel(axis, names, 100 * leanings, kinds, marks_zero=True),
            Panel("Agreement with the others (%)", names, 100 * agreements, kinds),
        ]
    others = (
        "what a model, recalibrated on the votes, expects the others to say of the same texts"
        if table.attrs.get("by_model")
        else "the others' votes on the same texts, leaving out anyone whose votes look careless or "
        "opposed to the rest"
    )
    caption = (
        f"Each annotator against {others}. Leaning is the mean difference from them, in percentage "
        f"points {_all_units(table, 'of')}. Agreement is the share of them that match the "
        "annotator's vote. Brackets hold 95% intervals."
    )
    header = ["Annotator", "Votes", "Leaning", "Agreement (%)", "Flag"]
    return Exhibit(caption, header, rows, panels)


def _differences(table: pd.DataFrame) -> Exhibit:
    rows, panels = {}, {}
    for question, own in _questions(table).items():
        names = [f"{one.attribute}: {one.value}" for one in own.itertuples()]
        values = own[["difference", "low", "high"]].to_numpy(float)
        kinds = np.where(own["finding"], "differs", "no clear difference").tolist()
        rows[question] = [
            [name, f"{size:,}", _cell(_three_places, one[0], one[1:]), "differs" * bool(differs)]
            for name, size, one, differs in zip(
                names, own["annotators"], values, own["finding"], strict=True
            )
        ]
        axis = f"Difference from the rest, in {_units(table)[question]}"
        panels[question] = [Panel(axis, names, values, kinds, marks_zero=True)]
    caption = (
        f"Each group of annotators against the rest on the same texts, {_all_units(table, 'in')}. "
        "Brackets hold intervals from resampling annotators, with 95% confidence in all rows at "
        "once (Bonferroni)."
    )
    if table["difference"].isna().any():
        caption += (
            f" A group is compared only if it and the rest each have {SMALLEST_GROUP} people, and "
            "they share texts."
        )
    return Exhibit(caption, ["Group", "Annotators", "Difference", "Finding"], rows, panels)


def _evaluation(result: Mapping[str, Any]) -> Exhibit:
    questions = result.get("questions", {"": result})
    others = {name: _beside_the_model(own) for name, own in questions.items()}
    columns = list(dict.fromkeys(title for own in others.values() for title in own))
    rows, panels = {}, {}
    for question, own in questions.items():
        shown, intervals = (
            [name for name in SCORE_NAMES if own.get(name) is not None],
            own["intervals"],
        )
        rows[question] = [
            [
                SCORE_NAMES[name] + " \N{DOWNWARDS ARROW}" * (name not in _HIGHER_IS_BETTER),
                _cell(_three_places, own[name], intervals.get(name)),
                *(_cell(_three_places, others[question].get(one, {}).get(name)) for one in columns),
            ]
            for name in shown
        ]
        drawn = [name for name in shown if name in _HIGHER_IS_BETTER]
        values = [[own[name], *(intervals.get(name) or [None, None])] for name in drawn]
        panels[question] = [
            Panel(
                f"Score on {counted(own['items'], 'text')} (higher is better)",
                [SCORE_NAMES[name] for name in drawn],
                np.array(values, dtype=float).reshape(-1, 3),
                ["Model, with 95% interval"] * len(drawn),
                {
                    title: np.array([scores.get(name) for name in drawn], dtype=float)
                    for title, scores in others[question].items()
                },
            )
        ]
    scored: dict[str, list[str]] = {}
    for name, own in questions.items():
        scored.setdefault(_what_was_scored(own), []).append(name)
    said = [f"{', '.join(names)}: " * bool(names[0]) + about for about, names in scored.items()]
    is_told = any(own["with_annotators"] for own in questions.values())
    caption = (
        f"The model's scores, {'told who voted on each text' if is_told else 'from the text alone'}"
        f". {' '.join(said)} Scores on votes are of each annotator's own vote. Brackets hold 95% "
        f"intervals from {RESAMPLES:,} bootstrap samples of the texts. \N{DOWNWARDS ARROW} marks "
        "where lower is better."
    )
    return Exhibit(caption, ["Score", "Model", *columns], rows, panels)


def _beside_the_model(scores: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    beside = {_BASELINES[name]: own for name, own in scores["baselines"].items()}
    if compared := scores.get("against", {}).get("scores"):
        beside["Other model"] = {name: one["old"] for name, one in compared.items()}
    return beside


def _what_was_scored(scores: Mapping[str, Any]) -> str:
    split = _SPLITS.get(scores["split"], f"the {scores['split']} split")
    said = f"{counted(scores['items'], 'text')} from {split}"
    if scores["tied_items"]:
        said += f", less {scores['tied_items']:,} tied in scores against gold"
    if scores["positive"] and scores["threshold"] is not None:
        said += f"; {typeset(scores['positive'])} is positive from {scores['threshold']:.3f}"
    if scores["trained_on_items"]:
        said += f"; it was trained or tuned on {scores['trained_on_items']:,}, which flatters it"
    return f"{said}."
