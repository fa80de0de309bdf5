"""One optimiser step, in one process or several, and the Task that each network gives it."""

import os
from contextlib import nullcontext
from typing import Any, Protocol

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor, nn

from annobert.core.contract import Backend
from annobert.core.thresholds import HeldOut
from annobert.data.coded import Coded
from annobert.errors import AnnoBERTError, setting
from annobert.networks.hardware import choose_device, seed_generators, uses_bf16
from annobert.settings import Settings
from annobert.support import processes
from annobert.support.arrays import Ints
from annobert.text.batching import runs_by_size
from annobert.text.tokens import InputBuilder


class Task(Protocol):
    """A network with its training instances."""

    network: nn.Module
    text: InputBuilder
    # Tokens in each instance's first window, and in all of them.
    lengths: Ints
    total_lengths: Ints
    # The validation score that picks the epoch: "macro_f1" or "vote_loss".
    judged_by: str

    def instances(self, epoch: int) -> Ints:
        """The instances to read in this epoch: as many in each, and the same on every call."""
        ...

    def parameter_groups(self) -> list[dict[str, Any]]: ...

    def loss(self, batch: Ints, whole: Ints) -> Tensor:
        """`batch` is a part of the `whole` batch, or all of it.

        The parts' losses, weighted by their numbers of instances, must average to the whole's.
        """
        ...

    def validate(self) -> tuple[Backend, list[HeldOut]]:
        """A backend over the current weights, and its predictions on the validation items."""
        ...


def votes_in_share(data: Coded, batch: Ints, whole: Ints) -> float:
    """The divisor of a part's summed vote loss, which is its share of the batch's votes.

    Its own number of votes would give less weight to a vote in a part that has more of them.
    """
    votes = data.vote_weight[data.votes_of_batch(whole)[0]].sum()
    return float(max(votes, 1) * len(batch) / len(whole))


_WARM_UP = 0.1
# A larger batch goes through in pieces whose gradients add up, so long texts take no more memory.
_TOKENS_AT_ONCE = {"cpu": 2**12, "mps": 2**13, "cuda": 2**14}


class _Loss(nn.Module):
    """Wraps all that trains in one module, for Accelerate to share between processes."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.network, self._loss = task.network, task.loss

    def forward(self, batch: Ints, whole: Ints) -> Tensor:
        return self._loss(batch, whole)


class Stepper:
    """A step depends only on the weights, the batch and its number, so a run can resume.

    Several processes divide each batch between them, so they train the model that one would.
    """

    def __init__(self, task: Task, settings: Settings, total_steps: int) -> None:
        self._settings, self._total_steps = settings, total_steps
        self._total_lengths = task.total_lengths
        self.device = choose_device(settings.device)
        self.bf16 = uses_bf16(self.device, settings.mixed_precision)
        self._accelerator = _accelerator(self.device)
        task.network.to(self.device)
        self.weights = {n: p.data for n, p in task.network.named_parameters() if p.requires_grad}
        groups = task.parameter_groups()
        for group in groups:
            group["params"] = [p for p in group["params"] if p.requires_grad and p.numel()]
        self._loss: nn.Module = _Loss(task)
        if processes.count() > 1:
            self._loss = self._accelerator.prepare_model(self._loss, device_placement=False)
        self.optimizer = self._accelerator.prepare_optimizer(
            torch.optim.AdamW(
                groups, lr=settings.learning_rate, weight_decay=settings.weight_decay, fused=True
            )
        )
        self._peak_rates = [group["lr"] for group in self.optimizer.param_groups]

    def start_from(self, steps: int) -> None:
        """Check that every process restored the same checkpoint."""
        everyones = self._accelerator.gather(torch.tensor([steps], device=self.device))
        if (everyones != steps).any():
            raise AnnoBERTError(
                f"Only some of the machines can see the checkpoint. Put {setting('out')} on "
                "storage that they share, or copy its .checkpoint folder to each."
            )

    def step(self, batch: Ints, number: int) -> float:
        settings, rank, count = self._settings, processes.rank(), processes.count()
        seed = int(np.random.SeedSequence([settings.seed, number]).generate_state(count)[rank])
        seed_generators(seed, self.device)
        for group, peak in zip(self.optimizer.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * self._rate(number)

        self._loss.train()
        own = batch[rank::count]
        # A process with no share of a small batch must still take part in the step.
        pieces = self._pieces(own) or [batch[:1]]
        weights = [len(piece) * count / len(batch) if len(own) else 0 for piece in pieces]
        total = torch.zeros((), device=self.device)
        for piece, weight in zip(pieces, weights, strict=True):
            # Processes share their gradients once, after the last piece.
            with nullcontext() if piece is pieces[-1] else self._accelerator.no_sync(self._loss):
                with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
                    loss = self._loss(piece, batch) * weight
                self._accelerator.backward(loss)
            total += loss.detach()
        mean = self._accelerator.reduce(total, "mean").item()
        if not np.isfinite(mean):
            raise AnnoBERTError(
                f"Training diverged at step {number + 1}. Lower {setting('learning_rate')}."
            )
        if settings.clip_norm:
            self._accelerator.clip_grad_norm_(self._loss.parameters(), settings.clip_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return mean

    def _pieces(self, batch: Ints) -> list[Ints]:
        sizes = self._total_lengths[batch].tolist()
        return [batch[run] for run in runs_by_size(sizes, _TOKENS_AT_ONCE[self.device.type])]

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
    if device.type == "cuda" and "LOCAL_RANK" not in os.environ:
        raise AnnoBERTError(
            "WORLD_SIZE is set and LOCAL_RANK is not, so each process would train alone on a part "
            "of the data. Start them with torchrun or `accelerate launch`, or set LOCAL_RANK."
        )
    return Accelerator(
        device_placement=False,
        cpu=device.type == "cpu",
        mixed_precision="no",
        kwargs_handlers=[sharing],
    )
