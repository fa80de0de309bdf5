"""The Label-Embedding Attentive Model (Wang et al., ACL 2018).

A text is the mean of its word vectors, weighted by how like some label each phrase is.
"""

from torch import Tensor, nn
from torch.nn import functional

_WINDOW = 5
_HIDDEN = 300


class Leam(nn.Module):
    def __init__(self, words: Tensor, labels: Tensor, *, dropout: float) -> None:
        super().__init__()
        classes, width = labels.shape
        self.words = nn.Embedding.from_pretrained(words, freeze=False)
        self.labels = nn.Parameter(labels)
        self.phrases = nn.Conv1d(classes, classes, _WINDOW, padding="same")
        self.classifier = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(width, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, classes)
        )

    def forward(self, ids: Tensor, segments: Tensor) -> Tensor:
        is_word = segments > 0
        vectors = self.words(ids) * is_word[..., None]
        likeness = functional.normalize(vectors, dim=-1) @ functional.normalize(self.labels).T
        salience = self.phrases(likeness.transpose(1, 2)).relu().amax(dim=1).float()
        attention = salience.masked_fill(~is_word, -1e30).softmax(dim=1)
        return self.classifier((attention[..., None] * vectors).sum(dim=1))
