"""A reader's weights as NumPy arrays, whole or as their change from a public encoder."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from annobert.core import hub
from annobert.core.manifest import Base
from annobert.models.jury.run.jurors import RANK
from annobert.support.arrays import Floats
from annobert.support.files import CONFIG_FILE, WEIGHTS_FILE
from annobert.text.tokens import InputBuilder, Tokens

ENCODER = "encoder.model."
# For each feature, the slope and the shift that undo int8's rounding on average.
INT8_CORRECTION = "head.int8_correction"
# Where a network has this, its head reads the last states and then those after so many layers.
EARLY_LAYERS = "early_layers"
Arrays = dict[str, Floats]


class Layout(NamedTuple):
    """What a family of encoders calls its weights, and the fields of its config."""

    # Query, key, value, their mix and its norm, then the feed-forward layers and their norm.
    parts: tuple[str, ...]
    layers: str = "encoder.layer"
    depth: str = "num_hidden_layers"
    heads: str = "num_attention_heads"
    activation: str = "hidden_act"
    # Whether the first position's number follows the padding token's id.
    counts_from_padding: bool = False


_FEED_FORWARD = ("intermediate.dense", "output.dense", "output.LayerNorm")
_BERT = Layout(
    (
        *("attention.self.query", "attention.self.key", "attention.self.value"),
        *("attention.output.dense", "attention.output.LayerNorm", *_FEED_FORWARD),
    )
)
_LAYOUTS = {
    "bert": _BERT,
    **dict.fromkeys(
        ("roberta", "xlm-roberta", "camembert"), _BERT._replace(counts_from_padding=True)
    ),
    "mpnet": Layout(
        (*(f"attention.attn.{part}" for part in "qkvo"), "attention.LayerNorm", *_FEED_FORWARD),
        counts_from_padding=True,
    ),
    "distilbert": Layout(
        (
            *(f"attention.{part}_lin" for part in ("q", "k", "v", "out")),
            *("sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
        ),
        *("transformer.layer", "n_layers", "n_heads", "activation"),
    ),
}


def layout_of(config: Mapping[str, Any]) -> Layout | None:
    """None for an encoder that only PyTorch can run from its weights."""
    layout = _LAYOUTS.get(config["model_type"])
    is_absolute = config.get("position_embedding_type", "absolute") == "absolute"
    return layout if layout and is_absolute and config[layout.activation] == "gelu" else None


@dataclass(frozen=True)
class Weights:
    """One network or several, called branches, whose features are joined.

    Questions that training kept from its start stay on the start's branch, and so cannot change.
    A later branch's arrays start "1/", "2/" and so on, and are stored only where they differ from
    the first's, so frozen layers are stored and run once.
    """

    config: dict[str, Any]
    arrays: Arrays

    @classmethod
    def of_branches(cls, config: dict[str, Any], branches: Sequence[Arrays]) -> Self:
        if any(EARLY_LAYERS in branch for branch in branches):
            branches = [with_early_states(config, branch) for branch in branches]
        arrays = dict(branches[0])
        for number, branch in enumerate(branches[1:], 1):
            for name, value in branch.items():
                if name.startswith("head.") or not np.array_equal(value, arrays[name]):
                    arrays[f"{number}/{name}"] = value
        return cls(config, arrays)

    @property
    def classes(self) -> list[int]:
        """How many columns of features each branch gives."""
        count = sum(name.endswith("head.bias") for name in self.arrays)
        biases = (self.arrays[self.stored_name(at, "head.bias")] for at in range(count))
        return [len(bias) // (2 + RANK) for bias in biases]

    def stored_name(self, branch: int, name: str) -> str:
        return own if (own := f"{branch}/{name}") in self.arrays else name

    def branch(self, number: int) -> Arrays:
        names = (name for name in self.arrays if "/" not in name and name != INT8_CORRECTION)
        return {name: self.arrays[self.stored_name(number, name)] for name in names}

    def heads(self) -> tuple[Floats, Floats]:
        """All the branches' weights and biases, by row of features and then by column."""
        branches = [self.branch(at) for at in range(len(self.classes))]
        biases = [one["head.bias"].reshape(2 + RANK, -1) for one in branches]
        weights = (
            one["head.weight"].reshape(*bias.shape, -1)
            for one, bias in zip(branches, biases, strict=True)
        )
        return np.hstack(list(weights)), np.hstack(biases)

    def with_column(self, branch: int, change: Floats) -> Self:
        """A `change` that is wider than the head reads early states too."""
        branches = [self.branch(at) for at in range(len(self.classes))]
        if len(change) > branches[branch]["head.weight"].shape[1] + 1:
            branches[branch] = with_early_states(self.config, branches[branch])
        weight, bias = Weights(self.config, branches[branch]).heads()
        column = np.zeros((2 + RANK, 1, len(change)))
        column[1] = change
        weight, bias = np.hstack([weight, column[..., :-1]]), np.hstack([bias, column[..., -1]])
        branches[branch] = with_head(branches[branch], weight, bias)
        return self.of_branches(self.config, branches)

    def branches_of(self, columns: Floats) -> list[int]:
        """The branches that a question reads, given its map from the features' columns."""
        parts = np.split(columns, np.cumsum(self.classes)[:-1])
        return [at for at, own in enumerate(parts) if own.any()]

    @classmethod
    def read(cls, folder: Path, base: Base | None = None) -> Self:
        arrays = load_file(folder / WEIGHTS_FILE)
        config = json.loads((folder / CONFIG_FILE).read_bytes())
        return cls(config, restored(arrays, base_arrays(base)) if base else arrays)

    def write(self, folder: Path) -> None:
        self.write_config(folder)
        arrays = {name: np.ascontiguousarray(one) for name, one in self.arrays.items()}
        save_file(arrays, folder / WEIGHTS_FILE)

    def write_config(self, folder: Path) -> None:
        (folder / CONFIG_FILE).parent.mkdir(exist_ok=True)
        (folder / CONFIG_FILE).write_text(json.dumps(self.config, indent=2), "utf-8")


