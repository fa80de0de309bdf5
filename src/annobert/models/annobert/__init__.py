"""The network of the AnnoBERT paper."""

from types import ModuleType

from annobert.kinds import ANNOTATOR_SETTINGS, BASELINE_DEFAULTS, ENCODER_SETTINGS, ModelKind


def _running() -> ModuleType:
    from annobert.models.annobert import run

    return run


def _fitting() -> ModuleType:
    from annobert.models.annobert import fit

    return fit


KIND = ModelKind(
    running=_running,
    fitting=_fitting,
    uses=ENCODER_SETTINGS | ANNOTATOR_SETTINGS | {"pooling", "instances"},
    defaults={
        **BASELINE_DEFAULTS,
        "epochs": 4,
        "fusion_layers": 2,
        "embedding": "ctr",
        "label_text": True,
    },
    trains_on_torch=True,
    runs_on_torch=True,
    has_views=True,
)
