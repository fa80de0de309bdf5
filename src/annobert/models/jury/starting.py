"""Taking over another jury's encoder, heads and annotators."""

import numpy as np
import torch

from annobert.arrays import Floats, Ints
from annobert.data.coded import Coded
from annobert.data.labels import label_key
from annobert.encoders.encoder import Encoder, blank_encoder
from annobert.inference.predictor import Predictor
from annobert.models.jury.backend import jury_of
from annobert.models.jury.initial import head_rows
from annobert.models.jury.jurors import RANK
from annobert.models.jury.mixing import fit_mix
from annobert.models.jury.network import JurorTable, JuryReader
from annobert.models.jury.torch_reader import TorchReader
from annobert.settings import Settings

# A few slopes need no more items than this of the commonest class, and as many of the rest.
_ITEMS_FOR_A_MIX = 500
# Two questions can share these classes and mean different things.
_YES_AND_NO = {"0", "1", "no", "yes", "false", "true"}


class Start:
    def __init__(self, predictor: Predictor) -> None:
        self._manifest, self._backend = predictor.manifest, jury_of(predictor, "started from")
        assert isinstance(self._backend.reader, TorchReader)
        self._network = self._backend.reader.network

    def encoder(self, settings: Settings) -> Encoder:
        """A copy, which reads texts and freezes layers by the new settings."""
        old = self._network.encoder
        new = blank_encoder(old.config_values(), old.text.tokenizer, settings)
        new.load_state_dict(old.state_dict())
        return new

    @torch.no_grad()
    def set_head(self, reader: JuryReader, table: JurorTable, columns: slice, data: Coded) -> None:
        """Copy the same question if it has one, with its annotators. Otherwise mix its
        questions.
        """
        weight, bias = (rows[:, columns] for rows in head_rows(reader))
        old_weight, old_bias = (rows.cpu().double().numpy() for rows in head_rows(self._network))
        if reader.queries is not None and self._network.queries is not None:
            reader.queries.copy_(self._network.queries)
        same = self._same_question(data)
        if same is None:
            items, weights = _sample(data)
            read = self._backend.read(
                [data.texts[i] for i in items], [data.contexts[i] for i in items]
            )
            mix = fit_mix(self._manifest, self._backend.jurors, read, data, items, weights)
            weight[:2] = torch.from_numpy(mix.columns.T @ old_weight[1])
            bias[:2] = torch.from_numpy(old_bias[1] @ mix.columns + mix.bias)
            return

        at, order = same
        jurors = self._backend.jurors[at]
        mapping, rows = jurors.columns[:, order], jurors.table
        usual = rows[list(self._manifest.questions[at].population)].mean(axis=0)
        kept = _positions(self._manifest.annotators, data.annotators)
        if not table.prior[:, -RANK:].any():
            table.prior[:, -RANK:] = torch.from_numpy(usual[-RANK:])
            table.prior[kept, -RANK:] = torch.from_numpy(rows[:, -RANK:]).float()
        # Questions share the annotators' weights, which calibration had scaled for each apart.
        shared = table.prior[kept, -RANK:].double().numpy().ravel()
        ratio = shared @ rows[:, -RANK:].ravel() / max(shared @ shared, 1e-12)
        scales = np.array([jurors.scale] * 2 + [ratio] * RANK)[:, None]
        taken = [1, *range(1, 2 + RANK)]
        weight.copy_(torch.from_numpy(scales[..., None] * (mapping.T @ old_weight[taken])))
        bias.copy_(torch.from_numpy(scales * (old_bias[taken] @ mapping)))
        bias[:2] += torch.from_numpy(usual[order]).float()
        table.prior[kept, columns] = torch.from_numpy(rows[:, order] - usual[order]).float()
        table.own.data[kept, columns], table.own.data[kept, -RANK:] = 0, 0

    def _same_question(self, data: Coded) -> tuple[int, list[int]] | None:
        """Its place, and its classes' places in the data's order."""
        questions, wanted = self._manifest.questions, list(map(label_key, data.classes))
        for at, question in enumerate(() if self._manifest.ready else questions):
            classes = list(map(label_key, question.classes))
            is_named = label_key(question.name) == label_key(data.question)
            is_only = len(questions) == 1 and "label" in (question.name, data.question)
            is_telling = len(questions) == 1 and not _YES_AND_NO.issuperset(classes)
            if sorted(classes) == sorted(wanted) and (is_named or is_only or is_telling):
                return at, [classes.index(name) for name in wanted]
        return None


def _positions(names: tuple[str, ...], among: list[str]) -> Ints:
    places = {name: at for at, name in enumerate(among)}
    return np.array([places[name] for name in names], dtype=int)


def _sample(data: Coded) -> tuple[Ints, Floats]:
    """Labelled items, with the weights that make them stand for all."""
    commonest = data.shares.sum(axis=0).argmax()
    is_usual, random = data.shares[:, commonest] > 0.5, np.random.default_rng(0)
    strata = [np.flatnonzero(data.is_labelled & (is_usual == side)) for side in (True, False)]
    chosen = [random.permutation(stratum)[:_ITEMS_FOR_A_MIX] for stratum in strata]
    weights = [
        np.full(len(own), len(all_) / max(len(own), 1))
        for own, all_ in zip(chosen, strata, strict=True)
    ]
    return np.concatenate(chosen), np.concatenate(weights)
