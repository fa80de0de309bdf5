"""Words about a model: its card, and how it decides."""

import html
import re

import numpy as np

from annobert.core.manifest import Manifest, Question, SmallTrial
from annobert.core.thresholds import Rule
from annobert.errors import counted, listed, quoted
from annobert.stats import metrics
from annobert.support import console
from annobert.text.languages import language_name

# These shares of positive texts are usual on a live platform.
LIVE_PREVALENCES = (0.001, 0.01, 0.03)
_COPY = "\n## This copy"


def written_threshold(threshold: float) -> str:
    """A rare question's threshold must not read as zero."""
    return f"{threshold:.3f}" if threshold >= 0.001 else f"{threshold:.2g}"


def describe_rule(rule: Rule, question: Question) -> str:
    if rule.threshold is not None:
        label = question.positive if rule.target is None else question.classes[rule.target]
        return (
            f"The label is {quoted(label)} when its p_ is at least "
            f"{written_threshold(rule.threshold)}, so it can differ from the largest p_."
        )
    if rule.weights is not None and len(set(rule.weights)) > 1:
        return "The label favours the rarer classes, so it can differ from the largest p_."
    return "The label is the class with the largest p_."


def describe_question(question: Question) -> list[str]:
    """Describe the question's thresholds, and what they scored on held-out items."""
    lines = [describe_rule(question.rule, question)]
    if question.vote_rule != question.rule and len(question.population) > 1:
        lines.append(f"For one annotator: {describe_rule(question.vote_rule, question)}")
    return lines + (_describe_validation(question) if question.validation_table else [])


def describe_held_out(question: Question) -> str:
    trial = question.trial
    assert trial is not None
    figures = (
        f"On {counted(trial.items, 'held-out item')} its cross-entropy is {trial.loss:.3f}, "
        f"against {trial.baseline:.3f} for giving every text the same answer."
    )
    if trial.is_better:
        return figures
    return (
        f"Nothing was clearly learnt about {quoted(question.name)}, so do not rely on it. "
        f"{figures} It needs more labelled texts of each class."
    )


def say_what_was_learnt(question: Question, prefix: str = "") -> None:
    for line in describe_question(question):
        console.note(prefix + line)
    if question.trial:
        is_better = question.trial.is_better
        (console.note if is_better else console.warn)(
            prefix * is_better + describe_held_out(question)
        )


def _describe_validation(question: Question) -> list[str]:
    table, positive = np.array(question.validation_table), question.positive_index
    scores = ", ".join(
        f"{name.replace('_f1', '-F1')} {value:.3f}"
        for name, value in metrics.headline(table, positive).items()
        if np.isfinite(value)
    )
    lines = [f"On the {table.sum():,} held-out items, which also chose the rule: {scores}."]
    if positive is not None:
        live = {p: metrics.precision_when_rare(table, positive, p) for p in LIVE_PREVALENCES}
        if all(np.isfinite(values).all() for values in live.values()):
            figures = (
                f"{value:.0%} ({low:.0%} to {high:.0%}) at {prevalence * 100:g}%"
                for prevalence, (value, low, high) in live.items()
            )
            lines.append(
                f"Precision to expect where {quoted(question.positive)} is rare: "
                f"{', '.join(figures)}."
            )
    return lines


def describe_trial(trial: SmallTrial) -> str:
    flags = f" It raised {trial.flags_kept:,} of that model's {counted(trial.flags, 'flag')}."
    speed = (
        ". Its thresholds have been lowered since, so it screens fewer texts"
        if trial.times_as_fast is None
        else f", and it was {trial.times_as_fast:.1f} times as fast"
    )
    return (
        f"On {counted(trial.texts, 'held-out text')}, the small export gave the full model's label "
        f"{trial.same_labels:.1%} of the time, and {trial.same_votes:.1%} for single annotators."
        f"{flags if trial.flags else ''} A p_ moved by {trial.mean_change:.3f} on average{speed}."
    )


def model_card(manifest: Manifest, ready_card: str | None) -> str:
    settings = manifest.settings
    trial = [describe_trial(manifest.small)] if manifest.small else []
    if manifest.ready and ready_card:
        rules = (f"- {one.name}: {describe_rule(one.rule, one)}" for one in manifest.questions)
        heading = f"{ready_card.partition(_COPY)[0]}{_COPY} ({manifest.ready}, {manifest.runtime})"
        return "\n\n".join([heading, *trial, "\n".join(rules)]) + "\n"
    meaning = (
        "the expected share of the annotators asked who would choose that class"
        if settings.kind.predicts_votes
        else "the probability that this class is the gold label"
    )
    basis = (
        f" on {settings.word_vectors or settings.encoder}"
        if "encoder" in settings.kind.uses
        else ""
    )
    paragraphs = [
        f"A text classifier{basis}, trained on {manifest.training_items:,} items. It knows "
        f"{len(manifest.annotators):,} annotators. "
        f"Groups: {', '.join(map(quoted, manifest.groups)) or 'none'}.",
        f"Each p_ column is {meaning}.",
    ]
    if manifest.machines:
        is_alone = set(manifest.machines) >= set(manifest.annotators)
        paragraphs.append(
            f"It is model-labelled: all its votes came from {listed(manifest.machines)}, and no "
            "person's judgement is in it or has tested it."
            if is_alone
            else f"Some of its votes are model-labelled, by {listed(manifest.machines)}. Those "
            "do not count in its default answer on any question that people voted on."
        )
    if manifest.languages:
        paragraphs.append(f"It reads {', '.join(map(language_name, manifest.languages))}.")
    if settings.start != "none":
        paragraphs.append(
            f"It started from {settings.start}, whose card gives the credits and the weaknesses "
            "that it inherits."
        )
    if manifest.runtime != "torch":
        paragraphs.append(f"It is an export ({manifest.runtime}), and runs without PyTorch.")
    paragraphs += trial
    for question in manifest.questions:
        if question.wording:
            paragraphs.append(f"{quoted(question.name)} asks: {question.wording}")
        classes = f"Classes of {quoted(question.name)}: {', '.join(map(quoted, question.classes))}."
        held_out = [describe_held_out(question)] if question.trial else []
        paragraphs.append(" ".join([classes, *describe_question(question), *held_out]))
    paragraphs.append(
        "The model repeats its annotators' views, biases included, and is less accurate on texts "
        "unlike those it was trained on. Use it to sort texts for people to judge."
    )
    paragraphs.append(
        "This folder holds each annotator's id and leanings, and hashes of the training texts, "
        "which confirm whether a known text was among them. A model that was published under "
        f"pseudonyms has no real ids or hashes. {settings.kind.what_weights_hold}"
    )
    body = "\n\n".join(map(_as_markdown, paragraphs))
    return (
        f"# An annobert model: {settings.model}\n\n{body}\n\n```python\nimport annobert\n\n"
        'annobert.load("path/to/this/folder").predict(["some text"])\n```\n\n'
        "`annobert.json` has the settings and each epoch's scores.\n"
    )


def _as_markdown(text: str) -> str:
    return re.sub(r"([\[\]`*])", r"\\\1", html.escape(text, quote=False))
