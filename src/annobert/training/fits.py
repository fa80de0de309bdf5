"""The fitting step: one run, or one for each fold."""

import hashlib
from dataclasses import replace
from pathlib import Path

from annobert import console
from annobert.annotators.attribute_effects import design_of
from annobert.data.coded import code_questions
from annobert.data.dataset import Dataset
from annobert.data.label_words import label_words
from annobert.decision.choosing import pooled
from annobert.extras import require_extra
from annobert.fitting.job import FitJob, Fitted
from annobert.inference.predictor import Predictor
from annobert.registry import part_of
from annobert.settings import Settings
from annobert.training.splitting import Split
from annobert.training.starts import kept_annotators


def fit_split(
    split: Split, settings: Settings, start: Predictor | None, target: Path | None
) -> tuple[FitJob, Fitted]:
    """The job that the model was fitted to, and the model with all its held-out predictions."""
    if settings.kind.needs_torch:
        require_extra("train")
    trainer = part_of(settings.model, "training")
    joins_folds = bool(split.folds) and hasattr(trainer, "fit_folds")
    training = split.pool if joins_folds else split.training
    annotators = sorted({*training.annotators, *kept_annotators(start)})
    design = design_of(training.attributes, annotators) if settings.kind.uses_attributes else None

    def job_of(own: Dataset, validation: Dataset | None, people: list[str]) -> FitJob:
        held_out = [] if validation is None else code_questions(validation, people)
        with_values = design if design and design.values and settings.use_annotators else None
        return FitJob(code_questions(own, people), held_out, settings, None, start, with_values)

    is_pooled = joins_folds and not split.validates_on_dev
    job = job_of(training, None if is_pooled else split.validation, annotators)
    job = replace(job, checkpoints=target and _checkpoint_folder(target, job))
    if "label_words" in settings.kind.uses:  # Refuses bad ones before the long work.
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
    """In `<out>.checkpoint/`, under a hash of the data, the settings and the start."""
    digest = hashlib.sha256(job.settings.model_dump_json(exclude={"checkpoint_seconds"}).encode())
    for coded in (*job.training, *job.validation):
        digest.update(coded.digest())
    digest.update(job.start.manifest.model_dump_json().encode() if job.start else b"")
    digest.update(job.design.members.tobytes() if job.design else b"")
    folder = target.with_name(target.name + ".checkpoint") / digest.hexdigest()[:16]
    if folder.parent.is_dir() and not folder.exists() and any(folder.parent.iterdir()):
        console.note(f"{folder.parent} is from other data or settings. Starting afresh.")
    return folder
