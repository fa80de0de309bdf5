"""From a Dataset and settings to a Model: split, fit, decide and save."""

import shutil
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from annobert import processes
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, each_question, only_question
from annobert.data.splits import fingerprints, seen_texts
from annobert.decision.choosing import HeldOut, decide
from annobert.decision.targets import Target, find_targets
from annobert.files import PathLike, refuse_input_as_output
from annobert.fitting.job import FitJob, Fitted
from annobert.inference.manifest import Manifest, Question
from annobert.inference.model import Model
from annobert.inference.predictor import OutOfFold, Predictor
from annobert.inference.storage import check_model_output, write_model
from annobert.io.reading import as_dataset
from annobert.settings import Config, Hardware, Settings, ignored_settings, resolve_settings
from annobert.training.fits import fit_split
from annobert.training.splitting import Split, partition
from annobert.training.starts import open_start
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
    start = keywords.pop("start") if isinstance(keywords.get("start"), Model) else None
    settings = resolve_settings(config, keywords)
    ignored = ignored_settings(settings) + ["start"] * (bool(start) and not settings.heeds("start"))
    if ignored:
        names = ", ".join(map(setting, ignored))
        warnings.warn(f"The {settings.model} model ignores {names}.", stacklevel=3)
    return train_model(data, settings, out, overwrite=overwrite, start_model=start)


def train_model(
    data: Any,
    settings: Settings,
    out: PathLike | None,
    *,
    overwrite: bool = False,
    start_model: Model | None = None,
) -> Model:
    # The main process may have saved its model by the time that another gets here.
    may_exist = overwrite or not processes.is_main()
    target = None if out is None else check_model_output(out, overwrite=may_exist)
    if target:
        refuse_input_as_output(target, [settings.encoder, settings.start])
    data = as_dataset(data)
    if not settings.kind.takes_several_questions:
        only_question(data, f"The {settings.model} model")
    start, settings = open_start(settings, start_model)
    split = partition(data, settings, start.seen if start else None)
    questions = {one.question: one for one in each_question(split.pool)}
    targets = find_targets(questions, precision=settings.precision, recall=settings.recall)

    job, fitted = fit_split(split, settings, start, target)
    decided = [
        _decided(one, coded, held_out, targets.get(one.question), settings)
        for one, coded, held_out in zip(
            questions.values(), job.training, fitted.held_out, strict=True
        )
    ]
    seen = seen_texts(split.training, split.validation)
    predictor = Predictor(
        _manifest(split, job, fitted, decided),
        fitted.backend,
        np.union1d(seen, start.seen) if start else seen,
        Hardware(device=settings.device, mixed_precision=settings.mixed_precision),
        out_of_fold=_out_of_fold(fitted, split),
    )
    report_training(predictor.manifest, targets)
    if target and job.checkpoints and processes.is_main():
        write_model(predictor, target, overwrite=overwrite)
        shutil.rmtree(job.checkpoints, ignore_errors=True)
        with suppress(OSError):  # Another run's checkpoint may still be there.
            job.checkpoints.parent.rmdir()
    return Model(predictor)


def _decided(
    data: Dataset, coded: Coded, held_out: HeldOut, target: Target | None, settings: Settings
) -> Question:
    decision = decide(held_out, target, tuned=settings.decision == "macro_f1")
    return Question(
        name=data.question,
        classes=data.classes,
        positive=data.positive,
        ordered=data.ordered,
        label_map=data.label_map,
        population=tuple(coded.voters.tolist()),
        rule=decision.rule,
        vote_rule=decision.vote_rule,
        validation_table=decision.table.tolist(),
    )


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
    encoder = Path(settings.encoder).expanduser()
    # A saved model names no path outside itself.
    names = {"encoder": encoder.resolve().name} if encoder.is_dir() else {}
    names |= {"word_vectors": Path(settings.word_vectors).name} if settings.word_vectors else {}
    return Manifest(
        settings=settings.model_copy(update=names),
        questions=tuple(questions),
        annotators=tuple(annotators),
        groups={name: members for name, members in groups.items() if members},
        uses_context="context" in split.pool.items,
        attributes=job.design.values if job.design else {},
        kept_share=fitted.kept_share,
        folds=len(split.folds) or 1,
        training_items=len(job.training[0].texts),
        best_epoch=fitted.best_epoch,
        history=fitted.history,
    )
