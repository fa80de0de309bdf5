"""The model that is being served, with the names that it answers to, and taking up a new one."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from annobert.core.contract import Panel
from annobert.core.manifest import Manifest, Question, ServedAs
from annobert.core.model import Model, predictor_of
from annobert.core.predictor import Predictor
from annobert.core.served_names import (
    CATEGORIES,
    attribute_meant,
    lost_since,
    served_names,
    with_served_names,
)
from annobert.errors import AnnoBERTError, listed, unknown
from annobert.server.monitoring import Metrics
from annobert.support import console
from annobert.support.arrays import Bools, Floats
from annobert.support.files import model_files, whole_model_in

SECONDS_BETWEEN_LOOKS = 0.5
_WARMING = [
    "The first answer is slow, so it is given before anyone waits.",
    "Hola, buenos días a todos.",
]


@dataclass(frozen=True)
class Alias:
    """The classes of one question that answer to another service's name for a kind of harm."""

    predictor: Predictor
    classes: tuple[int, ...]
    panel: Panel

    @classmethod
    def of(cls, predictor: Predictor, target: ServedAs) -> "Alias":
        if target.group is not None:
            predictor.require_views()
        at = predictor.names.index(target.question)
        classes = tuple(map(predictor.manifest.questions[at].classes.index, target.classes))
        return cls(predictor, classes, predictor.panel(None, target.group, at))

    @property
    def question(self) -> Question:
        return self.predictor.manifest.questions[self.panel.question]

    def scores(self, probabilities: Floats) -> list[float]:
        """A text with no answer scores 0."""
        return np.minimum(np.nansum(probabilities[:, self.classes], axis=1), 1).tolist()

    def flags(self, probabilities: Floats) -> Bools:
        decided = self.predictor.rule_for(self.panel).decide(
            probabilities, self.question.positive_index
        )
        return np.isin(decided, self.classes) & np.isfinite(probabilities[:, 0])


@dataclass(frozen=True)
class Served:
    """A request takes this once, and so is answered by one model from start to end."""

    predictor: Predictor
    # The first model is version 1, and each that is taken up adds one.
    version: int = 1

    @cached_property
    def aliases(self) -> dict[str, Alias]:
        names = served_names(self.predictor.manifest)
        return {name: Alias.of(self.predictor, target) for name, target in names.items()}

    @property
    def attributes(self) -> list[str]:
        return [name for name in self.aliases if name not in CATEGORIES]

    @property
    def categories(self) -> list[str]:
        return [name for name in self.aliases if name in CATEGORIES]

    def attribute(self, name: str) -> Alias | None:
        alias = self.aliases.get(name) or self.aliases.get(attribute_meant(name))
        return None if name in CATEGORIES else alias


class Service:
    """`latest` gives the version that every worker is to answer with, where there are several."""

    def __init__(
        self,
        load: Callable[[], Model],
        attributes: Sequence[str],
        categories: Sequence[str],
        metrics: Metrics,
        latest: Callable[[], int] | None = None,
    ) -> None:
        for name in (pair.partition("=")[0].strip().lower() for pair in categories):
            if name not in CATEGORIES:
                raise unknown("OpenAI category", name, CATEGORIES)
        self._load, self._names, self._metrics = load, [*attributes, *categories], metrics
        self._latest, self._reloading = latest, threading.Lock()
        self._current = self._next = self._open(load, latest() if latest else 1)

    @property
    def current(self) -> Served:
        if self._latest is None or self._latest() >= self._next.version:
            self._current = self._next
        return self._current

    def _open(self, load: Callable[[], Model], version: int) -> Served:
        predictor = predictor_of(load())
        predictor = replace(predictor, manifest=with_served_names(predictor.manifest, self._names))
        predictor.cautions(_WARMING, ["", ""])
        if not np.isfinite(np.hstack(predictor.ask(_WARMING, None, predictor.panels()))).all():
            raise AnnoBERTError("The model's answers are not numbers. Train it again.")
        served = Served(predictor, version)
        served.aliases  # noqa: B018 (a name that cannot be answered is refused now)
        return served

    def prepare(self, load: Callable[[], Model]) -> str | None:
        """Open the next model beside the current one, or give the reason why it will not do."""
        current = self.current
        try:
            opened = self._open(load, current.version + 1)
            _refuse_losses(current.predictor.manifest, opened.predictor.manifest)
        except Exception as error:  # Nothing that is wrong with a folder may stop the server.
            return str(error) or type(error).__name__
        self._next = opened
        return None

    def settle(self, problem: str | None, *, reports: bool = True) -> None:
        """After `prepare`, drop the next model if any worker had a `problem` with it."""
        self._next = self._current if problem else self._next
        if reports:
            self._metrics.reloads.labels("refused" if problem else "taken").inc()
            if problem:
                console.warn(f"The new model was not taken up, and the old one stays. {problem}")
            else:
                console.note(f"Took up the new model, as version {self.current.version}.")

    def reload(self) -> None:
        """The old model answers until the new one is ready, and stays if that one is bad."""
        with self._reloading:
            self.settle(self.prepare(self._load))

    def announce(self) -> None:
        served = self.current
        if served.attributes:
            console.note(f"Perspective's attributes: {', '.join(served.attributes)}.")
        if served.categories:
            console.note(f"OpenAI's categories: {', '.join(served.categories)}.")
            is_covered = {"hate", "violence"} <= set(served.categories)
            scored = {*served.categories, *["hate/threatening"] * is_covered}
            if unscored := [name for name in CATEGORIES if name not in scored]:
                console.warn(f"These are not scored, and are always false: {', '.join(unscored)}.")


def _refuse_losses(old: Manifest, new: Manifest) -> None:
    lost = [name for names in lost_since(old, new).values() for name in names]
    lost += [group for group in old.groups if group not in new.groups]
    classes = {one.name: one.classes for one in new.questions}
    is_single = len(old.questions) == 1
    for one in old.questions:
        now = new.questions[0].classes if is_single else classes.get(one.name, one.classes)
        lost += [label for label in one.classes if label not in now]
    if is_single and len(new.questions) > 1:
        raise AnnoBERTError(
            "It has several questions, so /predict would reply in another shape. Restart the "
            "server once its clients expect that."
        )
    if lost:
        raise AnnoBERTError(
            f"It lacks {listed(lost, 30)}, which clients may ask for. Train it with the served "
            "model as its start, or restart the server to do without them."
        )


def changes_in(folder: Path) -> Iterator[bool]:
    """For each look, whether the model's files have changed and then stayed as they are."""
    loaded = latest = _state_of(folder)
    yield False
    while True:
        before, latest = latest, _state_of(folder)
        is_new = latest == before != loaded and whole_model_in(folder) == folder
        loaded = latest if is_new else loaded
        yield is_new


def _state_of(folder: Path) -> list[tuple[int, int, int]]:
    try:
        stats = [(folder / name).stat() for name in model_files(folder) if (folder / name).exists()]
    except OSError:
        return []
    return [(one.st_ino, one.st_size, one.st_mtime_ns) for one in stats]
