"""`annobert.find`: ranking texts by their likeness to each rule's wording and examples."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from tokenizers import Tokenizer

from annobert import ready
from annobert.core import hub
from annobert.core.manifest import Manifest
from annobert.data.rules import Rules, WordedRule, read_rules
from annobert.io.read_options import TextOptions
from annobert.labelling.spool import spooled
from annobert.labelling.texts import table_of_texts
from annobert.models.jury.fit.wording import ALLOWED_WEIGHT, by_text, unit
from annobert.models.jury.run.backend import state_reader
from annobert.models.jury.run.jurors import WindowFeatures
from annobert.models.jury.run.weights import base_arrays
from annobert.settings import Hardware
from annobert.support import console
from annobert.support.arrays import Floats
from annobert.support.files import CONFIG_FILE, MODEL_MARKER
from annobert.text.languages import language_name, languages_of, likeliest_language
from annobert.text.tokens import InputBuilder

# This gives all the texts, a run at a time, each time that it is called.
Corpus = Callable[[], Iterable[Sequence[str]]]
Embed = Callable[[Sequence[str]], WindowFeatures]

_TEXTS_AT_ONCE = 256
_LANGUAGE_SAMPLE = 2000
# The centre is shrunk by this many texts, or a lone text would be its own centre.
_SHRINKAGE = 10
_FEEDBACK_TEXTS = 10


def find(texts: Any, rules: Rules, *, text: str | None = None) -> pd.DataFrame:
    """Rank texts for each rule, with no labels and no language model.

    Args:
        texts: A list, a Series, a DataFrame or a file.
        rules: Each rule's wording by its name, or a TOML file, which may add examples.
        text: The column with the texts, if it is not recognised.

    Returns:
        A row for each text and a column for each rule, in which a higher score is a likelier
        text. The scores are not probabilities, and compare only within one column of one call.
        An empty text has none.

    Example:
        >>> texts = ["Lovely photo", "Selling my account, level 80", "See you at six"]
        >>> int(annobert.find(texts, {"trading": "No selling accounts."})["trading"].idxmax())
        1
    """
    worded = read_rules(rules)
    table, own = table_of_texts(texts, TextOptions(text=text))
    scores = likeness_scores(lambda: [own], worded)
    return pd.DataFrame(scores, table.index, [rule.name for rule in worded], dtype=float)


def likeness_scores(corpus: Corpus, rules: Sequence[WordedRule]) -> Floats:
    """By text and rule, the cosine of the text's nearest window, once the corpus is centred."""
    is_read = np.fromiter(map(bool, chain.from_iterable(corpus())), bool)
    scores = np.full((len(is_read), len(rules)), np.nan, np.float32)
    if not (count := int(is_read.sum())):
        return scores

    def texts() -> Iterator[str]:
        return filter(None, chain.from_iterable(corpus()))

    sample = list(islice(texts(), 0, None, max(count // _LANGUAGE_SAMPLE, 1)))
    embed = _sentence_encoder(_ready_model_for(sample, rules))
    with spooled(_embedded(embed, texts(), count)) as embedded:
        total = sum(one.values.sum(axis=0, dtype=float) for one in embedded())
        centre = np.asarray(total) / (sum(len(one.values) for one in embedded()) + _SHRINKAGE)

        def centred() -> Iterator[WindowFeatures]:
            return (one._replace(values=unit(one.values - centre)) for one in embedded())

        def direction(own: Sequence[str]) -> Floats:
            return unit(unit(by_text(embed(own)) - centre).sum(axis=0)) if own else 0 * centre

        aims = [
            direction([rule.wording, *rule.examples]) - ALLOWED_WEIGHT * direction(rule.allowed)
            for rule in rules
        ]
        moved = unit(np.array(list(map(_with_feedback, aims, _nearest(aims, centred())))))
        scores[is_read] = np.vstack(
            [
                np.maximum.reduceat(one.values @ moved.T, one.counts.cumsum() - one.counts)
                for one in centred()
            ]
        )
    return scores


def _ready_model_for(texts: Sequence[str], rules: Sequence[WordedRule]) -> str:
    others = {name: share for name, share in languages_of(texts).items() if name != "en"}
    names = list(others) if sum(others.values()) >= ready.FOREIGN_SHARE else []
    names += filter(None, (likeliest_language(rule.wording) for rule in rules))
    if foreign := [language_name(name) for name in dict.fromkeys(names) if name != "en"]:
        console.note(f"There is {', '.join(foreign)} here, so it uses the multilingual encoder.")
    return ready.MANY_LANGUAGES if foreign else ready.ENGLISH


def _sentence_encoder(ready_model: str) -> Embed:
    """The public encoder that the ready model came from, which knows more than abuse."""
    folder = ready.ready_folder(ready_model)
    manifest = Manifest.model_validate_json((folder / MODEL_MARKER).read_bytes())
    config = json.loads((folder / CONFIG_FILE).read_bytes())
    assert manifest.base is not None
    tokenizer = Tokenizer.from_file(str(hub.base_file(manifest.base, "tokenizer.json")))
    arrays = base_arrays(manifest.base) | {"head.weight": np.zeros((1, config["hidden_size"]))}
    inputs = InputBuilder(tokenizer, 0, manifest.settings)
    read = state_reader(config, arrays, inputs, Hardware(device="cpu"))

    def embed(texts: Sequence[str]) -> WindowFeatures:
        states = read(texts, [""] * len(texts))
        return states._replace(values=unit(states.values))

    return embed


def _embedded(embed: Embed, texts: Iterator[str], count: int) -> Iterator[WindowFeatures]:
    with console.progress("Reading texts", count, "texts") as bar:
        while run := list(islice(texts, _TEXTS_AT_ONCE)):
            with console.only_this_bar():
                states = embed(run)
            bar.update(len(run))
            yield states._replace(values=states.values.astype(np.float16))


def _with_feedback(aim: Floats, nearest: Floats) -> Floats:
    """Pseudo-relevance feedback: the aim moves towards its nearest texts, which come in order.

    Each counts by one over its rank, so that little is lost where few texts break the rule.
    """
    return aim + unit(1 / np.arange(1, len(nearest) + 1) @ nearest)


def _nearest(aims: list[Floats], windows: Iterable[WindowFeatures]) -> list[Floats]:
    """For each aim its nearest windows, in order. Copies count once, as spam comes in floods."""
    nearest: list[Floats] = [np.zeros((0, len(aim))) for aim in aims]
    for read in windows:
        for at, aim in enumerate(aims):
            both = np.vstack([nearest[at], read.values])
            order = np.unique((-both @ aim).round(4), return_index=True)[1]
            nearest[at] = both[order[:_FEEDBACK_TEXTS]]
    return nearest
