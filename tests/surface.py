"""The public surface as plain data. `python tests/surface.py` prints it, to record a release."""

import inspect
import json
from pathlib import Path

import pandas as pd
import typer

import annobert
from annobert.cli.app import app
from annobert.io.read_options import ReadOptions
from annobert.server.app import ServerSettings, make_app

STORED = Path(__file__).parent / "fixtures" / "format_1"
TEXTS = ["You are a clueless idiot.", "Thanks, that works."]


def describe_surface():
    functions = {name: getattr(annobert, name) for name in annobert.__all__ if name.islower()}
    methods = {
        f"{kind.__name__}.{name}": member
        for kind in (annobert.Model, annobert.Dataset)
        for name, member in vars(kind).items()
        if inspect.isfunction(member) and not name.startswith("_")
    }
    model = annobert.load(STORED / "jury")
    data = annobert.read(STORED / "experiment" / "votes.csv")
    return {
        "names": _as_keys(annobert.__all__),
        "parameters": {name: _parameters(one) for name, one in (functions | methods).items()},
        "read_options": _as_keys(ReadOptions.model_fields),
        "settings": _as_keys(annobert.Settings.model_fields),
        "model": _as_keys(name for name in dir(model) if not name.startswith("_")),
        "dataset": _as_keys(name for name in dir(data) if not name.startswith("_")),
        "commands": _commands(),
        "routes": _routes(model),
        "results": _shape(_results(model, data)),
    }


def _as_keys(names):
    return dict.fromkeys(sorted(names), True)


def _parameters(function):
    return {
        name: {
            "position": at if one.kind == one.POSITIONAL_OR_KEYWORD else None,
            "default": "required" if one.default is one.empty else repr(one.default),
        }
        for at, (name, one) in enumerate(inspect.signature(function).parameters.items())
        if one.kind != one.VAR_KEYWORD
    }


def _commands():
    return {
        name: {
            spelling: {"required": one.required}
            for one in command.params
            for spelling in (*one.opts, *one.secondary_opts)
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def _routes(model):
    document = make_app(lambda: model, ServerSettings()).openapi()
    schemas = document["components"]["schemas"]
    return {
        "paths": {path: _as_keys(methods) for path, methods in document["paths"].items()},
        "bodies": {name: _as_keys(one.get("properties", ())) for name, one in schemas.items()},
    }


def _results(model, data):
    return {
        "items": data.items,
        "votes": data.votes,
        "left_out": data.left_out,
        "check": annobert.check(data),
        "evaluate": annobert.evaluate(model, data, "test", by="split"),
        "predict": model.predict(TEXTS),
        "compare": model.compare(TEXTS, "easy", "touchy"),
        "audit": annobert.audit(data),
        "consensus": annobert.consensus(data),
        "review": annobert.review(model, ["A new text.", "Another."], 1),
        "why": annobert.why(model, TEXTS[0]),
    }


def _shape(result):
    """Keys and columns, without the values."""
    if isinstance(result, pd.DataFrame):
        return {"columns": list(result.columns), "attrs": _as_keys(result.attrs)}
    if isinstance(result, dict):
        return {name: _shape(value) for name, value in result.items()}
    return _shape(result[0]) if isinstance(result, list) and result else True


if __name__ == "__main__":
    print(json.dumps(describe_surface(), indent=1))
