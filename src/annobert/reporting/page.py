"""`annobert.report`: gathering the sections, and writing them as one page."""

from dataclasses import replace
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from annobert.annotators.audit import audit_votes
from annobert.annotators.check import check
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset
from annobert.errors import counted
from annobert.files import PathLike, atomic, check_output, refuse_input_as_output
from annobert.inference.model import Model, require_model
from annobert.io.reading import as_dataset
from annobert.json_values import as_json_values
from annobert.reporting.annotator_section import annotator_section
from annobert.reporting.findings import findings
from annobert.reporting.model_section import model_section
from annobert.reporting.text_lists import disputed_texts


def report(
    data: Any,
    out: PathLike,
    *,
    model: Model | None = None,
    anonymous: bool = False,
    overwrite: bool = False,
) -> None:
    """Write the picture of the data, its annotators and, if given, a model.

    An `anonymous` report holds no text, word, id, group name or file name, and can be shared.
    """
    target = check_output(out, overwrite=overwrite)
    data = as_dataset(data)
    refuse_input_as_output(out, [file.name for file in data.files])
    if model is not None:
        require_model(model)
        data = model._conformed(data)
    shown = _with_pseudonyms(data) if anonymous else data
    coded = Coded(shown)
    audited, peers = audit_votes(coded)
    facts = check(shown, encoder=None if model is None else _encoder_to_check(model))
    people, charts = annotator_section(audited, peers, shown.groups)
    scored, curve = None, None
    if model is not None:
        scored, model_charts, curve = model_section(model, data, shown, anonymous=anonymous)
        charts |= model_charts
    page = _templates().get_template("page.html")
    html = page.render(
        anonymous=anonymous,
        findings=findings(facts, audited, coded, scored),
        facts=facts,
        people=people,
        disputed=disputed_texts(shown),
        model=scored,
        drawn=set(charts),
        payload=as_json_values({"charts": charts, "curve": curve}),
        style=_asset("report.css"),
        script=_asset("report.js"),
        plotly=get_plotlyjs(),
    )
    with atomic(target) as draft:
        draft.write_text(html, encoding="utf-8")


def _encoder_to_check(model: Model) -> str | None:
    """A model keeps only the last part of a folder's name, which is no place to load from."""
    return model.settings.encoder if "/" in model.settings.encoder else None


def _with_pseudonyms(data: Dataset) -> Dataset:
    """Numbered at random, so that the order of the ids gives nobody away."""
    order = np.random.default_rng().permutation(len(data.annotators)) + 1
    names = {name: f"Annotator {n}" for name, n in zip(data.annotators, order, strict=True)}
    groups = {
        f"Group {number}": sorted(names[member] for member in members if member in names)
        for number, members in enumerate(data.groups.values(), 1)
    }
    votes = data.votes.assign(annotator=data.votes["annotator"].map(names))
    return replace(data, votes=votes, groups=groups)


def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "number": lambda value: f"{value:,}",
        "percent": lambda value: "-" if value is None else f"{value:.0%}",
        "points": lambda value: "-" if value is None else f"{round(value * 100):+d}",
        "score": lambda value: "-" if value is None else f"{value:.2f}",
    }
    return environment


def _asset(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text("utf-8")
