"""Collections of recordings, to train on or to survey."""

from .dataset import Dataset, Fold, Item
from .esc50 import ESC10, fetch_esc50
from .loading import load

__all__ = ["ESC10", "Dataset", "Fold", "Item", "fetch_esc50", "load"]
