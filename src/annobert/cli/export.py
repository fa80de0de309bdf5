"""`annobert export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import annobert
from annobert import console
from annobert.cli.flags import ModelOut, ModelPath, Overwrite, with_flags
from annobert.io.read_options import FileOptions

_TEXTS_CHECKED = 1000


@with_flags(FileOptions, into="reading", panel="Reading --texts", leave=("context",))
def export(
    model: ModelPath,
    *,
    out: ModelOut,
    int8: Annotated[bool, typer.Option("--int8", help="Faster, and a little less exact.")] = False,
    texts: Annotated[Path | None, typer.Option(help="Check it on this file's texts.")] = None,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Write a jury model as ONNX, which runs without PyTorch."""
    from annobert.io.text_file import TextFile

    own = None
    if texts:
        own = next(iter(TextFile(texts, FileOptions(**reading)))).texts[:_TEXTS_CHECKED]
    annobert.export(annobert.load(model), out, int8=int8, texts=own, overwrite=overwrite)
    console.note(f"Saved the export in {out}.")
