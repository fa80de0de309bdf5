"""Training a jury: one run or one for each fold, whose weights are then averaged.

From a start, the change that training made is kept only as far as held-out votes justify it:
the weights are interpolated, as in WiSE-FT (Wortsman et al., 2022).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from annobert.core.contract import Panel
from annobert.core.fit_job import FitJob, Fitted
from annobert.core.thresholds import pooled
from annobert.data.coded import Coded
from annobert.models.jury.fit.first_weights import Start
from annobert.models.jury.fit.objective import JuryTask
from annobert.models.jury.fit.probabilities import Unseen, fit_calibration, predictions
from annobert.models.jury.fit.rehearsal import rehearsal
from annobert.models.jury.run.backend import JuryBackend, backend_of
from annobert.models.jury.run.jurors import Jurors, WindowFeatures
from annobert.networks.epochs import fit_network
from annobert.networks.hardware import choose_device
from annobert.support import console

_KEPT_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)


def make_task(job: FitJob) -> JuryTask:
    return JuryTask(job, Start(job) if job.start else None)


@dataclass
class _Run:
    """One run's features of its validation items, before training and after."""

    validation: list[Coded]
    jurors: list[Jurors]
    before: WindowFeatures | None
    after: WindowFeatures

    def unseen(self, question: int, kept_share: float) -> Unseen:
        """Interpolated features stand in for those of interpolated weights."""
        read = self.after
        if self.before:
            values = self.before.values + kept_share * (read.values - self.before.values)
            read = read._replace(values=values)
        return Unseen(self.jurors[question], read, self.validation[question].with_gold_as_votes())


class _Runs:
    """Trains one job after another, and keeps the sums of their first and last weights."""

    task: JuryTask

    def __init__(self, job: FitJob, count: int = 1) -> None:
        self._count = count
        self._start = Start(job) if job.start else None
        self.rehearsal = rehearsal(job)
        self.runs: list[_Run] = []
        self._first: dict[str, Tensor] = {}
        self._last: dict[str, Tensor] = {}
        self._before: WindowFeatures | None = None
        self._rehearsed_before: WindowFeatures | None = None

    def train(self, job: FitJob) -> Fitted:
        fitted = fit_network(job, self._make_task, is_first=not self.runs)
        self._add_weights(self._last)
        task = self.task
        self.runs.append(_Run(job.validation, task.raw_jurors(), self._before, task.last_read))
        return fitted

    def _make_task(self, job: FitJob) -> JuryTask:
        self.task = JuryTask(job, self._start, self.rehearsal)
        if job.start:
            self._add_weights(self._first)
            self.task.reader.to(choose_device(job.settings.device))
            self._before = self.task.read(job.validation)
            # Only the last run's reading of the rehearsed cases is used.
            if self.rehearsal and len(self.runs) == self._count - 1:
                self._rehearsed_before = self.task.read(self.rehearsal)
            self.task.part_from_the_probe()
        return self.task

    def _add_weights(self, sums: dict[str, Tensor]) -> None:
        for name, weight in self.task.reader.named_parameters():
            if weight.requires_grad:
                sums[name] = weight.detach().cpu() + sums.get(name, 0)

    def best_kept_share(self, job: FitJob) -> float:
        # Held-out votes cannot show what a correction is worth, since none is among them.
        if not job.start or any(data.is_corrected.any() for data in job.training):
            return 1.0

        # Nor can they show the loss of what they never test, such as threats where talk of killing
        # is approved. So the rehearsed cases count beside them.
        runs = [list(self.runs) for _ in job.training]
        if self.rehearsal:
            after = self.task.read(self.rehearsal)
            rehearsed = _Run(self.rehearsal, self.runs[-1].jurors, self._rehearsed_before, after)
            for own, cases in zip(runs, self.rehearsal, strict=True):
                own += [rehearsed] if cases.is_labelled.any() else []

        def loss(share: float) -> float:
            parts = ([run.unseen(at, share) for run in own] for at, own in enumerate(runs))
            return sum(fit_calibration(own).loss for own in parts)

        return min(_KEPT_SHARES, key=loss)

    def average(self, kept_share: float) -> list[Jurors]:
        """Leave the last run's reader with the mean weights, and give the mean jurors."""
        for name, last in self._last.items():
            mixed = self._first[name].lerp(last, kept_share) if self._first else last
            self.task.reader.get_parameter(name).data.copy_(mixed / len(self.runs))
        return [_mean(own) for own in zip(*(run.jurors for run in self.runs), strict=True)]

    def finished(self, job: FitJob, fitted: Fitted, jurors: Sequence[Jurors]) -> Fitted:
        """The model is run from here on as it will be once it is saved and loaded."""
        weights, hardware = self.task.runner().weights(), job.settings.hardware
        backend = backend_of(weights, jurors, self.task.text, hardware)
        return replace(fitted, backend=backend, rehearsed=self.rehearsal)


def _mean(jurors: Sequence[Jurors]) -> Jurors:
    effects = [one.effects for one in jurors if one.effects is not None]
    table = np.mean([one.table for one in jurors], axis=0)
    return replace(jurors[0], table=table, effects=np.mean(effects, axis=0) if effects else None)


def fit(job: FitJob) -> Fitted:
    runs = _Runs(job)
    fitted = runs.train(job)
    if (kept_share := runs.best_kept_share(job)) < 1:
        runs.average(kept_share)
        backend, held_out = runs.task.validate()
        fitted = replace(fitted, backend=backend, held_out=held_out, kept_share=kept_share)
    assert isinstance(fitted.backend, JuryBackend)
    return runs.finished(job, fitted, fitted.backend.jurors)


def fit_folds(job: FitJob, folds: Sequence[FitJob]) -> Fitted:
    """`job` has all the folds' items to train on, and any dev items to validate on."""
    runs = _Runs(job, len(folds))
    for number, fold in enumerate(folds, 1):
        console.note(f"Fold {number} of {len(folds)}.")
        fitted = runs.train(fold)
    kept_share = runs.best_kept_share(job)
    raw, scored = runs.average(kept_share), runs.runs
    if job.validation:
        scored = [*scored, _Run(job.validation, raw, None, runs.task.read(job.validation))]

    calibrated, held_out = [], []
    for at, data in enumerate(job.training):
        parts = [run.unseen(at, kept_share) for run in scored]
        calibration, population = fit_calibration(parts), Panel.equal(data.population)
        calibrated.append(calibration.applied(raw[at]))
        each = (
            predictions(calibration.applied(part.jurors), part.read, run.validation[at], population)
            for part, run in zip(parts, scored, strict=True)
        )
        held_out.append(pooled(list(each)))
    return runs.finished(job, replace(fitted, held_out=held_out, kept_share=kept_share), calibrated)
