"""The model that is being served, with the names that it answers to, and taking up a new one."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from annobert import console
from annobert.errors import AnnoBERTError, listed, unknown
from annobert.files import model_files
from annobert.inference.model import Model, predictor_of
from annobert.inference.predictor import Predictor
from annobert.server.aliases import (
    CATEGORIES,
    Alias,
    parse_aliases,
    usual_attributes,
    usual_categories,
)
from annobert.server.monitoring import Metrics

_SECONDS_BETWEEN_LOOKS = 0.5


@dataclass(frozen=True)
class Served:
    """A request takes this once, and so is answered by one model from start to end."""

    predictor: Predictor
    attributes: dict[str, Alias]
    categories: dict[str, Alias]
    # 1 for the first model, and one more for each that is taken up.
    version: int = 1


class Service:
    def __init__(
        self,
        load: Callable[[], Model],
        attributes: Sequence[str],
        categories: Sequence[str],
        metrics: Metrics,
    ) -> None:
        self._load, self._attributes, self._categories = load, attributes, categories
        self._metrics, self._reloading = metrics, asyncio.Lock()
        self.current = self._open()
        _announce(self.current)

    def _open(self) -> Served:
        model = self._load()
        predictor = predictor_of(model)
        attributes = usual_attributes(predictor) | parse_aliases(
            predictor, self._attributes, "--attribute"
        )
        categories = usual_categories(predictor) | parse_aliases(
            predictor, self._categories, "--category"
        )
        for name in categories:
            if name not in CATEGORIES:
                raise unknown("OpenAI category", name, CATEGORIES)
        first = model.predict(["The first answer is slow, so it is given before anyone waits."])
        if first.isna().any(axis=None):
            raise AnnoBERTError("The model's answers are not numbers. Train it again.")
        return Served(predictor, attributes, categories)

    async def reload(self) -> None:
        """The old model answers until the new one is ready, and stays if that one is bad."""
        async with self._reloading:
            try:
                opened = await asyncio.to_thread(self._open)
            except Exception as error:  # Nothing that is wrong with a folder may stop the server.
                self._metrics.reloads.labels("refused").inc()
                console.warn(f"The new model was not taken up, and the old one stays. {error}")
                return
            self.current = _succeeding(self.current, opened)
            self._metrics.reloads.labels("taken").inc()
            console.note(f"Took up the new model, as version {self.current.version}.")

    async def watch(self, folder: Path) -> None:
        """Reload once the model's files have changed, and then stayed as they are."""
        loaded = latest = _state_of(folder)
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            before, latest = latest, _state_of(folder)
            if latest == before != loaded:
                loaded = latest
                await self.reload()


def _state_of(folder: Path) -> list[tuple[int, int, int]]:
    try:
        stats = [(folder / name).stat() for name in model_files(folder) if (folder / name).exists()]
    except OSError:
        return []
    return [(one.st_ino, one.st_size, one.st_mtime_ns) for one in stats]


def _succeeding(old: Served, new: Served) -> Served:
    """A model of one yes/no question takes over the general names, so that no client is refused."""
    attributes, categories = dict(new.attributes), dict(new.categories)
    question, *others = new.predictor.manifest.questions
    for flag, name, before, now in (
        ("--attribute", "TOXICITY", old.attributes, attributes),
        ("--category", "harassment", old.categories, categories),
    ):
        if name in before and name not in now and question.positive and not others:
            pair = f"{name}={question.positive}"
            now |= parse_aliases(new.predictor, [pair], flag)
            console.note(f"To keep {name} after a restart, serve with {flag} {pair!r}.")
    if lost := [n for n in (*old.attributes, *old.categories) if n not in attributes | categories]:
        console.warn(f"The new model does not answer to {listed(lost, 20)}, as the old one did.")
    return replace(new, attributes=attributes, categories=categories, version=old.version + 1)


def _announce(served: Served) -> None:
    if served.attributes:
        console.note(f"Perspective's attributes: {', '.join(served.attributes)}.")
    if served.categories:
        console.note(f"OpenAI's categories: {', '.join(served.categories)}.")
        if unscored := [name for name in CATEGORIES if name not in served.categories]:
            console.warn(f"These are not scored, and are always false: {', '.join(unscored)}.")
