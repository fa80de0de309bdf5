"""A table's caption, which says what its runs measured and nothing that they did not."""

from collections.abc import Callable, Iterable, Iterator

from annobert.errors import counted
from annobert.evaluation.score_names import SCORE_NAMES
from annobert.experiments.grid import Grid
from annobert.experiments.runs import ON_DECISIONS, Plan, Run


def over_seeds(seeds: int) -> str:
    return f"the mean and its standard error over {seeds} seeds" if seeds > 1 else "one seed"


def describe_scores(
    grid: Grid, plan: Plan, describe_test: Callable[[str], str], *, has_published: bool
) -> str:
    rows = [(row, seeds) for own in plan.values() for row, seeds in own.items()]
    seeds = len(rows[0][1])
    sentences = [
        f"Macro-F1, sensitivity and specificity are percentages against gold labels: "
        f"{over_seeds(seeds)}.",
        *(
            _items(grid, name, next(iter(own.values()))[0], describe_test)
            for name, own in plan.items()
        ),
        *_models(grid, {row: own[0] for row, own in rows}),
        "The default threshold takes the largest probability, and the tuned one is chosen on "
        "validation data. Validation is the macro-F1 on that same data.",
        *_other_scores(grid),
    ]
    if len(grid.all_rows()) > 1:
        drawn = "seeds and items together" if seeds > 1 else "items, but not seeds"
        sentences.append(
            f"Differences are from {grid.reference_row}, in macro-F1 unless they name a score, and "
            f"at the same kind of threshold, with a paired 95% interval from resampling {drawn}."
        )
        is_older = any(not run.has_answers for _, own in rows for run in own)
        if is_older and not set(grid.scores) <= set(ON_DECISIONS):
            sentences.append(
                "Some runs were stored without their probabilities, so a difference that needs "
                "those has no interval. Another output folder would run them again."
            )
    if has_published:
        sentences.append(
            "Paper is the grid's published macro-F1, sensitivity and specificity, which for the "
            "AnnoBERT paper are BERT-base's over 10 seeds."
        )
    return " ".join(sentences)


def _items(grid: Grid, name: str, run: Run, describe_test: Callable[[str], str]) -> str:
    split = run.split
    scored = (
        f"{grid.folds} folds of the items outside {describe_test(name)}, pooled"
        if grid.folds > 1
        else describe_test(name)
    )
    tied = sum(len(one.items) for one in split.with_ties) - sum(len(t.items) for t in split.tests)
    return (
        f"{'An imbalanced sample of ' * grid.imbalanced}{name} is scored on {scored}"
        + f", less {counted(tied, 'item')} with no gold" * bool(tied)
        + "."
    )


def _models(grid: Grid, runs: dict[str, Run]) -> Iterator[str]:
    settings = {row: run.settings for row, run in runs.items()}
    starts = {row: one.start for row, one in settings.items() if one.heeds("start")}
    # A start that is named brings its own encoder.
    encoders = {
        one.encoder
        for row, one in settings.items()
        if one.heeds("encoder") and starts.get(row, "none").casefold() in ("auto", "none")
    }
    if encoders:
        yield f"Encoder: {_joined(sorted(encoders))}."
    for start in sorted(set(starts.values()) - {"none"}):
        said = "the ready model that suits the data, if one has that encoder"
        rows = _joined(row for row in starts if starts[row] == start)
        yield f"For {rows}, training starts from {said if start == 'auto' else start}."
    if told := [row for row, run in runs.items() if "annotators" in run.views()]:
        hidden = ", except where they are hidden" * grid.hide_annotators
        yield f"For {_joined(told)}, the model is told who voted on each scored item{hidden}."


def _other_scores(grid: Grid) -> Iterator[str]:
    others = [name for name in grid.compared_scores if name not in ON_DECISIONS]
    if not others:
        return
    yield (
        f"On the tuned line, {_joined(SCORE_NAMES[name] for name in others)} "
        f"{'are' if others[1:] else 'is'} as `annobert evaluate` gives, with the model's own "
        f"thresholds and no item left out{', and averaged over the folds' * (grid.folds > 1)}."
    )
    if any(not name.startswith("vote_") for name in others):
        yield "There an item is answered from its text alone."
    if any(name.startswith("vote_") for name in others):
        yield "A vote is answered as its own annotator, by a model that knows them."


def _joined(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last
