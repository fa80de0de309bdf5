"""The model that a run starts from."""

from pathlib import Path

from annobert.errors import AnnoBERTError
from annobert.inference.loading import load
from annobert.inference.model import Model, predictor_of
from annobert.inference.predictor import Predictor
from annobert.settings import DEFAULT_ENCODER, READY_MODEL, Settings
from annobert.wording import option, setting


def open_start(settings: Settings, given: Model | None) -> tuple[Predictor | None, Settings]:
    """The start, and the settings with its name and its encoder's in them."""
    name = settings.start
    if given is None and name.casefold() == "auto":
        is_usual = settings.encoder == DEFAULT_ENCODER and not Path(DEFAULT_ENCODER).is_dir()
        name = READY_MODEL if is_usual else "none"
    if not settings.heeds("start") or (given is None and name.casefold() == "none"):
        return None, settings.model_copy(update={"start": "none"})
    model = given or load(name, device=settings.device, mixed_precision=settings.mixed_precision)
    start = predictor_of(model).remembering()
    own, runtime = start.manifest.settings, start.manifest.runtime
    if not own.heeds("start") or runtime != "torch":
        what = f"a {own.model} model" if runtime == "torch" else "an export"
        raise AnnoBERTError(
            f"{setting('start')} takes a jury as it was trained, and this is {what}. Give another, "
            f"or use {option('start', 'none')}."
        )
    if Path(settings.encoder).name not in {
        Path(one).name for one in (DEFAULT_ENCODER, own.encoder)
    }:
        raise AnnoBERTError(
            f"The model to start from has the encoder {own.encoder}, and {setting('encoder')} "
            f"names "
            f"another. Leave that out, or use {option('start', 'none')}."
        )
    # A saved model names no path outside itself.
    name = start.manifest.ready or (start.origin.name if start.origin else "another model")
    layers = max(own.fusion_layers, settings.fusion_layers)
    changes = {"start": name, "encoder": own.encoder, "fusion_layers": layers}
    return start, settings.model_copy(update=changes)


def kept_annotators(start: Predictor | None) -> tuple[str, ...]:
    """A ready model's one annotator is nobody."""
    return start.manifest.annotators if start and not start.manifest.ready else ()
