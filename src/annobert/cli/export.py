"""`annobert export`."""

import math
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

import typer

import annobert
from annobert import console, limits
from annobert.cli.flags import ModelOut, ModelPath, Overwrite, with_flags
from annobert.io.read_options import FileOptions

_TEXTS_CHECKED = 1000


@with_flags(FileOptions, into="reading", panel="Reading --texts", leave=("context",))
def export(
    model: ModelPath,
    *,
    out: ModelOut,
    int8: Annotated[bool, typer.Option("--int8", help="Faster, and a little less exact.")] = False,
    small: Annotated[
        bool, typer.Option("--small", help="Faster still, with a screen fitted on --texts.")
    ] = False,
    texts: Annotated[
        Path | None, typer.Option(help="Texts to check it on, and to fit --small to. No labels.")
    ] = None,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Write a jury model as ONNX, which runs without PyTorch."""
    from annobert.io.text_file import TextFile

    own = None
    if texts:
        source = TextFile(texts, FileOptions(**reading))
        # Spread over the whole file, which may be in order of date or of label.
        step = math.ceil(source.rows / (limits.SCREEN_TEXTS if small else _TEXTS_CHECKED))
        own = list(islice(chain.from_iterable(piece.texts for piece in source), 0, None, step))
    annobert.export(
        annobert.load(model), out, int8=int8, small=small, texts=own, overwrite=overwrite
    )
    console.note(f"Saved the export in {out}.")
