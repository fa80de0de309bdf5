"""A run's state on disk, so that it can carry on after being stopped."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from annobert.support import console, processes
from annobert.support.files import atomic


@dataclass
class Progress:
    steps: int = 0
    epoch_loss: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    best_weights: dict[str, Tensor] = field(default_factory=dict)


class Checkpoint:
    """A file in the run's own folder, which is named by a hash of the data and the settings."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "state.safetensors"

    def save(self, progress: Progress, weights: dict[str, Tensor], optimizer: Any) -> None:
        if not processes.is_main():
            return
        tensors = {f"now/{name}": value for name, value in weights.items()}
        tensors |= {f"best/{name}": value for name, value in progress.best_weights.items()}
        for number, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": value for name, value in state.items()}
        facts = {name: value for name, value in vars(progress).items() if name != "best_weights"}
        with atomic(self._file) as draft:
            try:
                save_file(
                    {name: value.detach().cpu().contiguous() for name, value in tensors.items()},
                    draft,
                    metadata={"progress": json.dumps(facts)},
                )
            except SafetensorError as error:  # It reports a full disk in this way.
                raise OSError(str(error)) from error

    def restore(self, weights: dict[str, Tensor], optimizer: Any) -> Progress:
        """Put the saved state into `weights` and `optimizer`, if there is one for this run."""
        if not self._file.exists():
            return Progress()
        try:
            with safe_open(self._file, "pt") as file:
                progress = Progress(**json.loads(file.metadata()["progress"]))
                sections: dict[str, dict[str, Tensor]] = {}
                for key in file.keys():  # noqa: SIM118 (not a dict)
                    section, _, name = key.partition("/")
                    sections.setdefault(section, {})[name] = file.get_tensor(key).clone()
        except (SafetensorError, OSError, ValueError, TypeError) as error:
            console.warn(f"{self._file} is damaged ({error}). Starting afresh.")
            return Progress()
        for name, value in sections.pop("now").items():
            weights[name].data.copy_(value)
        progress.best_weights = sections.pop("best", {})
        state = {int(number): values for number, values in sections.items()}
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
        return progress
