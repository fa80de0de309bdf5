"""The CrowdLayer baseline: the plain classifier, trained on votes."""

from annobert.registry import BASELINE_DEFAULTS, ENCODER_SETTINGS, ModelKind

KIND = ModelKind(
    uses=ENCODER_SETTINGS, defaults={**BASELINE_DEFAULTS, "epochs": 4}, needs_torch=True
)
