"""What sets the three ready models apart."""

from typing import NamedTuple

SETTINGS = {
    "start": "none",
    "max_tokens": 80,
    "max_windows": 128,
    "batch_size": 32,
    "epochs": 1,
    "folds": 1,
    "use_annotators": False,
}


class Design(NamedTuple):
    encoder: str
    revision: str
    settings: dict
    # For each pass, its share of the public texts. Each pass makes its copies afresh.
    english_shares: tuple[float, ...]
    other_shares: tuple[float, ...] = ()
    # The rank at which the change to the encoder is stored. With none, it is stored in four bits.
    rank: int | None = None


DESIGNS = {
    "moderation-large": Design(
        "sentence-transformers/all-mpnet-base-v2",
        "e8c3b32edf5434bc2275fc9bab85f82640a19130",
        {"frozen_share": 0.34, "learning_rate": 7e-5},
        english_shares=(0.6,),
        rank=128,
    ),
}
