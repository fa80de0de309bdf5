"""Fitting a screen to a jury's own answers, on texts that need no labels."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from scipy.stats import spearmanr
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict

from annobert.core.contract import Panel
from annobert.core.predictor import Predictor
from annobert.errors import AnnoBERTError, counted, listed, option
from annobert.models.jury.run.backend import jury_of
from annobert.models.jury.run.jurors import WindowFeatures
from annobert.models.jury.run.screen import Screen, in_runs, must_be_read, word_summaries, words_of
from annobert.models.jury.run.weights import Reader
from annobert.support import console
from annobert.support.arrays import Bools, Floats, Ints
from annobert.text.tokens import Tokens

# The share of a question's flagged windows that may be taken for plain, and the most that may be of
# a rare question's or of single annotators'.
_MISSED, _MOST_MISSED = 0.01, 0.05
_ANNOTATORS = 20
_FOLDS = 5
_INNOCENT_USES = 3
# The words' margins are few, and say most, so the ridge penalty is lighter on them.
_MARGIN_GAIN = 8
_FEWEST_FLAGS = 10
# Two questions are the same if they rank the vocabulary this much alike.
_SAME_QUESTION = 0.98
_WORDS_NEAR_A_THRESHOLD = 20


class _Verdicts(NamedTuple):
    """Windows by questions."""

    margins: Floats
    is_flagged: Bools
    # Whether each of some annotators would flag it, in a third axis.
    by_annotator: Bools


class _Judge:
    """A flag is any label but the negative one or, with no such class, the commonest."""

    def __init__(self, predictor: Predictor, typical: Floats) -> None:
        self._predictor, self._jurors = predictor, jury_of(predictor, "exported").jurors
        self._usual = [
            int(np.bincount(self._answer(typical, panel)[1]).argmax())
            if question.positive_index is None
            else 1 - question.positive_index
            for question, panel in zip(
                predictor.manifest.questions, predictor.panels(), strict=True
            )
        ]

    def _answer(self, features: Floats, panel: Panel) -> tuple[Floats, Ints]:
        jurors, predictor = self._jurors[panel.question], self._predictor
        read = WindowFeatures(features, np.ones(len(features), dtype=int))
        question = predictor.manifest.questions[panel.question]
        shares = question.on_scale(jurors.shares(jurors.features(read), panel))
        return shares, predictor.rule_for(panel).decide(shares, question.positive_index)

    def margins(self, features: Floats) -> Floats:
        columns = []
        for panel, usual in zip(self._predictor.panels(), self._usual, strict=True):
            question = self._predictor.manifest.questions[panel.question]
            threshold = question.rule.threshold if question.positive else None
            shares = (1 - self._answer(features, panel)[0][:, usual], threshold or 0.5)
            own, boundary = (logit(np.clip(one, 1e-6, 1 - 1e-6)) for one in shares)
            columns.append(own - boundary)
        return np.column_stack(columns)

    def flags(self, features: Floats, annotator: str | None = None) -> Bools:
        panels = self._predictor.panels(annotator)
        return np.column_stack([self._answer(features, one)[1] for one in panels]) != self._usual

    def verdicts(self, features: Floats) -> _Verdicts:
        people = self._predictor.manifest.annotators
        some = people[:: max(len(people) // _ANNOTATORS, 1)]
        by_annotator = np.stack([self.flags(features, one) for one in some], axis=-1)
        return _Verdicts(self.margins(features), self.flags(features), by_annotator)


def fit_screen(
    predictor: Predictor,
    exported: Reader,
    texts: Sequence[str],
    word_vectors: NDArray[np.int8],
    shipped: Screen | None = None,
) -> Screen:
    """`exported` answers as the predictor's own reader does, and sooner.

    Users' texts seldom hold enough threats or self-harm to fit a screen to. So the `shipped` one,
    which has seen a whole corpus, goes on guarding any such question that it knows.
    """
    by_text = exported.inputs.windows(texts, [""] * len(texts))
    windows = list(chain.from_iterable(by_text))
    console.note(f"Asking the model about {counted(len(texts), 'text')}, and each word it knows.")
    features = exported.run(windows)
    judge = _Judge(predictor, features)
    word_margins = _word_margins(exported, judge, len(word_vectors))
    summaries = np.vstack(
        [word_summaries(windows[run], word_margins, word_vectors) for run in in_runs(windows)]
    )
    verdicts, questions = judge.verdicts(features), len(predictor.names)
    flags = verdicts.is_flagged.sum(axis=0)
    known = _shipped_cuts(word_margins, shipped) if shipped else {}
    guarded = {at: cut for at, cut in known.items() if _MISSED * (flags[at] + 1) < 1}
    few = set(np.flatnonzero(flags < _FEWEST_FLAGS)) - set(guarded)
    if rare := [predictor.names[at] for at in sorted(few)]:
        raise AnnoBERTError(
            f"The model flags under {_FEWEST_FLAGS} of these texts for {listed(rare, 20)}, so a "
            "screen could miss most such texts. Add more texts that it flags, export another "
            f"question alone, or leave out {option('small', True)}."
        )
    of_text = np.repeat(np.arange(len(texts)), [len(own) for own in by_text])
    targets = np.hstack([verdicts.margins, features.reshape(len(windows), -1)])
    weights, out_of_fold = _regress(summaries, targets, of_text, questions)
    is_suspect = _suspect_words(word_margins, windows, verdicts.is_flagged.sum(axis=1) > 0)
    cut = _cuts(out_of_fold, must_be_read(windows, is_suspect), verdicts)
    to_features = weights[:, questions:].reshape(-1, *features.shape[1:])
    cut[list(guarded)] = 0
    own = Screen(word_margins, word_vectors, is_suspect, weights[:, :questions], to_features, cut)
    if not (shipped and guarded):
        return own
    places, cuts = map(np.array, zip(*guarded.values(), strict=True))
    return own.guarded_by(replace(shipped, to_margins=shipped.to_margins[:, places], cut=cuts))


def _shipped_cuts(word_margins: Floats, shipped: Screen) -> dict[int, tuple[int, float]]:
    """For each question that is one of the shipped screen's, its place there and its cut.

    They are told by their words' margins, since adapting and calibrating change names and
    thresholds. A lower threshold lowers the cut as far.
    """
    if len(word_margins) != len(shipped.word_margins):
        return {}
    count, found = word_margins.shape[1], {}
    likeness = np.nan_to_num(spearmanr(word_margins, shipped.word_margins)[0][:count, count:])
    for at in np.flatnonzero(likeness.max(axis=1) > _SAME_QUESTION).tolist():
        same = int(likeness[at].argmax())
        near = np.argsort(np.abs(word_margins[:, at]))[:_WORDS_NEAR_A_THRESHOLD]
        shift = np.median(shipped.word_margins[near, same] - word_margins[near, at])
        found[at] = same, float(shipped.cut[same] + min(shift, 0))
    return found


def _word_margins(reader: Reader, judge: _Judge, words: int) -> Floats:
    inputs = reader.inputs
    margins = judge.margins(reader.run([inputs.join([word], []) for word in range(words)]))
    # The special tokens are in every window, and tell nothing of it.
    margins[inputs.join([], []).ids] = np.minimum(np.median(margins, axis=0), -1)
    return margins.astype(np.float32)


def _suspect_words(margins: Floats, windows: Sequence[Tokens], is_flagged: Bools) -> Bools:
    """So that an insult which the user's texts happen to lack is not screened out."""
    ids, lengths = words_of(windows)
    innocent_uses = np.bincount(ids[~is_flagged.repeat(lengths)], minlength=len(margins))
    return (margins.max(axis=1) >= 0) & (innocent_uses < _INNOCENT_USES)


