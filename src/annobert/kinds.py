"""What a kind of model declares when it registers. `annobert/models/__init__.py` has them all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

# Settings that the shared training loop heeds, and those that a fine-tuned encoder adds.
LOOP_SETTINGS = frozenset(
    {"encoder", "epochs", "learning_rate", "schedule", "batch_size", "dropout", "weight_decay"}
    | {"clip_norm", "max_tokens", "truncation", "cleaning", "train_word_embeddings"}
    | {"device", "mixed_precision", "checkpoint_seconds"}
)
ENCODER_SETTINGS = LOOP_SETTINGS | {"frozen_share", "context_tokens"}
ANNOTATOR_SETTINGS = frozenset(
    {"use_annotators", "embedding", "freeze_embedding", "topics", "ctr_iterations"}
    | {"label_text", "label_words", "fusion_layers"}
)
# The paper's network and its baselines get none of the jury's help, so that they compare alike.
WITHOUT_HELP: Mapping[str, Any] = {
    "start": "none",
    "folds": 1,
    "max_windows": 1,
    "context_tokens": 24,
    "cleaning": "light",
}
BASELINE_DEFAULTS: Mapping[str, Any] = {**WITHOUT_HELP, "learning_rate": 1e-4, "frozen_share": 0}


@dataclass(frozen=True, kw_only=True)
class ModelKind:
    # Each of these imports a module when it is first needed, since PyTorch takes seconds to load.
    # The first module defines `load(folder, manifest, hardware) -> Backend`. The second defines
    # `fit(job: FitJob) -> Fitted`, and perhaps `fit_folds(job, folds)` and `make_task(job)`.
    running: Callable[[], ModuleType]
    fitting: Callable[[], ModuleType]
    # The settings that it heeds, besides those of splitting and deciding.
    uses: frozenset[str] = frozenset()
    # Its own defaults. A preset overrides the first, and the second override a preset.
    defaults: Mapping[str, Any] = field(default_factory=lambda: BASELINE_DEFAULTS)
    defaults_over_presets: Mapping[str, Any] = field(default_factory=dict)
    trains_on_torch: bool = False
    runs_on_torch: bool = False
    # Whether its answer depends on who is asked.
    has_views: bool = False
    # Whether a p_ is a share of votes, and not the probability of a gold label.
    predicts_votes: bool = False
    takes_several_questions: bool = False
    uses_attributes: bool = False
    # The card says this of what can be learnt from its weights.
    what_weights_hold: str = (
        "It stores no text, though weights can reflect what they were trained on."
    )
    # Whether the learning rate that an experiment gives for its encoder applies to it.
    follows_experiment_rate: bool = True


KINDS: dict[str, ModelKind] = {}
