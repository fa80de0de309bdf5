"""`annobert.report`: gathering the sections, and writing them as one page."""

from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from annobert.annotators.check import check
from annobert.annotators.pseudonyms import Pseudonyms
from annobert.annotators.stand_in import EPSILON, stand_in_table
from annobert.annotators.verdicts import audit_votes
from annobert.core.model import Model, predictor_of
from annobert.core.predictor import Predictor
from annobert.data.coded import Coded
from annobert.data.dataset import ANONYMOUS, Dataset, each_question
from annobert.errors import AnnoBERTError, counted
from annobert.io.read import as_dataset
from annobert.reporting.annotator_section import annotator_section
from annobert.reporting.doubtful_gold import doubtful_gold
from annobert.reporting.findings import findings
from annobert.reporting.group_section import group_section
from annobert.reporting.model_section import model_section
from annobert.reporting.scored import Scored, scored_questions
from annobert.reporting.text_lists import dispute, listing
from annobert.support import console
from annobert.support.arrays import as_json_values
from annobert.support.files import PathLike, atomic, check_output, refuse_input_as_output
from annobert.support.wording import hundredths, in_hundred, percent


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
        data: A Dataset, or anything that `read` takes. `data["insult"]` is one of its questions.
        out: The file to write.
        model: Also show this model's thresholds and errors. `model["insult"]` says which of its
            questions to score.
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
    scored = scored_questions(predictor_of(model).remembering(), data) if model else {}
    names = Pseudonyms(data.annotators, data.groups) if anonymous else None
    sections = []
    with console.progress("Reporting", len(data.questions), "questions") as bar:
        for one in each_question(data):
            own = scored.get(one.question)
            sections.append(_question_section(one, own, names, len(data.questions)))
            bar.update()
    html = (
        _templates()
        .get_template("page.html")
        .render(
            anonymous=anonymous,
            has_model=model is not None,
            epsilon=EPSILON,
            totals={
                "items": len(data.items),
                "votes": len(data.votes),
                "annotators": len(data.annotators),
                "unnamed_votes": int(data.votes["annotator"].eq(ANONYMOUS).sum()),
                "machines": len(data.machines),
            },
            files=_files(data),
            sections=sections,
            payload=as_json_values(
                [{"charts": one["charts"], "curve": one["curve"]} for one in sections]
            ),
            style=_asset("report.css"),
            script="\n".join(map(_asset, ("tables.js", "charts.js", "questions.js"))),
            plotly=get_plotlyjs() if any(one["charts"] for one in sections) else "",
        )
    )
    with atomic(target) as draft:
        draft.write_text(html, encoding="utf-8")


def _question_section(
    data: Dataset, scored: Scored | None, names: Pseudonyms | None, questions: int
) -> dict[str, Any]:
    """A model changes only its own section and the check of gold, and nothing about people."""
    shown = names.applied(data) if names else data
    coded, predictor = Coded(shown), scored.predictor if scored else None
    section: dict[str, Any] = {
        "name": data.question,
        "facts": check(shown, encoder=_encoder_to_check(predictor) if predictor else None),
        "disputed": listing(shown, coded, dispute(coded)),
        "machines": [],
        "charts": {},
        **dict.fromkeys(("people", "groups", "model", "curve")),
    }
    if coded.annotators:
        audited, peers = audit_votes(coded)
        section["people"], section["charts"] = annotator_section(audited, peers, shown.groups)
        section["groups"] = group_section(shown, audited, questions, anonymous=bool(names))
    if data.machines:
        section["machines"] = as_json_values(stand_in_table(shown).reset_index().to_dict("records"))
    if scored:
        shown = names.applied(scored.data) if names else scored.data
        section["model"], charts, section["curve"] = model_section(
            scored, data.question, shown, names
        )
        section["charts"] |= charts
    section["doubtful"] = doubtful_gold(shown, predictor)
    return section | {"findings": findings(section, coded)}


def _files(data: Dataset) -> list[dict[str, Any]]:
    """The reader's ledger, in rows. One row may hold several votes, on several questions."""
    rows = data.left_out.reindex(columns=["file", "reason", "row"]).drop_duplicates()
    reasons = {name: own["reason"].value_counts().to_dict() for name, own in rows.groupby("file")}
    return [
        asdict(file) | {"lost": file.rows - file.rows_kept, "reasons": reasons.get(file.name, {})}
        for file in data.files
    ]


def _encoder_to_check(predictor: Predictor) -> str | None:
    """A model keeps only the last part of a folder's name, which is no place to load from."""
    encoder = predictor.manifest.settings.encoder
    return encoder if "/" in encoder else None


def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "number": lambda value: f"{value:,}",
        "percent": lambda value: "-" if value is None else percent(value),
        "points": lambda value: "-" if value is None else in_hundred(value, "+"),
        "score": lambda value: "-" if value is None else hundredths(value),
    }
    return environment


def _asset(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text("utf-8")
