"""Each HS-Brexit annotator left out of training, then added from 50 votes.

python benchmarks/newcomers.py HS_BREXIT_FOLDER FOLDER_FOR_MODELS [--split dev]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from timing import quiet

import annobert
from annobert.core.model import predictor_of
from annobert.stats.metrics import log_loss

VOTES, DRAWS = 50, 20


def trained(data: annobert.Dataset, out: Path) -> annobert.Model:
    return annobert.load(out) if out.exists() else annobert.train(data, out=out)


def losses(data: annobert.Dataset, name: str, split: str, folder: Path) -> dict[str, float]:
    table = data.votes.merge(data.items[["item", "text", "split"]])
    own = table[table["annotator"] == name]
    scored, pool = (own[own["split"] == part] for part in (split, "train"))
    # Read afresh, so that gold is the others' majority and holds nothing of the one left out.
    without = trained(annobert.read(table.drop(own.index)), folder / f"without-{name}")
    without = annobert.Model(predictor_of(without).remembering())

    def loss(model: annobert.Model, who: str | None) -> float:
        shares = model.predict(scored["text"], who)[["p_0", "p_1"]].to_numpy()
        return log_loss(scored["label"].astype(int).to_numpy(), shares)

    draws = (pool.sample(VOTES, random_state=draw) for draw in range(DRAWS))
    return {
        "population": loss(without, None),
        "adapted": np.mean([loss(annobert.adapt(without, votes), name) for votes in draws]),
        "trained with": loss(trained(data, folder / "everyone"), name),
    }


def main(brexit: Path, folder: Path, split: str) -> None:
    data = annobert.read(brexit)
    table = pd.DataFrame({name: losses(data, name, split, folder) for name in data.annotators}).T
    population, adapted, whole = table.loc["mean"] = table.mean()
    print(table.round(4))
    print(f"share of the gap closed: {(population - adapted) / (population - whole):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("brexit", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    quiet()
    main(**vars(parser.parse_args()))
