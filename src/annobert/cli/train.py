"""`annobert train` and `annobert adapt`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import annobert
from annobert.cli.flags import (
    DataPaths,
    ModelOut,
    ModelPath,
    Overwrite,
    QuestionFlag,
    RulesFlag,
    ServeAs,
    load_model,
    with_flags,
)
from annobert.io.read_options import ReadOptions
from annobert.settings import Settings, resolve_settings
from annobert.support import console


@with_flags(ReadOptions, into="reading", panel="Reading the data", leave=("positive", "gold_from"))
@with_flags(Settings, into="settings", panel="Settings (docs/models.md has the defaults)")
def train(
    data: DataPaths,
    *,
    out: ModelOut,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    rules: RulesFlag = None,
    serve_as: ServeAs = None,
    overwrite: Overwrite = False,
    settings: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Train a model. If it is stopped, the same command carries on."""
    chosen = resolve_settings(config, settings)
    votes = annobert.read(data, **reading, positive=chosen.positive)
    annobert.train(
        votes, config=chosen, out=out, overwrite=overwrite, rules=rules, serve_as=serve_as
    )
    console.note(f"Saved the model in {out}.")


@with_flags(ReadOptions, into="reading", panel="Reading the data")
def adapt(
    model: ModelPath,
    data: DataPaths,
    *,
    out: ModelOut,
    question: QuestionFlag = None,
    group: Annotated[str | None, typer.Option(help="Store the newcomers as this group.")] = None,
    join_population: Annotated[
        bool, typer.Option("--join-population", help="Let them count in the default answer.")
    ] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Also move annotators whom it knows.")
    ] = False,
    keep_questions: Annotated[
        bool, typer.Option("--keep-questions", help="Keep a ready model's questions beside yours.")
    ] = False,
    rules: RulesFlag = None,
    serve_as: ServeAs = None,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
) -> None:
    """Add annotators or a community from a few dozen votes, without retraining."""
    from annobert.core.storage import check_model_output

    check_model_output(out, overwrite=overwrite)
    votes = annobert.read(data, **reading)
    adapted = annobert.adapt(
        load_model(model, question),
        votes,
        group=group,
        join_population=join_population,
        update=update,
        keep_questions=keep_questions,
        rules=rules,
        serve_as=serve_as,
    )
    adapted.save(out, overwrite=overwrite)
    console.note(f"Saved the model in {out}.")


def forget(
    model: ModelPath,
    annotators: Annotated[list[str], typer.Argument(metavar="ID...", help="Whom to remove.")],
    *,
    out: ModelOut,
    overwrite: Overwrite = False,
) -> None:
    """Remove annotators from a model: their ids, leanings and places in groups."""
    annobert.forget(annobert.load(model), annotators).save(out, overwrite=overwrite)
    console.note(f"Saved the model in {out}.")
