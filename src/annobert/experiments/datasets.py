"""The datasets that a grid can name: the public ones, and a user's own."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from annobert.data.dataset import Dataset
from annobert.data.splits import TEST_PERCENT, fingerprints
from annobert.errors import AnnoBERTError, quoted, unknown
from annobert.experiments.download import cache_folder
from annobert.experiments.releases import IMBALANCED_IDS
from annobert.io.detection.tool_answers import column
from annobert.io.read import read
from annobert.io.read_options import FileOptions
from annobert.io.sources.opening import open_file

# Guest's share of positive items, which the paper's imbalanced sample copies.
_RARE_SHARE = 512 / 6124


@dataclass(frozen=True)
class Public:
    release: str
    folder: str
    reading: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)


PUBLIC = {
    "guest": Public("guest", "guest", settings={"label_words": "misogynistic,not"}),
    "dynabench": Public("dynabench", "dynabench", settings={"label_words": "hate,not"}),
    "hs-brexit": Public("lewidi", "lewidi/HS-Brexit"),
    "md-agreement": Public("lewidi", "lewidi/MD-Agreement"),
    "convabuse": Public("lewidi", "lewidi/ConvAbuse", reading={"label_map": "<0=1,*=0"}),
    "paraphrase": Public("lewidi", "lewidi/Paraphrase"),
}


class DatasetCatalogue:
    """Reads each dataset once."""

    def __init__(self, public_folder: Path | None, split: str) -> None:
        self._folder, self._split = public_folder, split
        self._own: dict[str, tuple[Any, dict[str, Any]]] = {}
        self._read: dict[str, Dataset] = {}

    def add(self, name: str, source: Any, options: dict[str, Any]) -> None:
        is_public = name in self._read and name not in self._own
        if is_public or self._own.setdefault(name, (source, options)) != (source, options):
            raise AnnoBERTError(
                f"Two grids give the name {quoted(name)} to different data. Rename one."
            )

    def settings(self, name: str) -> dict[str, str]:
        return {} if name in self._own or name not in PUBLIC else PUBLIC[name].settings

    def get(self, name: str, *, imbalanced: bool = False) -> Dataset:
        if name not in self._read:
            self._read[name] = self._open(name)
        data = self._read[name]
        if imbalanced:
            is_papers = name == "dynabench" and name not in self._own
            data = self._papers_sample(data) if is_papers else make_rare(data)
        return for_tuning(data) if self._split == "dev" else data

    def describe_test(self, name: str) -> str:
        """The items that stand as this dataset's test, in words."""
        data = self._read[name]
        if self._split == "test":
            return (
                "the test split"
                if data.has_splits
                else f"the {TEST_PERCENT}% of texts that a hash picks"
            )
        has_dev = data.items["split"].eq("dev").any()
        return "the dev split" if has_dev else "a fifth of the training texts"

    def _open(self, name: str) -> Dataset:
        if name in self._own:
            source, options = self._own[name]
            return read(source, **options)
        if name not in PUBLIC:
            raise unknown("dataset", name, [*PUBLIC, *self._own])
        return read(
            self._public_path(PUBLIC[name].folder, PUBLIC[name].release), **PUBLIC[name].reading
        )

    def _public_path(self, relative: str, release: str) -> Path:
        path = (self._folder or cache_folder()) / relative
        if not path.exists():
            raise AnnoBERTError(
                f"{path} is missing. Run `annobert download {release}`, or give the folder that "
                "has it with --data-dir, or your own votes with --data."
            )
        return path

    def _papers_sample(self, data: Dataset) -> Dataset:
        table = open_file(self._public_path(IMBALANCED_IDS, "dynabench"), FileOptions()).table
        splits = dict(zip(column(table, "item_id", "acl.id"), column(table, "split"), strict=True))
        data = data.subset(data.items["item"].isin(list(splits)))
        return replace(data, items=data.items.assign(split=data.items["item"].map(splits)))


def make_rare(data: Dataset) -> Dataset:
    """Thin out the positive items, where they are commoner than in Guest."""
    if data.positive is None:
        raise AnnoBERTError("An imbalanced sample needs two classes. Join some with --label-map.")
    is_positive = (data.items["gold"] == data.positive).to_numpy()
    wanted = round((~is_positive).sum() * _RARE_SHARE / (1 - _RARE_SHARE))
    keep = ~is_positive
    keep[np.random.default_rng(0).permutation(np.flatnonzero(is_positive))[:wanted]] = True
    return data.subset(keep)


def for_tuning(data: Dataset) -> Dataset:
    """The data with its dev split as the test split, and the real test items gone.

    Where there is no dev split, a fifth of the training texts stands in.
    """
    data = data.subset(data.items["split"] != "test")
    is_dev = data.items["split"] == "dev"
    if not is_dev.any():
        is_dev |= fingerprints(data.items["text"].tolist()) % 5 == 0
    split = is_dev.map({True: "test", False: "train"})
    return replace(data, items=data.items.assign(split=split), has_splits=True)
