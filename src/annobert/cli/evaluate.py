"""`annobert evaluate`."""

from typing import Annotated, Any

import typer

import annobert
from annobert.cli.display import figure, say, show_heading, show_json, show_table
from annobert.cli.flags import AsJson, DataPaths, ModelPath, QuestionFlag, load_model, with_flags
from annobert.errors import counted, quoted
from annobert.io.read_options import ReadOptions
from annobert.settings import Hardware

_SCORES = {
    "macro_f1": "macro-F1",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "precision",
    "accuracy": "accuracy",
    "average_precision": "average precision",
    "cross_entropy": "cross-entropy",
    "manhattan": "Manhattan distance",
    "rating_error": "error in rating",
    "calibration_error": "calibration error",
    "vote_macro_f1": "macro-F1 on votes",
    "vote_log_loss": "log loss on votes",
}
_BASELINES = {"majority": "majority", "tfidf": "TF-IDF", "annotator_base_rate": "base rate"}


@with_flags(Hardware, into="hardware", panel="Running the model")
@with_flags(ReadOptions, into="reading", panel="Reading the data", leave=("split", "positive"))
def evaluate(
    model: ModelPath,
    data: DataPaths,
    *,
    split: Annotated[
        str, typer.Option(help="The items to score: test, dev, train or all.")
    ] = "test",
    split_column: Annotated[str | None, typer.Option(help="Column that gives the split.")] = None,
    with_annotators: Annotated[
        bool, typer.Option("--with-annotators", help="Tell the model who voted on each item.")
    ] = False,
    by: Annotated[list[str] | None, typer.Option(help="Also score by this column.")] = None,
    baselines: Annotated[bool, typer.Option(help="Fit and score the simple baselines.")] = True,
    question: QuestionFlag = None,
    as_json: AsJson = False,
    reading: dict[str, Any],
    hardware: dict[str, Any],
) -> None:
    """Score a model, with intervals and beside simple baselines."""
    from annobert.io.reading import read_dataset

    loaded = load_model(model, question, **hardware)
    votes = read_dataset(data, ReadOptions(**reading, split=split_column), labels_are_gold=True)
    result = annobert.evaluate(
        loaded, votes, split, with_annotators=with_annotators, by=by or (), baselines=baselines
    )
    (show_json if as_json else show_evaluation)(result)


def show_evaluation(result: dict[str, Any]) -> None:
    if "questions" not in result:
        _show_question(result)
        return
    for name, own in result["questions"].items():
        show_heading(name)
        _show_question(own)
    rows = {**result["questions"], "(mean)": result["mean"]}
    show_table(
        ["question", *(_SCORES[name] for name in result["mean"])],
        ([question, *(own[name] for name in result["mean"])] for question, own in rows.items()),
    )


def _show_question(result: dict[str, Any]) -> None:
    how = "with each item's own annotators" if result["with_annotators"] else "from the text alone"
    say(
        f"Scored {counted(result['items'], 'item')} ({result['split']}; {result['tied_items']:,} "
        f"tied) {how}. Brackets hold 95% intervals."
    )
    if result["threshold"] is not None:
        say(f"{quoted(result['positive'])} is positive, from a p_ of {result['threshold']:.3f}.")
    baselines = result["baselines"]
    show_table(
        ["", "model", *(_BASELINES[name] for name in baselines)],
        (
            [said, _with_interval(result, name), *(one.get(name) for one in baselines.values())]
            for name, said in _SCORES.items()
            if result.get(name) is not None
        ),
    )
    each = ("precision", "recall", "f1")
    show_table(
        ["class", "items", "precision", "recall", "F1"],
        (
            [name, one["items"], *(_with_interval(one, score) for score in each)]
            for name, one in result["per_class"].items()
        ),
    )
    _show_special_cases(result)
    _show_breakdowns(result)


def _with_interval(scores: dict[str, Any], name: str) -> str:
    return figure(scores[name], scores["intervals"].get(name))


def _show_special_cases(result: dict[str, Any]) -> None:
    disputed = result["disputed"]
    if disputed["items"]:
        names = [n for n in ("macro_f1", "sensitivity", "specificity") if disputed[n] is not None]
        scores = ", ".join(f"{_SCORES[name]} {_with_interval(disputed, name)}" for name in names)
        say(f"\nOn the {counted(disputed['items'], 'item')} where annotators differ: {scores}.")
    rare = [one for one in result["precision_when_rare"] if one["precision"] is not None]
    if rare:
        show_table(
            [f"if {quoted(result['positive'])} is", "precision to expect"],
            (
                [f"{o['prevalence']:.1%} of texts", figure(o["precision"], o["interval"])]
                for o in rare
            ),
        )


def _show_breakdowns(result: dict[str, Any]) -> None:
    people = sorted(result["annotators"].items(), key=lambda pair: -pair[1]["votes"])
    if people:
        show_table(
            ["annotator", "votes", "macro-F1", "log loss"],
            (
                [
                    name + ("" if one["known"] else " (unknown)"),
                    one["votes"],
                    one["vote_macro_f1"],
                    one["vote_log_loss"],
                ]
                for name, one in people
            ),
            most=15,
        )
    shown = (
        ["accuracy", "sensitivity", "specificity"]
        if result["positive"]
        else ["accuracy", "macro_f1"]
    )
    for column, values in result["by"].items():
        show_table(
            [column, "items", *(_SCORES[name] for name in shown)],
            (
                [value or "(blank)", one["items"], *(one[n] for n in shown)]
                for value, one in values.items()
            ),
            most=100,
        )
