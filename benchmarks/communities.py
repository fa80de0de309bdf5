"""Whether a model learns what a community lets through, and keeps what it knew.

python benchmarks/communities.py DATA_FOLDER [--seeds 0 1 2] [--plain]

Each community's 300 other decisions are on MD-Agreement's training texts, with no threat among
them. `--plain` trains with no rehearsal and no kept question, to show what the gate makes of that.
"""

import argparse
import tomllib
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from timing import quiet

import annobert
from annobert.core.model import predictor_of
from annobert.ready.cases import plain_cases

DECISIONS, LATER = 300, 500


def trial(community: dict, tweets: pd.DataFrame, seed: int, plain: bool) -> dict:
    is_english = community["language"] == "en"
    start = annobert.load("builtin:moderation-en" if is_english else "builtin:moderation")
    posts = pd.Series(community["posts"].split("\n")[:-1]).sample(frac=1, random_state=seed)
    tweets = tweets.sample(2 * (DECISIONS + LATER), random_state=seed)
    tweets = tweets[start["threat"].predict(tweets["text"])["label"] == "no"]
    own, later = tweets[:DECISIONS], tweets[DECISIONS:][:LATER]
    log = pd.concat([own, pd.DataFrame({"text": posts[::2], "action": "keep"})])
    with patch("annobert.models.jury.fit.runs.rehearsal", lambda _: []) if plain else nullcontext():
        options = {} if plain else {"start": start, "serve_as": {"TOXICITY": "action"}}
        model = annobert.train(log, seed=seed, hold_out_test=False, **options)

    def is_flagged(one: annobert.Model, texts: pd.Series) -> pd.Series:
        return one.predict(texts)["label"] == one.positive

    threats = plain_cases("gate", start.languages).query("kind == 'threat'")["text"]
    threats, new = threats[is_flagged(start["toxicity"], threats)], posts[1::2]
    before = start.predict(later["text"]).filter(like="_label").eq("yes")
    after = model.predict(later["text"]).reindex(columns=before.columns).eq("yes")
    gate = annobert.evaluate(model, later, against=start, baselines=False)["against"]
    return {
        "threats still caught": is_flagged(model["action"], threats).mean(),
        "other flags kept": (before & after).sum().sum() / before.sum().sum(),
        "let through before": 1 - is_flagged(start["toxicity"], new).mean(),
        "let through": 1 - is_flagged(model["action"], new).mean(),
        "kept share": predictor_of(model).manifest.kept_share,
        "gate fails it": gate["verdict"] == "worse",
        "for plain cases": bool(gate["plain_cases"]),
    }


def main(data: Path, seeds: list[int], plain: bool, only: list[str] | None) -> None:
    communities = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    items = annobert.read(data / "lewidi/MD-Agreement").items.query("split == 'train'")
    tweets = items[["text"]].assign(action=items["gold"].map({"0": "keep", "1": "remove"}))
    lines = {}
    for name in only or communities:
        for seed in seeds:
            lines[name, seed] = trial(communities[name], tweets, seed, plain)
            print(
                name,
                seed,
                {k: round(float(v), 2) for k, v in lines[name, seed].items()},
                flush=True,
            )
    print(pd.DataFrame(lines).T.astype(float).groupby(level=0).agg(["mean", "std"]).round(2).T)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--plain", action="store_true")
    parser.add_argument("--only", nargs="+", help="The communities to run.")
    quiet()
    main(**vars(parser.parse_args()))
