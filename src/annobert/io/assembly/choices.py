"""Answers with several choices ticked, which must never pass for one class."""

import json
import re
from collections.abc import Callable

import pandas as pd

from annobert.data.cells import cell
from annobert.data.labels import find_class, label_key, number, tidy
from annobert.errors import AnnoBERTError, listed, option


def _parse(answer: str, singles: set[str]) -> list[str]:
    if answer.startswith("[") and answer.endswith("]"):
        try:
            return [cell(choice) for choice in json.loads(answer)]
        except (ValueError, RecursionError):
            # A Python list, as pandas writes one to CSV.
            if parts := re.findall(r"'([^']*)'", answer):
                return parts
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
    answers: pd.Series,
    choice: str | None,
    place: Callable[[int], str],
    *,
    choice_must_occur: bool = True,
) -> dict[str, str]:
    """Each distinct answer as one label, or as "" where it is no vote."""
    parsed = ticked_choices(answers)
    offered = sorted({tidy(one) for choices in parsed.values() for one in choices})
    if choice is not None:
        name = find_class(choice, offered, "choice") if choice_must_occur else choice
        return {"": ""} | {
            answer: name if label_key(name) in map(label_key, choices) else f"not_{name}"
            for answer, choices in parsed.items()
        }
    for answer, choices in parsed.items():
        if len(set(map(label_key, choices))) > 1:
            raise AnnoBERTError(
                f"{place(answers.index[answers == answer][0])} has several choices ticked: "
                f"{listed(choices)}. Read each as a yes/no question with "
                f"{option('questions', 'all')}, or take one, as in "
                f"{option('choice', choices[0])}. The choices are {listed(offered, 20)}."
            )
    return {"": ""} | {answer: choices[0] if choices else "" for answer, choices in parsed.items()}
