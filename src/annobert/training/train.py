"""`annobert.train`: from a Dataset and settings to a Model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from annobert import console, processes
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset
from annobert.data.label_words import label_words
from annobert.decision.choosing import Outcome, validate
from annobert.encoders.coverage import unseen_characters_warning
from annobert.extras import require_extra
from annobert.files import PathLike
from annobert.inference.card import describe_rule, describe_validation
from annobert.inference.manifest import Manifest
from annobert.inference.model import Model
from annobert.inference.saving import check_model_output
from annobert.io.reading import as_dataset
from annobert.settings import Config, Settings, resolve_settings
from annobert.stats import metrics
from annobert.training.splitting import partition, seen_texts

if TYPE_CHECKING:
    from annobert.fitting.checkpoint import Checkpoint


def train(
    data: Any,
    *,
    config: Config = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Model:
    """Train a model. Any field of `Settings` is a keyword, and overrides `config`.

    With `out`, the model is saved there, and a run that was stopped carries on from its last
    checkpoint when it is called again with the same data and settings.
    """
    chosen = resolve_settings(config, settings)
    # The main process may have saved its model by the time that another gets here.
    may_exist = overwrite or not processes.is_main()
    target = None if out is None else check_model_output(out, overwrite=may_exist)
    training, validation = partition(as_dataset(data), chosen)
    coded = Coded(training)
    label_words(coded.classes, coded.positive, chosen)  # Refuses bad ones before the long work.
    held_out = Coded(validation, coded.annotators)
    if chosen.model == "tfidf":
        outcome, checkpoint = _fit_tfidf(coded, held_out, chosen), None
    else:
        outcome, checkpoint = _fit_network(coded, held_out, chosen, target)

    manifest = _manifest(training, chosen, outcome)
    model = Model(manifest, outcome.backend, seen_texts(training, validation))
    _report(manifest, outcome)
    if target and processes.is_main():
        model.save(target, overwrite=overwrite)
        if checkpoint:
            checkpoint.remove()
    return model


def _fit_tfidf(data: Coded, held_out: Coded, settings: Settings) -> Outcome:
    from annobert.models.tfidf.backend import TfidfBackend
    from annobert.models.tfidf.classifier import Tfidf

    model = Tfidf.fit(data, held_out)
    validation = validate(held_out, settings, model.probabilities(held_out.texts))
    return Outcome(TfidfBackend(model), validation, best_epoch=1, history=[validation.scores])


def _fit_network(
    data: Coded, held_out: Coded, settings: Settings, target: Path | None
) -> tuple[Outcome, "Checkpoint | None"]:
    require_extra("train")
    import torch

    from annobert.encoders.hardware import choose_device
    from annobert.fitting.checkpoint import Checkpoint
    from annobert.fitting.loop import fit
    from annobert.training.tasks import make_task

    choose_device(settings.device)
    checkpoint = None if target is None else Checkpoint(target, settings, data, held_out)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        task = make_task(data, held_out, settings)
        if settings.cleaning != "paper" and (
            warning := unseen_characters_warning(data.texts, task.text.tokenizer, settings.encoder)
        ):
            console.warn(warning)
        return fit(task, settings, checkpoint), checkpoint


def _manifest(training: Dataset, settings: Settings, outcome: Outcome) -> Manifest:
    annotators = training.annotators
    groups = {name: sorted(set(ids) & set(annotators)) for name, ids in training.groups.items()}
    encoder = Path(settings.encoder).expanduser()
    # A saved model names no path outside itself.
    names = {"encoder": encoder.resolve().name} if encoder.is_dir() else {}
    names |= {"word_vectors": Path(settings.word_vectors).name} if settings.word_vectors else {}
    return Manifest(
        settings=settings.model_copy(update=names),
        classes=training.classes,
        positive=training.positive,
        ordered=training.ordered,
        label_map=training.label_map,
        annotators=tuple(annotators),
        population=tuple(range(len(annotators))),
        groups={name: members for name, members in groups.items() if members},
        uses_context="context" in training.items,
        rule=outcome.validation.rule,
        vote_rule=outcome.validation.vote_rule,
        training_items=len(training.items),
        validation_table=outcome.validation.table.tolist(),
        best_epoch=outcome.best_epoch,
        history=outcome.history,
    )


def _report(manifest: Manifest, outcome: Outcome) -> None:
    kept = f"Kept epoch {outcome.best_epoch}. " if len(outcome.history) > 1 else ""
    console.note(kept + describe_rule(manifest.rule, manifest.positive))
    for line in describe_validation(manifest):
        console.note(line)
    reached = metrics.headline(outcome.validation.table, manifest.positive_index)
    for name, score in (("precision", "precision"), ("recall", "sensitivity")):
        wanted = getattr(manifest.settings, name)
        if wanted is not None and not reached[score] >= wanted:
            console.warn(
                f"No threshold gives a {name} of {wanted:g} on the validation items. "
                "The one that comes nearest was kept."
            )
