"""Once trained, CrowdLayer is the plain classifier."""

from annobert.models.bert.backend import load

__all__ = ["load"]
