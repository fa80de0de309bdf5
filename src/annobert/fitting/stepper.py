"""One optimiser step, on the fastest path that the hardware has, in one process or several."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor, nn

from annobert import processes
from annobert.arrays import Ints
from annobert.encoders.cpu_kernels import CpuKernels
from annobert.encoders.hardware import choose_device, seed_generators, uses_bf16
from annobert.errors import AnnoBERTError
from annobert.fitting.task import Task
from annobert.fitting.used_rows import UsedRows
from annobert.settings import Settings
from annobert.wording import setting

_WARM_UP = 0.1


class _Loss(nn.Module):
    """All that trains as one module, which is what Accelerate shares between processes."""

    def __init__(self, task: Task, rows: UsedRows | None) -> None:
        super().__init__()
        self.network, self.rows, self._loss = task.network, rows, task.loss

    def forward(self, batch: Ints, whole: Ints) -> Tensor:
        return self._loss(batch, whole)


class Stepper:
    """A step depends only on the weights, the batch and its number, so a run can resume.

    Several processes divide each batch between them, so they train the model that one would.
    """

    def __init__(self, task: Task, settings: Settings, total_steps: int) -> None:
        self._settings, self._total_steps = settings, total_steps
        self.device = choose_device(settings.device)
        self.bf16 = uses_bf16(self.device, settings.mixed_precision)
        self._accelerator = _accelerator(self.device)
        task.network.to(self.device)
        self.weights = {n: p.data for n, p in task.network.named_parameters() if p.requires_grad}
        groups, self._rows = task.parameter_groups(), None
        if task.words.weight.requires_grad:
            self._rows = UsedRows(task.words, task.inputs, task.text.pad_id)
            groups.append({"params": [self._rows.rows]})
        for group in groups:
            group["params"] = [p for p in group["params"] if p.requires_grad and p.numel()]
        self._loss: nn.Module = _Loss(task, self._rows)
        if processes.count() > 1:
            self._loss = self._accelerator.prepare_model(self._loss, device_placement=False)
        self.optimizer = self._accelerator.prepare_optimizer(
            torch.optim.AdamW(
                groups, lr=settings.learning_rate, weight_decay=settings.weight_decay, fused=True
            )
        )
        self._peak_rates = [group["lr"] for group in self.optimizer.param_groups]

    def start_from(self, steps: int) -> None:
        """Call when `weights` may have been restored."""
        everyones = self._accelerator.gather(torch.tensor([steps], device=self.device))
        if (everyones != steps).any():
            raise AnnoBERTError(
                f"Only some of the machines can see the checkpoint. Put {setting('out')} on "
                "storage that they share, or copy its .checkpoint folder to each."
            )
        if self._rows:
            self._rows.take()

    def step(self, batch: Ints, number: int) -> float:
        settings, rank, count = self._settings, processes.rank(), processes.count()
        seed = int(np.random.SeedSequence([settings.seed, number]).generate_state(count)[rank])
        seed_generators(seed, self.device)
        for group, peak in zip(self.optimizer.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * self._rate(number)

        self._loss.train()
        own = batch[rank::count]
        with (
            torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16),
            CpuKernels(seed) if self.device.type == "cpu" else nullcontext(),
        ):
            # A process with no share of a small batch must still take part in the step.
            loss = self._loss(own if len(own) else batch[:1], batch)
            loss = loss * (len(own) * count / len(batch))
        self._accelerator.backward(loss)
        mean = self._accelerator.reduce(loss.detach(), "mean").item()
        if not np.isfinite(mean):
            raise AnnoBERTError(
                f"Training diverged at step {number + 1}. Lower {setting('learning_rate')}."
            )
        if settings.clip_norm:
            self._accelerator.clip_grad_norm_(self._loss.parameters(), settings.clip_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        if self._rows:
            self._rows.put_back()
        return mean

    def finish(self) -> None:
        if self._rows:
            self._rows.detach()

    def _rate(self, number: int) -> float:
        if self._settings.schedule == "constant":
            return 1.0
        rising = (number + 1) / (_WARM_UP * self._total_steps)
        falling = (self._total_steps - number) / ((1 - _WARM_UP) * self._total_steps)
        return min(rising, falling, 1.0)


def _accelerator(device: torch.device) -> Any:
    """Accelerate fixes its device and precision for the whole process, so those stay with us."""
    if processes.count() == 1:
        return Accelerator(device_placement=False)
    # A batch may name no annotator, and some encoders have weights that nothing reaches.
    sharing = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
    return Accelerator(
        device_placement=False,
        cpu=device.type == "cpu",
        mixed_precision="no",
        kwargs_handlers=[sharing],
    )
