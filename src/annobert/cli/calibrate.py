"""`annobert calibrate` and `annobert fairness`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import annobert
from annobert.cli.display import say, show_heading, show_json, show_table
from annobert.cli.flags import (
    AsJson,
    DataPaths,
    GroupFlag,
    ModelPath,
    Overwrite,
    QuestionFlag,
    ServeAs,
    load_model,
    with_flags,
)
from annobert.errors import AnnoBERTError
from annobert.io.read_options import FileOptions, ReadOptions, TextOptions
from annobert.settings import Hardware
from annobert.support import console


@with_flags(Hardware, into="hardware", panel="Running the model")
@with_flags(ReadOptions, into="reading", panel="Reading the data", leave=("split",))
def calibrate(
    model: ModelPath,
    data: DataPaths,
    *,
    out: Annotated[
        Path | None, typer.Option(help="Save the model here. Without it, only show the choices.")
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option(
            metavar="N", help="The share of flags that must be right: 0.9, or QUESTION=0.9."
        ),
    ] = None,
    recall: Annotated[str | None, typer.Option(metavar="N", help="The share to catch.")] = None,
    flag_share: Annotated[
        str | None,
        typer.Option(metavar="N", help="The share of texts to flag. It needs no labels."),
    ] = None,
    split: Annotated[
        str, typer.Option(help="The items to use: unseen, test, dev or all.")
    ] = "unseen",
    split_column: Annotated[str | None, typer.Option(help="Column that gives the split.")] = None,
    match: Annotated[
        bool, typer.Option("--match", help="Put the scores on the scale of those in this log.")
    ] = False,
    score: Annotated[str | None, typer.Option(help="The one column of scores to match.")] = None,
    serve_as: ServeAs = None,
    question: QuestionFlag = None,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
    reading: dict[str, Any],
    hardware: dict[str, Any],
) -> None:
    """Set thresholds afresh, or put the scores on another service's scale."""
    import pandas as pd

    from annobert.core.storage import check_model_output
    from annobert.evaluation.calibrate import (
        Request,
        at_flag_shares,
        calibrate_with_choices,
        matching,
        serving_as,
    )
    from annobert.io.read import read_dataset
    from annobert.io.text_file import whole_table
    from annobert.support.arrays import as_json_values

    request = Request.of(precision=precision, recall=recall, flag_share=flag_share)
    if out:
        check_model_output(out, overwrite=overwrite)
    loaded = serving_as(load_model(model, question, **hardware), serve_as)
    of_texts = TextOptions(
        **{name: reading[name] for name in FileOptions.model_fields if name in reading}
    )
    choices: dict[str, Any] = {}
    if match or score:
        tables, by_file = zip(*(whole_table(path, of_texts) for path in data), strict=True)
        log, texts = pd.concat(tables, ignore_index=True), [one for own in by_file for one in own]
        calibrated = matching(loaded, log, texts, request, score)
    else:
        try:
            votes = read_dataset(
                data, ReadOptions(**reading, split=split_column), labels_are_gold=True
            )
        except AnnoBERTError:
            if not request.needs_no_labels:
                raise
            texts = [text for path in data for text in whole_table(path, of_texts)[1]]
            calibrated = at_flag_shares(loaded, texts, request)
        else:
            calibrated, choices = calibrate_with_choices(loaded, votes, request, split)
    if as_json:
        show_json(as_json_values({name: own.to_dict("records") for name, own in choices.items()}))
    for name, table in () if as_json else choices.items():
        if calibrated.questions[1:]:
            show_heading(name)
        show_table([one.replace("_", " ") for one in table], as_json_values(table.to_numpy()))
    if out:
        calibrated.save(out, overwrite=overwrite)
    console.note(
        f"Saved the model in {out}." if out else "Nothing was saved. To save it, give --out."
    )


def fairness(
    model: ModelPath,
    *,
    question: QuestionFlag = None,
    group: GroupFlag = None,
    as_json: AsJson = False,
) -> None:
    """Show how often a model flags harmless mentions of each identity."""
    table = annobert.fairness(load_model(model, question), group=group)
    if as_json:
        show_json(table.to_dict("records"))
        return
    say(
        f"The same {table['sentences'][0]} harmless, model-written sentences about each identity. "
        "They find a model that reacts to a word alone, and cannot show that one is fair."
    )
    for name, own in table.groupby("question", sort=False):
        if len(own) < len(table):
            show_heading(str(name))
            if not own["flagged"].any():
                say(f"None is flagged. The highest mean p_ is {own['mean_p'].max():.3f}.")
                continue
        show_table(
            ["identity", "flagged", "mean p_", "the sentence with the highest p_"],
            (
                [
                    one.identity,
                    f"{one.flagged:.0%} ({one.low:.0%} to {one.high:.0%})",
                    one.mean_p,
                    one.worst,
                ]
                for one in own.sort_values(["flagged", "mean_p"], ascending=False).itertuples()
            ),
        )
