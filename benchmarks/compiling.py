"""Whether torch.compile would pay for itself in a run of `fast` on Guest. It needs a C++ compiler.

python benchmarks/compiling.py GUEST_FOLDER
"""

import sys

import numpy as np
from timing import quiet, seconds

import annobert
from annobert.core.fit_job import FitJob
from annobert.data.coded import Coded
from annobert.models.jury.fit.runs import make_task
from annobert.networks.stepper import Stepper
from annobert.text.batching import training_batches


def main(guest: str) -> None:
    data, settings = Coded(annobert.read(guest)), annobert.Settings(device="cpu")
    task, random = make_task(FitJob([data], [data], settings)), np.random.default_rng(0)
    batches = training_batches(task.instances(0), task.lengths, settings.batch_size, random)[:12]
    stepper = Stepper(task, settings, 1000)

    def steps() -> None:
        for batch in batches:
            stepper.step(batch, 1)

    steps()
    plain = seconds(steps)
    for layer in task.network[0].encoder.model.encoder.layer:
        layer.compile(dynamic=True)
    first, compiled = seconds(steps), seconds(steps)
    print(f"compiling takes as long as {(first - compiled) / plain * len(batches):.0f} steps")
    print(f"a compiled step is {plain / compiled:.2f} times as fast")


if __name__ == "__main__":
    quiet()
    main(*sys.argv[1:])
