"""An iteration of CTR on Guest, against one of scikit-learn's LDA on the same counts.

python benchmarks/ctr.py GUEST_FOLDER
"""

import sys

from sklearn.decomposition import LatentDirichletAllocation
from timing import quiet, seconds

import annobert
from annobert.annotators.embed import ctr_for
from annobert.data.coded import Coded


def main(guest: str) -> None:
    data = annobert.read(guest)
    model = ctr_for(Coded(data.subset(data.items["split"] == "train")), annobert.Settings())
    ours = seconds(lambda: [model.step() for _ in range(100)]) / 100
    # The difference of two fits, since each ends with a pass that is no iteration.
    fits = [LatentDirichletAllocation(10, max_iter=n, random_state=0).fit for n in (1, 11)]
    short, long = (seconds(lambda fit=fit: fit(model.counts)) for fit in fits)
    theirs = (long - short) / 10
    print(f"CTR {ours * 1000:.1f} ms, LDA {theirs * 1000:.0f} ms, ratio {theirs / ours:.1f}")


if __name__ == "__main__":
    quiet()
    main(*sys.argv[1:])
