"""The network of the AnnoBERT paper."""

from annobert.registry import ANNOTATOR_SETTINGS, BASELINE_DEFAULTS, ENCODER_SETTINGS, ModelKind

KIND = ModelKind(
    uses=ENCODER_SETTINGS | ANNOTATOR_SETTINGS | {"pooling", "instances"},
    defaults={
        **BASELINE_DEFAULTS,
        "epochs": 4,
        "fusion_layers": 2,
        "embedding": "ctr",
        "label_text": True,
    },
    needs_torch=True,
    has_views=True,
)
