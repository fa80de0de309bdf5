"""Running grids: plan every run, estimate the time, and write each table as it is finished."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from annobert.errors import AnnoBERTError, counted, listed, quoted
from annobert.experiments.datasets import DatasetCatalogue
from annobert.experiments.embedding_studies import agreement_table, draw_maps
from annobert.experiments.grid import Grid
from annobert.experiments.result_table import Table
from annobert.experiments.runs import ON_DECISIONS, Plan, Run, Split
from annobert.experiments.scoring import score_table
from annobert.settings import Settings
from annobert.support import console
from annobert.support.files import check_output, refuse_input_as_output

_RUNS = "runs"
# These change a run's result and hardly its time.
_FREE = {"seed", "label_words", "learning_rate", "topics", "pooling", "freeze_embedding"}


@dataclass(frozen=True)
class Choices:
    """What the command line lays over every grid."""

    settings: dict[str, Any] = field(default_factory=dict)
    seeds: int | None = None
    # Run only on these of a grid's datasets, or on this one in place of them.
    only: list[str] = field(default_factory=list)
    instead: str | None = None
    split: str = "test"


class Experiment:
    def __init__(
        self, grids: dict[Path, Grid], catalogue: DatasetCatalogue, choices: Choices, out: Path
    ) -> None:
        if out.exists() and not (out / _RUNS).is_dir() and (out.is_file() or any(out.iterdir())):
            raise AnnoBERTError(
                f"{out} already exists and holds no experiment. Choose another path."
            )
        check_output(out / _RUNS / "run.json", overwrite=True)
        self._catalogue, self._choices, self._out = catalogue, choices, out
        self._splits: dict[tuple[str, bool, int], Split] = {}
        self._jobs = [
            (path.stem, grid, self._plan(path, grid, names))
            for path, grid in grids.items()
            if (names := self._dataset_names(path, grid))
        ]
        inputs = [file.name for split in self._splits.values() for file in split.data.files]
        for stem, _, _ in self._jobs:
            refuse_input_as_output(out / f"{stem}.csv", inputs)
        if not self._jobs:
            raise AnnoBERTError(f"None of these grids runs on {listed(choices.only)}.")

    def _dataset_names(self, path: Path, grid: Grid) -> list[str]:
        if self._choices.instead:
            return [self._choices.instead]
        if not grid.datasets:
            raise AnnoBERTError(f"{path} names no datasets. Add some, or give votes with --data.")
        for name, entry in grid.datasets.items() if isinstance(grid.datasets, dict) else ():
            options = dict(entry) if isinstance(entry, dict) else {"path": entry}
            files = options.pop("path", None)
            files = files if isinstance(files, list) else [files]
            if not files or not all(isinstance(file, str) for file in files):
                raise AnnoBERTError(f'{path}: the dataset {quoted(name)} needs a path = "...".')
            self._catalogue.add(
                name, [path.parent / Path(one).expanduser() for one in files], options
            )
        return [name for name in grid.datasets if name in (self._choices.only or [name])]

    def _plan(self, path: Path, grid: Grid, names: list[str]) -> Plan:
        plan: Plan = {name: {} for name in names}
        for name in names:
            key = (name, grid.imbalanced, grid.folds)
            if key not in self._splits:
                self._splits[key] = Split(
                    self._catalogue.get(name, imbalanced=grid.imbalanced), grid.folds
                )
            for row, values in grid.all_rows().items() if grid.kind == "scores" else ():
                try:
                    plan[name][row] = list(
                        self._runs(self._splits[key], self._catalogue.settings(name) | values, grid)
                    )
                except AnnoBERTError as error:
                    raise AnnoBERTError(
                        f"{path.stem}, row {quoted(row)}, on {name}: {error}"
                    ) from None
        return plan

    def _runs(self, split: Split, values: dict[str, Any], grid: Grid) -> Iterator[Run]:
        laid_over = dict(self._choices.settings)
        kind = Settings(**values).kind
        if not kind.follows_experiment_rate:
            laid_over.pop("learning_rate", None)
        if not kind.uses:
            laid_over = {}
        for seed in range(self._choices.seeds or grid.seeds):
            run = Run(
                split,
                Settings(**values | laid_over | {"seed": seed}),
                self._out / _RUNS,
                not set(grid.scores) <= set(ON_DECISIONS),
            )
            if not run.settings.hold_out_test:
                raise AnnoBERTError(
                    "An experiment cannot train on its test items. Leave hold_out_test on."
                )
            if seed == 0 and not run.is_done:
                run.training()  # Refuses data that is too small, before any other run starts.
            yield run

    def _pending(self, *plans: Plan) -> dict[str, Run]:
        runs = (
            run
            for plan in plans
            for rows in plan.values()
            for seeds in rows.values()
            for run in seeds
        )
        return {run.key: run for run in runs if not run.is_done}

    def estimate(self) -> dict[str, float]:
        """The seconds that each run still to do should take."""
        pending, seconds = self._pending(*(plan for _, _, plan in self._jobs)), {}
        timed: dict[tuple[Split, str], float] = {}
        with console.progress("Timing a few steps", len(pending), "runs") as bar:
            for key, run in pending.items():
                kind = (run.split, run.settings.model_dump_json(exclude=_FREE))
                if kind not in timed:
                    timed[kind] = run.estimate_seconds()
                seconds[key] = timed[kind]
                bar.update()
        console.note(
            f"{counted(len(seconds), 'run')} to do, in about {_duration(sum(seconds.values()))}."
        )
        return seconds

    def run(self) -> Iterator[Table]:
        seconds = self.estimate()
        total = len(seconds)
        (self._out / _RUNS).mkdir(parents=True, exist_ok=True)
        for stem, grid, plan in self._jobs:
            for key, run in self._pending(plan).items():
                left = _duration(sum(seconds.values()))
                console.note(
                    f"Run {total - len(seconds) + 1} of {total} ({stem}: {run.settings.model}, "
                    f"seed {run.settings.seed}). About {left} left."
                )
                run.execute()
                seconds.pop(key, None)
            if table := self._write(stem, grid, plan):
                yield table

    def _write(self, stem: str, grid: Grid, plan: Plan) -> Table | None:
        datasets = {name: self._splits[name, grid.imbalanced, grid.folds].data for name in plan}
        if grid.kind == "map":
            draw_maps(grid, datasets, self._out / f"{stem}.svg")
            console.note(f"Wrote {self._out / stem}.svg.")
            return None
        is_comparable = (
            self._choices.split == "test" and not self._choices.instead and grid.folds == 1
        )
        published = grid.published if is_comparable else {}
        if grid.kind == "agreement":
            table = agreement_table(grid, datasets, published, self._choices.seeds or grid.seeds)
        else:
            table = score_table(grid, plan, published, self._catalogue.describe_test)
        table.write(self._out / stem)
        console.note(f"Wrote {self._out / stem}.md, .csv and .tex.")
        return table


def _duration(seconds: float) -> str:
    if seconds < 90:
        return counted(round(seconds), "second")
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
