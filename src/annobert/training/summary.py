"""What training says when it ends: every threshold, and any request that was not met."""

from collections.abc import Mapping

import numpy as np

from annobert import console
from annobert.decision.targets import Target, shortfall
from annobert.errors import quoted
from annobert.inference.card import describe_question
from annobert.inference.manifest import Manifest


def report_training(manifest: Manifest, targets: Mapping[str, Target]) -> None:
    if len(manifest.history) > 1 and manifest.folds == 1:
        console.note(f"Kept epoch {manifest.best_epoch}.")
    if manifest.kept_share < 1:
        console.note(
            f"Kept {manifest.kept_share:.0%} of the change from {manifest.settings.start}, which "
            "is as much as the held-out votes justify."
        )
    for question in manifest.questions:
        prefix = f"{quoted(question.name)}: " if len(manifest.questions) > 1 else ""
        for line in describe_question(question):
            console.note(prefix + line)
        target = targets.get(question.name)
        if target and (warning := shortfall(target, np.array(question.validation_table))):
            console.warn(prefix + warning)
