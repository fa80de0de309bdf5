"""Answers with several choices ticked, which must never pass for one class."""

import re

import pandas as pd

from annobert.data.cells import cell
from annobert.data.labels import find_class, label_key, number, tidy
from annobert.errors import listed
from annobert.io.assembly.ledger import Ledger
from annobert.io.detection.reshaping import entries
from annobert.io.doubt import Doubt


def _parse(answer: str, singles: set[str]) -> list[str]:
    if (listed_choices := entries(answer)) is not None:
        return [cell(choice) for choice in listed_choices]
    parts = [part.strip() for part in re.split(r"[,;|#\n]", answer) if part.strip()]
    # "No, not rude" is one label. "rude, spam" is two if either also stands alone.
    is_list = "|" in answer or any(label_key(part) in singles for part in parts)
    return parts if is_list and len(parts) > 1 and number(answer) is None else [answer]


def ticked_choices(answers: pd.Series) -> dict[str, list[str]]:
    """For each distinct answer that is not blank, the choices in it."""
    distinct = [answer for answer in answers.unique() if answer]
    singles = {label_key(answer) for answer in distinct}
    return {answer: _parse(answer, singles) for answer in distinct}


def single_labels(
    answers: pd.Series, rows: pd.DataFrame, choice: str | None, ledger: Ledger, *, is_gold: bool
) -> pd.Series:
    """Each answer as one label, or as "" where it is no vote."""
    parsed = ticked_choices(answers)
    offered = sorted({tidy(one) for choices in parsed.values() for one in choices})
    if choice is not None:
        name = choice if is_gold else find_class(choice, offered, "choice")
        is_ticked = {one: label_key(name) in map(label_key, own) for one, own in parsed.items()}
        parsed = {one: [name if is_ticked[one] else f"not_{name}"] for one in parsed}
    for answer, choices in parsed.items():
        if len(set(map(label_key, choices))) > 1:
            raise Doubt(
                f"{ledger.place(rows[answers == answer].iloc[0])} has several choices ticked: "
                f"{listed(choices)}. The choices are {listed(offered, 20)}.",
                [{"questions": "all"}, {"choice": choices[0]}, {"format": "lists"}],
            )
    return respelt(answers, {answer: [*own, ""][0] for answer, own in parsed.items()})


def respelt(cells: pd.Series, spelling: dict[str, str]) -> pd.Series:
    """`spelling` has every filled cell. Mostly it changes none, and the column is not copied."""
    is_same = all(typed == label for typed, label in spelling.items())
    return cells if is_same else cells.map({"": ""} | spelling).astype(str)
