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
from annobert.data.dataset import ANONYMOUS, Dataset
from annobert.errors import AnnoBERTError, counted
from annobert.files import PathLike, atomic, check_output, refuse_input_as_output
from annobert.inference.conforming import conformed, shared_questions
from annobert.inference.model import Model, predictor_of
from annobert.inference.predictor import Predictor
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
    """Draw the data, its annotators and a model, in one HTML file that works offline.

    Args:
        data: A Dataset, or anything that `read` takes.
        out: The file to write.
        model: Also show this model's thresholds and errors.
        anonymous: Leave out every text, word, id, group name and file name, for sharing.
        overwrite: Replace `out` if it exists.

    Example:
        >>> annobert.report(data, "report.html", model=model)
    """
    target = check_output(out, overwrite=overwrite)
    data = as_dataset(data)
    refuse_input_as_output(out, [file.name for file in data.files])
    if data.votes.empty:
        raise AnnoBERTError(
            "A report needs annotators' votes, and the data has only agreed labels."
        )
    scored: dict[str, tuple[Predictor, Dataset]] = {}
    if model is not None:
        predictor = predictor_of(model).remembering()
        conformed(predictor, data)  # Refuses data with none of the model's questions.
        for name, one in shared_questions(predictor, data).items():
            scored[one.question] = conformed(predictor.only(name), one)
    pseudonyms = _pseudonyms(data) if anonymous else None
    sections = [
        _question_section(name, *scored.get(name, (None, data[name])), pseudonyms)
        for name in data.questions
    ]
    html = (
        _templates()
        .get_template("page.html")
        .render(
            anonymous=anonymous,
            totals={
                "items": len(data.items),
                "votes": len(data.votes),
                "annotators": len(data.annotators),
            },
            sections=sections,
            payload=as_json_values(
                [{"charts": one["charts"], "curve": one["curve"]} for one in sections]
            ),
            style=_asset("report.css"),
            script=_asset("report.js"),
            plotly=get_plotlyjs(),
        )
    )
    with atomic(target) as draft:
        draft.write_text(html, encoding="utf-8")


def _question_section(
    name: str, predictor: Predictor | None, data: Dataset, pseudonyms: dict[str, str] | None
) -> dict[str, Any]:
    shown = data if pseudonyms is None else _with_pseudonyms(data, pseudonyms)
    coded = Coded(shown)
    facts = check(shown, encoder=predictor and _encoder_to_check(predictor))
    audited, people, charts, scored, curve = None, None, {}, None, None
    if coded.annotators:
        audited, peers = audit_votes(coded)
        people, charts = annotator_section(audited, peers, shown.groups)
    if predictor is not None:
        scored, model_charts, curve = model_section(
            predictor, data, shown, anonymous=pseudonyms is not None
        )
        charts |= model_charts
    return {
        "name": name,
        "findings": findings(facts, audited, coded, scored),
        "facts": facts,
        "people": people,
        "disputed": disputed_texts(shown),
        "model": scored,
        "charts": charts,
        "curve": curve,
    }


def _encoder_to_check(predictor: Predictor) -> str | None:
    """A model keeps only the last part of a folder's name, which is no place to load from."""
    encoder = predictor.manifest.settings.encoder
    return encoder if "/" in encoder else None


def _pseudonyms(data: Dataset) -> dict[str, str]:
    """Numbered at random, so that the order of the ids gives nobody away."""
    order = np.random.default_rng().permutation(len(data.annotators)) + 1
    return {name: f"Annotator {n}" for name, n in zip(data.annotators, order, strict=True)}


def _with_pseudonyms(data: Dataset, names: dict[str, str]) -> Dataset:
    groups = {
        f"Group {number}": sorted(names[member] for member in members if member in names)
        for number, members in enumerate(data.groups.values(), 1)
    }
    votes = data.votes.assign(annotator=data.votes["annotator"].map(names).fillna(ANONYMOUS))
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
