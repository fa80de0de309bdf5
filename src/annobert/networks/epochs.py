"""The training loop: epochs, validation, the best epoch, and checkpoints."""

import math
import time
from collections.abc import Callable

import numpy as np

from annobert import ready
from annobert.core.fit_job import FitJob, Fitted
from annobert.core.thresholds import held_out_scores
from annobert.data.coded import Coded
from annobert.errors import AnnoBERTError, is_out_of_memory, setting
from annobert.networks.checkpoint import Checkpoint, Progress
from annobert.networks.hardware import choose_device, own_random_state, seed_generators
from annobert.networks.stepper import Stepper, Task
from annobert.settings import Settings
from annobert.support import console
from annobert.text.batching import training_batches
from annobert.text.coverage import unseen_characters_warning
from annobert.text.tokens import InputBuilder

_SAMPLE = 1000
_MANY_CUT = 0.1
_STEPS = 400
_EPOCHS = (2, 6)
# A pass takes seven times as long from the large ready model, and a laptop must still finish.
_EPOCHS_FROM_LARGE = (1, 3)
_SCORE_NAMES = {"macro_f1": "macro-F1", "cross_entropy": "cross-entropy", "vote_loss": "vote loss"}


def count_epochs(settings: Settings, steps_in_epoch: int) -> int:
    """A small dataset needs more passes by default, and a large one would overfit in them."""
    bounds = _EPOCHS_FROM_LARGE if settings.start == ready.LARGE else _EPOCHS
    return settings.epochs or int(np.clip(round(_STEPS / steps_in_epoch), *bounds))


def fit_network(
    job: FitJob, make_task: Callable[[FitJob], Task], *, is_first: bool = True
) -> Fitted:
    """The `fit` of any kind that has a Task. The caller's random state is left as it was."""
    settings, device = job.settings, choose_device(job.settings.device)
    with own_random_state(device):
        seed_generators(settings.seed, device)
        try:
            task = make_task(job)
            if is_first:
                _warn_of_what_is_not_read(task.text, job.training[0])
            checkpoint = Checkpoint(job.checkpoints) if job.checkpoints else None
            return run_epochs(task, settings, checkpoint, keeps_last_state=job.is_fold)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise AnnoBERTError(
                f"Training ran out of memory on {device.type}. Lower {setting('batch_size')} or "
                f"{setting('max_tokens')}, raise {setting('frozen_share')}, or free some memory."
            ) from error


def _warn_of_what_is_not_read(inputs: InputBuilder, data: Coded) -> None:
    settings = inputs.settings
    texts = [text if text.isascii() else inputs.cleaned(text) for text in data.texts]
    if warning := unseen_characters_warning(texts, inputs.tokenizer, settings.encoder):
        console.warn(warning)
    if any(data.contexts) and settings.heeds("context_tokens"):
        sample = inputs.segments(data.texts[:_SAMPLE], data.contexts[:_SAMPLE])
        cut = np.mean([len(context) > inputs.context_room(len(text)) for text, context in sample])
        if cut > _MANY_CUT:
            console.warn(
                f"{cut:.0%} of the contexts are too long, and only their ends are read. To read "
                f"more, raise {setting('context_tokens')} and {setting('max_tokens')}."
            )


def run_epochs(
    task: Task, settings: Settings, checkpoint: Checkpoint | None, *, keeps_last_state: bool = False
) -> Fitted:
    """Train, and leave the network with the weights of its best epoch."""
    steps_in_epoch = math.ceil(len(task.instances(0)) / settings.batch_size)
    epochs = count_epochs(settings, steps_in_epoch)
    total = steps_in_epoch * epochs
    stepper = Stepper(task, settings, total)
    weights = stepper.weights
    progress = checkpoint.restore(weights, stepper.optimizer) if checkpoint else Progress()
    stepper.start_from(progress.steps)
    start = f"Resuming at step {progress.steps:,} of" if progress.steps else "Training for"
    console.note(
        f"{start} {total:,} steps on {stepper.device.type} in {'bf16' if stepper.bf16 else 'fp32'}."
    )

    latest = None
    saved_at = time.monotonic()
    with console.progress("Training", total, "steps", progress.steps) as bar:
        for epoch in range(len(progress.history), epochs):
            random = np.random.default_rng([settings.seed, epoch])
            batches = training_batches(
                task.instances(epoch), task.lengths, settings.batch_size, random
            )
            for batch in batches[progress.steps - epoch * steps_in_epoch :]:
                progress.epoch_loss += stepper.step(batch, progress.steps) / steps_in_epoch
                progress.steps += 1
                bar.update()
                if checkpoint and time.monotonic() - saved_at >= settings.checkpoint_seconds:
                    checkpoint.save(progress, weights, stepper.optimizer)
                    saved_at = time.monotonic()
            latest = task.validate()
            scores = held_out_scores(latest[1], tuned=settings.decision == "macro_f1")
            _record_epoch(progress, scores, task.judged_by)
            if progress.best_epoch == epoch + 1:
                progress.best_weights = {n: w.to("cpu", copy=True) for n, w in weights.items()}
            if checkpoint and (epoch + 1 < epochs or keeps_last_state):
                checkpoint.save(progress, weights, stepper.optimizer)
                saved_at = time.monotonic()
            _report_epoch(progress, epochs)

    if latest is None or progress.best_epoch < epochs:
        for name, value in progress.best_weights.items():
            weights[name].copy_(value)
        latest = task.validate()
    return Fitted(*latest, progress.best_epoch, progress.history)


def _record_epoch(progress: Progress, scores: dict[str, float], judged_by: str) -> None:
    progress.history.append({"training_loss": progress.epoch_loss, **scores})
    progress.epoch_loss = 0.0
    sign = -1 if judged_by == "macro_f1" else 1
    # Macro-F1 often ties while the rare class is still unlearnt.
    ranks = [(sign * epoch[judged_by], epoch["cross_entropy"]) for epoch in progress.history]
    progress.best_epoch = ranks.index(min(ranks)) + 1


def _report_epoch(progress: Progress, epochs: int) -> None:
    last = progress.history[-1]
    scores = ", ".join(
        f"{said} {last[name]:.3f}" for name, said in _SCORE_NAMES.items() if name in last
    )
    console.note(
        f"Epoch {len(progress.history)} of {epochs}: training loss {last['training_loss']:.3f}; "
        f"validation {scores}."
    )
