"""Explaining every clip of a data set, and what the explanations say together."""

from .result import Survey
from .run import survey

__all__ = ["Survey", "survey"]
