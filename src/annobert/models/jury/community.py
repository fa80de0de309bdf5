"""Fitting a community's own questions and labels to a ready model, with its encoder untouched."""

from dataclasses import replace

import numpy as np

from annobert import console
from annobert.arrays import Floats
from annobert.data.coded import Coded, code_questions
from annobert.data.dataset import Dataset, each_question
from annobert.data.splits import seen_texts
from annobert.decision.choosing import decide
from annobert.errors import AnnoBERTError, counted, listed, quoted
from annobert.inference.card import describe_rule
from annobert.inference.contract import Panel
from annobert.inference.manifest import Question
from annobert.inference.predictor import Predictor
from annobert.models.jury.backend import JuryBackend
from annobert.models.jury.calibration import predictions
from annobert.models.jury.jurors import RANK, Jurors
from annobert.models.jury.mixing import fit_mix
from annobert.models.jury.windows import default_pooling
from annobert.stats.regression import fit_softmax

# The prior's standard deviation for how far one moderator's bias is from the community's.
_BIAS_SPREAD = 0.35


def fit_community(
    predictor: Predictor, backend: JuryBackend, data: Dataset, group: str | None
) -> Predictor:
    manifest, annotators = predictor.manifest, data.annotators or [group or "community"]
    coded = [one.with_gold_as_votes() for one in code_questions(data.without_context(), annotators)]
    read = backend.read(coded[0].texts, coded[0].contexts)
    questions, all_jurors = [], []
    for own, votes in zip(each_question(data), coded, strict=True):
        if np.count_nonzero(votes.counts.sum(axis=0)) < 2:
            raise AnnoBERTError(
                f"Every decision on {quoted(own.question)} is the same. Give some of each kind."
            )
        items = np.arange(len(votes.texts))
        mix = fit_mix(manifest, backend.jurors, read, votes, items, np.ones(len(items)))
        pooling, ready = default_pooling(votes), backend.jurors[0].pooling
        if pooling.sharpness:
            pooling = replace(
                pooling, sharpness=ready.sharpness, length_penalty=ready.length_penalty
            )
        table = np.tile(np.append(mix.bias, np.zeros(RANK)), (len(annotators), 1))
        jurors = Jurors(table, 1.0, mix.columns, pooling)
        table[:, :-RANK] += _own_biases(jurors.features(read)[:, 0] + mix.bias, votes)
        decision = decide(predictions(jurors, read, votes, Panel.equal(votes.voters)))
        question = Question(
            name=own.question,
            classes=own.classes,
            positive=own.positive,
            ordered=own.ordered,
            label_map=own.label_map,
            population=tuple(votes.voters.tolist()),
            rule=decision.rule,
            vote_rule=decision.vote_rule,
        )
        console.note(
            f"Fitted {listed(own.classes)} to {counted(len(votes.vote_label), 'decision')}. "
            + describe_rule(question.rule, question)
        )
        questions.append(question)
        all_jurors.append(jurors)
    settings = manifest.settings.model_copy(
        update={"start": manifest.ready, "use_annotators": True}
    )
    changes = {
        "settings": settings,
        "questions": tuple(questions),
        "annotators": tuple(annotators),
        "groups": data.groups | ({str(group): annotators} if group else {}),
        "ready": None,
        "training_items": len(data.items),
        "history": [],
    }
    return Predictor(
        manifest.model_copy(update=changes),
        replace(backend, jurors=tuple(all_jurors)),
        np.union1d(predictor.seen, seen_texts(data)),
        predictor.hardware,
    )


def _own_biases(logits: Floats, data: Coded) -> Floats:
    classes = len(data.classes)
    return np.array(
        [
            fit_softmax(
                logits[data.vote_item[votes]],
                np.zeros((len(votes), 0, classes)),
                data.vote_label[votes],
                mean=np.zeros(classes),
                covariance=np.eye(classes) * _BIAS_SPREAD**2,
            )
            for votes in data.votes_of_annotator
        ]
    )
