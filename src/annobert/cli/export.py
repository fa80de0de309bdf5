"""`annobert export`."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

import annobert
from annobert import limits
from annobert.cli.flags import ModelOut, ModelPath, Overwrite, QuestionFlag, load_model, with_flags
from annobert.io.read_options import TextOptions
from annobert.support import console

_TEXTS_CHECKED = 1000


@with_flags(TextOptions, into="reading", panel="Reading --texts", leave=("context",))
def export(
    model: ModelPath,
    *,
    out: ModelOut,
    int8: Annotated[bool, typer.Option("--int8", help="Faster, and a little less exact.")] = False,
    small: Annotated[
        bool, typer.Option("--small", help="Faster still, by screening out harmless texts.")
    ] = False,
    texts: Annotated[
        Path | None, typer.Option(help="Texts to check it on, and to fit --small to. No labels.")
    ] = None,
    question: QuestionFlag = None,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Write a jury as one ONNX graph, which can be smaller and quicker."""
    from annobert.io.text_file import TextFile

    own: list[str] | None = None
    if texts:
        wanted, step, own = limits.SCREEN_TEXTS if small else _TEXTS_CHECKED, 1, []
        # They are spread over the whole file, which may be in order of date or of label.
        pieces = TextFile(texts, TextOptions(**reading))
        for at, text in enumerate(chain.from_iterable(piece.texts for piece in pieces)):
            own += [text] * (at % step == 0)
            if len(own) == 2 * wanted:
                own, step = own[::2], 2 * step
    annobert.export(
        load_model(model, question), out, int8=int8, small=small, texts=own, overwrite=overwrite
    )
    console.note(f"Saved the export in {out}.")
