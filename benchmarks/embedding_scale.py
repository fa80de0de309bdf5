"""Whether History and Learnt trail CTR because their vectors are long. Validation data only.

python benchmarks/embedding_scale.py GUEST_FOLDER ctr|history|learnt
"""

import sys
from unittest.mock import patch

import numpy as np
from timing import TINY_ENCODER

import annobert
from annobert.annotators.embed import annotator_vectors
from annobert.core.model import predictor_of
from annobert.experiments.datasets import PUBLIC
from annobert.experiments.result_table import with_error
from annobert.stats.comparison import mean_and_error

SEEDS = range(3)
SETTINGS = {
    "preset": "paper",
    "encoder": TINY_ENCODER,
    "learning_rate": 1e-4,
    **PUBLIC["guest"].settings,
}


def unit_vectors(*arguments, **keywords):
    vectors = annotator_vectors(*arguments, **keywords)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def validation_macro_f1(data, embedding, seed, make_vectors):
    with patch("annobert.models.annobert.fit.annotator_vectors", make_vectors):
        model = annobert.train(data, embedding=embedding, seed=seed, **SETTINGS)
    return 100 * max(epoch["macro_f1"] for epoch in predictor_of(model).manifest.history)


if __name__ == "__main__":
    data, embedding = annobert.read(sys.argv[1]), sys.argv[2]
    for name, make_vectors in {
        "unit length": unit_vectors,
        "as defined": annotator_vectors,
    }.items():
        scores = [validation_macro_f1(data, embedding, seed, make_vectors) for seed in SEEDS]
        summary = with_error(*mean_and_error(np.array(scores)))
        by_seed = ", ".join(f"{score:.1f}" for score in scores)
        print(f"{embedding}, {name}: {summary} ({by_seed})", flush=True)
