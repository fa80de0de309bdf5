"""A start for another encoder, from a sample of the ready model's texts and labels.

python recipes/moderation/other_encoder.py DATA_FOLDER WORK_FOLDER ENCODER OUT [--texts N]
annobert train votes.csv --preset best --encoder ENCODER --start OUT --out model
"""

import argparse
from pathlib import Path

from build import SETTINGS, as_dataset, labelled, split_texts

import annobert

# There is one pass and no calibration to keep, so few texts need be held out.
_HELD_OUT = 200


def main(data: Path, work: Path, encoder: str, out: Path, texts: int | None) -> None:
    training, held_out = split_texts(data)
    training = training.sample(min(texts or len(training), len(training)), random_state=0)
    votes = as_dataset(*labelled((training, held_out.sample(_HELD_OUT, random_state=0)), work))
    settings = SETTINGS | {"frozen_share": 0.5, "batch_size": 16, "easy_share": 1}
    annobert.train(votes, out=out, preset="best", encoder=encoder, start="none", **settings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="Where the teacher's labels are kept.")
    parser.add_argument("encoder")
    parser.add_argument("out", type=Path)
    parser.add_argument("--texts", type=int, help="How many to learn from. By default all.")
    main(**vars(parser.parse_args()))
