"""`--out` and `--figure`, for the commands whose results go into papers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import annobert
from annobert.support import console
from annobert.support.files import atomic, check_output

if TYPE_CHECKING:
    import pandas as pd

TableOut = Annotated[
    Path | None, typer.Option("--out", help="Write the table here: csv, xlsx and so on, or tex.")
]
FigureOut = Annotated[Path | None, typer.Option("--figure", help="Draw it here: svg, pdf or png.")]


def is_latex(path: Path) -> bool:
    return path.suffix.lower() == ".tex"


def check_outputs(out: Path | None, picture: Path | None, *, overwrite: bool) -> None:
    from annobert.io.writing import check_table_output

    if out and is_latex(out):
        check_output(out, overwrite=overwrite)
    elif out:
        check_table_output(out, overwrite=overwrite)
    if picture:
        from annobert.reporting.papers import check_figure_output

        check_figure_output(picture, overwrite=overwrite)


def write_outputs(
    result: Any,
    flat: "pd.DataFrame | None",
    out: Path | None,
    picture: Path | None,
    *,
    overwrite: bool,
) -> None:
    """`flat` is the result as a plain table, for every format but LaTeX."""
    from annobert.io.writing import write_table

    if out and is_latex(out):
        with atomic(check_output(out, overwrite=overwrite)) as draft:
            draft.write_text(annobert.to_latex(result), encoding="utf-8")
    elif out:
        write_table(flat, out, overwrite=overwrite)
    if out:
        console.note(f"Wrote {out}.")
    if picture:
        annobert.plot(result, picture, overwrite=overwrite)
        console.note(f"Drew {picture}.")
