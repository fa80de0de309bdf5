"""`annobert.export`: write the ONNX form of a jury, once it is seen to answer the same."""

from collections.abc import Iterable

import numpy as np

from annobert import console
from annobert.demo import sample_votes
from annobert.errors import AnnoBERTError, counted
from annobert.extras import require_extra
from annobert.files import PathLike
from annobert.inference.contract import Panel
from annobert.inference.model import Model, require_model
from annobert.inference.saving import check_model_output
from annobert.models.jury.backend import JuryBackend

# The largest and the mean change in a p_ that each form may make.
_TOLERANCES = {"onnx": (1e-3, 1e-4), "onnx-int8": (0.25, 0.02)}
_ANNOTATORS_CHECKED = 20


def export(
    model: Model,
    out: PathLike,
    *,
    int8: bool = False,
    texts: Iterable[str] | None = None,
    overwrite: bool = False,
) -> Model:
    """Save a jury model in a form that `annobert.load` opens without PyTorch, and return it.

    Its answers are first checked against the model's own, on `texts` or on built-in ones.
    `int8` is faster, and moves a `p_` by about 0.01, depending on the other texts in its batch.
    """
    require_model(model)
    backend, manifest = model._backend, model._manifest
    if not isinstance(backend, JuryBackend):
        raise AnnoBERTError(
            f"Only a jury model can be exported, and this one is {manifest.settings.model}."
        )
    if manifest.runtime != "torch":
        raise AnnoBERTError("This model is already an export. Give the one that was trained.")
    check_model_output(out, overwrite=overwrite)
    checked = _built_in_texts() if texts is None else model._inputs(texts, None)[0]
    if not checked:
        raise AnnoBERTError("There are no texts to check the export on. Give some, or none.")
    require_extra("export")
    from annobert.models.jury.onnx_graph import to_graph
    from annobert.models.jury.onnx_reader import OnnxReader
    from annobert.models.jury.torch_reader import TorchReader

    assert isinstance(backend.reader, TorchReader)
    network = backend.reader.network
    console.note("Tracing the network. This takes up to a minute.")
    reader = OnnxReader(to_graph(network, int8=int8), network.encoder.text)
    exported = Model(
        manifest.model_copy(update={"runtime": "onnx-int8" if int8 else "onnx"}),
        JuryBackend(reader, backend.jurors),
        model._seen,
    )
    exact = JuryBackend(TorchReader(network, mixed_precision="off"), backend.jurors)
    _check_parity(Model(manifest, exact, model._seen), exported, checked)
    exported.save(out, overwrite=overwrite)
    return exported


def _built_in_texts() -> list[str]:
    """Short and long, so that padding and truncation are both tried."""
    texts = sample_votes()["text"].unique().tolist()[::3]
    return [*texts, "", *(" ".join(texts[-count:]) for count in (2, 5, 10, 50))]


def _check_parity(model: Model, exported: Model, texts: list[str]) -> None:
    people = range(len(model.annotators))[:_ANNOTATORS_CHECKED]
    panels = [model._panel(None, None), *(Panel.equal([one]) for one in people)]
    contexts = texts[::-1] if model._manifest.uses_context else None
    ours, theirs = (np.array(one._ask(texts, contexts, panels)) for one in (model, exported))
    gaps = np.abs(ours - theirs)
    found = (
        f"On {counted(len(texts), 'text')}, a p_ moves by {gaps.mean():.2g} on average and "
        f"{gaps.max():.2g} at most."
    )
    largest, mean = _TOLERANCES[exported._manifest.runtime]
    if not (gaps.max() <= largest and gaps.mean() <= mean):
        is_int8 = exported._manifest.runtime == "onnx-int8"
        advice = "Export it without --int8." if is_int8 else "Use the model as it was trained."
        raise AnnoBERTError(f"The export answers differently, and was not saved. {found} {advice}")
    console.note(f"Checked against the model. {found}")
