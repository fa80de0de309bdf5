"""`annobert audit`, `annobert differences` and `annobert report`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import annobert
from annobert.cli.display import figure, say, show_heading, show_json, show_table
from annobert.cli.flags import AsJson, DataPaths, Overwrite, QuestionFlag, load_model, with_flags
from annobert.errors import AnnoBERTError
from annobert.support import console
from annobert.support.files import check_output

if TYPE_CHECKING:
    import pandas as pd
from annobert.io.read_options import ReadOptions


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
    out: Annotated[Path | None, typer.Option(help="Write the whole table here.")] = None,
    consensus: Annotated[
        Path | None, typer.Option(help="Write each item's Dawid-Skene label here.")
    ] = None,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Tell careless annotators from those with a different view."""
    from annobert.io.writing import check_table_output, write_table
    from annobert.support.arrays import as_json_values

    targets = [check_table_output(path, overwrite=overwrite) for path in (out, consensus) if path]
    if len(set(targets)) < len(targets):
        raise AnnoBERTError("--out and --consensus need a file each.")
    votes = annobert.read(data, **reading)
    table = annobert.audit(votes, model=load_model(model, question) if model else None)
    tables = (
        {name: own.drop(columns="question") for name, own in table.groupby("question", sort=False)}
        if "question" in table
        else {}
    )
    if as_json:
        by_question = {name: own.to_dict("index") for name, own in tables.items()}
        show_json(as_json_values({"questions": by_question} if tables else table.to_dict("index")))
    else:
        for name, own in (tables or {"": table}).items():
            if name:
                show_heading(name)
            _show_audit(own, is_scale=(votes[name] if name else votes).ordered)
    if out:
        write_table(table.reset_index(), out, overwrite=overwrite)
        console.note(f"Wrote the audit to {out}.")
    if consensus:
        labelled = votes.items[["item", "text"]].merge(annobert.consensus(votes).reset_index())
        write_table(labelled, consensus, overwrite=overwrite)
        console.note(f"Wrote the consensus to {consensus}.")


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
    out: Annotated[Path | None, typer.Option(help="Write the table here.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the resampling.")] = 0,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Show how each group of annotators rates, against the rest on the same items."""
    from annobert.annotators.differences import unit_of
    from annobert.io.writing import check_table_output, write_table
    from annobert.support.arrays import as_json_values

    if out:
        check_table_output(out, overwrite=overwrite)
    votes = annobert.read(data, **reading)
    table = annobert.differences(votes, seed=seed)
    if as_json:
        show_json(as_json_values(table.to_dict("records")))
    else:
        for name, own in (
            table.groupby("question", sort=False) if "question" in table else [("", table)]
        ):
            if name:
                show_heading(name)
            say(f"Differences are in {unit_of(votes[name] if name else votes)}.")
            _show_differences(own)
    if out:
        write_table(table, out, overwrite=overwrite)
        console.note(f"Wrote the differences to {out}.")


def _show_differences(table: "pd.DataFrame") -> None:
    show_table(
        ["attribute", "value", "annotators", "against the rest (95% for all rows at once)", ""],
        (
            [
                one.attribute,
                one.value,
                one.annotators,
                "too few to compare"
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
def report(
    data: DataPaths,
    *,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    model: Annotated[Path | None, typer.Option(help="Also show this saved model.")] = None,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out all texts and names, for sharing.")
    ] = False,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Draw the data, the annotators and a model, in one HTML file that works offline."""
    check_output(out, overwrite=overwrite)
    votes = annobert.read(data, **reading)
    loaded = annobert.load(model) if model else None
    annobert.report(votes, out, model=loaded, anonymous=anonymous, overwrite=overwrite)
    console.note(f"Wrote {out}. Open it in a browser.")
