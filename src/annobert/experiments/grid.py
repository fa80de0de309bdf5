"""A grid: the datasets, settings and seeds of one table or figure, from a TOML file."""

from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from annobert.errors import AnnoBERTError, listed, quoted, unknown
from annobert.evaluation.score_names import SCORE_NAMES
from annobert.support.options import Options, read_toml

_BUILT_IN = Path(__file__).with_name("grids")


class Grid(Options):
    """docs/experiments.md describes each field."""

    title: str = ""
    kind: Literal["scores", "agreement", "map"] = "scores"
    datasets: list[str] | dict[str, str | list[str] | dict[str, Any]] = []
    imbalanced: bool = False
    seeds: int = Field(3, ge=1, le=1000)
    folds: int = Field(1, ge=1, le=20)
    scores: list[str] = []
    settings: dict[str, Any] = {}
    rows: dict[str, dict[str, Any]] = {}
    sweep: dict[str, list[Any]] = {}
    reference: str | None = None
    subsets: list[Literal["all", "any_positive", "disputed"]] = ["all"]
    hide_annotators: bool = False
    # By dataset, subset and row: macro-F1, sensitivity and specificity, each then its error.
    published: dict[str, dict[str, dict[str, list[float]]]] = {}

    @property
    def reference_row(self) -> str:
        return self.reference or next(iter(self.all_rows()))

    @property
    def compared_scores(self) -> list[str]:
        return list(dict.fromkeys(["macro_f1", *self.scores]))

    def all_rows(self) -> dict[str, dict[str, Any]]:
        """Each named row with each combination of the swept values, over the shared settings."""
        rows = {}
        for (name, own), *values in product((self.rows or {"": {}}).items(), *self.sweep.values()):
            swept = dict(zip(self.sweep, values, strict=True))
            parts = [name, *(f"{setting} = {value}" for setting, value in swept.items())]
            rows[", ".join(filter(None, parts)) or "model"] = self.settings | own | swept
        return rows


def built_in_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def find_grids(names: list[str]) -> dict[Path, Grid]:
    """`all` is every built-in grid."""
    paths = []
    for name in names:
        if name.lower() in ("all", *built_in_names()):
            chosen = built_in_names() if name.lower() == "all" else [name.lower()]
            paths += [_BUILT_IN / f"{one}.toml" for one in chosen]
        elif name.lower().endswith(".toml"):
            paths.append(Path(name).expanduser())
        else:
            raise unknown("grid", name, ["all", *built_in_names()])
    grids = {path: _read_grid(path) for path in paths}
    if len({path.stem for path in grids}) < len(grids):
        raise AnnoBERTError(f"Two of {listed(names)} would write the same files. Rename one.")
    return grids


def _read_grid(path: Path) -> Grid:
    values = read_toml(path)
    try:
        grid = Grid(**{"title": path.stem, **values})
    except AnnoBERTError as error:
        raise AnnoBERTError(f"{path}: {error}") from None
    if not grid.all_rows():
        raise AnnoBERTError(f"{path}: a list in [sweep] is empty. Give it values, or remove it.")
    for name in grid.scores:
        if name not in SCORE_NAMES:
            raise unknown(f"score in {path}:", name, SCORE_NAMES)
    if grid.reference is not None and grid.reference not in grid.all_rows():
        raise AnnoBERTError(
            f"{path}: the reference {quoted(grid.reference)} is none of the rows "
            f"{listed(grid.all_rows())}."
        )
    return grid
