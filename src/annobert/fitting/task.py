"""The contract between the training loop and a kind of model."""

from typing import Any, Protocol

from torch import Tensor, nn

from annobert.arrays import Ints
from annobert.decision.choosing import Validation
from annobert.encoders.tokens import InputBuilder, Tokens
from annobert.inference.contract import Backend


class Task(Protocol):
    """A network with its training instances."""

    network: nn.Module
    text: InputBuilder
    # The table that the inputs' ids are looked up in.
    words: nn.Embedding
    inputs: list[Tokens]
    # Tokens in each instance.
    lengths: Ints
    # The validation score that picks the epoch: "macro_f1" or "vote_loss".
    judged_by: str

    def instances(self, epoch: int) -> Ints:
        """The instances to read in this epoch: as many in each, and the same on every call."""
        ...

    def parameter_groups(self) -> list[dict[str, Any]]: ...

    def loss(self, batch: Ints) -> Tensor: ...

    def validate(self) -> tuple[Backend, Validation]:
        """The network as it stands, ready to answer, with its decision rules and scores."""
        ...
