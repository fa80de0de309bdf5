"""`annobert audit`, `differences`, `stand-in` and `report`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import annobert
from annobert.cli.display import figure, say, show_heading, show_json, show_table
from annobert.cli.flags import AsJson, DataPaths, Overwrite, with_flags
from annobert.cli.outputs import FigureOut, TableOut, check_outputs, write_outputs
from annobert.errors import AnnoBERTError, quoted, unknown
from annobert.io.read_options import ReadOptions
from annobert.support import console
from annobert.support.files import check_output

if TYPE_CHECKING:
    import pandas as pd

QuestionFlag = Annotated[
    str | None, typer.Option(help="Only this question: the data's, the model's, or both.")
]


def _open(
    data: list[Path], reading: dict[str, Any], model: Path | None, question: str | None
) -> "tuple[annobert.Dataset, annobert.Model | None]":
    """The votes and the model, each narrowed to the question if it has one of that name."""
    from annobert.data.labels import label_key

    votes, loaded = annobert.read(data, **reading), annobert.load(model) if model else None
    if question is None:
        return votes, loaded
    ours, theirs = votes.questions, loaded.questions if loaded else []
    in_data, in_model = (label_key(question) in map(label_key, own) for own in (ours, theirs))
    if not in_data and not in_model:
        raise unknown("question", question, dict.fromkeys([*ours, *theirs]))
    if in_data:
        votes = votes[question]
    return votes, loaded[question] if loaded and in_model else loaded


@with_flags(ReadOptions, into="reading", panel="Reading the data")
def audit(
    data: DataPaths,
    *,
    model: Annotated[
        Path | None,
        typer.Option(help="For people who never overlap: compare them through this model."),
    ] = None,
    question: QuestionFlag = None,
    as_json: AsJson = False,
    out: TableOut = None,
    picture: FigureOut = None,
    consensus: Annotated[
        Path | None, typer.Option(help="Write each item's Dawid-Skene label here.")
    ] = None,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Tell careless annotators from those with a different view."""
    from annobert.annotators.stand_in import EPSILON, stand_in_table
    from annobert.data.dataset import of_people
    from annobert.io.writing import check_table_output, write_table
    from annobert.support.arrays import as_json_values

    check_outputs(out, picture, overwrite=overwrite)
    target = check_table_output(consensus, overwrite=overwrite) if consensus else None
    if out and check_output(out, overwrite=overwrite) == target:
        raise AnnoBERTError("--out and --consensus need a file each.")
    votes, loaded = _open(data, reading, model, question)
    table = annobert.audit(votes, model=loaded)
    if as_json:
        rows = {name: own.to_dict("index") for name, own in _by_question(table)}
        show_json(as_json_values(rows.get("", {"questions": rows})))
    else:
        for name, own in _by_question(table):
            if name:
                show_heading(name)
            asked = of_people(votes)[name] if name else of_people(votes)
            _show_audit(own, is_scale=asked.ordered)
            if votes.machines:
                _show_stand_in(stand_in_table(asked), EPSILON)
    if consensus:
        labelled = votes.items[["item", "text"]].merge(annobert.consensus(votes).reset_index())
        write_table(labelled, consensus, overwrite=overwrite)
        console.note(f"Wrote the consensus to {consensus}.")
    write_outputs(table, table.reset_index(), out, picture, overwrite=overwrite)


def _show_audit(table: "pd.DataFrame", *, is_scale: bool) -> None:
    from annobert.annotators.verdicts import FLAG_ORDER
    from annobert.support.arrays import as_json_values

    shown = table.iloc[table["flag"].map(FLAG_ORDER).argsort(kind="stable")].reset_index()
    shown = shown[["annotator", "votes", "leniency", "agreement", "flag", "evidence"]]
    if is_scale:  # Either end of a scale can be the abusive one.
        shown = shown.rename(columns={"leniency": "rates lower by"})
    show_table(list(shown), as_json_values(shown.to_numpy()), most=30)
    flags = table["flag"].replace("", "no flag").value_counts()
    say(f"\n{', '.join(f'{flag}: {count:,}' for flag, count in flags.items())}.")


