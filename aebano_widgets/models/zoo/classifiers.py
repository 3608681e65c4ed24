"""The ready-made classifiers."""

from .birdnet import birdnet
from .compact import esc10
from .yamnet import yamnet

__all__ = ["birdnet", "esc10", "yamnet"]
