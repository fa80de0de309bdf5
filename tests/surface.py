"""The public surface as plain data.

`python tests/surface.py` prints the part of it that the docs show, to record a release.
"""

import inspect
import json
import re
from pathlib import Path

import pandas as pd
import typer

import annobert
from annobert.cli.app import app
from annobert.io.read_options import ReadOptions
from annobert.server.app import ServerSettings, make_app

ROOT = Path(__file__).parent.parent
STORED = ROOT / "tests" / "fixtures" / "format_1"
TEXTS = ["You are a clueless idiot.", "Thanks, that works."]
# The docs refer to `--help`, the docstrings and the OpenAPI document for the whole of these.
SHOWN_WHOLE = ("parameters", "read_options", "settings", "commands", "routes")


def describe_surface():
    functions = {name: getattr(annobert, name) for name in annobert.__all__ if name.islower()}
    methods = {
        f"{kind.__name__}.{name}": member
        for kind in (annobert.Model, annobert.Dataset)
        for name, member in vars(kind).items()
        if inspect.isfunction(member) and not name.startswith("_")
    }
    callables = functions | methods | {"JuryClassifier": annobert.JuryClassifier}
    model = annobert.load(STORED / "jury")
    data = annobert.read(STORED / "experiment" / "votes.csv")
    return {
        "names": _as_keys(annobert.__all__),
        "parameters": {name: _parameters(one) for name, one in callables.items()},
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
    """The keywords of `train` and `read` are under "settings" and "read_options"."""
    fields = {"train": annobert.Settings.model_fields, "read": ReadOptions.model_fields}
    return {
        name: {
            "position": at if one.kind == one.POSITIONAL_OR_KEYWORD else None,
            "default": "required" if one.default is one.empty else repr(one.default),
        }
        for at, (name, one) in enumerate(inspect.signature(function).parameters.items())
        if one.kind != one.VAR_KEYWORD and name not in fields.get(function.__name__, ())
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
    """Each route's fields, in its request and its reply, without the names of their schemas."""
    document = make_app(lambda: model, ServerSettings()).openapi()

    def fields(schema):
        if isinstance(schema, list):
            return {name for one in schema for name in fields(one)}
        if not isinstance(schema, dict):
            return set()
        if "$ref" in schema:
            return fields(document["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
        return set(schema.get("properties", ())) | fields(list(schema.values()))

    return {
        f"{method} {path}": _as_keys(fields([one.get("requestBody"), one["responses"]["200"]]))
        for path, methods in document["paths"].items()
        for method, one in methods.items()
    }


def _results(model, data):
    people = pd.DataFrame({"team": "a"}, data.annotators).assign(team=lambda t: t.index.str[:4])
    votes = data.votes.merge(data.items).join(people, on="annotator")
    with_teams = annobert.read(votes[["text", "annotator", "label", "team"]], attributes="team")
    return {
        "items": data.items,
        "votes": data.votes,
        "left_out": data.left_out,
        "check": annobert.check(data),
        "evaluate": annobert.evaluate(model, data, "test", against=STORED / "tfidf"),
        "predict": model.predict(TEXTS),
        "compare": model.compare(TEXTS, "easy", "touchy"),
        "audit": annobert.audit(data),
        "differences": annobert.differences(with_teams),
        "fairness": annobert.fairness(model),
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


def _documented(surface, words):
    if not isinstance(surface, dict):
        return surface
    return {
        name: own if name in SHOWN_WHOLE else _documented(own, words)
        for name, own in surface.items()
        if name in words or name in SHOWN_WHOLE
    }


if __name__ == "__main__":
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    manual = "".join(page.read_text("utf-8") for page in pages if page.stem != "architecture")
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", manual.replace("```", "`")))))
    words |= {"names", "model", "dataset", "results", "columns", "attrs", *annobert.__all__}
    print(json.dumps(_documented(describe_surface(), words), indent=1))
