"""`annobert.train`: open the start, split, fit, decide and save."""

import shutil
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from annobert.core.card import say_what_was_learnt
from annobert.core.fit_job import FitJob, Fitted
from annobert.core.manifest import Manifest, Question
from annobert.core.model import Model
from annobert.core.predictor import OutOfFold, Predictor
from annobert.core.served_names import TOXICITY, Targets, served_names, with_served_names
from annobert.core.storage import check_model_output, write_model
from annobert.core.targets import find_targets, shortfall
from annobert.core.thresholds import HeldOut, Target, decide, tried
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, each_question, only_question, with_questions
from annobert.data.rules import Rules, WordedRule, read_rules, with_rules
from annobert.data.splits import fingerprints, seen_texts
from annobert.errors import AnnoBERTError, listed, option, quoted, setting
from annobert.io.read import as_dataset
from annobert.models.jury.fit.keeping import with_absent_annotators_kept
from annobert.settings import (
    Cleaning,
    Config,
    Settings,
    ignored_settings,
    resolve_settings,
)
from annobert.support import console, processes
from annobert.support.files import PathLike, refuse_input_as_output
from annobert.text.languages import languages_of
from annobert.training.carrying_over import joined_to_start, with_decisions_standing
from annobert.training.folds import fit_split
from annobert.training.splitting import FEWEST_POSITIVES, Split, partition
from annobert.training.start import (
    Start,
    aligned,
    name_those_with_no_votes,
    open_start,
    reading_as_the_start,
)


class SettingKeywords(TypedDict, total=False):
    """The fields of Settings as a user may give them, for an editor to complete."""

    preset: Literal["fast", "best", "paper"]
    model: str
    encoder: PathLike
    start: PathLike | Model
    keep_questions: str | Sequence[str] | None
    seed: int
    split_seed: int | None
    epochs: int | None
    learning_rate: float
    schedule: Literal["linear", "constant"]
    batch_size: int
    max_tokens: int
    max_windows: int
    truncation: Literal["ends", "head"]
    context_tokens: int
    dropout: float
    weight_decay: float
    clip_norm: float
    frozen_share: float
    train_word_embeddings: bool
    cleaning: Cleaning
    positive: str | None
    gold_from: Literal["data", "consensus", "latest"]
    validation_share: float
    folds: int | None
    use_dev_split: bool
    hold_out_test: bool
    decision: Literal["macro_f1", "largest"]
    precision: float | Mapping[str, float] | None
    recall: float | Mapping[str, float] | None
    use_annotators: bool
    embedding: Literal["ctr", "history", "learnt"]
    freeze_embedding: bool | None
    topics: int
    ctr_iterations: int
    label_text: bool
    label_words: Sequence[str] | Mapping[str, str] | None
    easy_share: float
    fusion_layers: int
    pooling: Literal["mean", "max", "sum", "concat"]
    instances: Literal["per_class", "per_label"]
    word_vectors: PathLike | None
    device: Literal["auto", "cpu", "cuda", "mps"]
    mixed_precision: Literal["auto", "bf16", "off"]
    checkpoint_seconds: float


def train(
    data: Any,
    *,
    config: Config = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    rules: Rules | None = None,
    serve_as: Targets | None = None,
    **settings: Unpack[SettingKeywords],
) -> Model:
    """Train a model on votes.

    Args:
        data: A Dataset, or anything that `read` takes.
        config: A `Settings`, a dict or a TOML file.
        out: Save the model here. A run that was stopped carries on from its last checkpoint when
            it is called again with the same data and settings.
        overwrite: Replace a model that is in `out`.
        rules: Questions' wordings, as for `find`. They are stored with the model, and help to
            begin a question that has few votes.
        serve_as: Which question answers to a Perspective attribute or an OpenAI category, as in
            {"TOXICITY": "action"}. It is stored, and models that start from this one keep it.
        **settings: The fields of `Settings`, which override `config`. `start` may be a Model.

    Returns:
        The Model.

    Example:
        >>> annobert.train("votes.csv", model="tfidf").predict("You idiot.")["label"].item()
        'rude'
    """
    keywords: dict[str, Any] = dict(settings)
    start = keywords.pop("start") if isinstance(keywords.get("start"), Model) else None
    chosen = resolve_settings(config, keywords)
    if ignored := ignored_settings(chosen) + ["start"] * (
        bool(start) and not chosen.heeds("start")
    ):
        names = ", ".join(map(setting, ignored))
        warnings.warn(f"The {chosen.model} model ignores {names}.", stacklevel=2)
    return train_model(
        data, chosen, out, overwrite=overwrite, start_model=start, rules=rules, serve_as=serve_as
    )


