"""Choosing the device and the number format."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

import torch

from annobert.errors import AnnoBERTError
from annobert.support import processes

Network = TypeVar("Network", bound=torch.nn.Module)
_MPS_LOCK = threading.RLock()


def choose_device(wanted: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if wanted == "auto":
        # Several processes cannot share their work over MPS.
        present["mps"] &= processes.count() == 1
        wanted = next(name for name, is_there in present.items() if is_there)
    if not present.get(wanted):
        usable = ", ".join(name for name, is_there in present.items() if is_there)
        raise AnnoBERTError(f"PyTorch finds no {wanted} device here. Use one of: auto, {usable}.")
    is_one_of_several = wanted == "cuda" and processes.count() > 1
    return torch.device(f"cuda:{processes.local_rank()}" if is_one_of_several else wanted)


def uses_bf16(device: torch.device, wanted: str) -> bool:
    """Without instructions for it, bf16 is emulated and slower than fp32."""
    if wanted != "auto":
        return wanted == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and _cpu_has_bf16()


def _cpu_has_bf16() -> bool:
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    # Older releases have only a private probe.
    return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


@contextmanager
def own_random_state(device: torch.device | None = None) -> Iterator[None]:
    """Put the caller's generators back afterwards: the CPU's, and that of the device in use."""
    if device is None or device.type == "cpu":
        forked = torch.random.fork_rng(devices=[])
    else:
        index = torch.cuda.current_device() if device == torch.device("cuda") else device.index or 0
        forked = torch.random.fork_rng(devices=[index], device_type=device.type)
    with forked:
        yield


def seed_generators(seed: int, device: torch.device) -> None:
    """`torch.manual_seed` would also seed every GPU that is not in use."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


def sole_use(device: torch.device) -> AbstractContextManager[object]:
    """PyTorch can abort if two threads use MPS at once, as a server's reload otherwise would."""
    return _MPS_LOCK if device.type == "mps" else nullcontext()


def to_device(network: Network, device: torch.device) -> Network:
    with sole_use(device):
        return network.to(device)
