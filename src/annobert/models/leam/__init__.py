"""The LEAM baseline: word vectors, weighted by their likeness to the labels."""

from annobert.registry import LOOP_SETTINGS, ModelKind

KIND = ModelKind(
    uses=LOOP_SETTINGS | {"word_vectors", "label_words", "context_tokens"},
    # It has no encoder to fine-tune, so a preset's rate and epochs would undertrain it.
    defaults_over_presets={
        "epochs": 15,
        "learning_rate": 2e-3,
        "schedule": "linear",
        "batch_size": 32,
        "dropout": 0.3,
        "train_word_embeddings": True,
        "context_tokens": 0,
    },
    needs_torch=True,
    follows_experiment_rate=False,
)
