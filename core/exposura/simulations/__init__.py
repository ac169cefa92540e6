"""Simulated studies with known truths, and how well an analysis recovers them."""

from .diet import DietaryPatterns, OrderedLevels
from .evaluation import Evaluation, evaluate
from .gaps import WithGaps
from .mixture import Mixture
from .planning import plan_sample_size, resample_case_control
from .risk_factors import RiskFactors
from .scenario import Scenario
from .treatments import Treatments

__all__ = [
    "DietaryPatterns",
    "Evaluation",
    "Mixture",
    "OrderedLevels",
    "RiskFactors",
    "Scenario",
    "Treatments",
    "WithGaps",
    "evaluate",
    "plan_sample_size",
    "resample_case_control",
]
