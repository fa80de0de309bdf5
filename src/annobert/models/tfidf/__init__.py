"""The TF-IDF baseline, which needs no PyTorch."""

from types import ModuleType

from annobert.kinds import ModelKind


def _running() -> ModuleType:
    from annobert.models.tfidf import run

    return run


def _fitting() -> ModuleType:
    from annobert.models.tfidf import fit

    return fit


KIND = ModelKind(
    running=_running,
    fitting=_fitting,
    defaults_over_presets={"context_tokens": 0},
    what_weights_hold="Its weights are for hashed words and parts of words, so any that two "
    "training texts share can be recovered from them, names included. Addresses of sites and "
    "mail, and long numbers, were masked first.",
)
