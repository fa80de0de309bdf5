"""What a newly trained jury takes over from its start, and the decisions that it must honour."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from annobert.core.predictor import Predictor
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, contexts_of, each_question
from annobert.data.splits import seen_texts
from annobert.errors import counted, listed, quoted
from annobert.models.jury.fit.keeping import with_kept_questions
from annobert.models.jury.fit.standing import Cases, made_to_stand, slack
from annobert.models.jury.run.backend import backend_of, jury_of
from annobert.models.jury.run.weights import Weights
from annobert.ready.cases import plain_cases
from annobert.support import console
from annobert.training.start import Start

_OTHER_TEXTS = 500
# For moderators' decisions, a plain threat must lie this many logits past the threshold, and a kept
# post that looks like one as far short of it, or others like them would land on the wrong side. A
# wider margin, or one for all abuse, spoils the ranking of real posts.
_WIDE_MARGIN = 1.5
_THREAT = "threat"


def joined_to_start(trained: Predictor | None, start: Start, data: Dataset) -> Predictor:
    """The trained questions, if any, beside those that are kept, with the roles that they had."""
    old = start.predictor
    kept = [name for name in start.kept if not trained or name not in trained.names]
    if trained is None:
        predictor = _as_our_own(old.only(*(kept or data.questions)))
    else:
        predictor = with_kept_questions(trained, old, kept) if kept else trained
    corrections = {one.question: len(one.overruled) for one in each_question(data)}
    for name in filter(corrections.get, kept):
        console.note(f"Amending {quoted(name)} by {counted(corrections[name], 'correction')}.")
    if unchanged := [name for name in kept if not corrections.get(name)]:
        console.note(f"Kept from the start, as they were: {listed(unchanged, 20)}.")
    manifest, before = predictor.manifest, old.manifest
    changes = {
        "uses_context": manifest.uses_context or (before.uses_context and bool(kept)),
        "main_question": before.main_question if start.is_named or kept else None,
        "decision_question": manifest.decision_question or before.decision_question,
        "served_as": before.served_as,
    }
    manifest = manifest.model_copy(update=changes).with_questions(manifest.questions)
    corrected = data.items["item"].isin(
        set().union(*(one.corrected for one in each_question(data)))
    )
    seen = np.unique(np.concatenate([predictor.seen, old.seen, seen_texts(data.subset(corrected))]))
    return replace(predictor, manifest=manifest, seen=seen)


def _as_our_own(start: Predictor) -> Predictor:
    """It is no longer the ready model, or an export, once it is amended."""
    backend, manifest = jury_of(start, "kept"), start.manifest
    stored = backend.reader.weights()
    weights = Weights.of_branches(
        stored.config, [stored.branch(at) for at in range(len(stored.classes))]
    )
    settings = manifest.settings.model_copy(
        update={"start": manifest.ready or manifest.settings.start}
    )
    changes = {"runtime": "torch", "int8": False, "settings": settings}
    return Predictor(
        manifest.model_copy(update=changes | dict.fromkeys(("ready", "base", "small"))),
        backend_of(weights, backend.jurors, backend.inputs, start.hardware),
        start.seen,
        start.hardware,
    )


def with_decisions_standing(
    predictor: Predictor, data: Dataset, rehearsed: Sequence[Coded], start: Start | None
) -> Predictor:
    """The model gives moderators' corrections, and the rehearsed plain cases, their labels."""
    manifest = predictor.manifest
    binary = [one.name for one in manifest.questions if one.positive]
    overruled = {
        one.question: _cases(one, one.items["item"].isin(one.overruled), manifest.uses_context)
        for one in each_question(data)
        if one.question in binary and one.overruled
    }
    parts = {name: [own] for name, own in overruled.items()}
    plain = plain_cases("rehearsal", manifest.languages)
    threats = plain.loc[plain["kind"] == _THREAT, "text"]
    for one in rehearsed:
        if one.positive is None:
            continue
        items = np.flatnonzero(one.is_labelled)
        texts, is_positive = [one.texts[at] for at in items], one.shares[items, one.positive] > 0.5
        is_decision = one.question == manifest.decision_question
        least = _WIDE_MARGIN * (is_decision & is_positive & np.isin(texts, threats))
        added = parts.setdefault(one.question, [])
        added.append(Cases(texts, [""] * len(texts), is_positive, least))
        if is_decision and start and _THREAT in start.predictor.names:
            added.append(_kept_like_threats(data[one.question], start, manifest.uses_context))
    cases = {name: Cases.joined(own) for name, own in parts.items()}
    if not (cases := {name: own for name, own in cases.items() if own.texts}):
        return predictor
    texts = data.items.loc[data.items["split"] != "test", "text"]
    others = [*texts[:: max(len(texts) // _OTHER_TEXTS, 1)]]
    others += plain["text"].tolist()
    predictor = made_to_stand(predictor, cases, others)
    for name, own in overruled.items():
        if failed := [own.texts[at] for at in np.flatnonzero(slack(predictor, name, own) < 0)]:
            console.warn(
                f"{counted(len(failed), 'correction')} of {quoted(name)} could not be learnt, "
                f"since like texts have the other label: {listed(failed, 3)}."
            )
    return predictor


def _kept_like_threats(data: Dataset, start: Start, uses_context: bool) -> Cases:
    """Kept posts that the start takes for threats, such as a game's talk of killing.

    Training alone lowers their scores and real threats' together.
    """
    kept = _cases(data, data.items["gold"] != data.positive, uses_context)
    if not kept.texts:
        return kept
    without_contexts = kept._replace(contexts=[""] * len(kept.texts))
    rows = np.flatnonzero(slack(start.predictor, _THREAT, without_contexts) < 0)
    texts, contexts = ([own[at] for at in rows] for own in kept[:2])
    return Cases(texts, contexts, np.zeros(len(rows), bool), np.full(len(rows), _WIDE_MARGIN))


def _cases(data: Dataset, is_chosen: pd.Series, uses_context: bool) -> Cases:
    items = data.items[is_chosen & (data.items["split"] != "test") & data.items["gold"].notna()]
    contexts = contexts_of(items) if uses_context else [""] * len(items)
    is_positive = (items["gold"] == data.positive).to_numpy()
    return Cases(items["text"].tolist(), contexts, is_positive, np.zeros(len(items)))
