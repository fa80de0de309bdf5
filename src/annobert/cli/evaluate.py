"""`annobert evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import annobert
from annobert.cli.display import figure, say, show_heading, show_json, show_table
from annobert.cli.flags import (
    AsJson,
    DataPaths,
    ModelPath,
    Overwrite,
    QuestionFlag,
    load_model,
    with_flags,
)
from annobert.cli.outputs import FigureOut, check_outputs, is_latex, write_outputs
from annobert.errors import AnnoBERTError, counted, listed, quoted
from annobert.evaluation.score_names import SCORE_NAMES
from annobert.io.read_options import ReadOptions
from annobert.settings import Hardware

_CHANGES_SHOWN = 15
_BASELINES = {"majority": "majority", "tfidf": "TF-IDF", "annotator_base_rate": "base rate"}


@with_flags(Hardware, into="hardware", panel="Running the model")
@with_flags(ReadOptions, into="reading", panel="Reading the data", leave=("split", "positive"))
def evaluate(
    model: ModelPath,
    data: DataPaths,
    *,
    split: Annotated[
        str,
        typer.Option(help="test, dev, train, unseen or all. auto is test, or all of a new file."),
    ] = "auto",
    split_column: Annotated[str | None, typer.Option(help="Column that gives the split.")] = None,
    with_annotators: Annotated[
        bool, typer.Option("--with-annotators", help="Tell the model who voted on each item.")
    ] = False,
    by: Annotated[
        list[str] | None, typer.Option(help="Also score by this column or attribute.")
    ] = None,
    baselines: Annotated[bool, typer.Option(help="Fit and score the simple baselines.")] = True,
    against: Annotated[
        Path | None, typer.Option(metavar="OLD", help="Compare with this model.")
    ] = None,
    fail_if_worse: Annotated[
        bool,
        typer.Option(
            "--fail-if-worse", help="Exit with status 1 if it is worse than OLD, or a case fails."
        ),
    ] = False,
    must_hold: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Texts with the labels that it must give.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The score from which your bot acts, for both models.")
    ] = None,
    question: QuestionFlag = None,
    as_json: AsJson = False,
    out: Annotated[Path | None, typer.Option(help="Write the scores to this tex file.")] = None,
    picture: FigureOut = None,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
    hardware: dict[str, Any],
) -> None:
    """Score a model, with intervals and beside simple baselines."""
    from annobert.core.model import predictor_of
    from annobert.io.read import read_dataset

    if fail_if_worse and not (against or must_hold):
        raise AnnoBERTError(
            "--fail-if-worse needs a model to compare with. Give it with --against."
        )
    if out and not is_latex(out):
        raise AnnoBERTError(f"--out writes LaTeX, so end {out} in .tex. For programs, use --json.")
    check_outputs(out, picture, overwrite=overwrite)
    loaded = load_model(model, question, **hardware)
    old = annobert.load(against, **hardware) if against else None
    if old and question and old.questions[1:]:
        general = predictor_of(old).manifest.main_question
        old = old[question if question in old.questions or not general else general]
    votes = read_dataset(data, ReadOptions(**reading, split=split_column), labels_are_gold=True)
    result = annobert.evaluate(
        loaded,
        votes,
        split,
        with_annotators=with_annotators,
        by=by or (),
        baselines=baselines,
        against=old,
        must_hold=must_hold,
        threshold=threshold,
    )
    (show_json if as_json else show_evaluation)(result)
    write_outputs(result, None, out, picture, overwrite=overwrite)
    is_worse = against and result["against"]["verdict"] == "worse"
    if fail_if_worse and (is_worse or (must_hold and result["must_hold"]["failed"])):
        raise typer.Exit(1)


def show_evaluation(result: dict[str, Any]) -> None:
    for name, own in result.get("questions", {"": result}).items():
        if name:
            show_heading(name)
        _show_question(own)
    if len(result.get("questions", ())) > 1:
        rows = {**result["questions"], "(mean)": result["mean"]}
        show_table(
            ["question", *(SCORE_NAMES[name] for name in result["mean"])],
            ([question, *(own[name] for name in result["mean"])] for question, own in rows.items()),
        )
    if "must_hold" in result:
        cases, failed = result["must_hold"]["cases"], result["must_hold"]["failed"]
        say(f"\n{cases - len(failed):,} of your {counted(cases, 'case')} hold.")
        if failed:
            show_table(list(failed[0]), (list(one.values()) for one in failed), _CHANGES_SHOWN)
    if "against" in result:
        _show_losses(result["against"])
        say(f"\nIn all, against the other model: {result['against']['verdict']}.")


def _show_losses(against: dict[str, Any]) -> None:
    for kind, names in against["lost"].items():
        say(
            f"\nIt has lost these {'served names' if kind == 'names' else kind}: "
            f"{', '.join(names)}."
        )
    if against["lost"]:
        say("To keep them, train with the other model as --start.")
    for lost in against["plain_cases"]:
        say(
            f"\n{quoted(lost['question'])} gets {lost['new_right']} of {lost['cases']} plain "
            f"cases of the kind {quoted(lost['kind'])} right in {lost['languages']}, where the "
            f"other model got {lost['old_right']}. Now wrong: {listed(lost['texts'], 3)}."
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
            for name, said in SCORE_NAMES.items()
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
    if "against" in result:
        _show_comparison(result["against"])


def _show_comparison(against: dict[str, Any]) -> None:
    say(
        f"\nAgainst the other model, on {counted(against['items'], 'item')} that neither trained "
        f"on ({against['left_out_items']:,} left out):"
    )
    show_table(
        ["", "this model", "the other", "difference"],
        (
            [SCORE_NAMES[name], one["new"], one["old"], figure(one["difference"], one["interval"])]
            for name, one in against["scores"].items()
        ),
    )
    say(
        f"\n{counted(against['changed_items'], 'text')} changed sides: {against['fixed_items']:,} "
        f"now right, and {against['broken_items']:,} now wrong."
    )
    if against["changed"]:
        rows = (
            [one["text"][:200], one["gold"], one["old"], one["new"]] for one in against["changed"]
        )
        show_table(["text", "gold", "the other", "this model"], rows, _CHANGES_SHOWN)


def _with_interval(scores: dict[str, Any], name: str) -> str:
    return figure(scores[name], scores["intervals"].get(name))


def _show_special_cases(result: dict[str, Any]) -> None:
    disputed = result["disputed"]
    if disputed["items"]:
        names = [n for n in ("macro_f1", "sensitivity", "specificity") if disputed[n] is not None]
        scores = ", ".join(
            f"{SCORE_NAMES[name]} {_with_interval(disputed, name)}" for name in names
        )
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
            [column, "items", *(SCORE_NAMES[name] for name in shown)],
            (
                [value or "(blank)", one["items"], *(one[n] for n in shown)]
                for value, one in values.items()
            ),
            most=100,
        )
