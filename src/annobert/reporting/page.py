"""`annobert.report`: gathering the sections, and writing them as one page."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from annobert.annotators.check import check
from annobert.annotators.pseudonyms import Pseudonyms
from annobert.annotators.verdicts import audit_votes
from annobert.core.conforming import conformed, shared_questions
from annobert.core.model import Model, predictor_of
from annobert.core.predictor import Predictor
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset
from annobert.errors import AnnoBERTError, counted
from annobert.io.read import as_dataset
from annobert.reporting.annotator_section import annotator_section
from annobert.reporting.doubtful_gold import doubtful_gold
from annobert.reporting.findings import findings
from annobert.reporting.group_section import group_section
from annobert.reporting.model_section import model_section
from annobert.reporting.text_lists import dispute, listing
from annobert.support.arrays import as_json_values
from annobert.support.files import PathLike, atomic, check_output, refuse_input_as_output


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
        anonymous: Leave out every text, word, id, group name, file name and small group, and
            attributes' values that may name someone.
        overwrite: Replace `out` if it exists.

    Example:
        >>> annobert.report(data, "report.html", model=model)
    """
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise AnnoBERTError(
            f"A report is a web page, so end {out} in .html. For a PDF, print it from a browser."
        )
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
    pseudonyms = Pseudonyms(data.annotators, data.groups) if anonymous else None
    sections = [
        _question_section(name, own, votes, pseudonyms, len(data.questions))
        for name in data.questions
        for own, votes in [scored.get(name, (None, data[name]))]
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
            scripts=[_asset("tables.js"), _asset("charts.js")],
            plotly=get_plotlyjs(),
        )
    )
    with atomic(target) as draft:
        draft.write_text(html, encoding="utf-8")


def _question_section(
    name: str, predictor: Predictor | None, data: Dataset, names: Pseudonyms | None, questions: int
) -> dict[str, Any]:
    shown = names.applied(data) if names else data
    coded = Coded(shown)
    section: dict[str, Any] = {
        "name": name,
        "facts": check(shown, encoder=_encoder_to_check(predictor) if predictor else None),
        "disputed": listing(shown, coded, dispute(coded)),
        "doubtful": doubtful_gold(shown, coded, predictor),
        "charts": {},
        **dict.fromkeys(("people", "groups", "model", "curve")),
    }
    if coded.annotators:
        audited, peers = audit_votes(coded)
        section["people"], section["charts"] = annotator_section(audited, peers, shown.groups)
        section["groups"] = group_section(shown, audited, questions, anonymous=bool(names))
    if predictor is not None:
        section["model"], charts, section["curve"] = model_section(predictor, data, shown, names)
        section["charts"] |= charts
    return section | {"findings": findings(section, coded)}


def _encoder_to_check(predictor: Predictor) -> str | None:
    """A model keeps only the last part of a folder's name, which is no place to load from."""
    encoder = predictor.manifest.settings.encoder
    return encoder if "/" in encoder else None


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