class Reader(Protocol):
    @property
    def inputs(self) -> InputBuilder: ...

    def run(self, windows: Sequence[Tokens]) -> Floats:
        """For each window, the shared logits and then the directions."""
        ...

    def weights(self) -> Weights: ...

    def write(self, folder: Path) -> None: ...


def with_head(arrays: Arrays, weight: Floats, bias: Floats) -> Arrays:
    """`weight` and `bias` are by row of features and then by column."""
    head = {"head.weight": weight.reshape(bias.size, -1), "head.bias": bias.ravel()}
    return arrays | {name: value.astype(np.float32) for name, value in head.items()}


def with_early_states(config: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """The same network, whose head can also read the states a third of the way up the encoder.

    Fine-tuning on abuse leaves little of a text's subject in the last layer, and a community's
    exception is mostly a matter of subject.
    """
    if EARLY_LAYERS in arrays:
        return arrays
    depth, weight = config.get("n_layers") or config["num_hidden_layers"], arrays["head.weight"]
    return arrays | {
        EARLY_LAYERS: np.array([max(depth // 3, 1)], np.float32),
        "head.weight": np.hstack([weight, np.zeros_like(weight)]),
    }


def base_arrays(base: Base) -> Arrays:
    arrays = load_file(hub.base_file(base, "model.safetensors"))
    is_unused = re.compile("pooler|position_ids").search
    return {ENCODER + name: value for name, value in arrays.items() if not is_unused(name)}


def in_steps(values: Floats, largest: int, block: int | None = None) -> tuple[Any, Floats]:
    """Whole numbers up to `largest`, and a scale for each row or for each block of a row."""
    blocks = values.reshape(len(values), -1, block or values.shape[1])
    peaks = np.maximum(blocks.max(axis=2), -blocks.min(axis=2))
    scales = (np.maximum(peaks, 1e-12) / largest).astype(np.float32)
    steps = blocks / scales[..., None]
    # Weights that were trained on from an int8 export still lie near its steps, and rounding to
    # the nearest would undo that training. Stochastic rounding keeps it on average.
    if 0.02 < np.cos(2 * np.pi * steps.ravel()[: 2**17]).mean() < 0.9999:
        steps += np.random.default_rng(0).random(steps.shape, np.float32) - 0.5
        steps.clip(-largest, largest, out=steps)
    return steps.round(out=steps).astype(np.int8).reshape(values.shape), scales


def from_steps(steps: Any, scales: Floats) -> Floats:
    blocks = steps.reshape(*scales.shape, -1) * scales[..., None].astype(np.float32)
    return blocks.reshape(steps.shape)


def as_changes(arrays: Arrays, original: Mapping[str, Floats], rank: int | None) -> Arrays:
    """Each changed matrix in steps of four bits or, with a `rank`, as two thin int8 factors."""
    stored: Arrays = {}
    for name, value in arrays.items():
        if name in original and np.array_equal(value, original[name]):
            continue
        if name not in original or value.ndim == 1:
            stored[name] = value
        elif rank and min(value.shape) > 2 * rank:
            left, singular, right = np.linalg.svd(value - original[name], full_matrices=False)
            factors = {"left": left.T[:rank] * singular[:rank, None], "right": right[:rank]}
            for side, factor in factors.items():
                stored[f"{name}:{side}"], stored[f"{name}:{side}_scales"] = in_steps(factor, 127)
        else:
            steps, stored[f"{name}:scales"] = in_steps(value - original[name], 7)
            halves = (steps + 8).astype(np.uint8)
            stored[f"{name}:steps"] = halves[:, ::2] << 4 | halves[:, 1::2]
    return stored


def restored(stored: Mapping[str, Any], original: Arrays) -> Arrays:
    arrays = dict(original)
    for key, value in stored.items():
        name, _, part = key.partition(":")
        if part == "steps":
            steps = np.stack([value >> 4, value & 15], axis=2).reshape(len(value), -1)
            change = from_steps(steps.astype(np.int8) - 8, stored[f"{name}:scales"])
            arrays[name] = original[name] + change
        elif part == "left":
            left, right = (
                from_steps(stored[f"{name}:{side}"], stored[f"{name}:{side}_scales"])
                for side in ("left", "right")
            )
            arrays[name] = original[name] + left.T @ right
        elif not part:
            arrays[name] = value
    return arrays