def train_model(
    data: Any,
    settings: Settings,
    out: PathLike | None,
    *,
    overwrite: bool = False,
    start_model: Model | None = None,
    rules: Rules | None = None,
    serve_as: Targets | None = None,
) -> Model:
    # The main process may have saved its model by the time that another gets here.
    may_exist = overwrite or not processes.is_main()
    target = None if out is None else check_model_output(out, overwrite=may_exist)
    if target:
        refuse_input_as_output(target, [settings.encoder, settings.start])
    worded = read_rules(rules) if rules else []
    data = with_rules(as_dataset(data, with_machines=True), worded)
    if not settings.kind.takes_several_questions:
        only_question(data, f"The {settings.model} model")
    languages = languages_of(data.items["text"].tolist())
    start, settings = open_start(settings, start_model, languages)
    inherited: frozenset[str] = frozenset()
    if start:
        data, inherited = aligned(data, start)
    to_learn = [one for one in each_question(data) if not _is_amended(one, inherited)]
    if start and set(start.kept) - {one.question for one in to_learn}:
        data, settings = reading_as_the_start(data, settings, start)
        to_learn = [data[one.question] for one in to_learn]

    trained, job = None, None
    rehearsed: list[Coded] = []
    if to_learn:
        job, trained, rehearsed = _trained(
            with_questions(data, to_learn), settings, start, inherited, target, worded
        )
    predictor = joined_to_start(trained, start, data) if start else trained
    assert predictor is not None
    known = {*languages, *(start.predictor.manifest.languages if start else ())}
    manifest = predictor.manifest.model_copy(update={"languages": tuple(sorted(known))})
    predictor = replace(predictor, manifest=with_served_names(manifest, serve_as))
    if settings.heeds("start"):
        predictor = with_decisions_standing(predictor, data, rehearsed, start)
    _say_how_to_serve(predictor.manifest)
    if target and processes.is_main():
        write_model(predictor, target, overwrite=overwrite)
        if job and job.checkpoints:
            shutil.rmtree(job.checkpoints, ignore_errors=True)
            with suppress(OSError):  # Another run's checkpoint may still be there.
                job.checkpoints.parent.rmdir()
    return Model(predictor)


def _is_amended(data: Dataset, inherited: frozenset[str]) -> bool:
    """A few corrections cannot train or test a question, so the start's is amended by them."""
    are_corrections = data.items["item"].isin(data.overruled).all()
    rarest = data.items["gold"].value_counts().reindex(data.classes, fill_value=0).min()
    is_few = rarest < FEWEST_POSITIVES and (are_corrections or data.overruled)
    return bool(data.question in inherited and data.positive and is_few)


def _trained(
    data: Dataset,
    settings: Settings,
    start: Start | None,
    inherited: frozenset[str],
    target: Path | None,
    rules: Sequence[WordedRule],
) -> tuple[FitJob, Predictor, list[Coded]]:
    """The job, the model of the questions that could be learnt and tested, and their rehearsal."""
    split = partition(data, settings, start.predictor.seen if start else None)
    questions = {one.question: one for one in each_question(split.pool)}
    targets = find_targets(questions, precision=settings.precision, recall=settings.recall)
    job, fitted = fit_split(split, settings, start, inherited & set(questions), target, rules)
    if start:
        name_those_with_no_votes(start, [*data.annotators, *data.machines])
    earlier = {one.name: one for one in start.predictor.manifest.questions} if start else {}
    wordings = {rule.name: rule.wording for rule in rules}
    decided = []
    for one, coded, held_out in zip(questions.values(), job.training, fitted.held_out, strict=True):
        before = earlier[one.question] if one.question in inherited else None
        question = Question(
            name=one.question,
            classes=one.classes,
            positive=one.positive,
            ordered=one.ordered,
            label_map=one.label_map or (before.label_map if before else {}),
            population=tuple(coded.population.tolist()),
            wording=wordings.get(one.question, before and before.wording),
            scale=before and before.scale,
            trial=tried(held_out),
        )
        decided.append(_with_rules(question, held_out, targets.get(one.question), settings))
    predictor = Predictor(
        _manifest(split, job, fitted, decided),
        fitted.backend,
        seen_texts(split.training, split.validation),
        settings.hardware,
        out_of_fold=_out_of_fold(fitted, split),
    )
    if start:
        predictor = with_absent_annotators_kept(predictor, start.predictor, job.training, inherited)
    predictor = _only_tested(predictor)
    _report_training(predictor.manifest, targets)
    return job, predictor, [one for one in fitted.rehearsed if one.question in predictor.names]


