"""The `annobert` command."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from typing import Annotated, Any, NoReturn

import typer

import annobert
from annobert.cli import (
    audit,
    calibrate,
    check,
    demo,
    evaluate,
    experiment,
    export,
    inbox,
    measure,
    predict,
    review,
    rules,
    serve,
    train,
)
from annobert.cli.guard import guarding_inputs
from annobert.errors import running_the_command
from annobert.support.console import printable, warn

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_JOBS: dict[str, list[Any]] = {
    "Score texts": [demo.demo, predict.predict, review.why, serve.serve, export.export],
    "Get labels": [rules.find, review.review, rules.label],
    "Train and test a model": [
        train.train,
        train.adapt,
        evaluate.evaluate,
        calibrate.calibrate,
        calibrate.fairness,
        train.forget,
    ],
    "Study the votes": [check.check, audit.report, audit.audit, audit.differences, audit.stand_in],
    "Measure how common abuse is": [measure.sample, measure.prevalence],
    "Reproduce the paper": [experiment.experiment, experiment.download],
}
for job, commands in _JOBS.items():
    for command in commands:
        app.command(rich_help_panel=job)(guarding_inputs(command))
app.add_typer(inbox.commands, name="inbox", rich_help_panel="Get labels")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(annobert.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Text classification where people disagree."""


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # Only the real command may change the whole process. PyTorch makes so many lasting
        # objects that searching them for garbage would add half a second to a command.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # Python would otherwise stop at once, and leave drafts that hold users' texts.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # A pipe on Windows would get the console's code page, and a second carriage return.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        with running_the_command(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            try:
                app(arguments, prog_name="annobert")
            finally:
                sys.stdout.flush()
    except annobert.AnnoBERTError as error:
        _fail(str(error))
    except MemoryError:
        _fail(
            "There is not enough memory. Give it fewer texts at once, or use a machine with more."
        )
    except OSError as error:
        # Python would try to write what is left once more, as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        _fail(f"Cannot use {error.filename or 'standard output'}: {error.strerror or error}.")


def _fail(message: str) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
