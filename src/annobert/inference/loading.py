"""`annobert.load`."""

from annobert.files import PathLike
from annobert.inference import hub
from annobert.inference.model import Model
from annobert.inference.storage import read_model
from annobert.settings import Hardware


def load(
    path: PathLike,
    *,
    device: str = "auto",
    mixed_precision: str = "auto",
    revision: str | None = None,
) -> Model:
    """Open a model. A saved folder needs no network, and no code in it is run.

    Args:
        path: The model's folder, "builtin:moderation", or a Hugging Face repository as
            "hf:owner/name".
        device: "auto", "cpu", "cuda" or "mps".
        mixed_precision: "auto" predicts in bf16 on a CPU that has it, and "off" in fp32.
        revision: A repository's branch, tag or commit.

    Returns:
        The Model.

    Example:
        >>> annobert.load("model", device="cpu").settings.model
        'jury'
    """
    hardware = Hardware.of(device=device, mixed_precision=mixed_precision)
    if repository := hub.repository_named(path, revision):
        path = hub.download(repository, revision)
    return Model(read_model(path, hardware))