def _with_rules(
    question: Question, held_out: HeldOut, target: Target | None, settings: Settings
) -> Question:
    on_votes = None if held_out.on_votes is None else question.on_scale(held_out.on_votes)
    held_out = HeldOut(held_out.data, question.on_scale(held_out.on_items), on_votes)
    return question.decided_by(decide(held_out, target, tuned=settings.decision == "macro_f1"))


def _only_tested(predictor: Predictor) -> Predictor:
    untested = [one.name for one in predictor.manifest.questions if one.trial is None]
    problem = (
        f"The held-out texts do not have two classes of {listed(untested)}, so what was learnt "
        "cannot be tested. Label more texts, or change the splits."
    )
    if len(untested) == len(predictor.names):
        raise AnnoBERTError(problem)
    if untested:
        console.warn(f"{problem} It is not saved.")
    return predictor.only(*(name for name in predictor.names if name not in untested))


def _out_of_fold(fitted: Fitted, split: Split) -> OutOfFold | None:
    if not split.folds:
        return None
    # Any dev items come after the folds'.
    count, data = sum(fold.sum() for fold in split.folds), fitted.held_out[0].data
    answers = tuple(one.on_items[:count] for one in fitted.held_out)
    return OutOfFold(fingerprints(data.texts, data.contexts)[:count], answers)


def _manifest(split: Split, job: FitJob, fitted: Fitted, questions: list[Question]) -> Manifest:
    settings, annotators = job.settings, job.training[0].annotators
    groups = (job.start.manifest.groups if job.start else {}) | split.pool.groups
    groups = {name: sorted(set(ids) & set(annotators)) for name, ids in groups.items()}
    machines = {*split.pool.machines, *(job.start.manifest.machines if job.start else ())}
    encoder = Path(settings.encoder).expanduser()
    # A saved model names no path outside itself.
    names = {"encoder": encoder.resolve().name} if encoder.is_dir() else {}
    names |= {"word_vectors": Path(settings.word_vectors).name} if settings.word_vectors else {}
    return Manifest(
        settings=settings.model_copy(update=names),
        questions=tuple(questions),
        annotators=tuple(annotators),
        machines=tuple(name for name in annotators if name in machines),
        groups={name: members for name, members in groups.items() if members},
        uses_context="context" in split.pool.items,
        attributes=job.design.values if job.design else {},
        decision_question=job.decision_question,
        kept_share=fitted.kept_share,
        folds=len(split.folds) or 1,
        training_items=len(job.training[0].texts),
        best_epoch=fitted.best_epoch,
        history=fitted.history,
    )


def _report_training(manifest: Manifest, targets: Mapping[str, Target]) -> None:
    if len(manifest.history) > 1 and manifest.folds == 1:
        console.note(f"Kept epoch {manifest.best_epoch}.")
    if manifest.kept_share < 1:
        console.note(
            f"Kept {manifest.kept_share:.0%} of the change from {manifest.settings.start}, which "
            "is as much as the held-out votes justify."
        )
    for question in manifest.questions:
        prefix = f"{quoted(question.name)}: " if len(manifest.questions) > 1 else ""
        say_what_was_learnt(question, prefix)
        target = targets.get(question.name)
        if target and (warning := shortfall(target, np.array(question.validation_table))):
            console.warn(prefix + warning)


def _say_how_to_serve(manifest: Manifest) -> None:
    decision, general = manifest.decision_question, served_names(manifest).get(TOXICITY)
    if decision and general and general.question != decision and TOXICITY not in manifest.served_as:
        console.note(
            f"Your decisions trained {quoted(decision)}, and {TOXICITY} is still answered by "
            f"{quoted(general.question)}. For your bot to follow your decisions, add "
            f"{option('serve_as', [f'{TOXICITY}={decision}'])}, once."
        )
