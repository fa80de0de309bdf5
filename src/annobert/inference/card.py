"""Words about a model: its card, and how it decides."""

import html
import re

import numpy as np

from annobert.decision.rules import Rule
from annobert.errors import quoted
from annobert.inference.manifest import Manifest
from annobert.stats import metrics

WILD_PREVALENCES = (0.001, 0.01, 0.03)


def describe_rule(rule: Rule, positive: str | None) -> str:
    if rule.threshold is not None:
        return (
            f"The label is {quoted(positive)} when its p_ is at least {rule.threshold:.3f}, "
            "so it can differ from the largest p_."
        )
    if rule.weights is not None and len(set(rule.weights)) > 1:
        return "The label favours the rarer classes, so it can differ from the largest p_."
    return "The label is the class with the largest p_."


def describe_validation(manifest: Manifest) -> list[str]:
    table, positive = np.array(manifest.validation_table), manifest.positive_index
    scores = ", ".join(
        f"{name.replace('_f1', '-F1')} {value:.3f}"
        for name, value in metrics.headline(table, positive).items()
        if np.isfinite(value)
    )
    lines = [
        f"On the {table.sum():,} validation items, which also chose the epoch and the rule: "
        f"{scores}."
    ]
    if positive is not None:
        wild = {p: metrics.precision_when_rare(table, positive, p) for p in WILD_PREVALENCES}
        if all(np.isfinite(values).all() for values in wild.values()):
            figures = (
                f"{value:.0%} ({low:.0%} to {high:.0%}) at {prevalence * 100:g}%"
                for prevalence, (value, low, high) in wild.items()
            )
            lines.append(
                f"Precision to expect where {quoted(manifest.positive)} is rare: "
                f"{', '.join(figures)}."
            )
    return lines


def model_card(manifest: Manifest) -> str:
    settings = manifest.settings
    meaning = (
        "the expected share of the annotators asked who would choose that class"
        if settings.model == "jury"
        else "the probability that this class is the gold label"
    )
    basis = (
        "word counts" if settings.model == "tfidf" else settings.word_vectors or settings.encoder
    )
    paragraphs = [
        f"A text classifier on {basis}, trained on "
        f"{manifest.training_items:,} items. It knows {len(manifest.annotators):,} annotators.",
        f"Classes: {', '.join(map(quoted, manifest.classes))}. "
        f"Groups: {', '.join(map(quoted, manifest.groups)) or 'none'}.",
        f"Each p_ column is {meaning}. {describe_rule(manifest.rule, manifest.positive)}",
    ]
    if manifest.runtime != "torch":
        paragraphs.append(f"It is an export ({manifest.runtime}), and runs without PyTorch.")
    if manifest.vote_rule != manifest.rule:
        paragraphs.append(
            f"For one annotator: {describe_rule(manifest.vote_rule, manifest.positive)}"
        )
    paragraphs += describe_validation(manifest)
    paragraphs.append(
        "The model repeats its annotators' views, biases included, and is less accurate on texts "
        "unlike those it was trained on. Use it to sort texts for people to judge. This folder "
        "holds annotators' ids and hashes of the training texts, and no text."
    )
    body = "\n\n".join(map(_as_markdown, paragraphs))
    return (
        f"# An annobert model: {settings.model}\n\n{body}\n\n```python\nimport annobert\n\n"
        'annobert.load("path/to/this/folder").predict(["some text"])\n```\n\n'
        "`annobert.json` has the settings and each epoch's scores.\n"
    )


def _as_markdown(text: str) -> str:
    return re.sub(r"([\[\]`*])", r"\\\1", html.escape(text, quote=False))
