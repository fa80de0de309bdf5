"""`annobert.load`."""

from annobert.files import PathLike
from annobert.inference.model import Model
from annobert.inference.storage import read_model
from annobert.settings import Hardware


def load(path: PathLike, *, device: str = "auto", mixed_precision: str = "auto") -> Model:
    """Open a saved model. It needs no network, and runs no code from the folder.

    Args:
        path: The model's folder.
        device: "auto", "cpu", "cuda" or "mps".
        mixed_precision: "auto" predicts in bf16 on a CPU that has it, and "off" in fp32.

    Returns:
        The Model.

    Example:
        >>> annobert.load("model", device="cpu").settings.model
        'jury'
    """
    hardware = Hardware.of(device=device, mixed_precision=mixed_precision)
    return Model(read_model(path, hardware))
