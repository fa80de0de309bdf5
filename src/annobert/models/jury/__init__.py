"""The jury: a reader goes over a text once, and a row for each annotator turns that into votes."""

from annobert.registry import ANNOTATOR_SETTINGS, ENCODER_SETTINGS, ModelKind

KIND = ModelKind(
    uses=ENCODER_SETTINGS | ANNOTATOR_SETTINGS | {"easy_share", "max_windows", "start"},
    defaults={},
    needs_torch=True,
    has_views=True,
    predicts_votes=True,
    takes_several_questions=True,
    uses_attributes=True,
    follows_experiment_rate=False,
)
