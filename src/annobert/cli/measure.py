"""`annobert sample` and `annobert prevalence`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import annobert
from annobert.cli.display import say, show_json, show_table
from annobert.cli.flags import AsJson, Overwrite, with_flags
from annobert.cli.outputs import FigureOut, TableOut, check_outputs, write_outputs
from annobert.errors import listed, quoted
from annobert.io.read_options import ScoredOptions
from annobert.support import console
from annobert.support.files import check_output

if TYPE_CHECKING:
    import pandas as pd

ScoredPath = Annotated[
    Path, typer.Argument(metavar="SCORED", help="A table of texts with any model's scores.")
]
_DIFFERENCES_SHOWN = 10


@with_flags(ScoredOptions, into="reading", panel="Reading the scores")
def sample(
    scored: ScoredPath,
    *,
    out: Annotated[Path, typer.Option(help="A csv or xlsx sheet, or .json for Label Studio.")],
    size: Annotated[int | None, typer.Option(help="How many texts to draw.")] = None,
    margin: Annotated[
        float | None, typer.Option(help="Or the wanted precision: 0.01 is a point either way.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the draw.")] = 0,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Draw the texts that people should label, to measure how common a class is."""
    from annobert.corpus.sampling import write_sample

    check_output(out, overwrite=overwrite)
    sheet = annobert.sample(scored, size, margin=margin, seed=seed, **reading)
    write_sample(sheet, out, overwrite=overwrite)
    console.note(f"Wrote {out}. Label each text yes or no, and give it to `annobert prevalence`.")


@with_flags(ScoredOptions, into="reading", panel="Reading the scores")
def prevalence(
    scored: ScoredPath,
    labelled: Annotated[
        list[Path] | None,
        typer.Argument(metavar="LABELS...", help="What `annobert sample` wrote, with its labels."),
    ] = None,
    *,
    label: Annotated[
        str | None, typer.Option(metavar="A,B", help="The labels' column, or one for each person.")
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="A,B", help="The labels to count.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The score that counts as a flag.")
    ] = None,
    random: Annotated[
        bool, typer.Option("--random", help="Labels with no chances are a simple random sample.")
    ] = False,
    majority: Annotated[
        bool, typer.Option(help="Count a text by its majority, or else by its share of votes.")
    ] = True,
    label_encoding: Annotated[
        str | None, typer.Option(help="That of the labels' files, such as cp1252.")
    ] = None,
    out: TableOut = None,
    picture: FigureOut = None,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Give the true rate with an interval, overall and by group, and say if it is changing."""
    from annobert.support.arrays import as_json_values

    check_outputs(out, picture, overwrite=overwrite)
    counting: dict[str, Any] = {
        "label": label,
        "positive": positive,
        "random": random,
        "majority": majority,
        "label_encoding": label_encoding,
    }
    table = annobert.prevalence(scored, labelled, threshold=threshold, **counting, **reading)
    flat = table.rename_axis(table.index.name or "group").reset_index()
    if as_json:
        show_json(as_json_values({"groups": flat.to_dict("records"), **table.attrs}))
    else:
        _show_prevalence(table)
    write_outputs(table, flat, out, picture, overwrite=overwrite)


def _show_prevalence(table: "pd.DataFrame") -> None:
    counts, score = listed(table.attrs["positive"]), quoted(table.attrs["score"])
    say(f"The rate of {counts or 'the class'} by people's labels, beside the flags of {score}.")
    lines = table.to_dict("index") if len(table) > 1 else {}
    show_table(
        [
            table.index.name or "",
            "rate (95% interval)",
            "flagged by the model",
            "labelled",
            "texts",
        ],
        (
            [
                str(name),
                f"{one['share']:.1%} ({one['low']:.1%} to {one['high']:.1%})"
                if one["labelled"]
                else "no labels",
                f"{one['flagged']:.1%}",
                one["labelled"],
                one["texts"],
            ]
            for name, one in [*lines.items(), ("all", table.attrs["overall"])]
        ),
    )
    if trend := table.attrs["trend"]:
        way = "rising" if trend["change"] > 0 else "falling"
        finding = f"The rate is clearly {way}" if trend["is_clear"] else "No trend is clear"
        say(f"\n{finding}: {_points(trend)} for each step of {table.index.name}.")
    differences = table.attrs["differences"]
    clear = [one for one in differences if one["is_clear"]]
    shown = (
        differences if len(differences) <= 3 else sorted(clear, key=lambda one: -abs(one["change"]))
    )
    if shown:
        show_table(
            ["from", "to", "difference (95% for all pairs at once)", ""],
            (
                [str(one["from"]), str(one["to"]), _points(one), "clear" * one["is_clear"]]
                for one in shown
            ),
            most=_DIFFERENCES_SHOWN,
        )
    elif differences:
        say("No two groups clearly differ.")


def _points(finding: dict[str, Any]) -> str:
    change, low, high = (f"{100 * finding[name]:+.2f}" for name in ("change", "low", "high"))
    return f"{change} points ({low} to {high})"
