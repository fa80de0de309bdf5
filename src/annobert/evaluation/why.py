"""`annobert.why`: which words moved an answer, found by leaving each out in turn."""

import math
import re
from collections.abc import Sequence

import pandas as pd

from annobert.core.model import Model, predictor_of
from annobert.core.predictor import Annotators, Predictor
from annobert.data.labels import find_class
from annobert.errors import AnnoBERTError, quoted
from annobert.support.arrays import Floats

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
        Of a text that is read in windows, the rows are for the passage that decided, whose start
        and end are "passage".

    Example:
        >>> annobert.why(model, "You clueless idiot")["word"].tolist()
        ['You', 'clueless', 'idiot']
    """
    predictor = predictor_of(model)
    if not isinstance(text, str) or not text.strip():
        raise AnnoBERTError(f"Give one text to explain, not {quoted(text)}.")
    if len(predictor.names) > 1:
        answers = predictor.ask([text], context, predictor.panels(annotators, group))
        model = model[predictor.names[most_alarmed(predictor, answers)]]
    label = model.positive if label is None else find_class(str(label), model.classes)
    whole = model.predict([text], annotators, group=group, context=context).iloc[0]
    label = label or whole["label"]
    first, last, in_passage = _deciding_passage(model, text, annotators, group, context, label)
    spans = word_spans(text, first, last, _MOST_PARTS)
    shortened = [f"{text[first:start]} {text[end:last]}" for start, end in spans]
    without = _shares(model, shortened, annotators, group, context, label)
    table = pd.DataFrame(
        [(text[start:end], start, end) for start, end in spans], columns=["word", "start", "end"]
    )
    table["effect"] = in_passage - without
    table.attrs = {"label": label, "p": float(whole[f"p_{label}"])}
    if (first, last) != (0, len(text)):
        table.attrs["passage"] = (first, last)
    if len(predictor.names) > 1:
        table.attrs["question"] = model.questions[0]
    return table


def _shares(
    model: Model,
    texts: list[str],
    annotators: Annotators | None,
    group: str | None,
    context: str | None,
    label: str,
) -> Floats:
    """Unlike `predict`, this answers a blank, which is what is left of a text of one word."""
    predictor = predictor_of(model)
    (shares,) = predictor.ask(texts, context, predictor.panels(annotators, group))
    return shares[:, model.classes.index(label)]


def _deciding_passage(
    model: Model,
    text: str,
    annotators: Annotators | None,
    group: str | None,
    context: str | None,
    label: str,
) -> tuple[int, int, float]:
    """Where the window with the highest p_ starts and ends, and that p_."""
    inputs = predictor_of(model).backend.inputs
    spans = inputs.passages(text, context or "") if inputs else [(0, len(text))]
    shares = _shares(model, [text[a:b] for a, b in spans], annotators, group, context, label)
    return *spans[shares.argmax()], float(shares.max())


def word_spans(text: str, first: int, last: int, most: int) -> list[tuple[int, int]]:
    """Each word between two places or, past `most` of them, runs of several."""
    words = [match.span() for match in _WORD.finditer(text, first, last)]
    step = math.ceil(len(words) / most)
    return [(words[at][0], words[at : at + step][-1][1]) for at in range(0, len(words), step)]


def most_alarmed(predictor: Predictor, answers: Sequence[Floats]) -> int:
    """The question whose answer on one text is furthest above its threshold."""
    margins = [
        -1
        if one.positive_index is None
        else shares[0, one.positive_index] / (one.rule.threshold or 0.5)
        for one, shares in zip(predictor.manifest.questions, answers, strict=True)
    ]
    return margins.index(max(margins))
