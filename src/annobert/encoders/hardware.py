"""Choosing the device and the number format."""

import torch

from annobert import processes
from annobert.errors import AnnoBERTError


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
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
