"""Which of a model's classes answers to another service's name for a kind of harm."""

from dataclasses import dataclass

import numpy as np

from annobert.arrays import Bools, Floats
from annobert.data.labels import find_class, label_key
from annobert.errors import AnnoBERTError, quoted
from annobert.inference.contract import Panel
from annobert.inference.model import Model


@dataclass(frozen=True)
class Alias:
    model: Model
    classes: tuple[int, ...]
    group: str | None
    panel: Panel

    def scores(self, probabilities: Floats) -> list[float]:
        return np.minimum(probabilities[:, self.classes].sum(axis=1), 1).tolist()

    def flags(self, probabilities: Floats) -> Bools:
        rule, positive = self.model._rule_for(self.panel), self.model._manifest.positive_index
        return np.isin(rule.decide(probabilities, positive), self.classes)


def parse_aliases(model: Model, pairs: list[str], flag: str) -> dict[str, Alias]:
    """From NAME=CLASS or NAME=CLASS@GROUP. A name that is given again adds a class to it."""
    aliases: dict[str, Alias] = {}
    for pair in pairs:
        name, _, target = (part.strip() for part in pair.partition("="))
        if not name or not target:
            raise AnnoBERTError(f"Write {flag} as NAME=CLASS or NAME=CLASS@GROUP, not {pair!r}.")
        name = name.upper() if flag == "--attribute" else name.lower()
        label, group = _class_and_group(model, target)
        if group is not None:
            model._require_views()
        classes = {model.classes.index(label)}
        if name in aliases:
            if aliases[name].group != group:
                raise AnnoBERTError(f"{flag} gives {quoted(name)} two groups. Keep one.")
            classes.update(aliases[name].classes)
        aliases[name] = Alias(model, tuple(sorted(classes)), group, model._panel(None, group))
    return aliases


def _class_and_group(model: Model, target: str) -> tuple[str, str | None]:
    """The class's own name may hold an @."""
    known = set(map(label_key, model.classes))
    cuts = [at for at, sign in enumerate(target) if sign == "@" and label_key(target[:at]) in known]
    if label_key(target) in known or not cuts:
        return find_class(target, model.classes), None
    return find_class(target[: cuts[-1]], model.classes), target[cuts[-1] + 1 :].strip()
