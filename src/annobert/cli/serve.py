"""`annobert serve`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import annobert
from annobert.errors import AnnoBERTError, unknown
from annobert.support.extras import require_extra
from annobert.support.options import read_toml

_REPEATED = ("attribute", "category", "allow_origin", "allow_host", "flag_at")


def _option(name: str, help: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, help=help, envvar=f"ANNOBERT_{name.upper()}", **more)


def _read_config(context: typer.Context, path: Path | None) -> Path | None:
    """A file's settings stand as the defaults, so the environment and flags override them."""
    if path is None:
        return None
    values, known = read_toml(path), [str(one.name) for one in context.command.params]
    for name, value in values.items():
        if name not in known:
            raise unknown(f"setting in {path}:", name, known)
        if name in ("model", "feedback", "inbox") and not str(value).startswith(
            ("builtin:", "hf:")
        ):
            values[name] = path.parent / Path(str(value)).expanduser()
        elif name in _REPEATED:
            values[name] = list(map(str, value if isinstance(value, list) else [value]))
    context.default_map = values
    return path


def serve(
    model: Annotated[
        Path | None,
        typer.Argument(
            metavar="MODEL",
            envvar="ANNOBERT_MODEL",
            help="A model's folder, or builtin:moderation.",
        ),
    ] = None,
    *,
    host: Annotated[str, _option("host", "The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, _option("port", "0 takes any free one.", min=0, max=65535)] = 8000,
    attribute: Annotated[
        list[str] | None,
        _option(
            "attribute",
            "Answer to a Perspective attribute with a CLASS, QUESTION or QUESTION:CLASS.",
            metavar="NAME=TARGET[@GROUP]",
        ),
    ] = None,
    category: Annotated[
        list[str] | None,
        _option(
            "category", "Answer to an OpenAI category likewise.", metavar="NAME=TARGET[@GROUP]"
        ),
    ] = None,
    feedback: Annotated[
        Path | None, _option("feedback", "Store moderators' decisions in this .jsonl file.")
    ] = None,
    inbox: Annotated[
        Path | None, _option("inbox", "Keep flagged posts for moderators in this SQLite file.")
    ] = None,
    flag_at: Annotated[
        list[str] | None,
        _option(
            "flag_at",
            "For the inbox, your bot's own threshold: for TOXICITY, or for a NAME. It may be off.",
            metavar="[NAME=]SCORE",
        ),
    ] = None,
    sample_share: Annotated[
        float, _option("sample_share", "The share of unflagged posts to keep too.", min=0, max=1)
    ] = 0.02,
    second_opinions: Annotated[
        float,
        _option("second_opinions", "The share of posts that two moderators see.", min=0, max=1),
    ] = 0.1,
    keep_days: Annotated[
        float, _option("keep_days", "Delete undecided posts after this long.", min=0, max=36500)
    ] = 30,
    watch: Annotated[
        bool, _option("watch", "Take up a new model when its folder changes.", "--watch")
    ] = False,
    allow_origin: Annotated[
        list[str] | None,
        _option("allow_origin", "Let pages from this origin call it.", metavar="URL"),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        _option(
            "allow_host",
            "With no key, also answer under this name, as behind a proxy.",
            metavar="NAME",
        ),
    ] = None,
    workers: Annotated[
        int, _option("workers", "Processes that answer requests.", min=1, max=256)
    ] = 1,
    queue: Annotated[
        int, _option("queue", "Short texts that may wait, before a 429.", min=1)
    ] = 512,
    allow_no_key: Annotated[
        bool, _option("allow_no_key", "Let anyone who reaches --host use it.", "--allow-no-key")
    ] = False,
    device: Annotated[str, _option("device", "Where to run: auto, cpu, cuda or mps.")] = "auto",
    mixed_precision: Annotated[str, _option("mixed_precision", "auto, bf16 or off.")] = "auto",
    config: Annotated[
        Path | None,
        _option("config", "A TOML file of these settings.", callback=_read_config, is_eager=True),
    ] = None,
) -> None:
    """Serve a model over HTTP. If ANNOBERT_API_KEY is set, requests must carry it."""
    require_extra("serve")
    from annobert.server.app import ServerSettings, make_app
    from annobert.server.gate import Access
    from annobert.server.inbox.flags import read_flag_at
    from annobert.server.inbox.keeping import InboxSettings
    from annobert.server.running import bind, run, say_where
    from annobert.server.workers import Supervisor

    if model is None:
        raise AnnoBERTError("Name the model: here, in ANNOBERT_MODEL or in the --config file.")
    if watch and not model.is_dir():
        raise AnnoBERTError(
            f"--watch needs a folder, and {model} is none. Save the model in one, with "
            f"`annobert export {model} --int8 --out FOLDER`, and serve that."
        )
    if flag_at and inbox is None:
        raise AnnoBERTError("--flag-at chooses posts for an inbox. Add --inbox FILE.")
    if not keep_days > 0:
        raise AnnoBERTError("--keep-days must be above 0, or posts would be deleted unseen.")
    access = Access(
        key=os.environ.get("ANNOBERT_API_KEY", "").strip() or None,
        origins=[origin.rstrip("/") for origin in allow_origin or ()],
        hosts=[name.lower() for name in (host, *(allow_host or ["*"] * allow_no_key))],
    )
    settings = ServerSettings(
        attributes=attribute or (),
        categories=category or (),
        access=access,
        queue=queue,
        feedback=feedback,
        inbox=None
        if inbox is None
        else InboxSettings(
            path=inbox,
            flag_at=read_flag_at(flag_at or ()),
            sample_share=sample_share,
            second_opinions=second_opinions,
            keep_days=keep_days,
        ),
        watched=model if watch else None,
    )
    hardware = {"device": device, "mixed_precision": mixed_precision}
    with bind(host, port, is_guarded=bool(access.key) or allow_no_key) as listener:
        if workers > 1:
            Supervisor(str(model), hardware, settings, listener).run(workers)
            return
        app = make_app(partial(annobert.load, model, **hardware), settings)
        app.state.service.announce()
        say_where(listener, has_inbox=inbox is not None)
        run(app, listener)
