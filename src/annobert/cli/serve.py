"""`annobert export` and `annobert serve`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

import annobert
from annobert import console
from annobert.cli.flags import ModelOut, ModelPath, Overwrite, with_flags
from annobert.extras import require_extra
from annobert.io.read_options import FileOptions
from annobert.settings import Hardware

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


@with_flags(Hardware, into="hardware", panel="Running the model")
def serve(
    model: ModelPath,
    *,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    attribute: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=TARGET[@GROUP]",
            help="Answer to a Perspective attribute with a CLASS, QUESTION or QUESTION:CLASS.",
        ),
    ] = None,
    category: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=TARGET[@GROUP]", help="Answer to an OpenAI category likewise."),
    ] = None,
    queue: Annotated[int, typer.Option(min=1, help="Texts that may wait, before a 429.")] = 512,
    allow_no_key: Annotated[
        bool, typer.Option("--allow-no-key", help="Let anyone who reaches --host use it.")
    ] = False,
    hardware: dict[str, Any],
) -> None:
    """Serve a model over HTTP. If ANNOBERT_API_KEY is set, requests must carry it."""
    require_extra("serve")
    from annobert.server.app import make_app
    from annobert.server.running import bind, run

    key = os.environ.get("ANNOBERT_API_KEY", "").strip() or None
    with bind(host, port, is_guarded=bool(key) or allow_no_key) as listener:
        loaded = annobert.load(model, **hardware)
        run(make_app(loaded, attribute or [], category or [], key=key, queue=queue), listener)
