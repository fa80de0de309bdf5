"""From finished runs to a table of means, errors and paired differences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from annobert.data.coded import Coded, joined
from annobert.errors import counted
from annobert.evaluation.score_names import SCORE_NAMES
from annobert.experiments.grid import Grid
from annobert.experiments.result_table import Table, with_error
from annobert.experiments.runs import Run
from annobert.stats import metrics
from annobert.stats.comparison import mean_and_error, paired_difference
from annobert.support.arrays import Bools

# By dataset and then by row: a run for each seed.
Plan = dict[str, dict[str, list[Run]]]

_SCORES = {"macro_f1": "Macro-F1", "sensitivity": "Sensitivity", "specificity": "Specificity"}
_SUBSETS = {"all": "all", "any_positive": "with a positive vote", "disputed": "whose votes differ"}


def score_table(grid: Grid, plan: Plan, published: dict[str, Any], split: str) -> Table:
    figures = pd.DataFrame(
        {"dataset": name, **line}
        for name, rows in plan.items()
        for line in _lines(grid, rows, published.get(name, {}))
    )
    runs = [seeds[0] for rows in plan.values() for seeds in rows.values()]
    encoders = sorted({run.settings.encoder for run in runs if run.settings.heeds("encoder")})
    scored = f"{grid.folds} folds of the training items" if grid.folds > 1 else f"the {split} split"
    caption = (
        f"Percentages on {scored}: the mean and its standard error over "
        f"{counted(figures['seeds'].max(), 'seed')}. Encoder: "
        f"{', '.join(encoders) or 'none'}. The default "
        "threshold takes the largest probability, and the tuned one is chosen on validation data. "
        f"Differences in macro-F1 are from {_reference(grid)} at the same kind of threshold, with "
        "95% intervals from resampling seeds and items together."
    )
    if _more_scores(grid):
        caption += " The other scores are as `annobert evaluate` gives them, from the text alone."
    if figures["published_macro_f1"].notna().any():
        caption += (
            " The paper's macro-F1, sensitivity and specificity are BERT-base's over 10 seeds."
        )
    return Table(grid.title, caption, figures.round(4), _cells(figures, _more_scores(grid)))


def _more_scores(grid: Grid) -> list[str]:
    return [name for name in grid.scores if name not in _SCORES]


def _reference(grid: Grid) -> str:
    return grid.reference or next(iter(grid.all_rows()))


def _views(grid: Grid, rows: dict[str, list[Run]]) -> dict[str, list[dict[str, Any]]]:
    views = {}
    for name, runs in rows.items():
        seeds = [run.views() for run in runs]
        views[name] = [one.get("annotators", one["text"]) for one in seeds]
        if grid.hide_annotators and "annotators" in seeds[0]:
            views[f"{name}, annotators hidden"] = [one["text"] for one in seeds]
    return views


def _subset(test: Coded, name: str) -> Bools:
    if name == "any_positive" and test.positive is not None:
        return test.counts[:, test.positive] > 0
    return (test.counts > 0).sum(axis=1) > 1 if name != "all" else test.gold >= 0


def _lines(
    grid: Grid, rows: dict[str, list[Run]], published: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    tests = next(iter(rows.values()))[0].split.tests
    test, views = joined([Coded(one, tests[0].annotators) for one in tests]), _views(grid, rows)
    for subset in grid.subsets:
        among = _subset(test, subset)
        for name, seeds in views.items():
            for threshold in ("default", "tuned"):
                own, reference = (
                    np.array([one[threshold]["test"] for one in view])[:, among]
                    for view in (seeds, views[_reference(grid)])
                )
                line = {"subset": subset, "items": among.sum(), "row": name, "threshold": threshold}
                line |= {"seeds": len(seeds), **_scores(test, among, own)}
                line["validation_macro_f1"] = 100 * np.mean(
                    [one[threshold]["validation"] for one in seeds]
                )
                for score in _more_scores(grid):
                    is_own = name in rows and subset == "all" and threshold == "tuned"
                    values = np.array([run.score(score) for run in rows[name]] if is_own else [])
                    line[score], line[f"{score}_error"] = mean_and_error(values)
                difference = [np.nan] * 3
                if name != _reference(grid) and among.any():
                    value, interval = paired_difference(
                        test.gold[among], own, reference, len(test.classes)
                    )
                    difference = [100 * one for one in (value, *(interval or [np.nan] * 2))]
                line |= zip(
                    ("difference", "difference_low", "difference_high"), difference, strict=True
                )
                paper = published.get(subset, {}).get(name, []) if threshold == "default" else []
                names = [f"published_{score}{end}" for score in _SCORES for end in ("", "_error")]
                yield line | dict.fromkeys(names, np.nan) | dict(zip(names, paper, strict=False))


def _scores(test: Coded, among: Bools, decisions: np.ndarray) -> dict[str, float]:
    tables = [metrics.confusion(test.gold[among], row, len(test.classes)) for row in decisions]
    scores = metrics.headline(np.stack(tables), test.positive)
    line = {}
    for name in _SCORES:
        line[name], line[f"{name}_error"] = mean_and_error(100 * scores.get(name, np.zeros(0)))
    return line


def _cells(figures: pd.DataFrame, more: list[str]) -> pd.DataFrame:
    def worded(line: dict[str, Any]) -> dict[str, str]:
        paper = [
            with_error(line[f"published_{s}"], line[f"published_{s}_error"], 2) for s in _SCORES
        ]
        difference = "{difference:+.1f} ({difference_low:+.1f} to {difference_high:+.1f})".format(
            **line
        )
        return {
            "Data": line["dataset"],
            "Items": f"{line['items']:,} {_SUBSETS[line['subset']]}".removesuffix(" all"),
            "Model": line["row"],
            "Threshold": line["threshold"],
            **{
                said: with_error(line[name], line[f"{name}_error"])
                for name, said in _SCORES.items()
            },
            **{
                SCORE_NAMES[name]: with_error(line[name], line[f"{name}_error"], 3) for name in more
            },
            "Difference": "" if pd.isna(line["difference"]) else difference,
            "Validation": with_error(line["validation_macro_f1"], np.nan),
            "Paper": "; ".join(filter(None, paper)),
        }

    cells = pd.DataFrame(map(worded, figures.to_dict("records")))
    return cells.loc[:, cells.ne("").any()]
