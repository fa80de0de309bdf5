"""From a Dataset and settings to a Model: split, fit, decide and save."""

import hashlib
import shutil
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from annobert import console, processes
from annobert.data.coded import code_questions
from annobert.data.dataset import Dataset, each_question, only_question
from annobert.data.label_words import label_words
from annobert.data.splits import seen_texts
from annobert.decision.choosing import decide
from annobert.decision.targets import find_targets
from annobert.extras import require_extra
from annobert.files import PathLike, refuse_input_as_output
from annobert.fitting.job import FitJob, Fitted
from annobert.inference.manifest import Manifest, Question
from annobert.inference.model import Model
from annobert.inference.predictor import Predictor
from annobert.inference.storage import check_model_output, write_model
from annobert.io.reading import as_dataset
from annobert.registry import part_of
from annobert.settings import Config, Hardware, Settings, ignored_settings, resolve_settings
from annobert.training.splitting import partition
from annobert.training.summary import report_training
from annobert.wording import setting


def train_from_keywords(
    data: Any,
    *,
    config: Config = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    **keywords: Any,
) -> Model:
    settings = resolve_settings(config, keywords)
    if ignored := ignored_settings(settings):
        names = ", ".join(map(setting, ignored))
        warnings.warn(f"The {settings.model} model ignores {names}.", stacklevel=3)
    return train_model(data, settings, out, overwrite=overwrite)


def train_model(
    data: Any, settings: Settings, out: PathLike | None, *, overwrite: bool = False
) -> Model:
    # The main process may have saved its model by the time that another gets here.
    may_exist = overwrite or not processes.is_main()
    target = None if out is None else check_model_output(out, overwrite=may_exist)
    if target:
        refuse_input_as_output(target, [settings.encoder])
    data = as_dataset(data)
    if not settings.kind.takes_several_questions:
        only_question(data, f"The {settings.model} model")
    training, validation = partition(data, settings)
    questions = {one.question: one for one in each_question(training)}
    targets = find_targets(questions, precision=settings.precision, recall=settings.recall)

    annotators = training.annotators
    job = FitJob(
        code_questions(training, annotators), code_questions(validation, annotators), settings
    )
    job = replace(job, checkpoints=target and _checkpoint_folder(target, job))
    fitted = _fit(job)

    decided = []
    for one, coded, held_out in zip(questions.values(), job.training, fitted.held_out, strict=True):
        decision = decide(
            held_out, targets.get(one.question), tuned=settings.decision == "macro_f1"
        )
        decided.append(
            Question(
                name=one.question,
                classes=one.classes,
                positive=one.positive,
                ordered=one.ordered,
                label_map=one.label_map,
                population=tuple(coded.voters.tolist()),
                rule=decision.rule,
                vote_rule=decision.vote_rule,
                validation_table=decision.table.tolist(),
            )
        )
    predictor = Predictor(
        _manifest(training, settings, fitted, decided),
        fitted.backend,
        seen_texts(training, validation),
        Hardware(device=settings.device, mixed_precision=settings.mixed_precision),
    )
    report_training(predictor.manifest, targets)
    if target and job.checkpoints and processes.is_main():
        write_model(predictor, target, overwrite=overwrite)
        shutil.rmtree(job.checkpoints, ignore_errors=True)
        with suppress(OSError):  # Another run's checkpoint may still be there.
            job.checkpoints.parent.rmdir()
    return Model(predictor)


def _fit(job: FitJob) -> Fitted:
    settings = job.settings
    if "label_words" in settings.kind.uses:  # Refuses bad ones before the long work.
        for coded in job.training:
            label_words(coded.classes, coded.positive, settings)
    if settings.kind.needs_torch:
        require_extra("train")
    return part_of(settings.model, "training").fit(job)


def _checkpoint_folder(target: Path, job: FitJob) -> Path:
    """In `<out>.checkpoint/`, under a hash of the data and the settings."""
    digest = hashlib.sha256(job.settings.model_dump_json(exclude={"checkpoint_seconds"}).encode())
    for coded in (*job.training, *job.validation):
        digest.update(coded.digest())
    folder = target.with_name(target.name + ".checkpoint") / digest.hexdigest()[:16]
    if folder.parent.is_dir() and not folder.exists() and any(folder.parent.iterdir()):
        console.note(f"{folder.parent} is from other data or settings. Starting afresh.")
    return folder


def _manifest(
    training: Dataset, settings: Settings, fitted: Fitted, questions: list[Question]
) -> Manifest:
    annotators = training.annotators
    groups = {name: sorted(set(ids) & set(annotators)) for name, ids in training.groups.items()}
    encoder = Path(settings.encoder).expanduser()
    # A saved model names no path outside itself.
    names = {"encoder": encoder.resolve().name} if encoder.is_dir() else {}
    names |= {"word_vectors": Path(settings.word_vectors).name} if settings.word_vectors else {}
    return Manifest(
        settings=settings.model_copy(update=names),
        questions=tuple(questions),
        annotators=tuple(annotators),
        groups={name: members for name, members in groups.items() if members},
        uses_context="context" in training.items,
        training_items=len(training.items),
        best_epoch=fitted.best_epoch,
        history=fitted.history,
    )
