"""`annobert.why`: which words moved an answer, found by leaving each out in turn."""

import math
import re

import pandas as pd

from annobert.data.labels import find_class
from annobert.errors import AnnoBERTError, quoted
from annobert.inference.model import Annotators, Model, require_model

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
    """A row for each `word`, with its `start`, its `end` and its `effect` on one class's `p_`.

    The effect is that `p_` less what it would be without the word. The class is `label`, or the
    positive one, or the one decided; `attrs` has it as "label", with the text's own "p". A text
    of more than 200 words is taken in runs of several.
    """
    require_model(model)
    if not isinstance(text, str) or not text.strip():
        raise AnnoBERTError(f"Give one text to explain, not {quoted(text)}.")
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
    return table
