"""What training says when it ends: every threshold, and any request that was not met."""

from collections.abc import Mapping

import numpy as np

from annobert import console
from annobert.decision.targets import Target
from annobert.errors import quoted
from annobert.inference.card import describe_question
from annobert.inference.manifest import Manifest
from annobert.stats import metrics


def report_training(manifest: Manifest, targets: Mapping[str, Target]) -> None:
    if len(manifest.history) > 1:
        console.note(f"Kept epoch {manifest.best_epoch}.")
    for question in manifest.questions:
        prefix = f"{quoted(question.name)}: " if len(manifest.questions) > 1 else ""
        for line in describe_question(question):
            console.note(prefix + line)
        if target := targets.get(question.name):
            reached = metrics.per_class(np.array(question.validation_table))[target.measure]
            if not reached[target.label] >= target.value:
                console.warn(
                    f"{prefix}No threshold gives a {target.measure} of {target.value:g} on the "
                    "held-out items. The one that comes nearest was kept."
                )
