"""The tree engine: a library for tree models, not a plugin. Importing it does not import numba."""

from .encoding import Ruler
from .model import ForestModel
from .terms import Term, Wave

__all__ = ["ForestModel", "Ruler", "Term", "Wave"]
