"""How long a run will take, from timing a few of its steps."""

import math
import time

import numpy as np

from annobert.core.fit_job import FitJob
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset
from annobert.networks.epochs import count_epochs
from annobert.networks.stepper import Stepper
from annobert.settings import Settings
from annobert.support import console
from annobert.text.batching import training_batches

_SAMPLE_ITEMS = 400
_TIMED_STEPS = 3
# Validation, checkpoints and scoring, as a share of the steps' time.
_OVERHEAD = 0.15


def estimate_seconds(training: Dataset, settings: Settings) -> float:
    size = len(training.items)
    sample = Coded(training.subset(np.random.default_rng(0).permutation(size) < _SAMPLE_ITEMS))
    scale = size / len(sample.texts)
    start = time.perf_counter()
    trainer = settings.kind.fitting()
    job = FitJob([sample], [sample], settings.model_copy(update={"ctr_iterations": 1}))
    if not hasattr(trainer, "make_task"):  # It has no steps to time.
        if len(np.unique(sample.gold[sample.gold >= 0])) > 1:
            trainer.fit(job)
        return (time.perf_counter() - start) * scale

    with console.only_this_bar():
        task = trainer.make_task(job)
    loading = time.perf_counter() - start
    random = np.random.default_rng(0)
    batches = training_batches(task.instances(0), task.lengths, settings.batch_size, random)
    tokens = [task.total_lengths[batch].sum() for batch in batches]
    typical = int(np.abs(np.array(tokens) - np.mean(tokens)).argmin())
    stepper, seconds = Stepper(task, settings, total_steps=100), []
    for number in range(1 + _TIMED_STEPS):
        start = time.perf_counter()
        stepper.step(batches[typical], number)
        seconds.append(time.perf_counter() - start)
    steps_in_epoch = math.ceil(len(task.instances(0)) * scale / settings.batch_size)
    steps = steps_in_epoch * count_epochs(settings, steps_in_epoch)
    return loading + float(np.median(seconds[1:])) * steps * (1 + _OVERHEAD)
