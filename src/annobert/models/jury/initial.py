"""The weights that a jury's head and annotators begin training from."""

import numpy as np
import torch
from torch import nn

from annobert.annotators.peers import Peers
from annobert.arrays import Floats
from annobert.data.coded import Coded
from annobert.data.label_words import label_words
from annobert.models.jury.jurors import RANK
from annobert.models.jury.network import JuryReader
from annobert.settings import Settings
from annobert.stats.regression import fit_softmax

# A Gaussian prior on each annotator's row, which holds those with few votes near the population.
JUROR_PENALTY = 4.0


def head_rows(reader: JuryReader) -> tuple[torch.Tensor, torch.Tensor]:
    """Views of the head's weights and biases, by row of features and then by class."""
    head = reader.head
    return head.weight.data.view(2 + RANK, reader.classes, -1), head.bias.data.view(2 + RANK, -1)


@torch.no_grad()
def start_head(reader: JuryReader, columns: slice, data: Coded, settings: Settings) -> None:
    """One question's head, from its classes' frequencies and, if asked, their label words."""
    weight, bias = (rows[:, columns] for rows in head_rows(reader))
    votes = np.bincount(data.vote_label, data.vote_weight, len(data.classes))
    log_frequency = torch.from_numpy(votes + 1.0).log()
    weight[2:], bias[2:] = 0, 0
    bias[:2] = log_frequency - log_frequency.mean()
    if settings.label_text:
        encoder, words = reader.encoder, label_words(data.classes, data.positive, settings)
        ids, segments = encoder.tensors(
            encoder.text.pad(encoder.text.encode(words, [""] * len(words)))
        )
        states = encoder.eval()(ids, segments) * (segments > 0)[..., None]
        meanings = nn.functional.normalize(states.sum(dim=1), dim=1)
        weight[:2] = nn.functional.normalize(meanings - meanings.mean(dim=0), dim=1) / 2


def relative_biases(data: Coded, prior: Floats) -> Floats:
    """Each annotator's bias beyond their `prior`, relative to the others on the same items.

    A run has too few steps to learn these from zero, and the directions would absorb them.
    """
    peers, classes = Peers(data.with_known_voters()), len(data.classes)
    biases, logits = np.zeros((len(data.annotators), classes)), np.log(peers.expected)
    for annotator, votes in peers.votes_of.items():
        biases[annotator] = fit_softmax(
            logits[votes] + prior[annotator],
            np.zeros((len(votes), 0, classes)),
            peers.label[votes],
            mean=np.zeros(classes),
            covariance=np.eye(classes) / (2 * JUROR_PENALTY),
        )
    return biases