@with_flags(ReadOptions, into="reading", panel="Reading the data")
def differences(
    data: DataPaths,
    *,
    as_json: AsJson = False,
    out: TableOut = None,
    picture: FigureOut = None,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the resampling.")] = 0,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Show how each group of annotators rates, against the rest on the same items."""
    from annobert.annotators.differences import unit_of
    from annobert.support.arrays import as_json_values

    check_outputs(out, picture, overwrite=overwrite)
    votes = annobert.read(data, **reading)
    table = annobert.differences(votes, seed=seed)
    if as_json:
        show_json(as_json_values(table.to_dict("records")))
    else:
        for name, own in _by_question(table):
            if name:
                show_heading(name)
            say(f"Differences are in {unit_of(votes[name] if name else votes)}.")
            _show_differences(own)
    write_outputs(table, table, out, picture, overwrite=overwrite)


def _show_differences(table: "pd.DataFrame") -> None:
    show_table(
        ["attribute", "value", "annotators", "against the rest (95% for all rows at once)", ""],
        (
            [
                one.attribute,
                one.value,
                one.annotators,
                "not compared"
                if math.isnan(one.difference)
                else figure(one.difference, (one.low, one.high)),
                "differs" if one.finding else "",
            ]
            for one in table.itertuples()
        ),
    )
    say()
    for name, share in table.groupby("attribute", sort=False)["explained"].first().dropna().items():
        say(f"{name} explains {share:.0%} of the variation between people.")


@with_flags(ReadOptions, into="reading", panel="Reading the data")
def stand_in(
    data: DataPaths,
    *,
    epsilon: Annotated[
        float,
        typer.Option(help="The lead allowed to a person: 0.2 for experts, and 0.1 for a crowd."),
    ] = 0.15,
    as_json: AsJson = False,
    out: Annotated[Path | None, typer.Option(help="Write the table here.")] = None,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Test whether a machine's votes may stand in for a person's."""
    from annobert.io.writing import check_table_output, write_table
    from annobert.support.arrays import as_json_values

    if out:
        check_table_output(out, overwrite=overwrite)
    table = annobert.stand_in(annobert.read(data, **reading), epsilon)
    if as_json:
        show_json(as_json_values(table.reset_index().to_dict("records")))
    else:
        for name, own in _by_question(table):
            if name:
                show_heading(name)
            _show_stand_in(own, epsilon)
    if out:
        write_table(table.reset_index(), out, overwrite=overwrite)
        console.note(f"Wrote the test to {out}.")


def _show_stand_in(table: "pd.DataFrame", epsilon: float) -> None:
    say(f"\nMay a machine stand in for a person? Tested with an epsilon of {epsilon}.")
    if len(tested := table[table["people"] > 0]):
        show_table(
            ["machine", "winning rate", "advantage", "passes"],
            (
                [one.Index, one.winning_rate, one.advantage, "yes" if one.passes else "no"]
                for one in tested.itertuples()
            ),
        )
    for machine, finding in table["finding"].items():
        say(f"\n{quoted(machine)}: {finding}")


def _by_question(table: "pd.DataFrame") -> "list[tuple[str, pd.DataFrame]]":
    """The one question of a table that names none is called ""."""
    if "question" not in table:
        return [("", table)]
    groups = table.groupby("question", sort=False)
    return [(name, own.drop(columns="question")) for name, own in groups]


@with_flags(ReadOptions, into="reading", panel="Reading the data")
def report(
    data: DataPaths,
    *,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    model: Annotated[Path | None, typer.Option(help="Also show this saved model.")] = None,
    question: QuestionFlag = None,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out all texts and names, for sharing.")
    ] = False,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Draw the data, the annotators and a model, in one HTML file that works offline."""
    check_output(out, overwrite=overwrite)
    votes, loaded = _open(data, reading, model, question)
    annobert.report(votes, out, model=loaded, anonymous=anonymous, overwrite=overwrite)
    console.note(f"Wrote {out}. Open it in a browser.")
