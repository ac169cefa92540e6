"""The five interfaces that plugins implement."""

from .component import Component
from .estimand import Estimand
from .learner import NuisanceLearner, Predictor
from .mapping import ExposureMapping, FittedMapping
from .model import OutcomeModel, Products, Surface
from .search import Scorer, SearchStrategy

KINDS: dict[str, type[Component]] = {
    interface.kind: interface
    for interface in (ExposureMapping, OutcomeModel, NuisanceLearner, SearchStrategy, Estimand)
}

__all__ = [
    "KINDS",
    "Component",
    "Estimand",
    "ExposureMapping",
    "FittedMapping",
    "NuisanceLearner",
    "OutcomeModel",
    "Predictor",
    "Products",
    "Scorer",
    "SearchStrategy",
    "Surface",
]
