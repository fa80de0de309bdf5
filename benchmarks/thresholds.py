"""In simulation: how often a requested precision holds, and how often equal models seem unequal.

python benchmarks/thresholds.py
"""

import numpy as np
from scipy.special import expit, logit
from scipy.stats import norm

from annobert.core.thresholds import at_precision, precision_bound
from annobert.stats.comparison import WORSE, Answered, paired_scores

TRIALS = 1000
# The share of positives, how far their scores stand from the rest, the request, and the items.
CASES = [
    (0.05, 3, 0.9, 500),
    (0.1, 2.5, 0.9, 500),
    (0.3, 2, 0.9, 500),
    (0.2, 2, 0.8, 500),
    (0.1, 2.5, 0.9, 5000),
]


def precision(
    random: np.random.Generator, share: float, gap: float, wanted: float, size: int
) -> None:
    reached, supported = [], []
    for _ in range(TRIALS):
        truth = random.random(size) < share
        scores = expit(random.normal(size=size) + gap * truth)
        threshold = at_precision(scores, truth, wanted).threshold
        caught, false = (
            share * norm.sf(logit(threshold) - gap),
            (1 - share) * norm.sf(logit(threshold)),
        )
        reached.append(caught / (caught + false) >= wanted)
        flags = scores >= threshold
        supported.append(precision_bound((flags & truth).sum(), flags.sum()) >= wanted)
    print(
        f"{share:.0%} positive of {size}, asking {wanted}: reached {np.mean(reached):.1%}, no "
        f"warning in {np.mean(supported):.0%}"
    )


def equal_models(random: np.random.Generator, pairs: int = 200, size: int = 400) -> None:
    verdicts = []
    for _ in range(pairs):
        gold = (random.random(size) < 0.2).astype(int)
        shared = 2 * gold + random.normal(size=size) - 1.5
        scores = (expit(shared + random.normal(0, 0.5, size)) for _ in range(2))
        models = [Answered(np.column_stack([1 - p, p]), (p > 0.5).astype(int)) for p in scores]
        verdicts.append(paired_scores(gold, *models, positive=1)[0])
    print(f"equal models called worse: {verdicts.count(WORSE)} of {pairs}")


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    for case in CASES:
        precision(generator, *case)
    equal_models(generator)
