"""From finished runs to a table of means, errors and paired differences."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from annobert.data.coded import Coded, joined
from annobert.evaluation.score_names import SCORE_NAMES
from annobert.experiments.caption import describe_scores
from annobert.experiments.grid import Grid
from annobert.experiments.result_table import Table, with_error
from annobert.experiments.runs import ON_DECISIONS, Plan, Run
from annobert.stats import metrics
from annobert.stats.comparison import mean_and_error, over_seeds_and_items, paired_difference
from annobert.support.arrays import Bools, Floats

# A mean difference, and its interval.
Difference = tuple[float, list[float] | None]

_SCORES = {"macro_f1": "Macro-F1", "sensitivity": "Sensitivity", "specificity": "Specificity"}
_SUBSETS = {"all": "all", "any_positive": "with a positive vote", "disputed": "whose votes differ"}


def score_table(
    grid: Grid, plan: Plan, published: dict[str, Any], describe_test: Callable[[str], str]
) -> Table:
    figures = pd.DataFrame(
        {"dataset": name, **line}
        for name, rows in plan.items()
        for line in _lines(grid, rows, published.get(name, {}))
    )
    caption = describe_scores(
        grid, plan, describe_test, has_published=figures["published_macro_f1"].notna().any()
    )
    return Table(grid.title, caption, figures.round(4), _cells(figures, grid))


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
                    for view in (seeds, views[grid.reference_row])
                )
                line = {"subset": subset, "items": among.sum(), "row": name, "threshold": threshold}
                line |= {"seeds": len(seeds), **_scores(grid, test, among, own)}
                line["validation_macro_f1"] = 100 * np.mean(
                    [one[threshold]["validation"] for one in seeds]
                )
                is_compared = name != grid.reference_row and among.any()
                has_all_scores = name in rows and subset == "all" and threshold == "tuned"
                for score in grid.compared_scores:
                    difference: Difference = np.nan, None
                    if score not in ON_DECISIONS:
                        runs = rows[name] if has_all_scores else []
                        values = np.array([run.score(score) for run in runs])
                        line[score], line[f"{score}_error"] = mean_and_error(values)
                        if is_compared and runs:
                            difference = _of_answers(score, runs, rows[grid.reference_row])
                    elif is_compared:
                        of_tables = partial(_of_tables, score, test.positive)
                        difference = paired_difference(
                            test.gold[among], own, reference, len(test.classes), of_tables
                        )
                    values = np.array([difference[0], *(difference[1] or [np.nan] * 2)])
                    line |= zip(_difference_columns(score), values, strict=True)
                paper = published.get(subset, {}).get(name, []) if threshold == "default" else []
                names = [f"published_{score}{end}" for score in _SCORES for end in ("", "_error")]
                yield line | dict.fromkeys(names, np.nan) | dict(zip(names, paper, strict=False))


def _scores(grid: Grid, test: Coded, among: Bools, decisions: np.ndarray) -> dict[str, float]:
    tables = [metrics.confusion(test.gold[among], row, len(test.classes)) for row in decisions]
    line = {}
    for name in (*_SCORES, *(name for name in grid.scores if name in ON_DECISIONS)):
        values = _of_tables(name, test.positive, np.stack(tables))
        line[name], line[f"{name}_error"] = mean_and_error(values)
    return line


def _of_tables(score: str, positive: int | None, tables: np.ndarray) -> Floats:
    values = metrics.headline(tables, positive).get(score, np.full(tables.shape[:-2], np.nan))
    return values * (100 if score in _SCORES else 1)


def _of_answers(score: str, runs: list[Run], reference: list[Run]) -> Difference:
    pairs = list(zip(runs, reference, strict=True))
    if not all(run.has_answers for run in (*runs, *reference)):
        return float(np.mean([one.score(score) - other.score(score) for one, other in pairs])), None
    scores = [[run.weighted_scores()[score] for run in pair] for pair in pairs]
    return over_seeds_and_items(
        sum(len(one.items) for one in runs[0].split.with_ties),
        lambda times: np.array([own(times) - other(times) for own, other in scores]),
    )


def _difference_columns(score: str) -> list[str]:
    start = "" if score == "macro_f1" else f"{score}_"
    return [f"{start}difference{end}" for end in ("", "_low", "_high")]


def _cells(figures: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    def difference(line: dict[str, Any], score: str) -> str:
        digits = 1 if score in _SCORES else 3
        value, low, high = (line[name] for name in _difference_columns(score))
        interval = "" if pd.isna(low) else f" ({low:+.{digits}f} to {high:+.{digits}f})"
        return "" if pd.isna(value) else f"{value:+.{digits}f}{interval}"

    def worded(line: dict[str, Any]) -> dict[str, str]:
        cells = {
            "Data": line["dataset"],
            "Items": f"{line['items']:,} {_SUBSETS[line['subset']]}".removesuffix(" all"),
            "Model": line["row"],
            "Threshold": line["threshold"],
            **{said: with_error(line[s], line[f"{s}_error"]) for s, said in _SCORES.items()},
            "Difference": difference(line, "macro_f1"),
        }
        for score in grid.compared_scores[1:]:
            if score not in _SCORES:
                cells[SCORE_NAMES[score]] = with_error(line[score], line[f"{score}_error"], 3)
            cells[f"Difference in {SCORE_NAMES[score]}"] = difference(line, score)
        paper = [
            with_error(line[f"published_{s}"], line[f"published_{s}_error"], 2) for s in _SCORES
        ]
        return cells | {
            "Validation": with_error(line["validation_macro_f1"], np.nan),
            "Paper": "; ".join(filter(None, paper)),
        }

    cells = pd.DataFrame(map(worded, figures.to_dict("records")))
    return cells.loc[:, cells.ne("").any()]
