"""Which of a model's answers send a post to the inbox, and how urgently."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from annobert.core.contract import Panel
from annobert.core.manifest import Question
from annobert.core.served_names import TOXICITY
from annobert.data.labels import label_key
from annobert.errors import AnnoBERTError, option, quoted, unknown
from annobert.server.service import Alias, Served
from annobert.support.arrays import Floats

# These describe a post without accusing it, so they flag it only if the team or the bot says so.
_DESCRIPTIVE = ("profanity", "obscene", "flirtation")
# These count twice towards a post's place in the queue.
_GRAVE = ("threat", "severe_toxicity", "severe_toxic", "identity_attack", "identity_hate")
_OFF, _OTHERS = "off", "others"
HARM, DISTRESS, ASIDE = "harm", "distress", "aside"


class Score(NamedTuple):
    """One question's answer on one post. Its fields are stored in this order."""

    question: str
    value: float
    # A question of several classes may decide without one.
    threshold: float | None
    is_over: bool
    role: str

    @property
    def flags(self) -> bool:
        return self.is_over and self.role == HARM


@dataclass(frozen=True)
class Signal:
    """A question that the inbox watches."""

    alias: Alias
    role: str
    threshold: float | None
    # Whether the threshold or the role is the team's own, from --flag-at.
    is_set: bool = False

    @classmethod
    def of(cls, alias: Alias, role: str) -> "Signal":
        if alias.classes != (alias.question.positive_index,):
            return cls(alias, role, None)
        own = alias.predictor.rule_for(alias.panel).threshold
        return cls(alias, role, 0.5 if own is None else own)

    def set_to(self, threshold: float | None) -> "Signal":
        """With no threshold, it flags nothing."""
        if threshold is None:
            return replace(self, role=ASIDE, is_set=True)
        return Signal(self.alias, DISTRESS if self.role == DISTRESS else HARM, threshold, True)

    def as_asked(self, panel: Panel, threshold: float | None, *, is_named: bool) -> "Signal":
        """A bot acts on the answer that it asked for, which may be a group's."""
        own = self
        if panel.members is not self.alias.panel.members or panel.profile:
            usual = Signal.of(replace(self.alias, panel=panel), self.role)
            own = replace(self, alias=usual.alias) if self.is_set else usual
        if is_named and own.role == ASIDE and not own.is_set:
            own = replace(own, role=HARM)
        if threshold is None:
            return own
        # A bot that removes only the worst must not hide people in distress from the care queue.
        is_higher = own.role == DISTRESS and threshold > (own.threshold or 0)
        return own if is_higher else replace(own, threshold=threshold)

    def scores(self, probabilities: Floats) -> list[Score]:
        # Plain lists are several times as fast as arrays on the one row of most requests.
        name, classes, threshold = self.alias.question.name, self.alias.classes, self.threshold
        values = [sum(row[at] for at in classes) for row in probabilities.tolist()]
        if threshold is None:
            over = self.alias.flags(probabilities).tolist()
        else:
            over = [value >= threshold for value in values]
        return [
            Score(name, value, threshold, is_over, self.role)
            for value, is_over in zip(values, over, strict=True)
        ]


def read_flag_at(typed: Sequence[str]) -> dict[str, float | None]:
    """From NUMBER, NAME=NUMBER or NAME=off. A bare number is for the main question, named ""."""
    thresholds: dict[str, float | None] = {}
    for one in typed:
        name, _, value = (part.strip() for part in one.rpartition("="))
        try:
            thresholds[name] = number = None if value.lower() == _OFF else float(value)
        except ValueError:
            number = -1
        if number is not None and not 0 <= number <= 1:
            raise AnnoBERTError(
                f"{option('flag_at')} takes a number from 0 to 1, NAME=NUMBER or NAME=off, and "
                f"not {quoted(one)}."
            )
    return thresholds


def signals_of(
    served: Served, flag_at: Mapping[str, float | None], *, strict: bool = False
) -> list[Signal]:
    """The main question comes first. Unless `strict`, names that the model lacks are ignored."""
    manifest, aliases = served.predictor.manifest, _aliases(served)
    distress = distress_question(served)
    signals = {}
    for at, (name, alias) in enumerate(aliases.items()):
        # Once TOXICITY follows the team's decisions, the general question no longer speaks for it.
        is_aside = label_key(name) in _DESCRIPTIVE or name == manifest.main_question
        role = DISTRESS if alias.question is distress else ASIDE if at and is_aside else HARM
        signals[name] = Signal.of(alias, role)
    if strict and not signals:
        raise AnnoBERTError(
            "The inbox needs to know which class is harmful. Say so with "
            f"{option('attribute', 'TOXICITY=CLASS')}."
        )
    names = {label_key(name): one.question.name for name, one in served.aliases.items()}
    names |= {label_key(name): name for name in signals} | {"": next(iter(signals), "")}
    given: dict[str, float | None] = {}
    for typed, threshold in flag_at.items():
        if (name := names.get(label_key(typed), "")) in signals:
            given[name] = threshold
        elif label_key(typed) == _OTHERS:
            others = [own for own, one in list(signals.items())[1:] if one.role == HARM]
            given = dict.fromkeys(others, threshold) | given
        elif strict:
            raise unknown("question or attribute", typed, [*signals, *served.attributes])
    return [one.set_to(given[name]) if name in given else one for name, one in signals.items()]


def _aliases(served: Served) -> dict[str, Alias]:
    """For each question that has harmful classes, those classes. The main question's come first."""
    predictor, general = served.predictor, served.aliases.get(TOXICITY)
    aliases = {general.question.name: general} if general else {}
    for at, question in enumerate(predictor.manifest.questions):
        harmful = question.rule.target if question.positive is None else question.positive_index
        named = [one for one in served.aliases.values() if one.question is question]
        if harmful is not None:
            named = [Alias(predictor, (harmful,), predictor.panel(question=at))]
        if named:
            aliases.setdefault(question.name, named[0])
    return aliases


def distress_question(served: Served) -> Question | None:
    alias = served.aliases.get("self-harm")
    return alias.question if alias and alias.question.positive else None


def reasons_of(served: Served) -> list[Question]:
    """The yes/no questions that say why a post is removed, and not whether it is."""
    manifest, distress = served.predictor.manifest, distress_question(served)
    general = (manifest.main_question, manifest.decision_question)
    own = [one for one in manifest.questions if one.positive and one.name not in general]
    return [one for one in own if one is not distress] if manifest.questions[1:] else []


def urgency(scores: Sequence[Score]) -> float:
    """The more flags, and the graver and surer they are, the higher. With none it is below zero."""
    raised = [one for one in scores if one.is_over and one.role != ASIDE]
    total = sum(one.value * (1 + (label_key(one.question) in _GRAVE)) for one in raised)
    return total if raised else scores[0].value - 1 if scores else 0
