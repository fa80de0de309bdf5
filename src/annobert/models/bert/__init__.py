"""The plain baseline: an encoder with a classifier, trained on gold."""

from types import ModuleType

from annobert.kinds import BASELINE_DEFAULTS, ENCODER_SETTINGS, ModelKind


def _running() -> ModuleType:
    from annobert.models.bert import run

    return run


def _fitting() -> ModuleType:
    from annobert.models.bert import fit

    return fit


KIND = ModelKind(
    running=_running,
    fitting=_fitting,
    uses=ENCODER_SETTINGS,
    defaults={**BASELINE_DEFAULTS, "epochs": 4},
    trains_on_torch=True,
    runs_on_torch=True,
)
