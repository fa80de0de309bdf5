"""`annobert check`."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import typer

import annobert
from annobert.cli.display import figure, say, show_heading, show_json, show_table
from annobert.cli.flags import AsJson, DataPaths, Overwrite, with_flags
from annobert.errors import counted, listed, quoted
from annobert.io.read_options import ReadOptions
from annobert.support import console

_ROWS_SHOWN = 15


@with_flags(ReadOptions, into="reading", panel="Reading the data")
def check(
    data: DataPaths,
    *,
    as_json: AsJson = False,
    out: Annotated[Path | None, typer.Option(help="Write the votes as a tidy table.")] = None,
    encoder: Annotated[
        str | None, typer.Option(help="The encoder that will read the texts.")
    ] = None,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Show what was read, what was left out and why, and how far the annotators agree."""
    from annobert.io.tidy import tidy_table
    from annobert.io.writing import check_table_output, write_table

    if out:
        check_table_output(out, overwrite=overwrite)
    votes = annobert.read(data, **reading)
    result = annobert.check(votes, encoder=encoder)
    if as_json:
        show_json(result)
    else:
        _show_files(result)
        for name, own in result.get("questions", {"": result}).items():
            if name:
                show_heading(name)
            _show_counts(own)
            _show_agreement(own)
            for warning in own["warnings"].values():
                say(f"\nWarning: {warning}")
    if out:
        write_table(tidy_table(votes), out, overwrite=overwrite)
        console.note(f"Wrote the tidy table to {out}.")


def _show_files(result: dict[str, Any]) -> None:
    for file in result["files"]:
        roles = ", ".join(f"{role} = {quoted(name)}" for role, name in file["columns"].items())
        say(f"{file['name']}: {file['format']}{f' ({roles})' if roles else ''}")
        say(
            f"  kept: {file['rows_kept']:,} of {counted(file['rows'], file['unit'])}, "
            f"with {counted(file['votes'], 'vote')}"
        )
        if file["unused_columns"]:
            say(f"  columns not used: {listed(file['unused_columns'], 1000)}")
        for left in result["left_out"]:
            if left["file"] == file["name"]:
                where = f"{file['unit']} {_ranges(left['rows'])}"
                say(f"  left out, {left['reason']}: {left['count']:,} ({where})")


def _ranges(rows: list[int]) -> str:
    runs = [[row for _, row in run] for _, run in groupby(enumerate(rows), lambda p: p[1] - p[0])]
    shown = ", ".join(f"{r[0]}-{r[-1]}" if r[1:] else str(r[0]) for r in runs[:_ROWS_SHOWN])
    return shown if len(runs) <= _ROWS_SHOWN else f"{shown} and more, which --json lists"


def _show_counts(result: dict[str, Any]) -> None:
    splits = ", ".join(f"{count:,} {name}" for name, count in result["splits"].items())
    say(
        f"\n{counted(result['items'], 'item')} ({splits}; {result['tied_items']:,} tied), "
        f"{counted(result['votes'], 'vote')}, {counted(result['annotators'], 'annotator')}."
    )
    for unit in ("item", "annotator") if result["annotators"] else ("item",):
        least, median, most = result[f"votes_per_{unit}"].values()
        say(f"Votes per {unit}: {least:,} to {most:,}, median {median:g}.")
    for name, count in result["machine_votes"].items():
        say(f"Machine {quoted(name)} cast {counted(count, 'vote')}, in none of these figures.")
    for name, members in result["groups"].items():
        say(f"Group {quoted(name)}: {listed(members)}.")
    show_table(
        ["class", "votes", "share", "items with it as gold"],
        (
            [
                f"{name} (positive)" if name == result["positive"] else name,
                votes,
                f"{votes / max(result['votes'], 1):.1%}",
                result["class_items"][name],
            ]
            for name, votes in result["class_votes"].items()
        ),
    )
    people = [[name, sum(c.values()), *c.values()] for name, c in result["annotator_votes"].items()]
    if people:
        classes = result["classes"][:12]
        people.sort(key=lambda row: -row[1])
        rows = (row[: 2 + len(classes)] for row in people)
        show_table(["annotator", "votes", *classes], rows, _ROWS_SHOWN)


def _show_agreement(result: dict[str, Any]) -> None:
    say()
    if result["single_vote_items"] and not result["why_undefined"]:
        say(
            f"{counted(result['single_vote_items'], 'item')} with one vote cannot show agreement, "
            "and count for nothing in the figures below."
        )
    if result["raw_agreement"] is not None:
        say(f"Raw agreement: {result['raw_agreement']:.1%}")
    if result["why_undefined"]:
        say(f"Alpha and kappa are undefined. {result['why_undefined']}")
        return
    ordinal = f", {figure(result['alpha_ordinal'])} ordinal" if result["ordered"] else ""
    say(f"Krippendorff's alpha: {figure(result['alpha'])} nominal{ordinal}")
    say(result["alpha_in_words"])
    if not result["annotators"]:
        say("Cohen's kappa needs to know who voted, and these votes have no ids.")
        return
    say(f"Cohen's kappa: {figure(result['kappa'])}, the mean over pairs by their shared items")
    show_table(
        ["annotator", "with", "shared items", "agreement", "kappa"],
        (
            [*p["annotators"], p["items"], f"{p['agreement']:.1%}", p["kappa"]]
            for p in result["pairs"]
        ),
        _ROWS_SHOWN,
    )
