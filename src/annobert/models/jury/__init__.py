"""The jury: a reader goes over a text once, and a row for each annotator turns that into votes."""

from types import ModuleType

from annobert.kinds import ANNOTATOR_SETTINGS, ENCODER_SETTINGS, ModelKind


def _running() -> ModuleType:
    from annobert.models.jury.run import backend

    return backend


def _fitting() -> ModuleType:
    from annobert.models.jury.fit import runs

    return runs


KIND = ModelKind(
    running=_running,
    fitting=_fitting,
    uses=ENCODER_SETTINGS
    | ANNOTATOR_SETTINGS
    | {"easy_share", "max_windows", "start", "keep_questions"},
    defaults={},
    trains_on_torch=True,
    has_views=True,
    predicts_votes=True,
    takes_several_questions=True,
    uses_attributes=True,
    follows_experiment_rate=False,
)
