"""What the PyTorch back ends share: running the encoder over texts, and storing weights."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from annobert import console
from annobert.arrays import Ints
from annobert.encoders.batching import TOKENS_IN_A_BATCH, prediction_batches
from annobert.encoders.encoder import Encoder
from annobert.encoders.hardware import uses_bf16
from annobert.encoders.packed import PackedEncoder, can_pack
from annobert.encoders.tokens import ENCODER_FOLDER, Tokens
from annobert.files import WEIGHTS_FILE

_TOKENS_BY_DEVICE = {"cuda": 2**15, "mps": 2**13}
# The texts' positions, their tokens' states in float32, and the tokens' segments.
States = tuple[Ints, Tensor, Tensor]


class EncoderRunner:
    """Runs an encoder whose weights will not change again.

    On a CPU, bf16 is used only without padding, where a text's answer is the same in any batch.
    """

    def __init__(self, encoder: Encoder, mixed_precision: str) -> None:
        self._encoder, self._mixed_precision = encoder, mixed_precision

    @cached_property
    def _packed(self) -> PackedEncoder | None:
        model = self._encoder.model
        if model.device.type != "cpu" or not can_pack(model):
            return None
        # Training can emulate bf16 on any CPU, and these kernels cannot.
        return PackedEncoder(
            model, bf16=self._mixed_precision != "off" and uses_bf16(model.device, "auto")
        )

    def states(self, inputs: Sequence[Tokens]) -> Iterator[States]:
        budget = _TOKENS_BY_DEVICE.get(self._encoder.model.device.type, TOKENS_IN_A_BATCH)
        with console.progress("Reading texts", len(inputs), "texts") as bar:
            for rows in prediction_batches([len(tokens.ids) for tokens in inputs], budget):
                yield from self._run(rows, [inputs[row] for row in rows])
                bar.update(len(rows))

    def _run(self, rows: Ints, inputs: list[Tokens]) -> Iterator[States]:
        encoder = self._encoder
        ids, segments = encoder.tensors(encoder.text.pad(inputs))
        if self._packed is None:
            is_half = ids.device.type == "cuda" and self._mixed_precision != "off"
            # fp16 has three more bits than bf16, and prediction has no gradient to overflow.
            with torch.autocast("cuda", torch.float16) if is_half else nullcontext():
                states = encoder(ids, segments)
            yield rows, states.float(), segments
            return
        runs = self._packed(inputs)
        for states, end in zip(runs, np.cumsum([len(run) for run in runs]), strict=True):
            among = slice(end - len(states), end)
            yield rows[among], states, segments[among, : states.shape[1]]


def write_network(network: nn.Module, encoder: Encoder, folder: Path) -> None:
    encoder.write_files(folder / ENCODER_FOLDER)
    write_weights(network, folder)


def write_weights(network: nn.Module, folder: Path) -> None:
    weights = {
        name: tensor.detach().to("cpu", torch.float32).contiguous()
        for name, tensor in network.state_dict().items()
    }
    save_file(weights, folder / WEIGHTS_FILE)
