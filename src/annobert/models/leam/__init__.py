"""The LEAM baseline: word vectors, weighted by their likeness to the labels."""

from types import ModuleType

from annobert.kinds import LOOP_SETTINGS, ModelKind


def _running() -> ModuleType:
    from annobert.models.leam import run

    return run


def _fitting() -> ModuleType:
    from annobert.models.leam import fit

    return fit


KIND = ModelKind(
    running=_running,
    fitting=_fitting,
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
    trains_on_torch=True,
    runs_on_torch=True,
    follows_experiment_rate=False,
)
