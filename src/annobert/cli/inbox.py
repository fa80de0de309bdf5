"""`annobert inbox`: moderators' keys, erasure and backup. Each may run while the server does."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from annobert.cli.display import say, show_table
from annobert.errors import AnnoBERTError, counted, quoted
from annobert.server import keys
from annobert.server.inbox import erasure
from annobert.server.inbox.database import Database
from annobert.support import console
from annobert.support.files import refuse_input_as_output

commands = typer.Typer(no_args_is_help=True, help="Look after an inbox: keys, erasure and backup.")

File = Annotated[Path, typer.Argument(help="The file that `annobert serve --inbox` is given.")]
Name = Annotated[str, typer.Argument(help="The moderator, as their votes will name them.")]


@contextmanager
def _opened(file: Path, *, create: bool = False) -> Iterator[Database]:
    try:
        with closing(Database(file, create=create)) as database:
            yield database
    except sqlite3.Error as error:
        raise AnnoBERTError(f"Cannot use the inbox {file}: {error}.") from error


@commands.command()
def key(
    file: File,
    name: Name,
    *,
    lead: Annotated[
        bool | None,
        typer.Option(help="A lead settles disagreements. By default, --replace keeps the role."),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Revoke their present key.")] = False,
) -> None:
    """Make a moderator's key, and print it. It cannot be shown again."""
    if not file.expanduser().exists():
        console.note(f"Making a new inbox at {file}.")
    with _opened(file, create=True) as database, database.writing() as inbox:
        made = keys.new_key(inbox, name, is_lead=lead, replace=replace)
        role = "lead" if (holder := keys.holder(inbox, made)) and holder.is_lead else "moderator"
    console.note(f"This is the key of the {role} {quoted(name)}:")
    say(made)


@commands.command()
def revoke(file: File, name: Name) -> None:
    """Revoke a moderator's key, from their next request on. Their votes stay."""
    with _opened(file) as database, database.writing() as inbox:
        keys.revoke(inbox, name)
    console.note(f"The key of {quoted(name)} no longer works.")


@commands.command()
def moderators(file: File) -> None:
    """List the moderators."""
    with _opened(file) as database:
        rows = [
            (one.name, "lead" if one.is_lead else "moderator", "works" if works else "revoked")
            for one, works in keys.everyone(database.connection).items()
        ]
    show_table(["name", "role", "key"], rows)


@commands.command()
def erase(
    file: File,
    *,
    post_id: Annotated[str | None, typer.Option("--id", help="Its id, as the bot gave it.")] = None,
    link: Annotated[str | None, typer.Option(help="Its link.")] = None,
    text: Annotated[str | None, typer.Option(help="Its whole text.")] = None,
    number: Annotated[
        int | None, typer.Option(help="Its number in the inbox.", min=1, max=2**63 - 1)
    ] = None,
) -> None:
    """Erase a post's text, context, id and link. Its votes are no longer read."""
    if sum(one is not None for one in (post_id, link, text, number)) != 1:
        raise AnnoBERTError("Name the post with one of --id, --link, --text and --number.")
    with _opened(file) as database:
        count = erasure.erase(
            database, time.time(), post_id=post_id, link=link, text=text, number=number
        )
    say(f"Erased {counted(count, 'post')}." if count else "The inbox has no such post.")


@commands.command()
def backup(
    file: File,
    *,
    out: Annotated[Path, typer.Option(help="The copy to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace --out.")] = False,
) -> None:
    """Copy an inbox whole, as one file. Copying it by hand can miss the latest decisions."""
    refuse_input_as_output(out, [file])
    with _opened(file) as database:
        database.back_up(out, overwrite=overwrite)
    console.note(f"Wrote {out}.")
