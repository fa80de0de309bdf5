"""The `annobert` command."""

import sys
import warnings
from typing import Annotated

import typer

import annobert
from annobert.cli import audit, check, demo, evaluate, experiment, predict, review, serve, train
from annobert.cli.guard import guarding_inputs
from annobert.console import printable, warn
from annobert.wording import running_the_command

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for command in (
    demo.demo,
    check.check,
    train.train,
    predict.predict,
    evaluate.evaluate,
    train.adapt,
    audit.audit,
    audit.report,
    review.review,
    review.why,
    serve.export,
    serve.serve,
    experiment.experiment,
    experiment.download,
):
    app.command()(guarding_inputs(command))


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
    try:
        with running_the_command(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            app(arguments, prog_name="annobert")
    except annobert.AnnoBERTError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
