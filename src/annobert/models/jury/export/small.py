"""Making an export small: a screen is fitted on most of the texts, and tried on the rest.

The English ready model ships with a screen, whose word vectors are distilled from its whole corpus.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from annobert import limits, ready
from annobert.core.card import describe_trial
from annobert.core.manifest import Manifest, SmallTrial
from annobert.core.predictor import Predictor
from annobert.errors import AnnoBERTError, counted, option
from annobert.models.jury.run.backend import jury_of
from annobert.models.jury.run.screen import Screen, ScreenedReader
from annobert.support import console
from annobert.support.arrays import Floats
from annobert.support.files import MODEL_MARKER

_FEWEST_TEXTS = 10
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.2, 1000
_ANNOTATORS_TRIED = 20
# More columns of the word table screened out few more windows.
_WORD_COLUMNS = 128
TRIAL_FILE = "screen_trial.txt"


def sample_to_fit(texts: Sequence[str]) -> list[str]:
    """Distinct texts in a fixed random order, no more than a screen gains from."""
    distinct = sorted({text for text in texts if text.strip()})
    if len(distinct) < _FEWEST_TEXTS:
        raise AnnoBERTError(
            f"A small export of this model is fitted to its answers on texts like those it will "
            f"meet, and has {counted(len(distinct), 'different text')}. Give some thousands with "
            f"{option('texts')}. They need no labels."
        )
    order = np.random.default_rng(0).permutation(len(distinct))[: limits.SCREEN_TEXTS]
    sample = [distinct[at] for at in order]
    within = np.searchsorted(np.cumsum([len(text) for text in sample]), limits.SCREEN_CHARACTERS)
    return sample[:within]


def has_a_screen(model: Predictor) -> bool:
    """Whether the screen that ships is this model's, which new thresholds or jurors would undo."""
    folder = ready.ready_folder(ready.ENGLISH)
    shipped = Manifest.model_validate_json((folder / MODEL_MARKER).read_bytes())
    return model.origin == folder.resolve() and model.manifest == shipped


def with_its_screen(exported: Predictor) -> Predictor:
    folder = ready.ready_folder(ready.ENGLISH)
    trial = SmallTrial.model_validate_json((folder / TRIAL_FILE).read_bytes())
    return _with_trial(_screened(exported, _shipped_screen()), trial)


def _shipped_screen() -> Screen:
    return Screen.read(ready.ready_folder(ready.ENGLISH))


def made_small(
    full: Predictor, exported: Predictor, texts: list[str], vectors: NDArray[np.int8] | None = None
) -> Predictor:
    from annobert.models.jury.export.screen_fitting import fit_screen

    if full.manifest.uses_context:
        console.warn("The screen cannot weigh a context, so only texts with none are quicker.")
    count = min(round(_HELD_OUT_SHARE * len(texts)), _MOST_HELD_OUT)
    reader = jury_of(exported, "exported").reader
    # Only the recipe gives vectors, and it is making the screen that ships.
    sources = (_word_vectors(full), _shipped_screen()) if vectors is None else (vectors, None)
    screen = fit_screen(full, reader, texts[count:], *sources)
    small = _screened(exported, screen)
    return _with_trial(small, _tried(full, small, texts[:count]))


def in_bytes(table: Floats) -> NDArray[np.int8]:
    return np.round(127 * table / np.abs(table).max(axis=0).clip(min=1e-12)).astype(np.int8)


def _word_vectors(model: Predictor) -> NDArray[np.int8]:
    """The distilled vectors know only of abuse, so a new question needs the encoder's too."""
    manifest, tables = model.manifest, []
    if ready.ENGLISH in (manifest.ready, manifest.settings.start):
        tables.append(_shipped_screen().word_vectors)
    if manifest.ready != ready.ENGLISH:
        words = max(jury_of(model, "exported").reader.weights().arrays.values(), key=len)
        tables.append(in_bytes(words[:, : _WORD_COLUMNS - sum(one.shape[1] for one in tables)]))
    return np.hstack(tables)


def _screened(exported: Predictor, screen: Screen) -> Predictor:
    backend = jury_of(exported, "exported")
    reader = ScreenedReader(backend.reader, screen)
    return replace(exported, backend=replace(backend, reader=reader))


def _with_trial(small: Predictor, trial: SmallTrial) -> Predictor:
    console.note(describe_trial(trial))
    return replace(small, manifest=small.manifest.model_copy(update={"small": trial}))


def _tried(full: Predictor, small: Predictor, texts: list[str]) -> SmallTrial:
    people, questions = full.manifest.annotators, full.manifest.questions
    some = people[:: max(len(people) // _ANNOTATORS_TRIED, 1)]
    panels = [panel for who in (None, *some) for panel in full.panels(who)]
    shares, labels, seconds = [], [], []
    for model in (full, small):
        model.ask(texts[:1], None, panels)  # The first answer is slow.
        start = time.perf_counter()
        answers = model.ask(texts, None, panels)
        seconds.append(time.perf_counter() - start)
        shares.append(np.hstack(answers[: len(questions)]))
        labels.append(
            np.array(
                [
                    full.rule_for(panel).decide(own, questions[panel.question].positive_index)
                    for panel, own in zip(panels, answers, strict=True)
                ]
            )
        )
    population, annotators = np.split(labels[0] == labels[1], [len(questions)])
    positives = [[-1 if one.positive is None else one.positive_index] for one in questions]
    is_flag = labels[0][: len(questions)] == np.array(positives)
    return SmallTrial(
        texts=len(texts),
        same_labels=population.mean(),
        same_votes=annotators.mean(),
        flags=int(is_flag.sum()),
        flags_kept=int(population[is_flag].sum()),
        mean_change=np.abs(shares[0] - shares[1]).mean(),
        times_as_fast=seconds[0] / seconds[1],
    )
