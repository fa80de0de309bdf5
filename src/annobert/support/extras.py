"""Optional dependencies."""

from importlib.util import find_spec

from annobert.errors import AnnoBERTError

_MODULES = {
    "train": ("torch", "transformers", "accelerate"),
    "export": ("torch", "transformers", "onnxscript"),
    "serve": ("fastapi", "uvicorn", "prometheus_client"),
    "spark": ("pyspark",),
    "label": ("openai",),
    "figures": ("matplotlib",),
    "experiment": ("torch", "transformers", "accelerate", "matplotlib", "pooch"),
}


_CPU_BUILD = (
    "\nOn Linux with no GPU, this first saves about 3 GB: "
    "pip install torch --index-url https://download.pytorch.org/whl/cpu"
)


def require_extra(extra: str, *modules: str) -> None:
    """Refuse unless the extra is installed, or just those of its `modules` that are named."""
    if missing := [name for name in modules or _MODULES[extra] if not find_spec(name)]:
        raise AnnoBERTError(
            f"This needs {', '.join(missing)}. In a clone of annobert, run: "
            f'pip install ".[{extra}]"{_CPU_BUILD * ("torch" in missing)}'
        )
