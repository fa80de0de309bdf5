"""Dropout and attention for training on a CPU, where PyTorch's own are slow.

Its dropout draws a float for each element in turn, and the backward pass of its fused attention
takes a third of a bf16 step.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LEVELS = 2**16


class CpuKernels(TorchFunctionMode):
    """While active, these stand in for PyTorch's in any network. A rate is exact to 1 in 65,536."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._bits = np.random.SFC64(seed)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is functional.dropout:
            func = self._dropout
        elif func is functional.scaled_dot_product_attention and _is_plain(**(kwargs or {})):
            func = self._attention
        return func(*args, **(kwargs or {}))

    def _dropout(
        self, values: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
    ) -> Tensor:
        if not training or p == 0:
            return values
        size, dropped = values.numel(), min(round(p * _LEVELS), _LEVELS - 1)
        draws = self._bits.random_raw(-(-size // 4)).view(np.uint16)[:size]
        keep = torch.from_numpy((draws >= dropped).view(np.uint8)).view(values.shape)
        return _Masked.apply(values, keep, _LEVELS / (_LEVELS - dropped))

    def _attention(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        dropout_p: float = 0.0,
        scale: float | None = None,
        **_: Any,
    ) -> Tensor:
        query = query.contiguous() * (query.shape[-1] ** -0.5 if scale is None else scale)
        scores = query @ key.contiguous().transpose(-1, -2)
        if attn_mask is not None:
            if attn_mask.dtype == torch.bool:
                attn_mask = torch.where(attn_mask, 0.0, -1e30)
            scores.add_(attn_mask.to(scores.dtype))
        return self._dropout(scores.softmax(dim=-1), dropout_p) @ value


def _is_plain(is_causal: bool = False, enable_gqa: bool = False, **_: Any) -> bool:
    return not is_causal and not enable_gqa


class _Masked(torch.autograd.Function):
    """Keeps its mask as bytes until the backward pass, a quarter of the memory of floats."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, keep: Tensor, scale: float) -> Tensor:
        ctx.keep, ctx.scale = keep, scale
        return keep.to(values.dtype).mul_(values).mul_(scale)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.keep.to(gradient.dtype).mul_(gradient).mul_(ctx.scale), None, None
