"""Flags made from an Options class, so that a keyword and its flag cannot drift apart."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

import annobert
from annobert.errors import AnnoBERTError, quoted
from annobert.support.options import Options

Command = Callable[..., None]

DataPaths = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Files or folders of votes.")
]
ModelPath = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL", help="A saved model's folder, builtin:moderation or hf:owner/name."
    ),
]
ModelOut = Annotated[Path, typer.Option("--out", help="Folder to save the model in.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AnnotatorsFlag = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="Answer as these annotators. A=2,B=1 weights them."),
]
QuestionFlag = Annotated[str | None, typer.Option(help="Only this one of the model's questions.")]
RulesFlag = Annotated[Path | None, typer.Option(help="A TOML file with each question's wording.")]
ServeAs = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=QUESTION",
        help="Store which question answers to a Perspective attribute or an OpenAI category.",
    ),
]
GroupFlag = Annotated[str | None, typer.Option(help="Answer as this stored group.")]


def with_flags(
    options: type[Options], *, into: str, panel: str, leave: tuple[str, ...] = ()
) -> Callable[[Command], Command]:
    """Add a flag for each field. The command gets those that were given, as a dict in `into`."""
    fields = {name: field for name, field in options.model_fields.items() if name not in leave}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            given = {name: values.pop(name) for name in fields}
            command(**values, **{into: {n: v for n, v in given.items() if v is not None}})

        own = [p for p in inspect.signature(command).parameters.values() if p.name != into]
        parameters = [*own, *(_flag(name, field, panel) for name, field in fields.items())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _flag(name: str, field: FieldInfo, panel: str) -> inspect.Parameter:
    """Values stay strings, for the Options class to validate."""
    kinds = {field.annotation, *get_args(field.annotation)}
    metavar = "N" if kinds & {int, float} else "TEXT"
    description = field.description
    if get_origin(field.annotation) is Literal:
        description = f"{description} One of: {', '.join(get_args(field.annotation))}."
    option = typer.Option(help=description, metavar=metavar, rich_help_panel=panel)
    annotation = Annotated[bool | None, option] if bool in kinds else Annotated[str | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def load_model(path: Path, question: str | None = None, **hardware: Any) -> "annobert.Model":
    model = annobert.load(path, **hardware)
    return model if question is None else model[question]


def parse_annotators(flag: str | None, known: list[str]) -> dict[str, float] | None:
    """Parse `ann,bo` or `ann=2,bo=1`. An id that holds `,` or `=` is taken whole."""
    if flag is None:
        return None
    weights = {}
    for part in [flag] if flag in known else [part.strip() for part in flag.split(",")]:
        name, _, weight = part.rpartition("=") if part not in known else ("", "", "")
        try:
            weights[name.strip() or part] = float(weight) if name else 1.0
        except ValueError:
            raise AnnoBERTError(f"In --annotators, {quoted(weight)} is not a weight.") from None
    return weights
