"""`annobert predict`."""

import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import annobert
from annobert.cli.display import show_table
from annobert.cli.flags import (
    AnnotatorsFlag,
    GroupFlag,
    ModelPath,
    Overwrite,
    QuestionFlag,
    load_model,
    parse_annotators,
    with_flags,
)
from annobert.errors import AnnoBERTError, quoted
from annobert.io.read_options import TextOptions
from annobert.settings import Hardware
from annobert.support import console

if TYPE_CHECKING:
    import pandas as pd

    from annobert.corpus.scoring import Ask
    from annobert.io.writing import Rows

_ROWS_IN_A_TABLE = 2000


@with_flags(Hardware, into="hardware", panel="Running the model")
@with_flags(TextOptions, into="reading", panel="Reading the file", leave=("text",))
def predict(
    model: ModelPath,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="A table, a dump, a chat, a folder, or - for a pipe."),
    ] = None,
    *,
    text: Annotated[
        str | None, typer.Option(help="The file's text column or, with no file, a text to score.")
    ] = None,
    annotators: AnnotatorsFlag = None,
    group: GroupFlag = None,
    profile: Annotated[
        str | None,
        typer.Option(metavar="gender=Woman,age=34", help="Answer as people with these attributes."),
    ] = None,
    question: QuestionFlag = None,
    compare: Annotated[
        str | None, typer.Option(metavar="A,B", help="Show where two groups or annotators differ.")
    ] = None,
    threshold: Annotated[float | None, typer.Option(help="Use this for the stored one.")] = None,
    shard: Annotated[
        str, typer.Option(metavar="2/8", help="Score only this one of so many shares of the rows.")
    ] = "1/1",
    out: Annotated[
        Path | None, typer.Option(help="A csv, tsv, jsonl, xlsx or parquet file.")
    ] = None,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
    hardware: dict[str, Any],
) -> None:
    """Score texts, keeping their other columns. If it is stopped, the same command carries on."""
    if file is None and text:
        from annobert.text.languages import prepare_for

        prepare_for(text)
    from annobert.core.model import predictor_of
    from annobert.io.writing import check_table_output, write_rows, write_table

    if file is None and text is None:
        raise AnnoBERTError("Give a file of texts, or one text with --text.")
    if compare and (annotators or group or profile or threshold is not None):
        raise AnnoBERTError(
            "--compare cannot go with --annotators, --group, --profile or --threshold."
        )
    target = out and check_table_output(out, overwrite=overwrite)
    loaded = load_model(model, question, **hardware)
    ask = (
        _comparing(loaded, compare)
        if compare
        else _asking(loaded, annotators, group, profile, threshold)
    )
    if file is None:
        answer = ask([str(text)], reading.get("context"))
        answer.insert(0, "text", text)
        if out:
            write_table(answer, out, overwrite=overwrite)
        elif loaded.questions[1:] and not compare and sys.stdout.isatty():
            _show_by_question(loaded, answer.iloc[0])
        else:
            print_table(answer)
    else:
        from annobert.corpus.scoring import Shard, describe_model, scored
        from annobert.io.text_file import TextFile

        predictor, source = predictor_of(loaded), TextFile(file, TextOptions(**reading, text=text))
        asked = {"annotators": annotators, "group": group, "profile": profile, "compare": compare}
        about = describe_model(predictor, asked | {"threshold": threshold, **hardware})
        with scored(source, ask, predictor, about, target, Shard.parsed(shard)) as rows:
            if out:
                write_rows(rows, out, overwrite=overwrite)
            else:
                print_rows(rows)
    if out:
        console.note(f"Wrote {out}.")


def _asking(
    model: "annobert.Model",
    annotators: str | None,
    group: str | None,
    profile: str | None,
    threshold: float | None,
) -> "Ask":
    from annobert.core.card import describe_rule
    from annobert.core.model import predictor_of

    who = parse_annotators(annotators, model.annotators)
    predictor = predictor_of(model)
    pairs = [part.partition("=") for part in profile.split(",")] if profile else []
    values = {name.strip(): value.strip() for name, _, value in pairs} or None
    rules = [predictor.rule_for(panel) for panel in predictor.panels(who, group, values)]
    asked = list(zip(rules, predictor.manifest.questions, strict=True))
    if threshold is None:
        cuts = [
            f"{one.name} {rule.threshold:.3f}" for rule, one in asked if rule.threshold is not None
        ]
        if cuts[1:]:
            console.note(f"A label is positive from these p_: {', '.join(cuts)}.")
        for rule, one in asked:
            if rule.threshold is None or not cuts[1:]:
                console.note(f"{quoted(one.name)}: " * bool(asked[1:]) + describe_rule(rule, one))
    return lambda texts, context: model.predict(
        texts, who, group=group, context=context, threshold=threshold, profile=values
    )


def _show_by_question(model: "annobert.Model", answer: "pd.Series") -> None:
    """One text's many columns would not fit across a terminal."""
    rows = []
    for name in model.questions:
        if isinstance(label := answer[f"{name}_label"], str):
            shown = model[name].positive or label
            rows.append([name, label, f"p_{shown}", answer[f"{name}_p_{shown}"]])
    if rows:
        show_table(["question", "label", "", ""], rows)


def _comparing(model: "annobert.Model", compare: str) -> "Ask":
    names = [name.strip() for name in compare.split(",")]
    if len(names) != 2:
        raise AnnoBERTError("--compare takes two groups or annotators, as in --compare a,b.")
    return lambda texts, context: model.compare(texts, names[0], names[1], context=context)


def print_table(table: "pd.DataFrame") -> None:
    from annobert.io.batches import of_frame
    from annobert.io.writing import Rows

    print_rows(Rows(lambda: [of_frame(table)]))


def print_rows(rows: "Rows") -> None:
    """A person gets tables, and a pipe gets CSV."""
    from annobert.io.writing import grid_of, write_delimited

    if not sys.stdout.isatty():
        write_delimited(rows, sys.stdout, line_end="\n")
        return
    header = next(grid := grid_of(rows))
    while some := list(islice(grid, _ROWS_IN_A_TABLE)):
        show_table(header, some)
