"""Optional dependencies."""

from importlib.util import find_spec

from annobert.errors import AnnoBERTError

_MODULES = {
    "train": ("torch", "transformers", "accelerate"),
    "export": ("torch", "transformers", "onnx", "onnxscript", "onnxruntime"),
    "serve": ("fastapi", "uvicorn", "onnxruntime", "prometheus_client", "pyjson5"),
    "experiment": ("torch", "transformers", "accelerate", "matplotlib", "pooch"),
}


def require_extra(extra: str, *modules: str) -> None:
    """Refuse unless the extra is installed, or just those of its `modules` that are named."""
    if missing := [name for name in modules or _MODULES[extra] if not find_spec(name)]:
        raise AnnoBERTError(
            f"This needs {', '.join(missing)}. In a clone of annobert, run: "
            f'pip install ".[{extra}]"'
        )
