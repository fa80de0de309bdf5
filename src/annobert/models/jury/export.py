"""`annobert.export`: write the ONNX form of a jury, once it is seen to answer the same."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from annobert import console
from annobert.demo import sample_votes
from annobert.errors import AnnoBERTError, counted
from annobert.extras import require_extra
from annobert.files import PathLike, refuse_input_as_output
from annobert.inference.model import Model, predictor_of
from annobert.inference.predictor import Predictor
from annobert.inference.storage import check_model_output, write_model
from annobert.models.jury.backend import JuryBackend, jury_of
from annobert.models.jury.small import made_small, sample_to_fit
from annobert.wording import option

# The largest and the mean change in a p_ that each form may make.
_TOLERANCES = {"onnx": (1e-3, 1e-4), "onnx-int8": (0.25, 0.02)}
_ANNOTATORS_CHECKED = 20
_TEXTS_CHECKED_IF_SMALL = 100


def export(
    model: Model,
    out: PathLike,
    *,
    int8: bool = False,
    small: bool = False,
    texts: Iterable[str] | None = None,
    overwrite: bool = False,
) -> Model:
    """Save a jury in a form that `annobert.load` opens without PyTorch.

    Args:
        model: A trained jury.
        out: The folder to write.
        int8: Faster and smaller, and moves a `p_` by about 0.01.
        small: Faster still: plainly harmless texts are answered from their words alone, at
            the cost of about 2% of the flags. It is fitted to the model's answers on `texts`.
        texts: Texts like those it will meet, with no labels: some thousands, for `small`. The
            export is checked against the model on them, in place of built-in ones.
        overwrite: Replace a model that is in `out`.

    Returns:
        The exported Model.

    Example:
        >>> annobert.export(model, "exported").classes
        ['fine', 'rude']
    """
    predictor = predictor_of(model)
    backend, manifest = jury_of(predictor, "exported"), predictor.manifest
    if manifest.runtime != "torch":
        raise AnnoBERTError("This model is already an export. Give the one that was trained.")
    refuse_input_as_output(out, [predictor.origin] if predictor.origin else [])
    check_model_output(out, overwrite=overwrite)
    checked = _built_in_texts() if texts is None else predictor.checked_inputs(texts, None)[0]
    if small:
        sample = sample_to_fit([] if texts is None else checked)
        checked = sample[:_TEXTS_CHECKED_IF_SMALL]
    if not checked:
        raise AnnoBERTError("There are no texts to check the export on. Give some, or none.")
    require_extra("export")
    from annobert.models.jury.onnx_graph import to_graph
    from annobert.models.jury.onnx_reader import OnnxReader
    from annobert.models.jury.torch_reader import TorchReader

    assert isinstance(backend.reader, TorchReader)
    network = backend.reader.network
    exported = Predictor(
        manifest.model_copy(update={"runtime": "onnx-int8" if int8 else "onnx"}),
        JuryBackend(OnnxReader(to_graph(network, int8=int8), network.encoder.text), backend.jurors),
        predictor.seen,
    )
    exact = JuryBackend(TorchReader(network, mixed_precision="off"), backend.jurors)
    _check_parity(replace(predictor, backend=exact), exported, checked)
    if small:
        exported = made_small(predictor, exported, sample)
    write_model(exported, out, overwrite=overwrite)
    return Model(exported)


def _built_in_texts() -> list[str]:
    """Short and long, so that padding and truncation are both tried."""
    texts = sample_votes()["text"].unique().tolist()[::3]
    return [*texts, "", *(" ".join(texts[-count:]) for count in (2, 5, 10, 50))]


def _check_parity(model: Predictor, exported: Predictor, texts: list[str]) -> None:
    people = model.manifest.annotators[:_ANNOTATORS_CHECKED]
    panels = [panel for who in (None, *people) for panel in model.panels(who)]
    contexts = texts[::-1] if model.manifest.uses_context else None
    ours, theirs = (np.hstack(one.ask(texts, contexts, panels)) for one in (model, exported))
    gaps = np.abs(ours - theirs)
    found = (
        f"On {counted(len(texts), 'text')}, a p_ moves by {gaps.mean():.2g} on average and "
        f"{gaps.max():.2g} at most."
    )
    largest, mean = _TOLERANCES[exported.manifest.runtime]
    if not (gaps.max() <= largest and gaps.mean() <= mean):
        is_int8 = exported.manifest.runtime == "onnx-int8"
        advice = (
            f"Export it without {option('int8', True)}."
            if is_int8
            else "Use the model as it was trained."
        )
        raise AnnoBERTError(f"The export answers differently, and was not saved. {found} {advice}")
    console.note(f"Checked against the model. {found}")