def _regress(
    summaries: Floats, targets: Floats, of_text: Ints, questions: int
) -> tuple[Floats, Floats]:
    """Ridge weights, with the constant last, and margins from fits that lacked each text."""
    centre, scale = summaries.mean(axis=0), summaries.std(axis=0)
    scale[scale < 1e-6] = np.inf
    scale[: 3 * questions + 1] /= _MARGIN_GAIN
    standard, margins = (summaries - centre) / scale, targets[:, :questions]
    ridge = Ridge(RidgeCV(np.logspace(1, 4.5, 8)).fit(standard, margins).alpha_)
    out_of_fold = cross_val_predict(ridge, standard, margins, groups=of_text, cv=GroupKFold(_FOLDS))
    weights = (ridge.fit(standard, targets).coef_ / scale).T
    constant = ridge.intercept_ - centre @ weights
    return np.vstack([weights, constant]), out_of_fold.reshape(margins.shape)


def _cuts(estimates: Floats, is_read: Bools, verdicts: _Verdicts) -> Floats:
    """For each question, a conformal quantile of the estimates on the windows that it flags."""
    errors = np.sqrt(np.mean((estimates - verdicts.margins) ** 2, axis=0))
    cuts = np.zeros(len(errors))
    for at in range(len(cuts)):
        scores = np.where(is_read, np.inf, estimates[:, at])
        by_annotators = scores.repeat(verdicts.by_annotator[:, at].sum(axis=1))
        cuts[at] = min(
            0,
            _quantile(scores[verdicts.is_flagged[:, at]], _MISSED, errors[at]),
            _quantile(by_annotators, _MOST_MISSED, errors[at]),
        )
    return cuts


def _quantile(flagged: Floats, share: float, error: float) -> float:
    """With too few flags to show it, a margin of the screen's own error is kept."""
    # One odd window must not set a rare question's cut.
    rank = max(int(share * (len(flagged) + 1)), min(int(_MOST_MISSED * (len(flagged) + 1)), 2))
    if rank:
        return float(np.sort(flagged)[rank - 1])
    return float(flagged.min(initial=-error)) - error
