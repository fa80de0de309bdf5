"""The contract between the training loop and a kind of model."""

from typing import Any, Protocol

from torch import Tensor, nn

from annobert.arrays import Ints
from annobert.data.coded import Coded
from annobert.decision.choosing import HeldOut
from annobert.encoders.tokens import InputBuilder, Tokens
from annobert.inference.contract import Backend


class Task(Protocol):
    """A network with its training instances."""

    network: nn.Module
    text: InputBuilder
    # The table that the inputs' ids are looked up in.
    words: nn.Embedding
    inputs: list[Tokens]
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
        """The network as it stands, ready to answer, and its predictions on validation."""
        ...


def votes_in_share(data: Coded, batch: Ints, whole: Ints) -> float:
    """What a part's summed vote loss is divided by: its share of the whole batch's votes.

    Its own number of votes would give less weight to a vote in a part that has more of them.
    """
    votes = data.vote_weight[data.votes_of_batch(whole)[0]].sum()
    return float(max(votes, 1) * len(batch) / len(whole))
