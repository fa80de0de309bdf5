"""`annobert predict`."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import annobert
from annobert import console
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
from annobert.errors import AnnoBERTError, counted, quoted
from annobert.io.read_options import FileOptions
from annobert.settings import Hardware

if TYPE_CHECKING:
    import pandas as pd

    from annobert.io.text_file import TextFile

Ask = Callable[[Any, Any], "pd.DataFrame"]


@with_flags(Hardware, into="hardware", panel="Running the model")
@with_flags(FileOptions, into="reading", panel="Reading the file", leave=("text",))
def predict(
    model: ModelPath,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="A table, or plain text with one a line.")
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
    out: Annotated[
        Path | None, typer.Option(help="A csv, tsv, jsonl, xlsx or parquet file.")
    ] = None,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
    hardware: dict[str, Any],
) -> None:
    """Score texts, keeping the file's other columns."""
    from annobert.inference.model import predictor_of
    from annobert.io.text_file import TextFile
    from annobert.io.writing import check_table_output, write_pieces

    if file is None and text is None:
        raise AnnoBERTError("Give a file of texts, or one text with --text.")
    if compare and (annotators or group or profile or threshold is not None):
        raise AnnoBERTError(
            "--compare cannot go with --annotators, --group, --profile or --threshold."
        )
    source = None if file is None else TextFile(file, FileOptions(**reading, text=text))
    rows = source.rows if source else 1
    if out:
        check_table_output(out, overwrite=overwrite, rows=rows)
    loaded = load_model(model, question, **hardware)
    ask = (
        _comparing(loaded, compare)
        if compare
        else _asking(loaded, annotators, group, profile, threshold)
    )
    if source:
        pieces = scored_pieces(source, ask, uses_context=predictor_of(loaded).manifest.uses_context)
    else:
        answer = ask([text], reading.get("context"))
        if loaded.questions[1:] and not (out or compare) and sys.stdout.isatty():
            _show_by_question(loaded, answer.iloc[0])
            return
        answer.insert(0, "text", text)
        pieces = iter([answer])
    if out:
        write_pieces(pieces, out, overwrite=overwrite, rows=rows)
        console.note(f"Wrote {counted(rows, 'row')} to {out}.")
    else:
        print_pieces(pieces)


def _asking(
    model: "annobert.Model",
    annotators: str | None,
    group: str | None,
    profile: str | None,
    threshold: float | None,
) -> Ask:
    from annobert.inference.card import describe_rule
    from annobert.inference.model import predictor_of

    who = parse_annotators(annotators, model.annotators)
    predictor = predictor_of(model)
    pairs = [part.partition("=") for part in profile.split(",")] if profile else []
    values = {name.strip(): value.strip() for name, _, value in pairs} or None
    rules = [predictor.rule_for(panel) for panel in predictor.panels(who, group, values)]
    asked = list(zip(rules, predictor.manifest.questions, strict=True))
    if threshold is None and asked[1:] and all(rule.threshold is not None for rule in rules):
        thresholds = ", ".join(f"{one.name} {rule.threshold:.3f}" for rule, one in asked)
        console.note(f"A label is positive from these p_: {thresholds}.")
    elif threshold is None:
        for rule, one in asked:
            console.note(f"{quoted(one.name)}: " * bool(asked[1:]) + describe_rule(rule, one))
    return lambda texts, context: model.predict(
        texts, who, group=group, context=context, threshold=threshold, profile=values
    )


def _show_by_question(model: "annobert.Model", answer: "pd.Series") -> None:
    """One text's many columns would not fit across a terminal."""
    rows = []
    for name in model.questions:
        label = answer[f"{name}_label"]
        shown = model[name].positive or label
        rows.append([name, label, f"p_{shown}", answer.get(f"{name}_p_{shown}")])
    show_table(["question", "label", "", ""], rows)


def _comparing(model: "annobert.Model", compare: str) -> Ask:
    names = [name.strip() for name in compare.split(",")]
    if len(names) != 2:
        raise AnnoBERTError("--compare takes two groups or annotators, as in --compare a,b.")
    return lambda texts, context: model.compare(texts, names[0], names[1], context=context)


def scored_pieces(source: "TextFile", ask: Ask, *, uses_context: bool) -> Iterator["pd.DataFrame"]:
    """A row with no text keeps its place, and gets no answer."""
    from annobert.io.text_file import beside

    if source.blanks:
        console.note(f"No text, so no answer, in {counted(source.blanks, 'row')}.")
    note_context(source, uses_context=uses_context)
    differing = None
    with console.progress("Scoring", source.rows, "texts") as bar, console.only_this_bar():
        for piece in source:
            filled = piece.texts != ""
            contexts = (
                piece.contexts[filled] if uses_context and piece.contexts is not None else None
            )
            answers = ask(piece.texts[filled], contexts)
            if "differs" in answers:
                differing = (differing or 0) + int(answers["differs"].sum())
                answers["differs"] = answers["differs"].astype("boolean")
            yield beside(piece.table, answers)
            bar.update(len(piece.table))
    if differing is not None:
        console.note(
            f"They would decide differently on {differing:,} of {counted(source.rows, 'text')}."
        )


def note_context(source: "TextFile", *, uses_context: bool) -> None:
    if ("context" in source.roles) != uses_context:
        console.note(
            "The model was trained with context, and this file has none. --context names it."
            if uses_context
            else "The model was trained without context, so it reads the texts alone."
        )


def print_pieces(pieces: Iterator["pd.DataFrame"]) -> None:
    """A table for a person, and CSV for a pipe."""
    from annobert.io.writing import write_delimited

    if not sys.stdout.isatty():
        write_delimited(pieces, sys.stdout, line_end="\n")
        return
    for table in pieces:
        cells = table.astype(object).where(table.notna(), None)
        show_table(list(table.columns), cells.itertuples(index=False))
