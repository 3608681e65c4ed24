"""The ready-made classifiers."""

from .compact import esc10
from .yamnet import yamnet

__all__ = ["esc10", "yamnet"]
