"""The whole of `fast` on Guest, against a plain Trainer and against the published recipe.

python benchmarks/training_whole.py GUEST_FOLDER MODEL_TO_WRITE

Ours is run from start to finish. The other two are extrapolated from timed steps, and are not
charged for loading, validating or saving.
"""

import math
import sys
import tempfile
import time

import numpy as np
import torch
import transformers
from timing import memory_gib, quiet, seconds
from training_step import published_step

import annobert
from annobert.core.fit_job import FitJob
from annobert.core.model import predictor_of
from annobert.data.coded import Coded
from annobert.models.annobert.fit import make_task
from annobert.networks.hardware import uses_bf16
from annobert.training.splitting import partition

TRAINER_STEPS = 20


def trainer_seconds(data: Coded, settings: annobert.Settings, epochs: int) -> float:
    """Trainer's defaults, with our batch size, length and number format."""
    transformers.logging.set_verbosity_error()
    tokenizer = transformers.AutoTokenizer.from_pretrained(settings.encoder)
    rows = [
        {**tokenizer(text, truncation=True, max_length=settings.max_tokens), "labels": gold}
        for text, gold in zip(data.texts, data.gold.tolist(), strict=True)
    ]
    ends = []

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, *_, **__) -> None:
            ends.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as scratch:
        options = transformers.TrainingArguments(
            scratch,
            per_device_train_batch_size=settings.batch_size,
            max_steps=1 + TRAINER_STEPS,
            bf16=uses_bf16(torch.device("cpu"), "auto"),
            use_cpu=True,
            save_strategy="no",
            disable_tqdm=True,
        )
        transformers.Trainer(
            transformers.AutoModelForSequenceClassification.from_pretrained(settings.encoder),
            options,
            train_dataset=rows,
            processing_class=tokenizer,
            callbacks=[Clock()],
        ).train()
    return np.diff(ends).mean() * epochs * math.ceil(len(rows) / settings.batch_size)


def published_seconds(data: Coded) -> float:
    settings = annobert.Settings(preset="paper", device="cpu", ctr_iterations=1)
    task = make_task(FitJob([data], [data], settings))
    step, batch = published_step(task, settings), np.arange(settings.batch_size)
    step(batch[:2])
    steps = settings.epochs * math.ceil(len(task.inputs) / settings.batch_size)
    return steps * seconds(lambda: step(batch))


def main(guest: str, out: str) -> None:
    data, settings = annobert.read(guest), annobert.Settings(device="cpu")
    ours = seconds(lambda: annobert.train(data, config=settings, out=out))
    print(f"fast: {ours:.0f} s, peak memory {memory_gib():.2f} GiB")
    epochs = len(predictor_of(annobert.load(out)).manifest.history)
    training = Coded(partition(data, settings).training)
    for name, theirs in (
        (f"Trainer, {epochs} epochs", trainer_seconds(training, settings, epochs)),
        ("published recipe", published_seconds(training)),
    ):
        print(f"{name}: {theirs:.0f} s, ratio {theirs / ours:.1f}")


if __name__ == "__main__":
    quiet()
    main(*sys.argv[1:])
