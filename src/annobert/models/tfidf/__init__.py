"""The TF-IDF baseline, which needs no PyTorch."""

from annobert.registry import ModelKind

KIND = ModelKind(defaults_over_presets={"context_tokens": 0})
