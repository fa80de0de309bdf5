"""`annobert.export`: write the ONNX form of a jury, once it is seen to answer the same."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from annobert.core.model import Model, predictor_of
from annobert.core.predictor import Predictor
from annobert.core.storage import check_model_output, write_model
from annobert.demo import sample_votes
from annobert.errors import AnnoBERTError, counted, option
from annobert.models.jury.export.small import (
    has_a_screen,
    made_small,
    sample_to_fit,
    with_its_screen,
)
from annobert.models.jury.run.backend import JuryBackend, backend_of, jury_of, read_texts
from annobert.models.jury.run.onnx_reader import BuiltReader, ExportedReader
from annobert.models.jury.run.weights import INT8_CORRECTION, Weights, layout_of
from annobert.ready.cases import plain_cases
from annobert.settings import Hardware
from annobert.support import console
from annobert.support.extras import require_extra
from annobert.support.files import PathLike, refuse_input_as_output
from annobert.text.tokens import InputBuilder

# The large and the mean change in a p_ that each form may make.
_TOLERANCES = {"onnx": (1e-3, 1e-4), "onnx-int8": (0.25, 0.02)}
# A confident model is steep at its boundary, so int8 may move this share of texts further.
_STEEP_SHARE = 0.02
_ANNOTATORS_CHECKED = 20
_TEXTS_CHECKED_IF_SMALL = 100
_TEXTS_FOR_A_CORRECTION = 500


def export(
    model: Model,
    out: PathLike,
    *,
    int8: bool = False,
    small: bool = False,
    texts: Iterable[str] | None = None,
    overwrite: bool = False,
) -> Model:
    """Save a jury as an ONNX graph, which needs no network and no PyTorch whatever its encoder.

    Args:
        model: A trained jury.
        out: The folder to write.
        int8: Faster and smaller, and moves a `p_` by about 0.01.
        small: Faster still: plainly harmless texts are answered from their words alone, at
            the cost of about 1% of the flags. It is fitted to the model's answers on `texts`,
            which only `builtin:moderation-en` can do without.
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
    is_to_fit = small and not (texts is None and has_a_screen(predictor))
    if is_to_fit:
        sample_for_screen = sample_to_fit([] if texts is None else checked)
        checked = sample_for_screen[:_TEXTS_CHECKED_IF_SMALL]
    if not checked:
        raise AnnoBERTError("There are no texts to check the export on. Give some, or none.")
    weights, inputs = backend.reader.weights(), backend.inputs
    exact = backend_of(
        weights, backend.jurors, inputs, Hardware(device="cpu", mixed_precision="off")
    )
    if layout_of(weights.config):
        from annobert.models.jury.run.graph import reader_graph

        if int8 and INT8_CORRECTION not in weights.arrays:
            sample = checked[:: max(len(checked) // _TEXTS_FOR_A_CORRECTION, 1)]
            cases = plain_cases("rehearsal", manifest.languages)["text"]
            weights = corrected_for_int8(weights, inputs, [*sample, *cases])
        graph = reader_graph(weights, manifest.settings.max_tokens, int8=int8)
    else:
        require_extra("export")
        from annobert.models.jury.export.traced import traced_graph

        graph = traced_graph(weights, inputs, int8=int8)
    changes = {"runtime": "onnx-int8" if int8 else "onnx", "int8": False}
    exported = Predictor(
        manifest.model_copy(update=changes),
        JuryBackend(ExportedReader(graph, inputs, weights.config), backend.jurors),
        predictor.seen,
        card=predictor.card,
    )
    full = replace(predictor, backend=exact)
    _check_parity(full, exported, checked)
    if is_to_fit:
        exported = made_small(full, exported, sample_for_screen)
    elif small:
        exported = with_its_screen(exported)
    write_model(exported, out, overwrite=overwrite)
    return Model(exported)


def corrected_for_int8(weights: Weights, inputs: InputBuilder, texts: Sequence[str]) -> Weights:
    """Rounding pulls features towards their mean, which loses flags. A regression undoes that."""
    readers = (BuiltReader(lambda: weights, inputs, int8=one, key=None) for one in (False, True))
    exact, rounded = (read_texts(one, texts, [""] * len(texts)).values for one in readers)
    slope = (exact.std(axis=0) + 1e-6) / (rounded.std(axis=0) + 1e-6)
    correction = np.stack([slope, exact.mean(axis=0) - slope * rounded.mean(axis=0)])
    parts = np.split(correction.astype(np.float32), np.cumsum(weights.classes)[:-1], axis=2)
    names = (f"{at}/{INT8_CORRECTION}" if at else INT8_CORRECTION for at in range(len(parts)))
    return Weights(weights.config, weights.arrays | dict(zip(names, parts, strict=True)))


def _built_in_texts() -> list[str]:
    """They are short and long, so that padding and truncation are both tried."""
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
    large, mean = _TOLERANCES[exported.manifest.runtime]
    is_int8 = exported.manifest.runtime == "onnx-int8"
    if not ((gaps.max(axis=1) > large).mean() <= _STEEP_SHARE * is_int8 and gaps.mean() <= mean):
        advice = (
            f"Export it without {option('int8', True)}."
            if is_int8
            else "Use the model as it was trained."
        )
        raise AnnoBERTError(f"The export answers differently, and was not saved. {found} {advice}")
    console.note(f"Checked against the model. {found}")
