"""A training step of the full-size network, against the same network run as published.

python benchmarks/training_step.py GUEST_FOLDER
"""

import argparse
import copy

import numpy as np
import torch
from timing import memory_gib, quiet, seconds

import annobert
from annobert.core.fit_job import FitJob
from annobert.data.coded import Coded
from annobert.models.annobert.fit import AnnoBERTTask
from annobert.networks.stepper import Stepper
from annobert.text.batching import training_batches


def published_step(task: AnnoBERTTask, settings: annobert.Settings):
    """fp32, padded to 75 tokens, PyTorch's dropout, every token in every layer, plain Adam."""
    network = copy.deepcopy(task.network).train()
    for layer in network.layers:
        layer.register_forward_pre_hook(lambda _, args, kwargs: (args, {}), with_kwargs=True)
    optimizer = torch.optim.Adam(network.parameters(), lr=settings.learning_rate)

    def step(batch: np.ndarray) -> None:
        padded = network.encoder.text.pad([task.inputs[at] for at in batch], settings.max_tokens)
        logits = network(*network.encoder.tensors(padded), [task.panels[at] for at in batch])
        torch.nn.functional.cross_entropy(logits, task.targets[batch]).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def main(guest: str, steps: int) -> None:
    settings = annobert.Settings(preset="paper", label_words="misogynistic,not", device="cpu")
    data = annobert.read(guest)
    coded = Coded(data.subset(data.items["split"] == "train"))
    task = AnnoBERTTask(FitJob([coded], [coded], settings))
    random = np.random.default_rng(0)
    epoch = training_batches(task.instances(0), task.lengths, settings.batch_size, random)
    epoch.sort(key=lambda batch: task.lengths[batch].max())
    # Evenly spaced by length, so that a few batches stand for the epoch.
    batches = [epoch[int((at + 0.5) * len(epoch) / steps)] for at in range(steps)]

    stepper = Stepper(task, settings, len(epoch))
    stepper.step(epoch[-1], 0)
    ours = np.mean([seconds(lambda b=batch: stepper.step(b, 1)) for batch in batches])
    memory = memory_gib()

    step = published_step(task, settings)
    step(batches[0])
    published = np.mean([seconds(lambda b=batch: step(b)) for batch in batches[::4]])

    tokens = np.mean([len(batch) * task.lengths[batch].max() for batch in batches])
    print(f"ours ({'bf16' if stepper.bf16 else 'fp32'}): {ours:.2f} s a step, {tokens:.0f} tokens")
    print(
        f"published: {published:.2f} s a step, {settings.batch_size * settings.max_tokens} tokens"
    )
    print(f"ratio: {published / ours:.2f}; our peak memory: {memory:.1f} GiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("guest")
    parser.add_argument("--steps", type=int, default=6)
    quiet()
    main(**vars(parser.parse_args()))
