"""Static word vectors for a small export's screen, distilled from the whole corpus."""

from itertools import chain

import numpy as np
import pandas as pd
import torch
from labels import QUESTIONS
from scipy.special import expit, logit
from torch.nn import functional

import annobert
from annobert.models.jury.run.screen import words_of
from annobert.models.jury.run.weights import Reader

_COLUMNS, _EPOCHS, _BATCH = 32, 3, 256
# A word's own vector decays towards what the encoder's table says of it, which is all that a rare
# word has.
_DECAY = 0.2


def chances_of_a_flag(model: annobert.Model, texts: pd.Series) -> pd.DataFrame:
    """The model's answers, moved so that each question's threshold is at a half."""
    answers = model.predict(texts)[[f"{name}_p_yes" for name in QUESTIONS]].clip(1e-6, 1 - 1e-6)
    margins = logit(answers) - logit([model[name].threshold for name in QUESTIONS])
    return expit(margins).set_axis(QUESTIONS, axis=1)


def distilled_words(reader: Reader, table: pd.DataFrame) -> np.ndarray:
    """The mean and the maximum of a text's vectors predict its labels, as the screen reads them."""
    by_text = reader.inputs.windows(table["text"].tolist(), [""] * len(table))
    is_short = np.array([len(own) == 1 for own in by_text])
    ids, lengths = words_of(list(chain.from_iterable(own for own in by_text if len(own) == 1)))
    texts = torch.from_numpy(ids).split(lengths.tolist())
    targets = torch.tensor(table.loc[is_short, QUESTIONS].to_numpy(np.float32))
    known = torch.tensor(max(reader.weights().arrays.values(), key=len))
    known = (known - known.mean(dim=0)) / known.std()

    torch.manual_seed(0)
    projection = torch.nn.Sequential(
        torch.nn.Linear(known.shape[1], 128), torch.nn.GELU(), torch.nn.Linear(128, _COLUMNS)
    )
    own = torch.zeros(len(known), _COLUMNS, requires_grad=True)
    head = torch.nn.Linear(2 * _COLUMNS, len(QUESTIONS))
    shared = [*projection.parameters(), *head.parameters()]
    optimizer = torch.optim.AdamW([{"params": shared}, {"params": [own], "weight_decay": _DECAY}])
    batches = [rows for _ in range(_EPOCHS) for rows in torch.randperm(len(texts)).split(_BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, [3e-3, 1e-2], len(batches))
    for rows in batches:
        words, places = torch.cat([texts[row] for row in rows]).unique(return_inverse=True)
        counts = torch.from_numpy(lengths[rows])
        vectors, starts = projection(known[words]) + own[words], counts.cumsum(0) - counts
        pooled = [
            functional.embedding_bag(places, vectors, starts, mode=m) for m in ("mean", "max")
        ]
        is_labelled = targets[rows].isfinite()
        logits = head(torch.hstack(pooled))[is_labelled]
        functional.binary_cross_entropy_with_logits(logits, targets[rows][is_labelled]).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return (projection(known) + own).detach().numpy()
