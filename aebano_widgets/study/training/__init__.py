"""Training the thesis's, the poster's and the bundled classifiers on a data set."""

from .report import Report
from .run import Run, train

__all__ = ["Report", "Run", "train"]
