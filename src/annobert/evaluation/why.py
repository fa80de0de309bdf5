"""`annobert.why`: which words moved an answer, found by leaving each out in turn."""

import math
import re

import pandas as pd

from annobert.data.labels import find_class
from annobert.errors import AnnoBERTError, quoted
from annobert.inference.contract import Panel
from annobert.inference.model import Model, predictor_of
from annobert.inference.predictor import Annotators, Predictor

# A word, or one character of a script that has no spaces, or a run of one sign or emoji.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff\W]+(?:['\u2019]\w+)?|(\S)\1*")
_MOST_PARTS = 200


def why(
    model: Model,
    text: str,
    annotators: Annotators | None = None,
    *,
    group: str | None = None,
    context: str | None = None,
    label: str | None = None,
) -> pd.DataFrame:
    """Find the words that moved an answer, by leaving each out in turn.

    Args:
        model: Any Model. Of several questions, it explains the one nearest to an alarm, and
            `model["insult"]` chooses another.
        text: One text. Past 200 words, it is taken in runs of several.
        annotators: Explain the answer of these.
        group: Explain the answer of this stored group.
        context: What came before the text.
        label: The class to explain. By default the positive one, or else the one decided.

    Returns:
        A row for each `word`, with its `start`, its `end` and its `effect`: the class's `p_` less
        what it would be without the word. `attrs` has the class as "label", and the text's own "p".

    Example:
        >>> annobert.why(model, "You clueless idiot")["word"].tolist()
        ['You', 'clueless', 'idiot']
    """
    predictor = predictor_of(model)
    if not isinstance(text, str) or not text.strip():
        raise AnnoBERTError(f"Give one text to explain, not {quoted(text)}.")
    if len(predictor.names) > 1:
        model = model[_most_alarmed(predictor, text, context, predictor.panels(annotators, group))]
    label = model.positive if label is None else find_class(str(label), model.classes)
    whole = model.predict([text], annotators, group=group, context=context).iloc[0]
    label = label or whole["label"]
    words = [match.span() for match in _WORD.finditer(text)]
    step = math.ceil(len(words) / _MOST_PARTS)
    spans = [(words[at][0], words[at : at + step][-1][1]) for at in range(0, len(words), step)]
    shortened = [f"{text[:start]} {text[end:]}" for start, end in spans]
    without = model.predict(shortened, annotators, group=group, context=context)
    table = pd.DataFrame(
        [(text[start:end], start, end) for start, end in spans], columns=["word", "start", "end"]
    )
    table["effect"] = whole[f"p_{label}"] - without[f"p_{label}"]
    table.attrs = {"label": label, "p": float(whole[f"p_{label}"])}
    if len(predictor.names) > 1:
        table.attrs["question"] = model.questions[0]
    return table


def _most_alarmed(predictor: Predictor, text: str, context: str | None, panels: list[Panel]) -> str:
    """The question whose positive class is furthest above its threshold, or else the first."""
    margins = []
    for one, shares in zip(
        predictor.manifest.questions, predictor.ask([text], context, panels), strict=True
    ):
        positive = one.positive_index
        margins.append(
            -1 if positive is None else shares[0, positive] / (one.rule.threshold or 0.5)
        )
    return predictor.names[margins.index(max(margins))]
