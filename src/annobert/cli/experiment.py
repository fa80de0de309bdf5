"""`annobert experiment` and `annobert download`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from annobert.cli.display import say
from annobert.cli.flags import with_flags
from annobert.errors import AnnoBERTError
from annobert.io.read_options import ReadOptions
from annobert.support import console
from annobert.support.extras import require_extra

_GRIDS = "table4 to table9, figure2, figure3, ablation, ctr_size, pooling, all, or a TOML file."


@with_flags(ReadOptions, into="reading", panel="Reading --data")
def experiment(
    grids: Annotated[list[str], typer.Argument(metavar="GRID...", help=_GRIDS)],
    *,
    out: Annotated[Path, typer.Option(help="Folder for the runs, tables and figures.")],
    data: Annotated[list[Path] | None, typer.Option(help="Your own votes, for the grid's.")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="Where the public datasets are.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Run only on this dataset.")] = None,
    encoder: Annotated[str | None, typer.Option(help="The encoder for every model.")] = None,
    learning_rate: Annotated[
        float | None, typer.Option(help="A rate to suit it. jury and LEAM keep their own.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any other setting.")
    ] = None,
    seeds: Annotated[int | None, typer.Option(min=1, max=1000, help="How many seeds.")] = None,
    dev: Annotated[
        bool, typer.Option("--dev", help="Score on dev, and leave test unread.")
    ] = False,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only estimate the time.")] = False,
    reading: dict[str, Any],
) -> None:
    """Run the paper's tables and figures, or your own grid. The same command carries on."""
    from annobert.experiments.datasets import DatasetCatalogue
    from annobert.experiments.grid import find_grids

    found = find_grids(grids)
    if reading and not data:
        raise AnnoBERTError(
            f"--{next(iter(reading)).replace('_', '-')} says how to read --data, so give that too."
        )
    given = {"encoder": encoder, "learning_rate": learning_rate}
    laid_over = _parse_settings(settings or []) | {n: v for n, v in given.items() if v is not None}
    require_extra("experiment")
    from annobert.experiments.experiment import Choices, Experiment

    split = "dev" if dev else "test"
    catalogue, own = DatasetCatalogue(data_dir, split), data[0].resolve().stem if data else None
    if own:
        catalogue.add(own, data, reading)
    planned = Experiment(found, catalogue, Choices(laid_over, seeds, only or [], own, split), out)
    if estimate:
        planned.estimate()
        return
    for table in planned.run():
        say(table.markdown())


def _parse_settings(pairs: list[str]) -> dict[str, str]:
    parts = [pair.partition("=") for pair in pairs]
    if not all(name.strip() and equals for name, equals, _ in parts):
        raise AnnoBERTError("Write each --set as NAME=VALUE, as in --set epochs=2.")
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in parts}


def download(
    datasets: Annotated[
        list[str],
        typer.Argument(
            help="guest, dynabench, lewidi and so on, or moderation for the ready models' sets."
        ),
    ],
    *,
    data_dir: Annotated[Path | None, typer.Option(help="Where to, if not your cache.")] = None,
    mirror: Annotated[str | None, typer.Option(help="A copy of GitHub's raw files.")] = None,
) -> None:
    """Fetch public datasets from their authors. They hold hateful and abusive language."""
    from annobert.experiments import download as downloads

    releases = downloads.find_releases(datasets)
    folder = data_dir or downloads.cache_folder()
    for name, release in releases.items():
        downloads.download(release, folder, mirror or downloads.GITHUB)
        say(f"{name}: {release.credit}")
    console.note(f"The data is in {folder}.")
