"""Simulated studies with known truths, and how well an analysis recovers them."""

from .evaluation import Evaluation, evaluate
from .mixture import Mixture
from .scenario import Scenario

__all__ = ["Evaluation", "Mixture", "Scenario", "evaluate"]
