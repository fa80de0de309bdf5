"""What the PyTorch back ends share: running the encoder over texts, and storing weights."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from annobert.networks.encoder import Encoder
from annobert.networks.hardware import sole_use
from annobert.support import console
from annobert.support.arrays import Ints
from annobert.support.files import WEIGHTS_FILE
from annobert.text.batching import TOKENS_IN_A_BATCH, prediction_batches
from annobert.text.tokens import Tokens

_TOKENS_BY_DEVICE = {"cuda": 2**15, "mps": 2**13}


def token_states(
    encoder: Encoder, inputs: Sequence[Tokens], mixed_precision: str
) -> Iterator[tuple[Ints, Tensor, Tensor]]:
    """For each batch: the inputs' positions, their tokens' states in fp32, and their segments."""
    device = encoder.model.device
    budget = _TOKENS_BY_DEVICE.get(device.type, TOKENS_IN_A_BATCH)
    # fp16 has three more bits than bf16, and prediction has no gradient to overflow.
    is_half = device.type == "cuda" and mixed_precision != "off"
    with sole_use(device), console.progress("Reading texts", len(inputs), "texts") as bar:
        for rows in prediction_batches([len(tokens.ids) for tokens in inputs], budget):
            ids, segments = encoder.tensors(encoder.text.pad([inputs[row] for row in rows]))
            with torch.autocast("cuda", torch.float16) if is_half else nullcontext():
                states = encoder(ids, segments)
            yield rows, states.float(), segments
            bar.update(len(rows))


def write_network(network: nn.Module, encoder: Encoder, folder: Path) -> None:
    encoder.write_files(folder)
    write_weights(network, folder)


def write_weights(network: nn.Module, folder: Path) -> None:
    weights = {
        name: tensor.detach().to("cpu", torch.float32).contiguous()
        for name, tensor in network.state_dict().items()
    }
    save_file(weights, folder / WEIGHTS_FILE)
