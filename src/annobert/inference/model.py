"""The Model that users hold, whatever network is behind it."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from annobert import limits
from annobert.arrays import Floats
from annobert.data.dataset import Dataset
from annobert.data.labels import scale_values
from annobert.data.relabelling import conform, inherited_map, relabel
from annobert.decision.rules import Rule
from annobert.errors import AnnoBERTError, counted, quoted, unknown
from annobert.files import PathLike
from annobert.inference.contract import Backend, Panel, Query
from annobert.inference.manifest import Manifest
from annobert.inference.saving import save
from annobert.io.assembly.joining import text_too_long
from annobert.io.sources.source import cell
from annobert.settings import Settings

Annotators = str | Iterable[str] | Mapping[str, float]


class Model:
    """A trained classifier, from `annobert.train`, `annobert.load` or `annobert.adapt`."""

    def __init__(self, manifest: Manifest, backend: Backend, seen: NDArray[np.uint64]) -> None:
        self._manifest = manifest
        self._backend = backend
        # Hashes of the texts that it was trained or tuned on.
        self._seen = seen
        self._positions = {name: at for at, name in enumerate(manifest.annotators)}

    def __repr__(self) -> str:
        people = counted(len(self._positions), "annotator")
        return f"<Model: {self.settings.model}, classes {self.classes}, {people}>"

    @property
    def settings(self) -> Settings:
        return self._manifest.settings

    @property
    def classes(self) -> list[str]:
        return list(self._manifest.classes)

    @property
    def positive(self) -> str | None:
        return self._manifest.positive

    @property
    def threshold(self) -> float | None:
        """The positive class's `p_` from which it is the label, if a threshold was chosen."""
        return self._manifest.rule.threshold

    @property
    def annotators(self) -> list[str]:
        return list(self._manifest.annotators)

    @property
    def groups(self) -> dict[str, list[str]]:
        return {name: list(members) for name, members in self._manifest.groups.items()}

    @property
    def embeddings(self) -> pd.DataFrame:
        """Each annotator's vector as training left it."""
        vectors = self._backend.annotator_vectors()
        if vectors is None:
            raise AnnoBERTError("This model was trained without annotators, so it has no vectors.")
        return pd.DataFrame(vectors, pd.Index(self.annotators, name="annotator"), copy=True)

    def predict(
        self,
        texts: str | Iterable[str],
        annotators: Annotators | None = None,
        *,
        group: str | None = None,
        context: str | Iterable[str] | None = None,
        threshold: float | None = None,
    ) -> pd.DataFrame:
        """A row for each text: `label`, `p_<class>` and, for a scale, the expected `rating`.

        The answer is the population's, or that of `annotators` (ids, or ids with weights) or of
        a stored `group`. `context` is what came before each text. `threshold` replaces the
        stored one for this call.
        """
        panel = self._panel(annotators, group)
        if (annotators is not None or group is not None) and not self._has_views:
            warnings.warn(self._no_views, stacklevel=2)
        rule = self._rule_for(panel, threshold)
        (probabilities,) = self._ask(texts, context, [panel])
        return _indexed_like(texts, self._table(probabilities, rule))

    def compare(
        self,
        texts: str | Iterable[str],
        first: str,
        second: str,
        *,
        context: str | Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """The answers of two groups or annotators side by side, and whether their labels differ."""
        if first == second:
            raise AnnoBERTError(f"Name two different groups to compare, not {quoted(first)} twice.")
        self._require_views()
        panels = [self._named_panel(name) for name in (first, second)]
        one, other = (
            self._table(probabilities, self._rule_for(panel))
            for probabilities, panel in zip(self._ask(texts, context, panels), panels, strict=True)
        )
        table = pd.concat([one.add_suffix(f"_{first}"), other.add_suffix(f"_{second}")], axis=1)
        return _indexed_like(texts, table.assign(differs=one["label"] != other["label"]))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a folder that `annobert.load` opens with no network."""
        save(self._manifest, self._backend, self._seen, path, overwrite=overwrite)

    @property
    def _has_views(self) -> bool:
        return self.settings.model in {"jury", "annobert"} and self.settings.use_annotators

    @property
    def _no_views(self) -> str:
        return f"This {self.settings.model} model answers alike for everyone. A jury does not."

    def _require_views(self) -> None:
        if not self._has_views:
            raise AnnoBERTError(self._no_views)

    def _inputs(self, texts: Any, context: Any) -> tuple[list[str], list[str]]:
        texts = _strings(texts, "texts")
        if context is None or isinstance(context, str):
            context = [context or ""] * len(texts)
        contexts = _strings(context, "context", blanks_allowed=True)
        if len(contexts) != len(texts):
            raise AnnoBERTError(f"There are {len(texts):,} texts and {len(contexts):,} contexts.")
        if not self._manifest.uses_context and any(contexts):
            raise AnnoBERTError("This model was trained without context. Give the texts alone.")
        return texts, contexts

    def _ask(self, texts: Any, context: Any, panels: Sequence[Panel]) -> list[Floats]:
        texts, contexts = self._inputs(texts, context)
        distinct: dict[tuple[str, str], int] = {}
        places = [
            distinct.setdefault(pair, len(distinct)) for pair in zip(texts, contexts, strict=True)
        ]
        questions = [Query(np.arange(len(distinct)), panel) for panel in panels]
        answers = self._backend.answer(
            [t for t, _ in distinct], [c for _, c in distinct], questions
        )
        return [answer[places] for answer in answers]

    def _table(self, probabilities: Floats, rule: Rule) -> pd.DataFrame:
        table = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in self.classes])
        decided = rule.decide(probabilities, self._manifest.positive_index)
        table.insert(0, "label", pd.array(self.classes, dtype=str).take(decided))
        if self._manifest.ordered:
            table["rating"] = probabilities @ scale_values(self.classes)
        return table

    def _rule_for(self, panel: Panel, threshold: float | None = None) -> Rule:
        if threshold is not None:
            return self._own_rule(threshold)
        is_one_of_many = len(panel.members) == 1 and (*panel.members,) != self._manifest.population
        return self._manifest.vote_rule if is_one_of_many else self._manifest.rule

    def _own_rule(self, threshold: float) -> Rule:
        if self.positive is None or not isinstance(threshold, Real) or not 0 <= threshold <= 1:
            raise AnnoBERTError("A threshold is a number from 0 to 1, for a model of two classes.")
        return Rule(threshold=threshold)

    def _named_panel(self, name: str) -> Panel:
        if name in self._manifest.groups:
            return self._panel(None, name)
        if name in self._positions:
            return self._panel([name], None)
        raise unknown("group or annotator", name, [*self._manifest.groups, *self._positions])

    def _panel(self, annotators: Annotators | None, group: str | None) -> Panel:
        if group is not None:
            if annotators is not None:
                raise AnnoBERTError("Name annotators or a group, not both.")
            if not isinstance(group, str) or group not in self._manifest.groups:
                raise unknown("group", group, self._manifest.groups)
            annotators = self._manifest.groups[group]
        if annotators is None:
            return Panel.equal(self._manifest.population)
        weights = _weights(annotators)
        for name in weights:
            if name not in self._positions:
                raise unknown("annotator", name, self._positions)
        members = sorted((self._positions[name], w) for name, w in weights.items() if w > 0)
        positions, values = map(np.array, zip(*members, strict=True))
        return Panel(positions, values / values.sum())

    def _conformed(self, data: Dataset, label_map: Mapping[str, str] | None = None) -> Dataset:
        """The data in this model's classes, through its own label map if that is what it takes."""
        manifest = self._manifest
        if label_map is None and not data.label_map:
            label_map = inherited_map(data, manifest.classes, manifest.label_map)
        if label_map:
            data = relabel(data, label_map)
        if not manifest.uses_context:
            data = data.without_context()
        return conform(data, manifest.classes, manifest.positive, manifest.ordered)


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        raise AnnoBERTError(f"{quoted(model)} is not a Model. Open a saved one with annobert.load.")


def _weights(annotators: Any) -> dict[str, float]:
    if not isinstance(annotators, Mapping):
        is_one = isinstance(annotators, str) or not isinstance(annotators, Iterable)
        annotators = dict.fromkeys([annotators] if is_one else annotators, 1.0)
    weights = {cell(name): weight for name, weight in annotators.items()}
    if not weights:
        raise AnnoBERTError("The list of annotators is empty. Leave it out to ask the population.")
    if not all(isinstance(w, Real) and 0 <= float(w) < math.inf for w in weights.values()):
        raise AnnoBERTError("Annotators' weights must be numbers, none of them below zero.")
    if not any(weights.values()):
        raise AnnoBERTError("At least one annotator needs a weight above zero.")
    return weights


def _strings(values: Any, what: str, *, blanks_allowed: bool = False) -> list[str]:
    if isinstance(values, pd.DataFrame | Mapping) or not isinstance(values, Iterable):
        raise AnnoBERTError(
            f"{what} must be a list of strings or one column, not a {type(values).__name__}."
        )
    strings = []
    for position, value in enumerate([values] if isinstance(values, str) else values):
        text = cell(value)
        if not isinstance(value, str) and (text or not blanks_allowed):
            raise AnnoBERTError(f"{what}[{position}] is {quoted(value)}, which is not a string.")
        if len(text) > limits.TEXT_CHARACTERS:
            raise text_too_long(f"{what}[{position}]")
        strings.append(text)
    return strings


def _indexed_like(texts: Any, table: pd.DataFrame) -> pd.DataFrame:
    """So that assigning the result to the texts' own frame lines up."""
    return table.set_axis(texts.index) if isinstance(texts, pd.Series) else table
