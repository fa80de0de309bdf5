"""The fitting step: one run, or one for each fold."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from annobert.annotators.attribute_effects import design_of
from annobert.core.fit_job import FitJob, Fitted
from annobert.core.thresholds import pooled
from annobert.data.coded import code_questions
from annobert.data.dataset import Dataset, each_question
from annobert.data.label_words import label_words
from annobert.data.rules import WordedRule
from annobert.settings import Settings
from annobert.support import console
from annobert.support.extras import require_extra
from annobert.training.machines import for_validation
from annobert.training.splitting import Split
from annobert.training.start import Start


def fit_split(
    split: Split,
    settings: Settings,
    start: Start | None,
    inherited: frozenset[str],
    target: Path | None,
    rules: Sequence[WordedRule] = (),
) -> tuple[FitJob, Fitted]:
    """The job that the model was fitted to, and the model with all its held-out predictions."""
    if settings.kind.trains_on_torch:
        require_extra("train")
    trainer = settings.kind.fitting()
    joins_folds = bool(split.folds) and hasattr(trainer, "fit_folds")
    training = split.pool if joins_folds else split.training
    annotators = sorted({*training.annotators, *(start.annotators if start else ())})
    design = design_of(training.attributes, annotators) if settings.kind.uses_attributes else None

    # A question with no name of its own, beside a start's named ones, is the team's own standard.
    is_beside = bool(start and start.kept and start.predictor.manifest.main_question)
    decision = next(
        (
            one.question
            for one in each_question(training)
            if one.positive and (one.is_decision or (is_beside and one.question == "label"))
        ),
        None,
    )

    def job_of(own: Dataset, validation: Dataset | None, people: list[str]) -> FitJob:
        return FitJob(
            code_questions(own, people),
            [] if validation is None else code_questions(for_validation(validation), people),
            settings,
            start=start.predictor if start else None,
            design=design if design and design.values and settings.use_annotators else None,
            inherited=inherited,
            decision_question=decision,
            rules={rule.name: rule for rule in rules},
        )

    is_pooled = joins_folds and not split.validates_on_dev
    job = job_of(training, None if is_pooled else split.validation, annotators)
    job = replace(job, checkpoints=target and _checkpoint_folder(target, job))
    if "label_words" in settings.kind.uses:  # Bad ones are refused before the long work.
        for coded in job.training:
            label_words(coded.classes, coded.positive, settings)

    folds = []
    for number, is_held_out in enumerate(split.folds):
        own = split.pool.subset(~is_held_out)
        fold = job_of(
            own, split.pool.subset(is_held_out), annotators if joins_folds else own.annotators
        )
        folder = job.checkpoints and job.checkpoints / f"fold-{number}"
        folds.append(replace(fold, checkpoints=folder, is_fold=True))
    if joins_folds:
        return job, trainer.fit_folds(job, folds)
    parts = []
    for number, fold in enumerate(folds, 1):
        console.note(f"Fold {number} of {len(folds)}.")
        parts.append(trainer.fit(fold).held_out)
    fitted = trainer.fit(job)
    if folds:
        parts += [fitted.held_out] if split.validates_on_dev else []
        fitted = replace(fitted, held_out=[pooled(own) for own in zip(*parts, strict=True)])
    return job, fitted


def _checkpoint_folder(target: Path, job: FitJob) -> Path:
    """It is in `<out>.checkpoint/`, under a hash of the data, the settings and the start."""
    digest = hashlib.sha256(job.settings.model_dump_json(exclude={"checkpoint_seconds"}).encode())
    for coded in (*job.training, *job.validation):
        digest.update(coded.digest())
    digest.update(job.start.manifest.model_dump_json().encode() if job.start else b"")
    digest.update(repr([sorted(job.inherited), job.decision_question, job.rules]).encode())
    digest.update(job.design.members.tobytes() if job.design else b"")
    folder = target.with_name(target.name + ".checkpoint") / digest.hexdigest()[:16]
    if folder.parent.is_dir() and not folder.exists() and any(folder.parent.iterdir()):
        console.note(f"{folder.parent} is from other data or settings. Starting afresh.")
    return folder
