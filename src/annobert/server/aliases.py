"""Which of a model's questions and classes answer to another service's name for a kind of harm."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from annobert.arrays import Bools, Floats
from annobert.data.labels import find_class, find_question, label_key
from annobert.errors import AnnoBERTError, listed, quoted
from annobert.inference.contract import Panel
from annobert.inference.predictor import Predictor

CATEGORIES = (
    "harassment",
    "harassment/threatening",
    "hate",
    "hate/threatening",
    "illicit",
    "illicit/violent",
    "self-harm",
    "self-harm/instructions",
    "self-harm/intent",
    "sexual",
    "sexual/minors",
    "violence",
    "violence/graphic",
)
# By a question's name: the ready model's, or Jigsaw's.
_ATTRIBUTES = {
    "TOXICITY": ("toxicity", "toxic"),
    "SEVERE_TOXICITY": ("severe_toxicity", "severe_toxic"),
    "IDENTITY_ATTACK": ("identity_attack", "identity_hate"),
    "INSULT": ("insult",),
    "PROFANITY": ("profanity", "obscene"),
    "THREAT": ("threat",),
}
_CATEGORIES = {
    "harassment": ("harassment", "insult"),
    "harassment/threatening": ("threat",),
    "hate": ("hate", "identity_attack", "identity_hate"),
}


@dataclass(frozen=True)
class Alias:
    predictor: Predictor
    classes: tuple[int, ...]
    group: str | None
    panel: Panel

    def scores(self, probabilities: Floats) -> list[float]:
        """A blank text, which has no probabilities, scores 0."""
        return np.minimum(np.nansum(probabilities[:, self.classes], axis=1), 1).tolist()

    def flags(self, probabilities: Floats) -> Bools:
        positive = self.predictor.manifest.questions[self.panel.question].positive_index
        decided = self.predictor.rule_for(self.panel).decide(probabilities, positive)
        return np.isin(decided, self.classes) & np.isfinite(probabilities[:, 0])


def usual_attributes(predictor: Predictor) -> dict[str, Alias]:
    return parse_aliases(predictor, _by_name(predictor, _ATTRIBUTES), "--attribute")


def usual_categories(predictor: Predictor) -> dict[str, Alias]:
    return parse_aliases(predictor, _by_name(predictor, _CATEGORIES), "--category")


def _by_name(predictor: Predictor, usual: dict[str, tuple[str, ...]]) -> list[str]:
    binary = {label_key(one.name): one for one in predictor.manifest.questions if one.positive}
    found = {
        name: next((binary[k] for k in keys if k in binary), None) for name, keys in usual.items()
    }
    return [f"{name}={one.name}:{one.positive}" for name, one in found.items() if one]


def parse_aliases(predictor: Predictor, pairs: Sequence[str], flag: str) -> dict[str, Alias]:
    """From NAME=TARGET or NAME=TARGET@GROUP. A name that is given again adds a class to it.

    The target is a CLASS, a QUESTION for its positive class, or QUESTION:CLASS.
    """
    aliases: dict[str, Alias] = {}
    for pair in pairs:
        name, _, target = (part.strip() for part in pair.partition("="))
        if not name or not target:
            raise AnnoBERTError(
                f"Write {flag} as NAME=CLASS, NAME=QUESTION or NAME=QUESTION:CLASS, with @GROUP "
                f"after it if you like, and not {pair!r}."
            )
        name = name.upper() if flag == "--attribute" else name.lower()
        question, label, group = _parse_target(predictor, target)
        if group is not None:
            predictor.require_views()
        classes = {label}
        if name in aliases:
            if aliases[name].group != group or aliases[name].panel.question != question:
                raise AnnoBERTError(
                    f"{flag} gives {quoted(name)} two groups or questions. Keep one."
                )
            classes.update(aliases[name].classes)
        panel = predictor.panel(None, group, question)
        aliases[name] = Alias(predictor, tuple(sorted(classes)), group, panel)
    return aliases


def _parse_target(predictor: Predictor, target: str) -> tuple[int, int, str | None]:
    """A name may itself hold an @ or a colon, so the target is matched against those that exist."""
    known: dict[str, tuple[int, int]] = {}
    for at, question in enumerate(predictor.manifest.questions):
        if question.positive_index is not None:
            known[question.name] = at, question.positive_index
        for label, name in enumerate(question.classes):
            known[f"{question.name}:{name}"] = at, label
            if len(predictor.names) == 1:
                known[name] = at, label
    keys = {label_key(name): place for name, place in known.items()}
    for end in [len(target), *(at for at in reversed(range(len(target))) if target[at] == "@")]:
        if (key := label_key(target[:end])) in keys:
            return *keys[key], target[end + 1 :].strip() if end < len(target) else None
    if len(predictor.names) == 1:
        find_class(target, predictor.question.classes)
    question = predictor.manifest.questions[
        find_question(target.partition(":")[0], predictor.names)
    ]
    raise AnnoBERTError(
        f"Name one of the classes of {quoted(question.name)}, as in "
        f"{question.name}:{question.classes[0]}. They are {listed(question.classes)}."
    )
